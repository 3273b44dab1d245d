"""The content of a student's report, for pages and PDFs. It depends only on that student's rows."""

from collections.abc import Iterator
from functools import cached_property
from itertools import compress, groupby
from typing import NamedTuple

import numpy as np

from skillsight.data import MISSING, Dataset
from skillsight.errors import format_list
from skillsight.formatting import format_count, format_percent, format_probability, quote_name
from skillsight.results.diagnosis import Diagnosis, MasteryStatus
from skillsight.teaching.report_types import (
    Correctness,
    NextStep,
    QuestionRow,
    Report,
    ReportContext,
    SkillRow,
)
from skillsight.teaching.sections import find_section_header, format_section_header
from skillsight.teaching.timeline import Timeline
from skillsight.teaching.tracker import classify_probabilities

NOT_CONVERGED = "The calculation had not settled when it stopped, so these results may change."
NO_ANCHORS = (
    "The quizzes had no question in common, so an easier or harder quiz can look like a change in skill."
)
MAX_LISTED_QUESTIONS = 60
MAX_NAMED_QUESTIONS = 14
# With more skills, a report is compact so that it fits on one page.
COMPACT_SKILL_COUNT = 12
COMPACT_TREND_SKILL_COUNT = 6
_MAX_TRAJECTORY_LENGTH = 5


def build_reports(
    data: Dataset, diagnosis: Diagnosis, context: ReportContext, current: np.ndarray | None = None
) -> list[Report]:
    """A report for each student, in the order of the rows.

    `current` is [student, skill], and defaults to the last assessed probabilities.
    """
    rows: dict[str, list[int]] = {}
    for row, student in enumerate(data.students):
        rows.setdefault(student, []).append(row)
    builder = _ReportBuilder(data, diagnosis, context)
    return [
        builder.build_report(student_rows, None if current is None else current[student_index])
        for student_index, student_rows in enumerate(rows.values())
    ]


def find_mastered_strategies(data: Dataset, diagnosis: Diagnosis, row: int) -> list[str]:
    """The strategies whose expected coverage is at least 0.5 at `row`."""
    coverages = () if diagnosis.strategies is None else diagnosis.strategies[row]
    return [name for name, coverage in zip(data.q.strategies, coverages, strict=False) if coverage >= 0.5]


def find_map_level(data: Dataset, diagnosis: Diagnosis, row: int, skill: int) -> tuple[int, float]:
    assert diagnosis.levels is not None
    probabilities = diagnosis.levels[row, skill]
    return data.q.levels[skill][probabilities.argmax()], float(probabilities.max())


class _TestForm:
    """The questions of one occasion, with their names and order on its test form."""

    def __init__(self, data: Dataset, occasion_index: int) -> None:
        names = data.get_question_names(occasion_index)
        steps = data.q.item_steps
        item_indices = {item: index for index, item in enumerate(names)}
        self.step_order = np.argsort([item_indices[step.item] for step in steps], kind="stable")
        self.step_names = [_truncate_text(step._replace(item=names[step.item]).name, 30) for step in steps]
        labeled_items = (item for item in names if data.labels.get(item))
        self.texts = {
            item: _truncate_text(f"{names[item]}: {data.labels[item]}", 110) for item in labeled_items
        }

    def list_step_names(self, step_mask: np.ndarray) -> list[str]:
        return [self.step_names[step] for step in self.step_order[step_mask[self.step_order]].tolist()]


class _StudentEvidence(NamedTuple):
    """
    attempted_rows  the student's rows with a response, in chronological order
    skill_rows      [skill] the `attempted_rows` that assess the skill; empty if it is NOT_ASSESSED
    probabilities   [skill] the reported probability of mastery, or NaN
    statuses        int8 [skill] of MasteryStatus
    """

    attempted_rows: list[int]
    skill_rows: list[list[int]]
    probabilities: np.ndarray
    statuses: np.ndarray


class _ReportBuilder:
    def __init__(self, data: Dataset, diagnosis: Diagnosis, context: ReportContext) -> None:
        self.data = data
        self.diagnosis = diagnosis
        self.context = context
        self.q = data.q
        self.statuses = diagnosis.classify_mastery(context.thresholds)
        self.occasion_index = data.occasion_index
        self.section_header = find_section_header(data)
        self.is_cumulative = bool(data.occasions) and context.occasion_index is None
        self.is_compact = len(self.q.skills) > (
            COMPACT_TREND_SKILL_COUNT if self.is_cumulative else COMPACT_SKILL_COUNT
        )
        end_index = None if context.occasion_index is None else context.occasion_index + 1
        self.timeline = Timeline(data.occasions[:end_index], data.occasion_dates[:end_index])
        self.forms: dict[int, _TestForm] = {}
        self.max_scores = {step.item: step.step or 1 for step in self.q.item_steps}

    def build_report(self, rows: list[int], current_mastery: np.ndarray | None) -> Report:
        data = self.data
        rows = sorted(rows, key=self.occasion_index.__getitem__)
        evidence = self._collect_evidence(rows, current_mastery)
        attempted_rows = evidence.attempted_rows
        student = data.students[rows[-1]]
        name = (data.names and data.names[rows[-1]]) or student
        details = [f"ID {student}" if student != name else ""]
        if self.section_header and (section := data.roster[self.section_header][rows[-1]]):
            details.append(f"{format_section_header(self.section_header)}: {section}")
        last_quiz = self._get_quiz_name(attempted_rows[-1]) if attempted_rows and data.occasions else None
        if last_quiz and self.is_cumulative:
            quiz_count_text = format_count(len(attempted_rows), "quiz", "quizzes")
            details.append(f"So far: {quiz_count_text}, up to {self.timeline.labels[last_quiz]}")
        elif last_quiz:
            details.append(f"Quiz: {self.timeline.labels[last_quiz]}")
        lists_every_skill = self.is_cumulative or not last_quiz
        return Report(
            title=self.context.title,
            student=student,
            name=name,
            details=" · ".join(filter(None, details)),
            headline=self._format_headline(evidence),
            warning=None if self.context.converged else NOT_CONVERGED,
            skills=[
                self._build_skill_row(evidence, skill)
                for skill, skill_rows in enumerate(evidence.skill_rows)
                if skill_rows or lists_every_skill
            ],
            next_steps=list(self._iterate_next_steps(evidence)),
            questions=self._list_questions(attempted_rows[-1]) if attempted_rows else [],
            notes=[self._interpretation_note, *(self._iterate_notes(evidence) if attempted_rows else ())],
            timeline=self.timeline.positions if len(self.timeline.names) > 1 else {},
            questions_quiz=last_quiz,
        )

    def _collect_evidence(self, rows: list[int], current_mastery: np.ndarray | None) -> _StudentEvidence:
        is_assessed = self.diagnosis.is_assessed
        end_index = self.context.occasion_index
        attempted_rows = [
            row
            for row in rows
            if is_assessed[row].any() and (end_index is None or self.occasion_index[row] <= end_index)
        ]
        skill_rows = [list(compress(attempted_rows, mask)) for mask in is_assessed[attempted_rows].T]
        if not self.is_cumulative:
            skill_rows = [rows if rows[-1:] == attempted_rows[-1:] else [] for rows in skill_rows]
        probabilities = np.array(
            [
                self.diagnosis.mastery[rows[-1], skill] if rows else np.nan
                for skill, rows in enumerate(skill_rows)
            ]
        )
        if self.is_cumulative and current_mastery is not None:
            probabilities = np.where(np.isnan(probabilities), np.nan, current_mastery)
        statuses = classify_probabilities(probabilities, self.context.thresholds).to_statuses()
        return _StudentEvidence(attempted_rows, skill_rows, probabilities, statuses)

    def _get_quiz_name(self, row: int) -> str:
        return self.data.occasions[self.occasion_index[row]]

    def _get_form(self, row: int) -> _TestForm:
        occasion_index = int(self.occasion_index[row])
        if occasion_index not in self.forms:
            self.forms[occasion_index] = _TestForm(self.data, occasion_index)
        return self.forms[occasion_index]

    def _quote_skills(self, skill_mask: np.ndarray) -> list[str]:
        return [quote_name(self.q.skills[skill]) for skill in skill_mask.nonzero()[0]]

    def _format_headline(self, evidence: _StudentEvidence) -> str:
        if not evidence.attempted_rows:
            scope = "any quiz" if self.is_cumulative else "this test"
            return f"There are no answers from you on {scope}, so there is no evidence yet about your skills."
        not_yet_skills, unsure_skills, mastered_skills = (
            self._quote_skills(evidence.statuses == status) for status in list(MasteryStatus)[:3]
        )
        assessed_count = len(not_yet_skills + unsure_skills + mastered_skills)
        if len(mastered_skills) == assessed_count:
            return "You have mastered every skill that your answers could show. Well done!"
        sentences = (
            [f"You have mastered {len(mastered_skills)} of {assessed_count} skills."]
            if mastered_skills
            else []
        )
        if not_yet_skills:
            sentences.append(f"Work next on {format_list(not_yet_skills, 4)}.")
        if unsure_skills:
            sentences.append(f"We need to see more of your work on {format_list(unsure_skills, 4)}.")
        return " ".join(sentences)

    def _build_skill_row(self, evidence: _StudentEvidence, skill: int) -> SkillRow:
        name = self.q.skills[skill]
        skill_row = SkillRow(
            skill=name,
            description=self.context.skill_descriptions.get(name, {}).get("description") or None,
            call=MasteryStatus(evidence.statuses[skill]).label,
            chance="",
            evidence=[self._describe_missing_evidence(skill)],
            progress=None,
            probability=None,
            last_assessed=None,
            trend={},
        )
        if not (rows := evidence.skill_rows[skill]):
            return skill_row
        skill_row["probability"] = probability = float(evidence.probabilities[skill])
        skill_row["chance"] = format_probability(probability)
        sentences = list(self._describe_evidence(rows[-1], skill))
        skill_row["evidence"] = [" · ".join(sentences)] if self.is_compact else sentences
        if self.data.occasions:
            skill_row["trend"] = {
                self._get_quiz_name(row): float(self.diagnosis.mastery[row, skill]) for row in rows
            }
        if len(rows) > 1:
            skill_row["progress"] = self._format_trajectory(evidence, skill)
        if self.is_cumulative:
            quiz = self._get_quiz_name(rows[-1])
            skill_row["last_assessed"] = f"{self.timeline.labels[quiz]}, {self.timeline.ages[quiz]}"
        return skill_row

    def _describe_missing_evidence(self, skill: int) -> str:
        if self.is_cumulative:
            return "You have had no question on this yet."
        is_required = self.q.required_levels[:, skill].any()
        return "You answered no question on this." if is_required else "Not on this test."

    def _list_steps_by_response(
        self, row: int, skill: int, response: int, filter_mask: np.ndarray | bool = True
    ) -> list[str]:
        step_mask = (
            (self.data.responses[row] == response) & (self.q.required_levels[:, skill] > 0) & filter_mask
        )
        return self._get_form(row).list_step_names(step_mask)

    def _describe_evidence(self, row: int, skill: int) -> Iterator[str]:
        if len(self.q.levels[skill]) > 2:
            level, probability = find_map_level(self.data, self.diagnosis, row, skill)
            max_level = self.q.levels[skill][-1]
            yield f"Likeliest level: {level} of {max_level} ({format_probability(probability)})"
        is_not_yet = self.statuses[row] == MasteryStatus.NOT_YET
        requires_unmastered_skill = self.q.required_levels[:, is_not_yet].any(1) & (
            not is_not_yet[skill] and not self.is_compact
        )
        for label, steps in {
            "Right": self._list_steps_by_response(row, skill, 1),
            "Missed": self._list_steps_by_response(row, skill, 0, ~requires_unmastered_skill),
            "Missed, but also needed another skill": self._list_steps_by_response(
                row, skill, 0, requires_unmastered_skill
            ),
        }.items():
            if steps:
                overflow_text = (
                    f" and {len(steps) - MAX_NAMED_QUESTIONS} more"
                    if len(steps) > MAX_NAMED_QUESTIONS
                    else ""
                )
                yield f"{label}: {', '.join(steps[:MAX_NAMED_QUESTIONS])}{overflow_text}"

    def _format_trajectory(self, evidence: _StudentEvidence, skill: int) -> str:
        rows = evidence.skill_rows[skill]
        trajectory = [
            text for text, _ in groupby(map(format_probability, self.diagnosis.mastery[rows, skill]))
        ]
        if len(trajectory) == 1:
            trajectory[0] += f" on each of {len(rows)} quizzes"
        if len(trajectory) > _MAX_TRAJECTORY_LENGTH:
            trajectory[1 : 2 - _MAX_TRAJECTORY_LENGTH] = ["…"]
        change_labels = {
            (MasteryStatus.NOT_YET, MasteryStatus.MASTERED): " (gained)",
            (MasteryStatus.MASTERED, MasteryStatus.NOT_YET): " (slipped back)",
        }
        change_text = change_labels.get((self.statuses[rows[0], skill], evidence.statuses[skill]), "")
        return f"Over time: {' → '.join(trajectory)}{change_text}"

    def _iterate_next_steps(self, evidence: _StudentEvidence) -> Iterator[NextStep]:
        practice_skills = []
        for status in (MasteryStatus.NOT_YET, MasteryStatus.UNSURE):
            for skill in (evidence.statuses == status).nonzero()[0]:
                name = self.q.skills[skill]
                row = evidence.skill_rows[skill][-1]
                incorrect_steps = self._list_steps_by_response(row, skill, 0)
                if text := self.context.skill_descriptions.get(name, {}).get("next_step"):
                    yield NextStep(skill=name, text=text)
                elif status is MasteryStatus.NOT_YET and incorrect_steps:
                    quiz_text = f" of {quote_name(self._get_quiz_name(row))}" if self.is_cumulative else ""
                    yield NextStep(
                        skill=name,
                        text=f"Go over {format_list(incorrect_steps[:3])}{quiz_text} "
                        "again with your teacher.",
                    )
                else:
                    practice_skills.append(name)
        if practice_skills:
            yield NextStep(
                skill=" · ".join(practice_skills), text="Try a few more questions, to see where you are."
            )

    def _list_questions(self, row: int) -> list[QuestionRow]:
        """The questions that have a label. An overlong list omits fully correct responses."""
        question_rows = []
        scores = dict(zip(self.q.items, self.data.scores[row].tolist(), strict=True))
        for item, text in self._get_form(row).texts.items():
            if (score := scores[item]) != MISSING:
                max_score = self.max_scores[item]
                correctness: Correctness = (
                    "right" if score >= max_score else "partly right" if score else "wrong"
                )
                score_text = f" ({score} of {max_score})" if max_score > 1 else ""
                question_rows.append(QuestionRow(mark=correctness, text=text + score_text))
        max_count = MAX_LISTED_QUESTIONS // 3 if self.is_compact else MAX_LISTED_QUESTIONS
        return (
            question_rows
            if len(question_rows) <= max_count
            else [question_row for question_row in question_rows if question_row["mark"] != "right"][
                :max_count
            ]
        )

    @cached_property
    def _interpretation_note(self) -> str:
        thresholds = self.context.thresholds
        return (
            "The chance says how likely it is, going by your answers, that you have mastered a skill. "
            f"It is not a mark. Mastered means {format_percent(thresholds.mastered)} or more, "
            "and not yet means "
            f"{format_percent(thresholds.not_yet)} or less. A question can need several "
            "skills, so a miss does not count "
            "against them all."
        )

    def _iterate_notes(self, evidence: _StudentEvidence) -> Iterator[str]:
        diagnosis = self.diagnosis
        row = evidence.attempted_rows[-1]
        is_unidentified = [
            bool(rows) and not diagnosis.is_identified[rows, skill].any()
            for skill, rows in enumerate(evidence.skill_rows)
        ]
        if skill_names := self._quote_skills(np.array(is_unidentified)):
            subject = "The quizzes" if self.is_cumulative else "This test"
            yield (
                f"{subject} could not measure {format_list(skill_names)} for you: "
                "going by your other skills, "
                "your answers would look the same either way. The chance shown there is only a guess."
            )
        # The MAP profile of a row includes the skills that only other occasions assess.
        if not self.data.occasions or diagnosis.is_assessed[row].all():
            yield from self._describe_map_profile(row, evidence.statuses == MasteryStatus.MASTERED)
        if diagnosis.strategies is not None:
            yield self._describe_strategies(row, diagnosis.strategies[row])
        if len(self.timeline.names) > 1:
            linking_warning = "" if self.context.is_linked else f" {NO_ANCHORS}"
            yield (
                "Each small chart has a dot for every quiz that asked you about the skill, and the answers "
                f"listed are from the last of them. Older answers say less about today.{linking_warning}"
            )

    def _describe_map_profile(self, row: int, is_mastered: np.ndarray) -> Iterator[str]:
        diagnosis = self.diagnosis
        is_assessed = diagnosis.is_assessed[row]
        profile = diagnosis.profile[row]
        if skill_names := self._quote_skills(is_assessed & (profile < 0)):
            yield (
                f"Your likeliest set of skills is a tie: "
                f"it is as likely with {format_list(skill_names)} as without."
            )
        is_in_map_profile = is_assessed & (profile >= self.q.required_levels.max(0))
        if (is_mastered != is_in_map_profile).any():
            marginal_skill_text, joint_skill_text = (
                format_list(self._quote_skills(skill_mask)) or "none yet"
                for skill_mask in (is_mastered, is_in_map_profile)
            )
            yield (
                f"Skill by skill, you have mastered: {marginal_skill_text}. Taking them together, your "
                f"likeliest set of skills is: {joint_skill_text} "
                f"({format_probability(diagnosis.profile_probability[row])} chance)."
            )

    def _describe_strategies(self, row: int, coverages: np.ndarray) -> str:
        names = self.q.strategies
        mastered_strategies = find_mastered_strategies(self.data, self.diagnosis, row)
        coverage_text = format_list(
            f"{format_percent(coverage)} by {name}" for name, coverage in zip(names, coverages, strict=True)
        )
        predicate = (
            f"are likely able to use {format_list(mastered_strategies)}"
            if mastered_strategies
            else "are still learning each of them"
        )
        text = f"Some questions can be solved by more than one strategy. You {predicate}: "
        text += f"of those questions, your skills would solve about {coverage_text}."
        if (choice_probabilities := self.diagnosis.strategy_choice) is not None:
            map_strategy = choice_probabilities[row].argmax()
            probability = format_probability(choice_probabilities[row, map_strategy])
            text += f" You most likely kept to {names[map_strategy]} ({probability} chance)."
        return text


def _truncate_text(text: str, max_length: int) -> str:
    text = " ".join(text.split())
    return text if len(text) <= max_length else text[: max_length - 1] + "…"
