"""The stored summary of an upload. Its size is bounded, so the preview page is fast for any student count."""

from collections import Counter
from itertools import compress
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, Field

from skillsight.data import MISSING, Dataset
from skillsight.reading import Responses, unmatched_students

MIN_PREVIEW_STUDENTS = 3
MAX_PREVIEW_STUDENTS = 60
MAX_PREVIEW_CELLS = 6000
MAX_NAMESAKES = 2000


class Question(BaseModel):
    item: str
    label: str | None = None
    answered: int = 0
    right: float | None = Field(
        default=None, description="The share of the marks that those who took it earned."
    )


class Student(BaseModel):
    student: str
    name: str | None
    occasion: str | None
    roster: list[str]
    scores: list[int | None]


class Decision(BaseModel):
    """A choice that was made in reading. `key` names it among the choices that can be sent."""

    key: str
    question: str
    kind: Literal["one", "many", "text"]
    value: str | list[str]
    alternatives: dict[str, str]
    hint: str
    asks: bool
    problem: str | None


class Namesake(BaseModel):
    """A later student whom no id matches, and the ids of earlier ones with that name."""

    student: str
    name: str
    candidates: list[str]


class Overlap(BaseModel):
    """How a later quiz's students meet the earlier ones by id alone."""

    matched: int
    in_previous_quiz: int | None = Field(default=None, description="Those who took the quiz just before it.")
    namesakes: list[Namesake]
    more_namesakes: int = Field(description="Those beyond the ones listed.")

    @property
    def proposed_matches(self) -> dict[str, str]:
        """The earlier id of each later student whose name is unique in both quizzes."""
        candidate_counts = Counter(
            earlier for name_match in self.namesakes for earlier in name_match.candidates
        )
        unique_name_matches = (
            name_match
            for name_match in self.namesakes
            if [candidate_counts[earlier] for earlier in name_match.candidates] == [1]
        )
        return {name_match.student: name_match.candidates[0] for name_match in unique_name_matches}


class Preview(BaseModel):
    layout: str
    students: int
    blank_share: float
    highest_score: int
    questions: list[Question]
    roster: list[str]
    occasions: list[str]
    first_students: list[Student]
    decisions: list[Decision]
    notices: list[str]
    overlap: Overlap | None = None

    @property
    def problems(self) -> list[str]:
        return [prompt.problem for prompt in self.decisions if prompt.problem]


def build_preview(responses: Responses) -> Preview:
    scores = responses.scores
    row_count = len(scores)
    missing_counts = (scores == MISSING).sum(axis=0, dtype=np.int32)
    response_counts = row_count - missing_counts
    # Subtracting the missing codes avoids a masked copy of `scores`.
    total_scores = scores.sum(axis=0, dtype=np.int32) - MISSING * missing_counts
    max_scores = scores.max(axis=0, initial=1)
    questions = [
        Question(
            item=item,
            label=responses.labels.get(item),
            answered=response_count,
            right=total_score / (response_count * max_score) if response_count else None,
        )
        for item, response_count, total_score, max_score in zip(
            responses.items, response_counts.tolist(), total_scores.tolist(), max_scores.tolist(), strict=True
        )
    ]
    max_row_count = max(MAX_PREVIEW_CELLS // len(responses.items), MIN_PREVIEW_STUDENTS)
    preview_row_count = min(row_count, MAX_PREVIEW_STUDENTS, max_row_count)
    return Preview(
        layout=responses.layout,
        students=len(set(responses.students)) if responses.occasions else row_count,
        blank_share=1 - response_counts.sum() / scores.size,
        highest_score=max_scores.max(),
        questions=questions,
        roster=list(responses.roster),
        occasions=list(responses.occasions),
        first_students=[_build_student_row(responses, row_index) for row_index in range(preview_row_count)],
        decisions=[Decision.model_validate(prompt, from_attributes=True) for prompt in responses.decisions],
        notices=list(responses.notices),
    )


def compute_overlap(earlier: Dataset, later_dataset: Dataset, joined_dataset: Dataset) -> Overlap:
    """Compare the students of two datasets. `joined_dataset` concatenates both without manual matches."""
    names_by_label = dict(
        zip(later_dataset.students, later_dataset.names or later_dataset.students, strict=True)
    )
    name_matches = list(unmatched_students(earlier, later_dataset).items())
    previous_students = compress(earlier.students, earlier.occasion_index == earlier.occasion_index.max())
    return Overlap(
        in_previous_quiz=len(set(previous_students) & set(joined_dataset.students[len(earlier) :])),
        matched=len(set(earlier.students) & set(joined_dataset.students[len(earlier) :])),
        namesakes=[
            Namesake(student=student, name=names_by_label[student], candidates=candidates)
            for student, candidates in name_matches[:MAX_NAMESAKES]
        ],
        more_namesakes=max(len(name_matches) - MAX_NAMESAKES, 0),
    )


def _build_student_row(responses: Responses, row_index: int) -> Student:
    scores: list[Any] = responses.scores[row_index].tolist()
    return Student(
        student=responses.students[row_index],
        name=responses.names[row_index] if responses.names else None,
        occasion=None if responses.occasion is None else responses.occasions[responses.occasion[row_index]],
        roster=[column[row_index] for column in responses.roster.values()],
        scores=[None if score == MISSING else score for score in scores],
    )
