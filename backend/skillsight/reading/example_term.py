"""The second built-in example: three simulated classes over a term of weekly quizzes."""

from dataclasses import dataclass
from datetime import date, timedelta
from itertools import product

import numpy as np

from skillsight.data import MISSING, Dataset, QMatrix
from skillsight.reading.example import FIRST_NAMES, LAST_NAMES, SkillDescription
from skillsight.reading.tables import File

# In teaching order.
_SKILLS = {
    "Place value": SkillDescription(
        "Reading and comparing numbers with decimals.", "Write each number in a place value chart first."
    ),
    "Negative numbers": SkillDescription(
        "Adding and subtracting across zero.", "Draw each step as a jump on a number line."
    ),
    "Factors": SkillDescription(
        "Finding factors, multiples and primes.", "List the factor pairs of 24, 36 and 60 in order."
    ),
    "Order of operations": SkillDescription(
        "Brackets and powers before the rest.", "Underline the part to do first, and do one step a line."
    ),
    "Fractions": SkillDescription(
        "Adding fractions with different denominators.", "Shade both fractions on bars of the same length."
    ),
    "Decimals": SkillDescription(
        "Multiplying and dividing decimals.", "Estimate the answer first, then place the point."
    ),
    "Percent": SkillDescription(
        "Finding a percentage of an amount.", "Find 10% and 1%, and build the rest from them."
    ),
    "Ratio": SkillDescription("Sharing an amount in a ratio.", "Draw a box for each part, and fill one in."),
    "Like terms": SkillDescription(
        "Simplifying an expression.", "Circle each term with its sign, one colour for each letter."
    ),
    "Equations": SkillDescription(
        "Solving equations in two steps.", "Undo one step at a time, and check by putting the answer back."
    ),
    "Angles": SkillDescription(
        "Angles on a line and in a triangle.", "Write the rule that you use beside each angle."
    ),
    "Area": SkillDescription(
        "Areas of rectangles and triangles.", "Mark the base and the height before you calculate."
    ),
}
_TEACHERS = {"7A": "Ms Example", "7B": "Ms Example", "7C": "Mr Sample"}
_SECTION_SIZE = 24
# The skill indices of each week's quiz: the newly taught ones, and earlier ones for review.
_QUIZ_SKILL_INDICES = (
    (0, 1), (2, 0, 1), (3, 1, 2), (4, 2, 0), (5, 4, 3),
    (6, 5, 1), (7, 4, 6), (8, 9, 3), (10, 7, 9), (11, 8, 4),
)  # fmt: skip
_QUESTIONS_PER_SKILL = 4
_ABSENCE_RATE = 0.04
_FIRST_DATE = date(2026, 9, 11)
# Log-odds of mastery in the week of teaching, [skill].
_INITIAL_LOGITS = np.array([1.6, 0.2, 1.0, 0.6, -1.2, 0.7, 0.9, -0.2, 0.9, -1.3, 1.4, 0.1])
_RETAUGHT_SKILL_INDEX = 4
_RETAUGHT_WEEK_INDEX = 6


@dataclass(frozen=True)
class ExampleTerm:
    """Each item of `data` occurs in one quiz only."""

    title: str
    data: Dataset
    skills: dict[str, SkillDescription]

    def build_quiz_file(self, occasion_index: int) -> File:
        quiz = self.data.take(np.flatnonzero(self.data.occasion_index == occasion_index))
        question_names = quiz.question_names[occasion_index]
        column_indices = [quiz.q.items.index(item) for item in question_names]
        identities = zip(quiz.students, quiz.names or (), *quiz.roster.values(), strict=True)
        rows = [["id", "name", *quiz.roster, *question_names.values()]]
        for identity, scores in zip(identities, quiz.scores[:, column_indices].tolist(), strict=True):
            rows.append([*identity, *map(str, scores)])
        return File(f"{quiz.occasions[occasion_index]}.tsv", "\n".join("\t".join(row) for row in rows))


def simulate_example_term() -> ExampleTerm:
    rng = np.random.default_rng(7)
    sections = np.repeat(list(_TEACHERS), _SECTION_SIZE)
    all_names = [" ".join(parts) for parts in product(FIRST_NAMES, LAST_NAMES)]
    names = np.sort(rng.choice(all_names, (len(_TEACHERS), _SECTION_SIZE), replace=False)).ravel()
    skills_by_week = [np.tile(skill_indices, _QUESTIONS_PER_SKILL) for skill_indices in _QUIZ_SKILL_INDICES]
    item_skill_indices = np.concatenate(skills_by_week)
    week_indices = np.arange(len(_QUIZ_SKILL_INDICES))
    item_week_indices = np.repeat(week_indices, list(map(len, skills_by_week)))

    is_mastered = np.array(_simulate_mastery(rng, sections))[item_week_indices, :, item_skill_indices].T
    guess, slip = rng.uniform(0.05, 0.22, (2, len(item_skill_indices)))
    is_correct = rng.random(is_mastered.shape) < np.where(is_mastered, 1 - slip, guess)
    row_week_indices, row_student_indices = np.nonzero(
        rng.random((len(week_indices), len(names))) > _ABSENCE_RATE
    )
    question_names = tuple(
        {f"Week {week_index + 1} Q{number}": f"Q{number}" for number in range(1, len(skill_indices) + 1)}
        for week_index, skill_indices in enumerate(skills_by_week)
    )
    items = [item for form_names in question_names for item in form_names]
    row_sections = sections[row_student_indices].tolist()
    data = Dataset(
        students=[f"T{student_index + 1:02}" for student_index in row_student_indices],
        scores=np.where(
            row_week_indices[:, None] == item_week_indices, is_correct[row_student_indices], MISSING
        ).astype(np.int8),
        q=QMatrix.from_array(np.eye(len(_SKILLS))[item_skill_indices], items, list(_SKILLS)),
        names=names[row_student_indices].tolist(),
        roster={"class": row_sections, "teacher": [_TEACHERS[section] for section in row_sections]},
        occasions=tuple(f"Week {week_index + 1}" for week_index in week_indices),
        occasion=row_week_indices,
        question_names=question_names,
        occasion_dates=tuple(
            _FIRST_DATE + timedelta(weeks=week_index) for week_index in week_indices.tolist()
        ),
    )
    return ExampleTerm("Year 7 maths (simulated term)", data, _SKILLS)


def _simulate_mastery(rng: np.random.Generator, sections: np.ndarray) -> list[np.ndarray]:
    """[week] of bool [student, skill]. One skill is retaught to every section but the last."""
    ability = rng.normal(size=(len(sections), 1))
    is_taught = np.zeros(len(_SKILLS), bool)
    is_mastered = np.zeros((len(sections), len(_SKILLS)), bool)
    profiles = []
    for week_index, skill_indices in enumerate(_QUIZ_SKILL_INDICES):
        logits = np.where(is_taught, -2.2 + 0.6 * ability, _INITIAL_LOGITS + 1.1 * ability)
        if week_index == _RETAUGHT_WEEK_INDEX:
            logits[sections != sections[-1], _RETAUGHT_SKILL_INDEX] += 3
        is_taught[list(skill_indices)] = True
        probabilities = np.where(is_mastered, 0.99, 1 / (1 + np.exp(-logits)))
        is_mastered = is_taught & (rng.random(probabilities.shape) < probabilities)
        profiles.append(is_mastered)
    return profiles
