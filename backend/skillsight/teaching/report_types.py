"""The records of a student's report, and the settings from which it is built."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, TypedDict

from skillsight.results.diagnosis import DEFAULT_THRESHOLDS, Thresholds

Correctness = Literal["right", "partly right", "wrong"]


class SkillRow(TypedDict):
    """`trend` is P(mastered) on each quiz that assessed the skill. `evidence` is from the last such quiz."""

    skill: str
    description: str | None
    call: str
    chance: str
    evidence: list[str]
    progress: str | None
    probability: float | None
    last_assessed: str | None
    trend: dict[str, float]


class NextStep(TypedDict):
    skill: str
    text: str


class QuestionRow(TypedDict):
    mark: Correctness
    text: str


class Report(TypedDict):
    """`timeline` maps each quiz to its x coordinate in [0, 1], and is empty for a single quiz."""

    title: str
    student: str
    name: str
    details: str
    headline: str
    warning: str | None
    skills: list[SkillRow]
    next_steps: list[NextStep]
    questions: list[QuestionRow]
    notes: list[str]
    timeline: dict[str, float]
    questions_quiz: str | None


@dataclass(frozen=True)
class ReportContext:
    """The settings common to all reports of a fit.

    skill_descriptions  {skill: {description, next_step}}
    is_linked           common items link all occasions, or the model needs none
    occasion_index      the occasion to report, or an absent student's previous one; None for all occasions
    """

    title: str
    thresholds: Thresholds = DEFAULT_THRESHOLDS
    skill_descriptions: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    converged: bool = True
    is_linked: bool = True
    occasion_index: int | None = None
