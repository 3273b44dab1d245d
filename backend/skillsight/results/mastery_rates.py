"""The error that parameter uncertainty adds to each skill's mastery rate among the tested students."""

import numpy as np

from skillsight import inference
from skillsight.data import MISSING
from skillsight.data.encoding import EncodedResponses
from skillsight.model.stacking import stack_occasions
from skillsight.numerics.chunks import split_rows
from skillsight.results.diagnosis_building import find_mastery_attributes
from skillsight.results.fitted_model import FittedModel
from skillsight.serialization.jsonable import to_jsonable

_MAX_EXACT_ROWS = 1_000
# The standard deviation of Uniform(0, 1), which is the error of a rate about which nothing is known.
_UNIFORM_SD = 12**-0.5


def compute_mastery_rate_errors(fit: FittedModel) -> dict[str, float | None]:
    """Standard errors by skill, on the last occasion that assesses it; None for an unused skill."""
    model = fit.model
    is_exact = model.has_exact_student_likelihood and fit.estimate.posterior is None
    attribute_errors = _compute_exact_errors(fit) if is_exact else _compute_joint_draw_errors(fit)
    errors = np.full(len(model.q.skills), np.nan)
    for skill, attribute in find_mastery_attributes(model).items():
        errors[skill] = min(attribute_errors[attribute], _UNIFORM_SD)
    return dict(zip(model.q.skills, to_jsonable(errors), strict=True))


def _compute_exact_errors(fit: FittedModel) -> np.ndarray:
    """[attribute] the standard deviation, over the parameters, of a subsample's mean mastery probability."""
    model, encoded = stack_occasions(fit.model, fit.encoded)
    if fit.estimate.draws is None:
        subsample = _select_students(encoded, min(_MAX_EXACT_ROWS, inference.get_max_em_rows(model)))
        chunks = inference.iterate_linearized_mastery(
            model, fit.estimate.point, fit.estimation_errors, subsample, len(encoded.responses)
        )
    else:
        subsample = _select_students(encoded, _MAX_EXACT_ROWS)
        draws = inference.thin_exact_draws(model, fit.estimate.draws.pool_chains(), len(subsample.group))
        chunks = inference.iterate_mastery_at_draws(model, draws, subsample)
    errors = np.std(sum(mastery.sum(0) for _, mastery in chunks), axis=1) / len(subsample.group)
    return errors[-len(fit.model.attributes) :]  # The last stacked occasion's attributes.


def _compute_joint_draw_errors(fit: FittedModel) -> np.ndarray:
    """[attribute] from the variance of the rate over joint draws, minus that of independent students."""
    model = fit.model
    encoded = fit.encoded
    joint_draws = fit.joint_draws
    if joint_draws is None:
        encoded = _select_students(encoded, inference.MAX_JOINT_ROWS // 2)
        joint_draws = inference.sample_joint_draws(
            model, fit.thinned_draws, encoded, fit.options.seed, fit.options.threads
        )
    errors = np.full(len(model.attributes), np.nan)
    if joint_draws is None:
        return errors
    for skill, attribute in find_mastery_attributes(model).items():
        is_assessed = (encoded.responses[:, model.q.required_levels[:, skill] > 0] != MISSING).any(1)
        if is_assessed.any():
            is_selected = is_assessed & (encoded.occasion == encoded.occasion[is_assessed].max())
            errors[attribute] = _compute_shared_error(joint_draws[is_selected, attribute])
    return errors


def _compute_shared_error(joint_draws: np.ndarray) -> float:
    """`joint_draws` is [row, byte]."""
    row_count, byte_count = joint_draws.shape
    chunks = split_rows(row_count, 8 * byte_count)
    master_counts = sum(np.unpackbits(joint_draws[rows], axis=1).sum(0) for rows in chunks)
    probabilities = np.bitwise_count(joint_draws).mean(1) / 8
    shared_variance = float(np.var(master_counts) - probabilities @ (1 - probabilities))
    return float(np.sqrt(max(shared_variance, 0)) / row_count)


def _select_students(encoded: EncodedResponses, max_row_count: int) -> EncodedResponses:
    """All rows of evenly spaced students."""
    stride = -(-len(encoded.student) // max_row_count)
    return encoded.take(np.flatnonzero(encoded.student % stride == 0))
