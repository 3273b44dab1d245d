"""The calibration rows and sampling cost of the partial-mastery model. It does not import numba."""

import numpy as np

from skillsight.data import MISSING
from skillsight.data.encoding import EncodedResponses
from skillsight.estimation.chains import DEFAULT_CHAIN_COUNT, RunSchedule
from skillsight.model import Model
from skillsight.options import FitOptions

# Beyond this many responses, a random subsample of the rows calibrates the parameters.
CALIBRATION_RESPONSES = 90_000
_MIN_CALIBRATION_ROWS = 1_000
_MAX_CALIBRATION_ROWS = 5_000
_MIN_ROWS_PER_ITEM_AND_GROUP = 300
_LANE_COUNT = 16
_MIN_SECONDS_FOR_SHORT_EXTENSIONS = 1e-3


def select_calibration_rows(model: Model, encoded: EncodedResponses) -> np.ndarray:
    """Ascending row indices. They ignore the seed, so that fits differ only by Monte Carlo error."""
    row_count = len(encoded.responses)
    order = np.random.default_rng(0).permutation(row_count)
    is_observed = encoded.responses != MISSING
    responses_per_row = np.count_nonzero(is_observed) / row_count
    is_selected = np.zeros(row_count, bool)
    target_row_count = np.clip(
        CALIBRATION_RESPONSES / responses_per_row, _MIN_CALIBRATION_ROWS, _MAX_CALIBRATION_ROWS
    )
    is_selected[order[: int(target_row_count)]] = True
    if is_selected.all():
        return np.arange(row_count)

    # Later steps are excluded, because their missingness depends on the responses.
    first_step_indices = [index for index, step in enumerate(model.q.item_steps) if (step.step or 1) == 1]
    item_counts = is_observed[is_selected].sum(0)
    group_counts = np.bincount(encoded.group[is_selected], minlength=len(model.groups))
    rare_steps = (step for step in first_step_indices if item_counts[step] < _MIN_ROWS_PER_ITEM_AND_GROUP)
    for step in rare_steps:
        is_selected[order[is_observed[order, step]][:_MIN_ROWS_PER_ITEM_AND_GROUP]] = True
    for group in np.flatnonzero(group_counts < _MIN_ROWS_PER_ITEM_AND_GROUP):
        is_selected[order[encoded.group[order] == group][:_MIN_ROWS_PER_ITEM_AND_GROUP]] = True
    return np.flatnonzero(is_selected)


def compute_trajectory_length(row_count: int) -> float:
    """With more students, the latent variables constrain the parameters more tightly than the prior does."""
    return float(np.clip(6 * (row_count / 30) ** 0.2, 6, 11))


def estimate_iteration_seconds(model: Model, calibration: EncodedResponses) -> float:
    row_count = len(calibration.responses)
    block_count = row_count / _LANE_COUNT + len(model.groups) / 2
    attribute_counts = np.array([len(item_model.attributes) for item_model in model.item_models])
    # Sorting by missingness pattern lets the kernel skip blocks of missing responses.
    answered_fraction = np.sqrt(np.mean(calibration.responses != MISSING, axis=0))
    block_nanoseconds = answered_fraction @ (6 + 5 * attribute_counts) + 20 * len(model.attributes)
    gradient_nanoseconds = block_count * block_nanoseconds + 70 * len(attribute_counts)
    step_size = 0.35 * (row_count * len(model.attributes) / 30) ** -0.125
    return float(2 * compute_trajectory_length(row_count) / step_size * gradient_nanoseconds * 1e-9)


def plan_run(model: Model, calibration: EncodedResponses) -> RunSchedule:
    """`max_iterations` takes about 60 seconds of one core for each chain."""
    iteration_seconds = estimate_iteration_seconds(model, calibration)
    max_iterations = np.clip(60 / iteration_seconds, 2_000, 40_000)
    # The required length is noisy, so extensions are short where iterations cost far more than a check.
    has_cheap_checks = iteration_seconds > _MIN_SECONDS_FOR_SHORT_EXTENSIONS
    return RunSchedule(
        warmup=12,
        initial_iterations=250,
        max_iterations=int(max_iterations),
        extension_margin=0.6 if has_cheap_checks else 0.75,
        min_extension_ratio=0.12 if has_cheap_checks else 0.25,
    )


def _estimate_adaptive_iterations(row_count: int, step_count: int) -> float:
    """The total over all chains until they converge."""
    # The largest R-hat of more parameters takes longer to fall below its threshold.
    long_test_factor = (step_count / 20) ** 0.5
    # With many rows, a short test leaves narrow ridges in the posterior.
    short_test_factor = min((20 / step_count) ** 2, 10) * min(row_count / 2_000, 1) ** 0.5
    return 2_400 * max(long_test_factor, short_test_factor, 1)


def estimate_cost(model: Model, encoded: EncodedResponses, options: FitOptions) -> tuple[float, int]:
    """Seconds of one core and bytes, for the fit and the diagnosis of every row.

    It assumes that the sampler runs, although `binary_fallback` may replace it at far less cost.
    """
    calibration = encoded.take(select_calibration_rows(model, encoded))
    chain_count = options.chains or DEFAULT_CHAIN_COUNT
    iteration_count = (
        options.iterations * chain_count
        if options.iterations
        else _estimate_adaptive_iterations(*calibration.responses.shape)
    )
    sampling_seconds = iteration_count * estimate_iteration_seconds(model, calibration)

    row_count, step_count = encoded.responses.shape
    entry_count = np.count_nonzero(model.q.required_levels)
    sweep_seconds = (2 * entry_count + step_count + 12 * len(model.attributes)) * 0.7e-9
    sweep_count = np.clip(20_000 * row_count, 0, 6e6) + 300 * row_count
    coordinate_count = len(calibration.responses) * (len(model.attributes) + 1)
    memory_bytes = 200_000_000 + 12 * calibration.responses.size + 60 * coordinate_count * chain_count
    return float(0.3 + sampling_seconds + sweep_count * sweep_seconds), memory_bytes
