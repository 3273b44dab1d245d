"""Parameter draws that describe the uncertainty of an EM estimate from a small sample.

Such an estimate has parameters on the boundary, where the information matrix understates their errors.
"""

import numpy as np

from skillsight.data.encoding import EncodedResponses
from skillsight.estimation.mcmc.samplers.class_gibbs import ClassGibbsChain, create_class_chain_factory
from skillsight.estimation.mcmc.samplers.collapsed_gibbs import CollapsedGibbsChain
from skillsight.estimation.mcmc.samplers.person_chain import build_person_chain_data
from skillsight.estimation.mcmc.selection import estimate_class_iteration_seconds
from skillsight.inference.person_posterior import JOINT_DRAW_COUNT
from skillsight.inference.sampled.layout import sort_by_group
from skillsight.model import Model, Parameters, build_model
from skillsight.model.stacking import stack_occasions
from skillsight.options import FitOptions

_WARMUP_ITERATION_COUNT = 100
_THINNING_INTERVAL = 3
_MAX_ROWS = 2_000
_MAX_ITERATION_SECONDS = 1e-3


def sample_around_em_estimate(
    model: Model, point: Parameters, encoded: EncodedResponses, options: FitOptions
) -> Parameters | None:
    """[draw] from a short chain that starts at `point`. None with covariates, or if the chain is slow.

    The chain ignores sampling weights, because a mastery rate is that of the tested students.
    """
    if model.covariates:
        return None
    class_model, stacked_responses = stack_occasions(model, encoded)
    if len(stacked_responses.responses) > _MAX_ROWS or (
        estimate_class_iteration_seconds(class_model, stacked_responses) > _MAX_ITERATION_SECONDS
    ):
        return None
    sampler_options = options.model_copy(update={"engine": "mcmc", "weight": None})
    sampled_model, unweighted_responses = stack_occasions(
        build_model(model.q, sampler_options, model.groups, model.structure.occasions),
        encoded._replace(weight=np.ones(len(encoded.weight))),
    )
    chain = _create_chain(sampled_model, unweighted_responses, np.random.default_rng(options.seed))
    chain.start_from(point)
    chain.advance(1, _WARMUP_ITERATION_COUNT)
    return chain.advance(JOINT_DRAW_COUNT, _THINNING_INTERVAL).parameters


def _create_chain(
    model: Model, encoded: EncodedResponses, rng: np.random.Generator
) -> ClassGibbsChain | CollapsedGibbsChain:
    if model.random_effect_count:
        return CollapsedGibbsChain(build_person_chain_data(model, sort_by_group(encoded)[0]), rng)
    return create_class_chain_factory(model, encoded)(rng)
