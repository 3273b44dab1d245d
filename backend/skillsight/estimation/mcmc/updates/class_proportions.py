"""The update of the saturated structure's class proportions."""

import numpy as np

from skillsight.numerics.jit import jit_no_alloc
from skillsight.numerics.overrelaxation import sample_overrelaxed_gamma

_MIN_GAMMA_VARIATE = 1e-100


@jit_no_alloc
def sample_class_proportions(
    rng: np.random.Generator,
    concentration: np.ndarray,
    class_counts: np.ndarray,
    class_proportions: np.ndarray,
) -> None:
    """Updates `class_proportions` [group, class] in place, by an over-relaxed step.

    The target of each group is Dirichlet(`concentration` [class] + `class_counts` [group, class]).
    """
    for group in range(len(class_proportions)):
        # A Dirichlet vector times a gamma variate with the summed shape is a vector of independent gammas.
        total_shape = 0.0
        for class_index, prior_count in enumerate(concentration):
            total_shape += prior_count + class_counts[group, class_index]
        scale = rng.standard_gamma(total_shape)

        variate_sum = 0.0
        for class_index, prior_count in enumerate(concentration):
            shape = prior_count + class_counts[group, class_index]
            variate = sample_overrelaxed_gamma(rng, scale * class_proportions[group, class_index], shape)
            class_proportions[group, class_index] = max(variate, _MIN_GAMMA_VARIATE)
            variate_sum += class_proportions[group, class_index]
        for class_index in range(len(concentration)):
            class_proportions[group, class_index] /= variate_sum
