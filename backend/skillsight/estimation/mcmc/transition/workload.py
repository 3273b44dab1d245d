"""The calibration sample and sampling cost of the transition structure. It does not import numba."""

import numpy as np

from skillsight.data import MISSING
from skillsight.data.encoding import EncodedResponses
from skillsight.estimation.chains import DEFAULT_CHAIN_COUNT, RunSchedule
from skillsight.model import Model
from skillsight.model.structural.transition import find_student_groups
from skillsight.options import FitOptions

# Beyond this many responses and transitions, a random subsample of the students calibrates the parameters.
_CALIBRATION_TERMS = 400_000
_MIN_CALIBRATION_STUDENTS = 500
_MIN_STUDENTS_PER_GROUP_AND_ITEM = 100
_SMALL_SAMPLE_SIZE = 100
_LANE_COUNT = 16
_NANOSECONDS_PER_TERM = 2.0
_TYPICAL_ITERATION_COUNT = 1_000


def select_calibration_students(model: Model, encoded: EncodedResponses) -> EncodedResponses:
    """The selection ignores the seed, so that fits differ only by Monte Carlo error."""
    group = find_student_groups(encoded)
    max_student_count = max(
        int(_CALIBRATION_TERMS / _count_terms_per_student(model, encoded)), _MIN_CALIBRATION_STUDENTS
    )
    if len(group) <= max_student_count:
        return encoded
    order = np.random.default_rng(0).permutation(len(group))
    is_selected = np.zeros(len(group), bool)
    is_selected[order[:max_student_count]] = True
    # Later steps are excluded, because their missingness depends on the responses.
    first_step_indices = [index for index, step in enumerate(model.q.item_steps) if (step.step or 1) == 1]
    has_answered = np.zeros((len(group), len(first_step_indices)), bool)
    rows, steps = np.nonzero(encoded.responses[:, first_step_indices] != MISSING)
    has_answered[encoded.student[rows], steps] = True
    for is_member in [*has_answered.T, *(group == np.arange(len(model.groups))[:, None])]:
        is_selected[order[is_member[order]][:_MIN_STUDENTS_PER_GROUP_AND_ITEM]] = True
    subset = encoded.take(np.flatnonzero(is_selected[encoded.student]))
    return subset._replace(student=np.unique(subset.student, return_inverse=True)[1])


def compute_trajectory_length(student_count: int) -> float:
    """With more students, the responses constrain sums of effects more tightly than the prior does."""
    return float(np.clip(6 * (student_count / 30) ** 0.2, 6, 12))


def plan_run(model: Model, calibration: EncodedResponses) -> RunSchedule:
    """`max_iterations` takes about 60 seconds of one core for each chain."""
    max_iterations = np.clip(60 / _estimate_iteration_seconds(model, calibration), 1_500, 20_000)
    # In a small sample a convergence check costs as much as 300 iterations, so the first check is delayed.
    return RunSchedule(
        warmup=20,
        initial_iterations=1_000 if calibration.student.max() < _SMALL_SAMPLE_SIZE else 500,
        max_iterations=int(max_iterations),
        extension_margin=1.0,
        min_extension_ratio=0.3,
    )


def estimate_cost(model: Model, encoded: EncodedResponses, options: FitOptions) -> tuple[float, int]:
    """Seconds of one core and bytes, for the fit and the diagnosis of every student."""
    calibration = select_calibration_students(model, encoded)
    chain_count = options.chains or DEFAULT_CHAIN_COUNT
    iteration_count = chain_count * (options.iterations or _TYPICAL_ITERATION_COUNT)
    student_count = int(encoded.student.max()) + 1
    terms_per_student = _count_terms_per_student(model, encoded)
    diagnosis_seconds = 6_000 * student_count * terms_per_student * _NANOSECONDS_PER_TERM * 1e-9
    seconds = 0.5 + iteration_count * _estimate_iteration_seconds(model, calibration) + diagnosis_seconds
    parameter_count = sum(int(np.prod(shape)) for shape in model.parameter_shapes.values())
    state_count = student_count * len(model.structure.occasions) * len(model.attributes)
    chain_bytes = 16 * terms_per_student * (calibration.student.max() + 1)
    return seconds, int(
        150_000_000 + 60_000 * parameter_count + 100 * state_count + chain_count * chain_bytes
    )


def _count_terms_per_student(model: Model, encoded: EncodedResponses) -> float:
    response_count = np.count_nonzero(encoded.responses != MISSING) / (encoded.student.max() + 1)
    return float(response_count + len(model.attributes) + model.structure.parameter_shapes["gain_logit"][1])


def _estimate_iteration_seconds(model: Model, calibration: EncodedResponses) -> float:
    student_count = int(calibration.student.max()) + 1
    padded_student_count = student_count + _LANE_COUNT * (1 + len(model.groups))
    gradient_count = 5 + 2 * compute_trajectory_length(student_count) / (0.6 * (student_count / 30) ** -0.2)
    term_count = padded_student_count * _count_terms_per_student(model, calibration)
    return float(gradient_count * term_count * _NANOSECONDS_PER_TERM * 1e-9)
