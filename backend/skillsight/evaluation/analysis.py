"""Runs an analysis in one call, or as independent work units for threads or workers.

An analysis's module defines either `run_analysis(subject, settings)`, or all of
`split_work(subject, settings)`, `run_work_unit(subject, settings, work_unit)` and
`merge_results(subject, settings, outcomes)`. Work units and their outcomes are JSON objects.
"""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from importlib import import_module
from types import ModuleType
from typing import Any, Literal

import numpy as np
from pydantic import ValidationError

from skillsight.errors import InputError, format_list
from skillsight.evaluation.analysis_result import AnalysisResult, UndefinedStatisticError
from skillsight.evaluation.binary_fit import annotate_binary_analysis, get_binary_result
from skillsight.evaluation.settings import AnalysisSettings
from skillsight.numerics.parallel import map_in_threads
from skillsight.progress import ProgressCallback, ignore_progress
from skillsight.serialization.jsonable import to_jsonable
from skillsight.validation import describe_validation_error

JsonObject = dict[str, Any]


@dataclass(frozen=True)
class Analysis:
    """An entry of the catalogue.

    module_name     relative to this package, and imported on first use; its last part is the public name
    topic           a key of TOPICS
    input_kind      the type of the subject: a Result, a QMatrix or None
    is_slow         the analysis refits or simulates, and may take minutes
    names_students  its result identifies students
    supports_partial_mastery  otherwise, a partial-mastery fit is replaced by a refit with binary skills
    supports_covariates       otherwise, a fit with covariates is replaced by a refit without them
    """

    module_name: str
    title: str
    question: str
    _: KW_ONLY
    topic: str
    settings: type[AnalysisSettings] = AnalysisSettings
    input_kind: Literal["result", "q", "none"] = "result"
    is_slow: bool = False
    names_students: bool = False
    supports_partial_mastery: bool = False
    supports_covariates: bool = False

    @property
    def name(self) -> str:
        return self.module_name.rpartition(".")[2]

    @property
    def is_parallel(self) -> bool:
        return hasattr(self._module, "split_work")

    def describe_usage(self) -> str:
        """The question, and each setting with its default and description."""
        settings = (
            f"{name}={field.default!r}: {field.description or 'the number of simulated datasets.'}"
            for name, field in self.settings.model_fields.items()
        )
        return " ".join([self.question, *settings])

    def validate_settings(self, settings: Mapping[str, Any]) -> AnalysisSettings:
        """Fills in the defaults, or raises an InputError that names the first invalid setting."""
        try:
            return self.settings(**settings)
        except ValidationError as error:
            location, cause, is_unknown_field = describe_validation_error(error.errors())
            if is_unknown_field:
                cause = f"{self.name} takes {format_list(self.settings.model_fields, 99) or 'no settings'}"
            prefix = f"Setting {location[0]}" if location else "Settings"
            raise InputError(f"{prefix}: {cause}.") from None

    def run(
        self,
        subject: Any,
        progress: ProgressCallback = ignore_progress,
        threads: int | None = None,
        **settings: Any,
    ) -> AnalysisResult:
        if not self.is_parallel:
            analysis_result = self.merge_results(subject, settings, [])
            return replace(analysis_result, data=subject.data) if self.names_students else analysis_result
        work_units = self.split_work(subject, settings)
        outcomes = []
        progress(self.title, 0)
        for outcome in map_in_threads(partial(self.run_work_unit, subject, settings), work_units, threads):
            outcomes.append(outcome)
            progress(self.title, len(outcomes) / len(work_units))
        return self.merge_results(subject, settings, outcomes)

    def split_work(self, subject: Any, settings: Mapping[str, Any]) -> list[JsonObject]:
        """Empty for a serial or undefined analysis, whose result `merge_results` computes by itself."""
        if not self.is_parallel:
            return []
        try:
            return to_jsonable(self._call_hook("split_work", subject, settings))
        except UndefinedStatisticError:
            return []

    def run_work_unit(self, subject: Any, settings: Mapping[str, Any], work_unit: JsonObject) -> JsonObject:
        return to_jsonable(self._call_hook("run_work_unit", subject, settings, work_unit))

    def merge_results(
        self, subject: Any, settings: Mapping[str, Any], outcomes: Sequence[JsonObject]
    ) -> AnalysisResult:
        """`outcomes` is in the order of the work units."""
        if self._needs_binary_fit(subject):
            return annotate_binary_analysis(
                subject, self.merge_results(get_binary_result(subject), settings, outcomes)
            )
        try:
            if not self.is_parallel:
                return self._call_hook("run_analysis", subject, settings)
            if not outcomes:
                self._call_hook("split_work", subject, settings)  # Raises UndefinedStatisticError.
            return self._call_hook("merge_results", subject, settings, outcomes)
        except UndefinedStatisticError as error:
            return AnalysisResult(str(error), "undefined")

    def _needs_binary_fit(self, subject: Any) -> bool:
        if self.input_kind != "result":
            return False
        if subject.options.covariates:
            return not self.supports_covariates
        return bool(subject.options.partial_mastery) and not self.supports_partial_mastery

    @property
    def _module(self) -> ModuleType:
        return import_module(f"skillsight.evaluation.{self.module_name}")

    def _call_hook(self, hook_name: str, subject: Any, settings: Mapping[str, Any], *arguments: Any) -> Any:
        if self._needs_binary_fit(subject):
            subject = get_binary_result(subject)
        # Within an analysis NaN represents an undefined value, which is serialized as None.
        with np.errstate(divide="ignore", invalid="ignore"):
            return getattr(self._module, hook_name)(subject, self.validate_settings(settings), *arguments)
