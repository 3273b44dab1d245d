"""The result of an analysis and its JSON format. Each `to_dict` returns values that JSON accepts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Self

import numpy as np

from skillsight import notebook
from skillsight.data import Dataset
from skillsight.display import Display, Displayable
from skillsight.serialization.jsonable import to_jsonable

SeriesValues = Sequence[Any] | np.ndarray
Verdict = Literal["good", "caution", "neutral", "undefined"]
StatisticStyle = Literal["number", "count", "share", "p", "text"]


class UndefinedStatisticError(Exception):
    """The statistic is undefined for this fit. The message gives the reason as a sentence for the user."""


@dataclass(frozen=True)
class Statistic:
    """A scalar. Where `value` is undefined, `reason` says why."""

    name: str
    label: str
    value: float | str | None
    style: StatisticStyle = "number"
    reason: str | None = None

    def to_dict(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "label": self.label,
            "value": to_jsonable(self.value),
            "style": self.style,
            "reason": self.reason,
        }


@dataclass(frozen=True)
class ResultTable:
    """
    columns          the values by header
    p_value_columns  the headers of p-values, other than "p", "Adjusted p" and "PPP"
    """

    name: str
    title: str
    columns: Mapping[str, Any]
    p_value_columns: Sequence[str] = ()

    @classmethod
    def from_rows(cls, name: str, title: str, headers: Sequence[str], rows: Sequence[Sequence[Any]]) -> Self:
        return cls(
            name, title, {header: [row[index] for row in rows] for index, header in enumerate(headers)}
        )

    def to_dict(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "title": self.title,
            "columns": to_jsonable(self.columns),
            "p_value_columns": list(self.p_value_columns),
        }


@dataclass(frozen=True)
class Series:
    """`x` holds labels or numbers. `lower` and `upper` are the bounds of an interval around each y."""

    name: str
    x: SeriesValues
    y: SeriesValues
    lower: SeriesValues | None = None
    upper: SeriesValues | None = None
    is_highlighted: SeriesValues | None = None

    def to_dict(self) -> dict[str, Any]:
        return to_jsonable(
            {
                "name": self.name,
                "x": self.x,
                "y": self.y,
                "low": self.lower,
                "high": self.upper,
                "marked": self.is_highlighted,
            }
        )


@dataclass(frozen=True)
class Plot:
    """
    reference_line  the y value of a horizontal line
    selector_label  if set, one series is displayed at a time, selected by a control with this label
    """

    kind: Literal["bars", "dots", "lines"]
    title: str
    x_label: str
    y_label: str
    series: Sequence[Series]
    reference_line: float | None = None
    selector_label: str | None = None

    def to_dict(self) -> dict[str, Any]:
        return {
            "kind": self.kind,
            "title": self.title,
            "x_label": self.x_label,
            "y_label": self.y_label,
            "series": [series.to_dict() for series in self.series],
            "guide": self.reference_line,
            "choose": self.selector_label,
        }


@dataclass(frozen=True)
class HeatMap:
    """`values` is [name, name]. The color scale is diverging if `scale_min` < 0 < `scale_max`."""

    title: str
    label: str
    names: Sequence[str]
    values: np.ndarray
    scale_min: float
    scale_max: float

    def to_dict(self) -> dict[str, Any]:
        return {
            "title": self.title,
            "label": self.label,
            "names": to_jsonable(self.names),
            "values": to_jsonable(self.values),
            "low": self.scale_min,
            "high": self.scale_max,
            "kind": "heatmap",
        }


@dataclass(frozen=True)
class QMatrixChange:
    """A new value for one entry of the Q-matrix. Level 0 removes the skill from the item."""

    item: str
    skill: str
    level: int
    reason: str
    strategy: str | None = None
    step: int | None = None

    def to_dict(self) -> dict[str, Any]:
        return {
            "item": self.item,
            "skill": self.skill,
            "level": int(self.level),
            "reason": self.reason,
            "strategy": self.strategy,
            "step": self.step,
        }


@dataclass(frozen=True, repr=False)
class AnalysisResult(Displayable):
    """A finding: the statistics (`figures`), tables and plots of one analysis.

    sentence  the interpretation or, with the verdict "undefined", the reason
    notes     caveats, such as that the students were subsampled
    refit     the overrides of the fit's options that the analysis recommends
    data      the dataset, if a table has its students' IDs
    """

    sentence: str
    verdict: Verdict = "neutral"
    figures: Sequence[Statistic] = ()
    tables: Sequence[ResultTable] = ()
    plots: Sequence[Plot | HeatMap] = ()
    notes: Sequence[str] = ()
    suggestions: Sequence[QMatrixChange] = ()
    refit: Mapping[str, Any] = field(default_factory=dict)
    data: Dataset | None = field(default=None, compare=False)

    def __getitem__(self, name: str) -> Any:
        """The value of the statistic, or the columns of the table, with this `name`."""
        values = {statistic.name: statistic.value for statistic in self.figures}
        return to_jsonable((values | {table.name: table.columns for table in self.tables})[name])

    @property
    def reason(self) -> str | None:
        """Why the analysis is undefined for this fit, or None."""
        return self.sentence if self.verdict == "undefined" else None

    def to_frame(self, table: str | None = None) -> notebook.DataFrame:
        """A table by name, "statistics" or "suggestions", as a pandas data frame; left out, the first."""
        return notebook.build_analysis_frame(self, table)

    def plot(self, name: int | str = 0) -> notebook.PlotlyFigure:
        """The Plotly figure that the page shows, by its index or title in `plots`."""
        return notebook.plot_analysis_result(self, name)

    def _build_display(self) -> Display:
        return notebook.describe_analysis(self)

    def to_dict(self) -> dict[str, Any]:
        """The whole finding, JSON-serializable."""
        return {
            "sentence": self.sentence,
            "verdict": self.verdict,
            "figures": [statistic.to_dict() for statistic in self.figures],
            "tables": [table.to_dict() for table in self.tables],
            "plots": [plot.to_dict() for plot in self.plots],
            "notes": list(self.notes),
            "suggestions": [change.to_dict() for change in self.suggestions],
            "refit": to_jsonable(self.refit),
            "reason": self.reason,
        }
