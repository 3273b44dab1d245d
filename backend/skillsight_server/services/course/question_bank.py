"""The tagged quizzes of a copied course, which tag the same questions when they are uploaded again."""

import re
from collections import defaultdict

from pydantic import BaseModel, Field

from skillsight.errors import InputError
from skillsight.formatting import format_count
from skillsight.reading.name_matching import match_by_text, normalize_question_text
from skillsight_server.models import Assessment, Quiz, StoredQuestionBank
from skillsight_server.services.assessments import quizzes, skills
from skillsight_server.services.assessments.plain_matches import get_question_texts, is_distinctive_text
from skillsight_server.services.assessments.tagging import Row

# A code from an item bank, such as "I0017". Columns such as "Q1" or "Q01" recur in unrelated quizzes.
_ITEM_CODE_PATTERN = re.compile(r".*\d{4}")


class BankQuestion(BaseModel):
    """The keys of each row's `needs` are skill ids, so that renaming a skill keeps its tags."""

    label: str | None
    rows: list[Row]


class BankQuiz(BaseModel):
    name: str
    questions: dict[str, BankQuestion]


class QuestionBank(BaseModel):
    quizzes: list[BankQuiz] = []


class TagOffer(BaseModel):
    """A quiz without tags, and the earlier course's quizzes whose questions have the same names."""

    quiz: int = Field(description="The quiz's number, from 1.")
    quiz_name: str
    sources: dict[int, str] = Field(description="The names of the earlier course's quizzes, by number.")


def load_bank(assessment: Assessment) -> QuestionBank:
    return QuestionBank.model_validate(assessment.question_bank.content if assessment.question_bank else {})


def copy_bank(source: Assessment, target: Assessment) -> None:
    """Store in `target` the quizzes of `source`, followed by the unused quizzes in the bank of `source`."""
    tagging = quizzes.get_tagging(source)
    skill_ids = {skill.name: skill.id or skill.name for skill in tagging.skills}
    rows_by_item = tagging.group_rows_by_item()
    bank = QuestionBank()
    for quiz, item_map in zip(source.quizzes, quizzes.map_item_names(source), strict=True):
        questions = {
            item: BankQuestion(
                label=label,
                rows=[_rename_skills(row, item, skill_ids) for row in rows_by_item[item_map[item]]],
            )
            for item, label in get_question_texts(quiz).items()
        }
        bank.quizzes.append(BankQuiz(name=quiz.name, questions=questions))
    used_signatures = [_get_quiz_signature(bank_quiz) for bank_quiz in bank.quizzes]
    bank.quizzes += [
        bank_quiz
        for bank_quiz in load_bank(source).quizzes
        if _get_quiz_signature(bank_quiz) not in used_signatures
    ]
    target.question_bank = StoredQuestionBank(content=bank.model_dump(exclude_defaults=True))


def tag_known_questions(assessment: Assessment, quiz: Quiz) -> None:
    """Tag each untagged question of `quiz` whose key matches bank questions that all have equal tags."""
    questions_by_key = defaultdict(list)
    for bank_quiz in load_bank(assessment).quizzes:
        for item, question in bank_quiz.questions.items():
            questions_by_key[_get_question_key(item, question.label)].append(question)
    matches = {}
    for item, label in get_question_texts(quiz).items():
        if (key := _get_question_key(item, label)) and (questions := questions_by_key.get(key)):
            tags = [[row.model_dump(exclude={"item"}) for row in question.rows] for question in questions]
            if tags.count(tags[0]) == len(tags):
                matches[item] = questions[0]
    _apply_tags(assessment, quiz, matches)


def list_tag_offers(assessment: Assessment) -> list[TagOffer]:
    if not (bank_quizzes := load_bank(assessment).quizzes):
        return []
    tagged_items = quizzes.get_tagging(assessment).tagged_items
    offers = []
    for quiz, item_map in zip(assessment.quizzes, quizzes.map_item_names(assessment), strict=True):
        if tagged_items.isdisjoint(item_map.values()):
            source_names = {
                number: bank_quiz.name
                for number, bank_quiz in enumerate(bank_quizzes, 1)
                if len(_match_questions(quiz, bank_quiz)) == len(item_map) == len(bank_quiz.questions)
            }
            if source_names:
                offers.append(TagOffer(quiz=quiz.position + 1, quiz_name=quiz.name, sources=source_names))
    return offers


def accept_tag_offer(assessment: Assessment, quiz: Quiz, source_number: int) -> None:
    """Tag the untagged questions of `quiz` as those of the bank's quiz `source_number`, from 1."""
    bank_quizzes = load_bank(assessment).quizzes
    if not 1 <= source_number <= len(bank_quizzes):
        raise InputError(f"The course that this one was copied from has no quiz {source_number}.")
    if not (matches := _match_questions(quiz, bank_quizzes[source_number - 1])):
        raise InputError(f"{quiz.name} has none of the questions of that quiz.")
    _apply_tags(assessment, quiz, matches)


def _get_quiz_signature(bank_quiz: BankQuiz) -> tuple[str, dict[str, str | None]]:
    return bank_quiz.name, {item: question.label for item, question in bank_quiz.questions.items()}


def _get_question_key(item: str, label: str | None) -> str:
    """Return the key that identifies the question across quizzes, or "" if it has none."""
    if is_distinctive_text(text := label or item):  # A plain table has the text as its header.
        return f"text:{normalize_question_text(text)}"
    return f"code:{item}" if _ITEM_CODE_PATTERN.fullmatch(item) else ""


def _match_questions(quiz: Quiz, bank_quiz: BankQuiz) -> dict[str, BankQuestion]:
    name_map = match_by_text(get_question_texts(quiz), _get_quiz_signature(bank_quiz)[1])
    return {item: bank_quiz.questions[name] for item, name in name_map.items()}


def _rename_skills(row: Row, item: str, name_map: dict[str, str]) -> Row:
    """Return `row` for `item`. A skill that is not a key of `name_map` is dropped."""
    required_levels = {name_map[skill]: level for skill, level in row.needs.items() if skill in name_map}
    return row.model_copy(update={"item": item, "needs": required_levels})


def _apply_tags(assessment: Assessment, quiz: Quiz, matches: dict[str, BankQuestion]) -> None:
    if not matches:
        return
    tagging = quizzes.get_tagging(assessment)
    skill_names = {skill.id or skill.name: skill.name for skill in tagging.skills}
    item_map = quizzes.map_item_names(assessment)[quiz.position]
    tagged_items = tagging.tagged_items
    rows_by_item = {}
    for item, question in matches.items():
        rows = [_rename_skills(row, item_map[item], skill_names) for row in question.rows]
        if item_map[item] not in tagged_items and all(row.needs for row in rows):
            rows_by_item[item_map[item]] = rows
    if rows_by_item:
        tagging.rows = [
            row for rows in (tagging.group_rows_by_item() | rows_by_item).values() for row in rows
        ]
        notice = (
            f"{quiz.name}: {len(rows_by_item)} of {format_count(len(item_map), 'question')} "
            "took their ticks from the course that this one was copied from."
        )
        skills.save_tagging(assessment, tagging, [notice])
