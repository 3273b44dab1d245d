"""The time and memory of a fit, estimated from sizes, so that a queue can schedule or reject it."""

from typing import NamedTuple

from skillsight.data.encoding import EncodedResponses
from skillsight.estimation import mcmc
from skillsight.estimation.jags.cost import estimate_jags_cost
from skillsight.estimation.plan import FitPlan
from skillsight.model import Model
from skillsight.model.stacking import stack_occasions
from skillsight.options import FitOptions

_PROCESS_BYTES = 300_000_000
_TYPICAL_EM_ITERATIONS = 100


class FitCost(NamedTuple):
    """On one core, and accurate to a factor of about three."""

    seconds: float
    bytes: int


def estimate_cost(plan: FitPlan) -> FitCost:
    row_count, step_count = plan.encoded.responses.shape
    bytes_per_row = 6 * step_count + 60 * len(plan.model.attributes) + 200
    model, encoded = stack_occasions(plan.model, plan.encoded)
    seconds, engine_bytes = _COST_ESTIMATORS[plan.options.engine](model, encoded, plan.options)
    return FitCost(seconds, _PROCESS_BYTES + row_count * bytes_per_row + engine_bytes)


def _estimate_em_cost(model: Model, encoded: EncodedResponses, options: FitOptions) -> tuple[float, int]:
    row_count, step_count = encoded.responses.shape
    class_count = model.classes.class_count
    # The E-step does one operation on a vector [class] for each block of five responses and each trie node.
    trie_operation_count = 20 * step_count * len(model.effect_quadrature.nodes)
    operation_count = row_count * step_count / 5 + trie_operation_count
    iteration_seconds = operation_count * (2 + 0.4 * class_count) * 1e-9 + 2e-5
    if model.covariates:
        ability_node_count = len(model.structure.ability_quadrature.nodes)
        iteration_seconds += row_count * ability_node_count * (30 + 0.5 * class_count) * 1e-9
    iteration_count = _TYPICAL_EM_ITERATIONS * (options.starts or 1)
    vector_count = 200 * step_count + int(model.latent_group_offsets[-1])
    return 0.3 + iteration_count * iteration_seconds, 8 * vector_count * class_count


def _estimate_mcmc_cost(model: Model, encoded: EncodedResponses, options: FitOptions) -> tuple[float, int]:
    return mcmc.select_sampler(model).estimate_cost(model, encoded, options)


# Each function returns the seconds, and the bytes in addition to the data and the result.
_COST_ESTIMATORS = {"em": _estimate_em_cost, "mcmc": _estimate_mcmc_cost, "jags": estimate_jags_cost}
