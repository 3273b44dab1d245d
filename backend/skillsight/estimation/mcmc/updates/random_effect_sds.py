"""Slice updates of the random effects' standard deviations, with each student's quadrature node fixed."""

import math
from typing import NamedTuple

import numpy as np

from skillsight.inference.sampled.random_effects import RandomEffectLayout
from skillsight.model import Model
from skillsight.numerics.elementary import exp, log
from skillsight.numerics.jit import jit_internal, jit_no_alloc
from skillsight.numerics.slice_sampling import build_slice_sampler

# gamma(shape a, rate b) on 1 / sd², or normal(mean a, variance b) on sd > 0.
_SD_PRIOR = np.dtype([("is_normal", bool), ("a", float), ("b", float)])


class _SdTarget(NamedTuple):
    """A binomial regression on logit + sd·node. The first `term_count` entries of each array are in use."""

    logits: np.ndarray
    nodes: np.ndarray
    correct_counts: np.ndarray
    response_counts: np.ndarray
    term_count: int
    prior_a: float
    prior_b: float


def build_sd_priors(model: Model) -> np.ndarray:
    """[random_effect] of `_SD_PRIOR`."""
    testlet_name = "testlet_sd" if "testlet_sd" in model.priors.by_name else "testlet_precision"
    names = [testlet_name] * len(model.q.testlets) + ["anchor_precision"] * len(model.anchors)
    priors = [model.priors.by_name[name] for name in names]
    return np.array([(prior.family == "normal", prior.a, prior.b) for prior in priors], _SD_PRIOR)


@jit_internal
def sample_random_effect_sds(
    rng: np.random.Generator,
    effects: RandomEffectLayout,
    probabilities: np.ndarray,
    counts: np.ndarray,
    priors: np.ndarray,
    sds: np.ndarray,
) -> None:
    """Updates `sds` [random_effect], given `counts` [node, latent_group, response].

    Of `probabilities` [node, latent_group], only the middle node is read, at which the effect is 0.
    """
    node_count, latent_group_count = probabilities.shape
    buffer = np.empty((4, probabilities.size))
    logits, nodes, correct_counts, response_counts = buffer[0], buffer[1], buffer[2], buffer[3]
    for effect, prior in enumerate(priors):
        term_count = 0
        total_count = 0.0
        for latent_group in range(latent_group_count):
            if effects.effect_index[latent_group] != effect:
                continue
            probability = probabilities[node_count // 2, latent_group]
            logit = math.log(probability / (1 - probability))
            for node in range(node_count):
                correct_count = counts[node, latent_group, 1]
                response_count = counts[node, latent_group, 0] + correct_count
                logits[term_count] = logit
                nodes[term_count] = effects.nodes[node]
                correct_counts[term_count] = correct_count
                response_counts[term_count] = response_count
                term_count += response_count > 0
                total_count += response_count
        target = _SdTarget(logits, nodes, correct_counts, response_counts, term_count, prior.a, prior.b)
        width = 8 / math.sqrt(4 + total_count / 10)
        if prior.is_normal:
            # The posterior can reach 0, which is a long tail on the log scale.
            sds[effect] = _sample_sd(rng, target, sds[effect], 0.0, np.inf, 2 * width)
        else:
            sds[effect] = math.exp(_sample_log_sd(rng, target, math.log(sds[effect]), -np.inf, np.inf, width))


@jit_no_alloc
def _compute_log_sd_log_density(log_sd: float, target: _SdTarget) -> float:
    sd = math.exp(log_sd)
    return _add_log_likelihood(-2 * target.prior_a * log_sd - target.prior_b / sd**2, sd, target)


@jit_no_alloc
def _compute_sd_log_density(sd: float, target: _SdTarget) -> float:
    return _add_log_likelihood(-((sd - target.prior_a) ** 2) / (2 * target.prior_b), sd, target)


@jit_no_alloc
def _add_log_likelihood(log_density: float, sd: float, target: _SdTarget) -> float:
    for term in range(target.term_count):
        logit = target.logits[term] + sd * target.nodes[term]
        log_normalizer = max(logit, 0.0) + log(1 + exp(-abs(logit)))
        log_density += target.correct_counts[term] * logit - target.response_counts[term] * log_normalizer
    return log_density


_sample_log_sd = build_slice_sampler(_compute_log_sd_log_density)
_sample_sd = build_slice_sampler(_compute_sd_log_density)
