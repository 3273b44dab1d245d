"""Samples students and responses, and returns them as a dataset with its true profiles."""

from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, Literal, Unpack

import numpy as np

from skillsight import notebook
from skillsight.data import Dataset, QMatrix
from skillsight.display import Display, Displayable
from skillsight.errors import InputError, require_choice
from skillsight.model import Model, Parameters
from skillsight.model import simulate as simulate_model
from skillsight.model.simulate import compute_scores, sample_responses
from skillsight.reading import limits, read_q_matrix
from skillsight.results.calibrated_model import CalibratedModel
from skillsight.results.result import Result
from skillsight.results.scoring_result import ScoringResult
from skillsight.results.students import build_identity_columns
from skillsight.signatures import document_keywords
from skillsight.simulation import specified_profiles
from skillsight.simulation.options import SimulationKeywords, SimulationOptions
from skillsight.simulation.specification import specify_model

DEFAULT_STUDENT_COUNT = 1_000


@dataclass(frozen=True, eq=False, repr=False)
class Simulation(Displayable):
    """What `simulate` returns.

    data      the Dataset, which `fit` takes
    profiles  int [row, skill] the true level of each skill: 0 or 1, unless the Q-matrix has more levels
    """

    data: Dataset
    profiles: np.ndarray

    def to_frame(self, table: Literal["responses", "q", "profiles"] = "responses") -> notebook.DataFrame:
        """One table as a pandas data frame. `load` reads "responses" and "q"."""
        require_choice("table", table, ("responses", "q", "profiles"))
        if table != "profiles":
            return self.data.to_frame(table)
        levels = dict(zip(self.data.q.skills, self.profiles.T, strict=True))
        return notebook.build_frame(build_identity_columns(self.data) | levels, self.data)

    def _build_display(self) -> Display:
        display = notebook.describe_dataset(self.data, "Simulation")
        skill_columns = {"skill": self.data.q.skills, "mean level": self.profiles.mean(0)}
        hint = 'fit takes its data, and to_frame("profiles") gives the true profiles.'
        return display._replace(tables={"True profiles": skill_columns, **display.tables}, hint=hint)


@document_keywords(SimulationKeywords, SimulationOptions)
def simulate(
    q: Any, students: int | None = None, *, seed: int = 1, **options: Unpack[SimulationKeywords]
) -> Simulation:
    """Simulates students and their responses, from a Q-matrix and the options below, or from a fit.

    q         a Q-matrix as a path, a data frame, an array or `data.q`; or a Result or a Calibration, whose
              estimates replace all the options. A Result's new students also copy the groups, occasions
              and missing responses of its own, while those of a Calibration answer every item
    students  their number; left out, as many as the Result or `profiles` has, or else 1,000
    seed      the same seed gives the same data
    """
    for name, value, minimum in [("students", 1 if students is None else students, 1), ("seed", seed, 0)]:
        if isinstance(value, bool) or not isinstance(value, Integral) or value < minimum:
            raise InputError(f"Option {name}: {value!r} is not a whole number of {minimum} or more.")
    student_count = None if students is None else int(students)
    rng = np.random.default_rng(seed)
    if not isinstance(q, ScoringResult | CalibratedModel):
        q_matrix = q.q if isinstance(q, Dataset) else q if isinstance(q, QMatrix) else read_q_matrix(q)[0]
        return _simulate_from_q(q_matrix, student_count, SimulationOptions.from_values(**options), rng)
    if options:
        raise InputError(
            f"Option {next(iter(options))}: a fit has its own parameters. To set them, give its data.q."
        )
    if isinstance(q, ScoringResult):
        return _simulate_from_result(q, student_count, rng)
    return _simulate_from_calibration(q, student_count or DEFAULT_STUDENT_COUNT, rng)


def _simulate_from_q(
    q: QMatrix, student_count: int | None, options: SimulationOptions, rng: np.random.Generator
) -> Simulation:
    model, point = specify_model(q, options)
    levels = None
    if options.profiles is not None:
        levels = specified_profiles.read_levels(model, options.profiles)
        profile_count = len(levels) // (len(model.structure.occasions) or 1)
        if student_count not in (None, profile_count):
            raise InputError(f"Option students: it is {student_count:,}, and profiles has {profile_count:,}.")
        student_count = profile_count
    student_count = student_count or DEFAULT_STUDENT_COUNT
    _validate_size(model, student_count)
    if options.shares is not None:
        levels = specified_profiles.sample_levels(model, options.shares, student_count, rng)
    sample = simulate_model(model, point, student_count, rng)
    if levels is not None:
        profiles = specified_profiles.replace_skills(model, sample.profiles, levels)
        responses = sample_responses(model, point, profiles, sample, rng)
        sample = sample._replace(profiles=profiles, responses=responses)
    return Simulation(sample.to_dataset(model), model.space.compute_skill_levels(sample.profiles))


def _simulate_from_calibration(
    calibration: CalibratedModel, student_count: int, rng: np.random.Generator
) -> Simulation:
    """Simulates `student_count` students, in groups of equal size."""
    if calibration.options.covariates:
        raise InputError("A calibration has no students whose covariates to copy. Simulate from the result.")
    model = calibration.model
    _validate_size(model, student_count)
    sample = simulate_model(model, _compute_mean_parameters(calibration), student_count, rng)
    group_column = calibration.options.group
    roster = {group_column: [model.groups[group] for group in sample.group]} if group_column else {}
    data = replace(sample.to_dataset(model), roster=roster)
    return Simulation(data, model.space.compute_skill_levels(sample.profiles))


def _simulate_from_result(
    result: ScoringResult, student_count: int | None, rng: np.random.Generator
) -> Simulation:
    model = result.model
    if student_count is None:
        rows = np.arange(len(result.data))
        student_index = result.data.student_index
    else:
        _validate_size(model, student_count)
        rows, student_index = _resample_students(result.data, student_count, rng)
    point = (
        result.estimate.point if isinstance(result, Result) else _compute_mean_parameters(result.calibration)
    )
    sample = simulate_model(model, point, result.encoded.take(rows)._replace(student=student_index), rng)
    source_data = result.data.take(rows)
    options = result.options
    model_columns = {options.group, options.weight, *(options.covariates or ())}
    roster = {
        header: cells
        for header, cells in source_data.roster.items()
        if header in model_columns or f"factor({header})" in model_columns
    }
    data = Dataset(
        students=[f"S{index + 1}" for index in student_index.tolist()],
        scores=compute_scores(model.q, sample.responses),
        q=model.q,
        roster=roster,
        occasions=source_data.occasions,
        occasion=source_data.occasion,
        occasion_dates=source_data.occasion_dates,
    )
    return Simulation(data, model.space.compute_skill_levels(sample.profiles))


def _resample_students(
    data: Dataset, student_count: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The source row [row] and the new student [row]. All students of `data` are copied equally often, ±1."""
    row_counts = np.bincount(data.student_index)
    rows_by_student = np.split(np.argsort(data.student_index, kind="stable"), row_counts.cumsum()[:-1])
    source_indices = np.resize(rng.permutation(len(row_counts)), student_count)
    rows = np.concatenate([rows_by_student[source_index] for source_index in source_indices.tolist()])
    return rows, np.repeat(np.arange(student_count), row_counts[source_indices])


def _compute_mean_parameters(calibration: CalibratedModel) -> Parameters:
    return calibration.draws.map(lambda array: array.mean(0))


def _validate_size(model: Model, student_count: int) -> None:
    cell_count = student_count * (len(model.structure.occasions) or 1) * len(model.item_models)
    if cell_count > limits.MAX_CELLS:
        raise InputError(
            f"Option students: {student_count:,} students make {cell_count:,} responses, and the limit is "
            f"{limits.MAX_CELLS:,}."
        )
