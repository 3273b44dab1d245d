"""The diagnosis of a dataset under calibrated parameters."""

import copy
import os
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from skillsight import inference, notebook
from skillsight.data import Dataset
from skillsight.data.encoding import EncodedResponses, encode_responses
from skillsight.display import Display, Displayable
from skillsight.errors import InputError
from skillsight.formatting import format_count
from skillsight.model.structural import TransitionStructure
from skillsight.results import notices, population, students
from skillsight.results.calibrated_model import CalibratedModel
from skillsight.results.current import (
    build_current,
    build_current_records,
    build_current_table,
    carry_forward,
    deserialize_current,
    serialize_current,
)
from skillsight.results.diagnosis import DEFAULT_THRESHOLDS, Diagnosis, Thresholds
from skillsight.results.diagnosis_building import build_diagnosis, find_mastery_attributes
from skillsight.results.diagnosis_format import deserialize_diagnosis, serialize_diagnosis
from skillsight.results.group_rates import summarize_group_rates
from skillsight.results.rate_intervals import MasteryRate, RowSubsets, SkillPosterior, estimate_rate_intervals
from skillsight.results.summary_tables import build_summary_tables
from skillsight.results.views import CurrentView, Summary
from skillsight.serialization import archive
from skillsight.serialization.dataset import deserialize_q_matrix
from skillsight.serialization.jsonable import ColumnTable
from skillsight.serialization.saved_result import SavedResult, compute_dataset_digest, pack_saved_result

_DISPLAY_HINT = "to_frame(name) gives any of list_tables(), and plot(name) any of list_plots()."


class ScoringResult(Displayable):
    """The diagnosis of students under a fit's parameters. It is computed on first use."""

    # The parameters were estimated from these students.
    _is_fitted = False

    def __init__(self, data: Dataset, calibration: CalibratedModel, occasion_index: int = 0) -> None:
        """`occasion_index` is the calibration's occasion to which `data` without occasions belongs."""
        self.data = data
        self.calibration = calibration
        self.model = calibration.model
        self.options = calibration.options.replace(weight=None)
        self.encoded: EncodedResponses = encode_responses(
            data,
            self.model.groups,
            self.model.structure.occasions,
            self.options.group,
            None,
            self.model.covariates,
        )
        if not data.occasions:
            self.encoded = self.encoded._replace(occasion=np.full(len(data), occasion_index))

    @cached_property
    def diagnosis(self) -> Diagnosis:
        """Arrays [row, skill] of the students' posteriors, such as `mastery` and `profile`."""
        return build_diagnosis(self.model, self._posterior, self.encoded.responses)

    @cached_property
    def joint_draws(self) -> np.ndarray | None:
        """As in `PersonPosterior`. None for a large dataset, and for an EM calibration's single draw."""
        draws = self.calibration.draws
        if self._posterior.joint_draws is not None or len(draws.coefficients) == 1:
            return self._posterior.joint_draws
        return inference.sample_joint_draws(
            self.model, draws, self.encoded, self.options.seed, self.options.threads
        )

    @cached_property
    def current(self) -> CurrentView | None:
        """Every student's mastery as of the last occasion; None without occasions."""
        if not self.data.occasions:
            return None
        if isinstance(self.model.structure, TransitionStructure) and self._posterior.trajectories:
            current_mastery = build_current(
                self.model, self.data, self.diagnosis, self._posterior.trajectories
            )
        else:
            current_mastery = carry_forward(self.data, self.diagnosis)
        return CurrentView.attach(current_mastery, self.data)

    @property
    def notices(self) -> list[str]:
        """Caveats about the data and the fit."""
        fit_notices = self.calibration.summary["notices"]
        return [
            *fit_notices,
            *self.data.notices,
            *notices.describe_empty_rows(self.data),
            *notices.describe_blank_covariates(self.model, self.data),
        ]

    def summary(self, thresholds: Thresholds = DEFAULT_THRESHOLDS) -> Summary:
        """`to_dict` without the keys "students" and "current": a dict that prints as short tables."""
        summary: dict[str, Any] = copy.deepcopy(self.calibration.summary) | {"group_differences": []}
        for group, record in enumerate(summary["groups"]):
            record |= self._summarize_rows((self.encoded.group == group) & self.data.is_latest)
        for occasion, record in enumerate(summary["occasions"]):
            record |= self._summarize_rows(self.encoded.occasion == occasion)
        skill_records = students.build_skill_records(
            self.data, self.diagnosis, self.encoded.weight, thresholds
        )
        if isinstance(self.model.structure, TransitionStructure) and self.current is not None:
            for record, rate in zip(skill_records, self.current.compute_mastery_rates(), strict=True):
                record["mastered_share"] = rate
            for group, record in enumerate(summary["groups"]):
                group_mastery = self.current.take(self.encoded.group[self.data.latest_rows] == group)
                rates = group_mastery.compute_mastery_rates()
                record["mastered_share"] = dict(zip(self.data.q.skills, rates, strict=True))
        elif len(summary["groups"]) > 1:
            intervals, summary["group_differences"] = summarize_group_rates(self)
            for record, entries in zip(summary["groups"], intervals, strict=True):
                record |= entries
        return Summary(summary, skills=skill_records, notices=self.notices)

    def to_dict(self, thresholds: Thresholds = DEFAULT_THRESHOLDS) -> dict[str, Any]:
        """The whole result, JSON-serializable. `thresholds` decide the calls."""
        records = students.build_student_records(self.data, self.diagnosis, thresholds)
        result = self.summary(thresholds) | {"students": records}
        if self.current is not None:
            result["current"] = build_current_records(self.data, self.current, thresholds)
        return result

    def tables(self, thresholds: Thresholds = DEFAULT_THRESHOLDS) -> dict[str, ColumnTable]:
        """The exportable tables by name. A table with no rows is omitted."""
        tables = {"students": students.build_student_table(self.data, self.diagnosis, thresholds)}
        if self.current is not None:
            tables["current"] = build_current_table(self.data, self.current, thresholds)
        tables |= build_summary_tables(self.summary(thresholds))
        if self.model.has_enumerable_profiles:
            proportions = population.compute_mean_profile_proportions(
                self.model, self.calibration.draws, self.encoded
            )
            tables["profiles"] = population.build_profile_table(self.model, proportions)
        return tables

    def to_frame(
        self, table: str = "students", thresholds: Thresholds = DEFAULT_THRESHOLDS
    ) -> notebook.DataFrame:
        """One of `list_tables()` as a pandas data frame. `thresholds` decide the calls.

        Every result has students, skills, items, item_parameters, fit, posterior (each row's probability of
        each profile), predictions, reteach, small_groups and questions. Others depend on the model, such as
        profiles, groups, current, transitions, draws and convergence. The columns student and occasion have
        the values and type of the frame that was loaded, so they join back onto it.
        """
        return notebook.build_result_frame(self, table, thresholds)

    def list_tables(self) -> list[str]:
        """The names that `to_frame` takes for this result."""
        return notebook.list_result_tables(self)

    def plot(self, name: str = "items", parameter: str | None = None) -> notebook.PlotlyFigure:
        """One of `list_plots()`, as the Plotly figure that its page shows.

        name       items; groups; growth and transitions over occasions; a sampler's trace, density and
                   autocorrelation
        parameter  for those three, one of `draws.names`, such as "guess[E1]"; left out, the least converged
        """
        return notebook.plot_result(self, name, parameter)

    def list_plots(self) -> list[str]:
        """The names that `plot` takes for this result."""
        return notebook.list_plot_names(self)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes one file for `load_result`. It includes the students' IDs and responses."""
        content = pack_saved_result(SavedResult(self.data, self.to_bytes(), self._is_fitted))
        try:
            Path(path).write_bytes(content)
        except OSError as error:
            raise InputError(f"Cannot write to {path}: {error.strerror}.") from None

    def predict(self) -> np.ndarray:
        """[row, item] the posterior predictive probability of a correct response, blank cells included."""
        return inference.predict_items(
            self.model, self.calibration.draws, self.encoded, self.options.seed, self.options.threads
        )

    def estimate_mastery_rates(self, rows: Any = None) -> dict[str, MasteryRate | None]:
        """By skill, the proportion of masters among `rows`, with its 95% interval; None if not assessed.

        `rows` are indices or a boolean mask, and default to those of the last occasion.
        """
        occasion = self.data.occasion_index
        is_selected = np.zeros(len(self.data), bool)
        is_selected[occasion == occasion.max() if rows is None else rows] = True
        selected_rows = np.flatnonzero(is_selected)
        (rates,) = self.estimate_subset_rates(RowSubsets(selected_rows, np.zeros_like(selected_rows), 1))
        return dict(zip(self.data.q.skills, map(MasteryRate.from_array, rates), strict=True))

    def estimate_subset_rates(self, subsets: RowSubsets) -> np.ndarray:
        """[subset, skill, field of MasteryRate]; NaN where no row of the subset is assessed."""
        diagnosis = self.diagnosis
        joint_draws = self.joint_draws
        # Otherwise the draws include the uncertain split of a latent class into its profiles.
        omits_class_split = (
            joint_draws is None or self.model.structure.is_saturated or self.options.engine == "em"
        )
        rates = np.full((subsets.subset_count, len(self.data.q.skills), len(MasteryRate._fields)), np.nan)
        for skill, attribute in find_mastery_attributes(self.model).items():
            posterior = SkillPosterior(
                probabilities=diagnosis.mastery[:, skill],
                is_assessed=diagnosis.is_assessed[:, skill],
                is_unidentified=~diagnosis.is_identified[:, skill] & omits_class_split,
                rate_error=self.calibration.summary["share_errors"][self.data.q.skills[skill]],
                joint_draws=None if joint_draws is None else joint_draws[:, attribute],
            )
            rates[:, skill] = estimate_rate_intervals(posterior, subsets)
        return rates

    def select_rows(self, rows: np.ndarray) -> Self:
        """The results at the indices `rows`, under the same parameters."""
        # These lazy properties must be evaluated on the full dataset, before the copy.
        diagnosis = self.diagnosis
        calibration = self.calibration
        joint_draws = self.joint_draws
        current_mastery = self.current
        encoded = self.encoded.take(rows)
        subset = copy.copy(self)
        subset.data = self.data.take(rows)
        subset.encoded = encoded._replace(student=np.unique(encoded.student, return_inverse=True)[1])
        student_indices = self.data.student_index[rows][subset.data.latest_rows]
        subset.current = current_mastery and CurrentView.attach(
            current_mastery.take(student_indices), subset.data
        )
        subset.diagnosis = diagnosis.take(rows)
        subset.joint_draws = None if joint_draws is None else joint_draws[rows]
        subset.calibration = calibration
        return subset

    def drop_rows(self, rows: np.ndarray | list[int]) -> Self:
        """A copy without `rows`, and without the notices that contain their IDs or names."""
        name_columns = filter(None, (self.data.students, self.data.names))
        names = {column[row] for column in name_columns for row in rows if column[row]}
        remaining_notices = (text for text in self.data.notices if not any(name in text for name in names))
        subset = self.select_rows(np.delete(np.arange(len(self.data)), rows))
        subset.data = replace(subset.data, notices=tuple(remaining_notices))
        return subset

    def to_bytes(self) -> bytes:
        """An archive of everything except the dataset, which `from_bytes` takes separately."""
        header, arrays = self._serialize()
        columns = [self.options.group, self.options.weight]
        columns += [covariate.column for covariate in self.model.covariates]
        header |= {"digest_columns": columns, "dataset_digest": compute_dataset_digest(self.data, columns)}
        return archive.pack_archive(header, arrays)

    @classmethod
    def from_bytes(cls, content: bytes, data: Dataset, *, is_stored_together: bool = False) -> Self:
        """The inverse of `to_bytes`. Raises InputError unless `data` has the same rows in the same order.

        An archive of version 0.1.0 does not identify its rows, so its diagnosis is computed again from
        `data`. `is_stored_together` skips both, for a caller that stores the dataset with the archive.
        """
        header, arrays = archive.unpack_archive(content)
        if not is_stored_together:
            if "dataset_digest" not in header:
                q = deserialize_q_matrix(header["calibration"]["q"])
                return cls._deserialize(data.align_to_q(q), header, arrays)
            if header["dataset_digest"] != compute_dataset_digest(data, header["digest_columns"]):
                raise InputError(
                    "These data are not those of the result: the students, their order, their responses, "
                    "the Q-matrix or the roster differ. Give the original dataset, and use score for others."
                )
        result = cls._deserialize(data, header, arrays)
        result.diagnosis = deserialize_diagnosis(archive.select_arrays_by_prefix(arrays, "diagnosis"))
        result.joint_draws = arrays.get("joint_draws")
        if current_arrays := archive.select_arrays_by_prefix(arrays, "current"):
            result.current = CurrentView.attach(deserialize_current(current_arrays), data)
        return result

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickles and deep copies use the stored format, and omit the caches."""
        return type(self).from_bytes, (self.to_bytes(), self.data)

    def __copy__(self) -> Self:
        shallow_copy = object.__new__(type(self))
        vars(shallow_copy).update(vars(self))
        return shallow_copy

    def _build_display(self) -> Display:
        display = notebook.describe_summary(self.summary(), type(self).__name__, _DISPLAY_HINT)
        if self._is_fitted:
            return display
        sentence = f"{format_count(len(self.data.latest_rows), 'student')} scored with that fit's parameters."
        return display._replace(paragraphs=[sentence, *display.paragraphs])

    @cached_property
    def _posterior(self) -> inference.PersonPosterior:
        return self._compute_posterior()

    def _compute_posterior(self) -> inference.PersonPosterior:
        return inference.compute_person_posterior(
            self.model, self.calibration.draws, self.encoded, self.options.seed, self.options.threads
        )

    def _summarize_rows(self, row_mask: np.ndarray) -> dict[str, Any]:
        rates = students.compute_mastery_rates(self.diagnosis, self.encoded.weight * row_mask)
        return {
            "students": int(row_mask.sum()),
            "mastered_share": dict(zip(self.data.q.skills, rates, strict=True)),
        }

    def _serialize(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        arrays = {f"diagnosis/{key}": array for key, array in serialize_diagnosis(self.diagnosis).items()}
        if self.joint_draws is not None:
            arrays["joint_draws"] = self.joint_draws
        if isinstance(self.model.structure, TransitionStructure) and self.current is not None:
            arrays |= {f"current/{key}": array for key, array in serialize_current(self.current).items()}
        occasion_index = int(self.encoded.occasion.max(initial=0))
        return {"calibration": self.calibration.to_dict(), "occasion_index": occasion_index}, arrays

    @classmethod
    def _deserialize(cls, data: Dataset, header: dict[str, Any], arrays: dict[str, np.ndarray]) -> Self:
        return cls(data, CalibratedModel.from_dict(header["calibration"]), header.get("occasion_index", 0))
