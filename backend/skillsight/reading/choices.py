"""The import options, and the log of notices and prompts that applying them produces."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator

from skillsight.reading.cells import format_cell
from skillsight.validation import validate_options


class Choices(BaseModel):
    """Each one left out takes the default for the file's layout."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    missing: list[str] = Field(default=[], description="Codes that mean not taken, such as 9 or 9,99,-1.")
    key: str | list[str] | dict[str, str] | None = Field(
        default=None, description='The right answers: a file, "CABD", or "Q1=C; Q2=A|B".'
    )
    marks: Literal["full", "half", "steps"] | None = Field(
        default=None,
        description="What is right: only full marks, half marks or more, or partial credit in steps.",
    )
    maximums: str | dict[str, float] | None = Field(
        default=None,
        description='Full marks, where the highest mark seen is not: "Q5=2; Q9=4", or one number.',
    )
    skipped: Literal["wrong", "blank"] | None = Field(
        default=None, description="How a skipped question counts, in an export or a sheet of answers."
    )
    blanks: Literal["blank", "wrong"] | None = Field(
        default=None, description="How any other empty cell counts: as not taken, or as wrong."
    )
    repeats: Literal["first", "last", "best", "all"] | None = Field(
        default=None, description="Which of a student's rows counts; all keeps each as a student of its own."
    )
    attempt_order: Literal["oldest_first", "newest_first", "day_first", "month_first"] | None = Field(
        default=None,
        description="Where the file does not order attempts: the order of its rows, or how it writes dates.",
    )
    absent: Literal["out", "kept"] | None = Field(
        default=None, description="Whether students with no finished attempt are left out."
    )
    student_column: str | None = Field(default=None, description="The column that identifies a student.")
    questions: list[str] | None = Field(
        default=None, description="The columns that are questions, where no Q-matrix says so."
    )
    versions: Literal["same", "mapped"] | None = Field(
        default=None, description="Whether a test's versions ask the same questions in the same order."
    )
    order: str | None = Field(
        default=None,
        description='Each other version\'s questions, by their numbers in the first: "B=3,1,2; C=2,3,1".',
    )
    same_questions: Literal["yes", "no"] | None = Field(
        default=None, description="Whether each column of a Moodle report is the same question for everyone."
    )
    totals: Literal["ignore"] | None = Field(
        default=None, description="Accept the scores although they disagree with the file's totals."
    )
    occasions: list[str] | None = Field(default=None, description="The occasions in order of time.")
    dates: list[str] | None = Field(
        default=None,
        description='Each occasion\'s date, where its name is not one: "2026-09-07,2026-09-21".',
    )
    tab: str | None = Field(default=None, description="The workbook's tab to read.")

    @field_validator("missing", "questions", "occasions", mode="before")
    @classmethod
    def _parse_text_list(cls, value: Any) -> Any:
        if isinstance(value, str):
            value = value.split(";" if ";" in value else ",")
        if value is not None:
            value = [
                format_cell(element).strip() for element in (value if hasattr(value, "__iter__") else [value])
            ]
        return value and list(filter(None, value))

    @field_validator("dates", mode="before")
    @classmethod
    def _normalize_dates(cls, value: Any) -> Any:
        """ISO dates, with "" for an unknown one. They are strings because the choices are stored as JSON."""
        if not isinstance(value, Iterable):
            return value
        texts = (str(day or "").strip() for day in (value.split(",") if isinstance(value, str) else value))
        try:
            return [text and datetime.fromisoformat(text).date().isoformat() for text in texts]
        except ValueError:
            raise ValueError("each must be a valid date in the form 2026-09-07, or empty") from None

    @field_validator("missing", mode="before")
    @classmethod
    def _reset_missing_codes(cls, codes: Any) -> Any:
        return [] if codes is None else codes

    @field_validator("maximums", mode="before")
    @classmethod
    def _stringify_number(cls, value: Any) -> Any:
        return str(value) if isinstance(value, int | float) else value

    @classmethod
    def from_values(cls, **choices: Any) -> Self:
        """Validate `choices`. Raises an InputError that names the first invalid option."""
        return validate_options(cls, {name: value for name, value in choices.items() if value is not None})

    def merge_form_values(self, form_values: Mapping[str, Any]) -> Self:
        """A copy updated with `form_values`, by prompt key. An empty value restores the default."""
        updates = {
            name: value or None for name, value in form_values.items() if name in type(self).model_fields
        }
        return self.from_values(**self.model_dump() | updates)


@dataclass(frozen=True)
class ImportPrompt:
    """A choice as a form shows it. `key` is its field of Choices.

    value    the current value: one of `alternatives`, a list of them, or text; "" if unset
    asks     whether the file is ambiguous, so that the user should review `value`
    problem  why there can be no fit until it is answered
    """

    key: str
    question: str
    value: str | list[str]
    alternatives: dict[str, str] = field(default_factory=dict)
    hint: str = ""
    asks: bool = False
    problem: str | None = None

    @property
    def kind(self) -> Literal["one", "many", "text"]:
        return "many" if isinstance(self.value, list) else "one" if self.alternatives else "text"


@dataclass
class ImportLog:
    """Notices and prompts. Notices persist after a student's deletion, so they cite only row numbers."""

    choices: Choices
    notices: list[str] = field(default_factory=list)
    prompts: list[ImportPrompt] = field(default_factory=list)

    def add_notice(self, notice: str) -> None:
        self.notices.append(notice)

    def add_prompt(
        self,
        key: str,
        question: str,
        value: str | list[str],
        alternatives: dict[str, str] | None = None,
        hint: str = "",
        asks: bool = False,
        problem: str | None = None,
    ) -> None:
        asks = bool(problem) or (asks and not getattr(self.choices, key))
        self.prompts.append(ImportPrompt(key, question, value, alternatives or {}, hint, asks, problem))
