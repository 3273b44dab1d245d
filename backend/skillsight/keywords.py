"""The static types of the public functions' keyword arguments. The option models define and validate them."""

from collections.abc import Mapping, Sequence
from datetime import date
from typing import Any, Literal, TypedDict

from skillsight.model.attributes import Hierarchy


class FitKeywords(TypedDict, total=False):
    """The fields of `FitOptions`."""

    model: str | list[str] | dict[str, str]
    partial_mastery: bool | None
    structure: Literal["auto", "saturated", "independent", "higher-order", "transition"]
    hierarchy: Hierarchy | None
    strategies: Literal["shared", "separate", "kept"]
    engine: Literal["auto", "em", "mcmc", "jags"]
    monotone: bool
    starts: int | None
    chains: int | None
    iterations: int | None
    warmup: int | None
    priors: str | dict[str, str] | None
    fixed: dict[str, float] | str | None
    initial_values: dict[str, float] | str | None
    covariates: list[str] | None
    group: str | None
    weight: str | None
    seed: int
    threads: int | None


class ReadKeywords(TypedDict, total=False):
    """The fields of `ReadOptions`, with the types that its validators accept."""

    columns: str | Mapping[str, str]
    rows: str | Mapping[str | int, str]
    transpose: bool | None
    missing: str | float | Sequence[str | float] | None
    key: Any
    marks: Literal["full", "half", "steps"] | None
    maximums: str | float | dict[str, float] | None
    skipped: Literal["wrong", "blank"] | None
    blanks: Literal["blank", "wrong"] | None
    repeats: Literal["first", "last", "best", "all"] | None
    attempt_order: Literal["oldest_first", "newest_first", "day_first", "month_first"] | None
    absent: Literal["out", "kept"] | None
    student_column: str | None
    questions: Sequence[str] | None
    versions: Literal["same", "mapped"] | None
    order: str | None
    same_questions: Literal["yes", "no"] | None
    totals: Literal["ignore"] | None
    occasions: Sequence[str | int] | None
    dates: Sequence[str | date | None] | None
    tab: str | None


class AnalysisKeywords(TypedDict, total=False):
    """The settings of all analyses. Each analysis accepts a subset."""

    seed: int
    replications: int
    folds: int
    not_yet: float
    mastered: float
    show: int
    cutoff: float
    group: str | None
    engine: Literal["same", "em", "mcmc"]
    candidates: list[dict[str, Any]] | None
    guess: float
    slip: float
    mastery: float
    correlation: float
    hierarchy: Hierarchy | None
    students: int | list[int]
    rule: str
    true_rules: list[str]
    fitted_rules: list[str]
