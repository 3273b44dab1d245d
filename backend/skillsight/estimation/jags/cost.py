"""The time and memory of a JAGS fit, estimated from sizes."""

import numpy as np

from skillsight.data import MISSING
from skillsight.data.encoding import EncodedResponses
from skillsight.estimation.chains import DEFAULT_CHAIN_COUNT
from skillsight.estimation.jags.structural import create_jags_structure
from skillsight.model import Model
from skillsight.options import FitOptions

_TYPICAL_ITERATIONS = 6_000
_EVALUATIONS_PER_SLICE_UPDATE = 6
# Under partial mastery, the students' latent variables take slice updates too.
_PARTIAL_MASTERY_FACTOR = 5
_SECONDS_PER_EVALUATION = 6e-8
_COMPILE_SECONDS_PER_RESPONSE = 2e-4
_STARTUP_SECONDS = 0.5
_PROCESS_BYTES = 100_000_000
_BYTES_PER_RESPONSE = 3_000


def estimate_jags_cost(model: Model, encoded: EncodedResponses, options: FitOptions) -> tuple[float, int]:
    """The seconds and bytes of all chains' subprocesses."""
    response_count = int(np.count_nonzero(encoded.responses != MISSING))
    chain_count = options.chains or DEFAULT_CHAIN_COUNT
    # A random effect costs as much as three coefficients.
    updates_per_step = len(model.terms) / len(model.item_models) + 3 * (model.random_effect_index >= 0).mean()
    evaluations_per_response = (
        create_jags_structure(model).estimate_evaluations_per_response()
        + _EVALUATIONS_PER_SLICE_UPDATE * updates_per_step
    )
    if model.has_partial_mastery:
        evaluations_per_response *= _PARTIAL_MASTERY_FACTOR
    iteration_count = options.iterations or _TYPICAL_ITERATIONS
    sampling_seconds = iteration_count * evaluations_per_response * _SECONDS_PER_EVALUATION
    chain_seconds = _STARTUP_SECONDS + response_count * (_COMPILE_SECONDS_PER_RESPONSE + sampling_seconds)
    chain_bytes = _PROCESS_BYTES + _BYTES_PER_RESPONSE * response_count
    return float(chain_count * chain_seconds), chain_count * chain_bytes
