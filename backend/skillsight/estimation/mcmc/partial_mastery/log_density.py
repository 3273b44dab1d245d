"""The joint log density of the partial-mastery model and its gradient, in single precision."""

import numpy as np

from skillsight.estimation.mcmc.partial_mastery.item_likelihood import (
    compute_log_likelihood,
    differentiate_likelihood,
)
from skillsight.estimation.mcmc.partial_mastery.latent_variables import (
    backpropagate_prerequisites,
    compute_degrees,
    evaluate_latent_variables,
)
from skillsight.estimation.mcmc.partial_mastery.prior_density import evaluate_prior
from skillsight.estimation.mcmc.partial_mastery.records import (
    Target,
    Workspace,
)
from skillsight.numerics.jit import jit_no_alloc


@jit_no_alloc
def evaluate_log_density(
    target: Target, workspace: Workspace, position: np.ndarray, gradient: np.ndarray, needs_value: bool
) -> float:
    """Writes `gradient`. The returned log density omits constants, and is valid only if `needs_value`.

    The gradient uses an approximate logistic function, whose error the Metropolis step corrects.
    """
    log_density = evaluate_prior(target.layout, target.prior, workspace.exponentials, position, gradient)
    if needs_value:
        compute_degrees(target, workspace, position, np.bool_(True))
        log_density += compute_log_likelihood(target, workspace, position)
    # A trajectory is reversible only if the gradient does not depend on `needs_value`.
    compute_degrees(target, workspace, position, np.bool_(False))
    differentiate_likelihood(target, workspace, position, gradient)
    if len(target.prerequisites.indices):
        backpropagate_prerequisites(target.prerequisites, workspace)
    return log_density + evaluate_latent_variables(target, workspace, position, gradient, needs_value)
