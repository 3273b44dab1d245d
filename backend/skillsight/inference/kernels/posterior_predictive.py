"""The posterior predictive check of the sum of squared Pearson residuals."""

import numpy as np

from skillsight.numerics.jit import jit_no_alloc


@jit_no_alloc
def is_replicate_worse(rng: np.random.Generator, probabilities: np.ndarray, counts: np.ndarray) -> bool:
    """Whether replicated responses have at least the observed discrepancy. Its posterior mean is the PPP.

    `probabilities` is [node, latent_group], and the observed `counts` are [node, latent_group, response].
    """
    excess_discrepancy = 0.0
    node_count, latent_group_count = probabilities.shape
    for node in range(node_count):
        for latent_group in range(latent_group_count):
            correct_count = counts[node, latent_group, 1]
            response_count = counts[node, latent_group, 0] + correct_count
            if response_count:
                probability = probabilities[node, latent_group]
                replicated_count = rng.binomial(int(response_count), probability)
                # The squared residual is 1 / odds for a correct response, and odds for an incorrect one.
                odds = probability / (1 - probability)
                excess_discrepancy += (replicated_count - correct_count) * (1 / odds - odds)
    return excess_discrepancy >= 0
