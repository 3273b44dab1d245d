"""The order and dates of an assessment's quizzes, and their display labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property

from skillsight.formatting import format_count


@dataclass(frozen=True)
class Timeline:
    """`names` and `dates` are [occasion]. `dates` is empty, or has None for an undated quiz."""

    names: Sequence[str]
    dates: Sequence[date | None] = ()

    @cached_property
    def positions(self) -> dict[str, float]:
        """The x coordinate in [0, 1] by name: by date if the dates are complete and ascending."""
        day_ordinals = [quiz_date.toordinal() for quiz_date in self.dates if quiz_date]
        if len(day_ordinals) < len(self.names) or day_ordinals != sorted(set(day_ordinals)):
            day_ordinals = list(range(len(self.names)))
        return {
            name: round((day_ordinal - day_ordinals[0]) / max(day_ordinals[-1] - day_ordinals[0], 1), 4)
            for name, day_ordinal in zip(self.names, day_ordinals, strict=True)
        }

    @cached_property
    def date_labels(self) -> dict[str, str]:
        """Such as "7 Oct", by name, for the dated quizzes."""
        return {
            name: f"{quiz_date.day} {quiz_date:%b}"
            for name, quiz_date in zip(self.names, self.dates, strict=False)
            if quiz_date
        }

    @cached_property
    def ages(self) -> dict[str, str]:
        """Such as "3 quizzes ago", by name. Ages are independent of the current date."""
        return {
            name: f"{format_count(elapsed_quiz_count, 'quiz', 'quizzes')} ago"
            if elapsed_quiz_count
            else "latest quiz"
            for elapsed_quiz_count, name in enumerate(reversed(self.names))
        }

    @cached_property
    def labels(self) -> dict[str, str]:
        """Such as "Week 4 (7 Oct)", by name."""
        return {
            name: f"{name} ({self.date_labels[name]})" if name in self.date_labels else name
            for name in self.names
        }
