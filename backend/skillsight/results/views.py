"""Parts of a result as subclasses of dict or tuple that display as short tables."""

from typing import Any, Self

import numpy as np

from skillsight import notebook
from skillsight.data import Dataset
from skillsight.display import Display, Displayable
from skillsight.results.current import CurrentMastery, build_current_table
from skillsight.results.diagnosis import DEFAULT_THRESHOLDS, Thresholds


class Summary(Displayable, dict[str, Any]):
    """What `Result.summary` returns."""

    def _build_display(self) -> Display:
        return notebook.describe_summary(self, "Summary", f"This is a dict with the keys {', '.join(self)}.")


class CurrentView(Displayable, CurrentMastery):
    """`Result.current`: the arrays of `CurrentMastery`, with the dataset that names their axes."""

    data: Dataset

    @classmethod
    def attach(cls, current: CurrentMastery, data: Dataset) -> Self:
        view = cls(*current)
        view.data = data
        return view

    def take(self, students: np.ndarray) -> CurrentMastery:
        """The arrays at the indices `students`, without the dataset."""
        return CurrentMastery(*self).take(students)

    def to_frame(self, thresholds: Thresholds = DEFAULT_THRESHOLDS) -> notebook.DataFrame:
        """A pandas data frame with a row for each student and skill."""
        return notebook.build_frame(build_current_table(self.data, self, thresholds), self.data)

    def _build_display(self) -> Display:
        return notebook.describe_current(self, self.data)
