"""An estimated Q-matrix, with each entry's posterior probability."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from skillsight import notebook
from skillsight.data import QMatrix
from skillsight.display import Display, Displayable
from skillsight.errors import require_choice
from skillsight.formatting import format_count, format_probability

_MAX_DISPLAY_ROWS = 60


class SkillCountFit(NamedTuple):
    """The posterior means for one number of skills. `weight` is exp(−bic / 2), normalized to a sum of 1."""

    skills: int
    deviance: float
    parameters: float
    bic: float
    weight: float


@dataclass(frozen=True, eq=False, repr=False)
class QEstimate(Displayable):
    """What `estimate_q` returns. Give `q` to `load`, and `item_models` to `skill_count_fit` as its `model`.

    entries            int [item, skill] of 0 and 1
    probabilities      [item, skill] the posterior probability that the item requires the skill
    item_models        each item's most probable model: dina, dino, acdm or gdina
    skill_counts       the fit of each number of skills that was tried; the lowest BIC was chosen
    expected_accuracy  the posterior expected proportion of the estimated entries that are right
    too_few_students   whether the sample is too small for the estimate to be trusted; `notices` says why
    """

    items: tuple[str, ...]
    skills: tuple[str, ...]
    entries: np.ndarray
    probabilities: np.ndarray
    item_models: dict[str, str]
    skill_counts: tuple[SkillCountFit, ...]
    student_count: int
    expected_accuracy: float
    too_few_students: bool
    notices: tuple[str, ...]

    @property
    def q(self) -> QMatrix:
        """`entries` with the names of the items and skills."""
        return QMatrix.from_array(self.entries, self.items, self.skills)

    @property
    def headline(self) -> str:
        return (
            f"{format_count(len(self.skills), 'skill')} for {format_count(len(self.items), 'item')}, from "
            f"{format_count(self.student_count, 'student')}. Expected share of the estimated entries that "
            f"are right: {format_probability(self.expected_accuracy)}."
        )

    def build_tables(self) -> dict[str, dict[str, Any]]:
        """Each table's columns by header. The table "entries" is a Q-matrix that `load` reads."""
        item_column = {"item": list(self.items)}
        return {
            "entries": item_column | dict(zip(self.skills, self.entries.T, strict=True)),
            "probabilities": item_column | dict(zip(self.skills, self.probabilities.T, strict=True)),
            "item_models": item_column | {"model": list(self.item_models.values())},
            "skill_counts": {
                name: [getattr(skill_count_fit, name) for skill_count_fit in self.skill_counts]
                for name in SkillCountFit._fields
            },
        }

    def to_frame(
        self, table: Literal["entries", "probabilities", "item_models", "skill_counts"] = "entries"
    ) -> notebook.DataFrame:
        """One table as a pandas data frame."""
        tables = self.build_tables()
        require_choice("table", table, tables)
        return notebook.build_frame(tables[table])

    def plot(self) -> notebook.PlotlyFigure:
        """A Plotly heat map of `probabilities`."""
        return notebook.plot_q_estimate(self)

    def to_dict(self) -> dict[str, Any]:
        """JSON-serializable."""
        return {
            "items": list(self.items),
            "skills": list(self.skills),
            "entries": self.entries.tolist(),
            "probabilities": self.probabilities.round(4).tolist(),
            "item_models": self.item_models,
            "skill_counts": [
                {
                    "skills": skill_count,
                    "deviance": deviance,
                    "parameters": parameter_count,
                    "bic": bic,
                    "weight": weight,
                }
                for skill_count, deviance, parameter_count, bic, weight in self.skill_counts
            ],
            "students": self.student_count,
            "expected_accuracy": self.expected_accuracy,
            "too_few_students": self.too_few_students,
            "notices": list(self.notices),
        }

    def _build_display(self) -> Display:
        tables = self.build_tables()
        tables_by_caption = {
            "Number of skills": tables["skill_counts"],
            "Probabilities": tables["probabilities"],
        }
        return Display(self.headline, self.notices, tables_by_caption, max_row_count=_MAX_DISPLAY_ROWS)
