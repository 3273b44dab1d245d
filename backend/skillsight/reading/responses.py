"""A file's responses with Choices applied: the input of the preview and of a Dataset."""

from dataclasses import dataclass
from datetime import date

import numpy as np

from skillsight.data import Dataset, Marking, QMatrix
from skillsight.errors import InputError, format_list
from skillsight.reading.choices import ImportPrompt
from skillsight.reading.selected_answers import AnswerSource
from skillsight.reading.source_rows import SourceRows


@dataclass(frozen=True, eq=False)
class Responses:
    """Fields have the same meaning as in Dataset. `scores` is incomplete unless `problems` is empty."""

    layout: str
    exported: bool
    students: list[str]
    names: list[str] | None
    roster: dict[str, list[str]]
    items: tuple[str, ...]
    headings: dict[str, str]  # each item's name in the file, where a Q-matrix may spell it otherwise
    labels: dict[str, str]
    scores: np.ndarray
    occasions: tuple[str, ...]
    occasion: np.ndarray | None
    source_rows: SourceRows
    q: QMatrix | None
    notices: tuple[str, ...]
    decisions: tuple[ImportPrompt, ...]
    marking: Marking
    answer_source: AnswerSource
    question_names: dict[str, str] | None = None  # where a retest numbers its questions differently
    occasion_dates: tuple[date | None, ...] = ()
    single_occasion_name: str | None = None  # the value of an occasion column that is constant

    @property
    def problems(self) -> list[str]:
        return [prompt.problem for prompt in self.decisions if prompt.problem]

    def dataset(self) -> Dataset:
        if self.problems:
            raise InputError(self.problems[0])
        if self.q is None:
            raise InputError("A fit needs a Q-matrix, which says which question needs which skill. Give one.")
        items_with_skills = {row.item for row in self.q.rows if any(row.required_levels)}
        if not items_with_skills:
            raise InputError("No question needs any skill yet. Tick the skills that each question needs.")
        for row in self.q.rows:
            if row.item in items_with_skills and not any(row.required_levels):
                part = f"step {row.step}" if row.step else f"strategy {row.strategy}"
                raise InputError(f"{row.item} needs no skill in its {part}. Tick one, or remove that row.")
        q = self.q
        scores = self.scores
        notices = self.notices
        if items_without_skills := [item for item in self.items if item not in items_with_skills]:
            q = QMatrix(q.skills, tuple(row for row in q.rows if row.item in items_with_skills))
            scores = np.ascontiguousarray(scores[:, [item in items_with_skills for item in self.items]])
            notices += (f"Left out, as they need no skill: {format_list(items_without_skills)}.",)
        labels = {item: label for item, label in self.labels.items() if item in items_with_skills}
        return Dataset(
            self.students,
            scores,
            q,
            self.names,
            self.roster,
            self.occasions,
            self.occasion,
            labels,
            notices,
            markings=(self.marking,),
            question_names=(self.question_names,) * (len(self.occasions) or 1) if self.question_names else (),
            occasion_dates=self.occasion_dates,
            wrong_answers=self.answer_source.collect_wrong_answers(self.items, self.scores),
        )
