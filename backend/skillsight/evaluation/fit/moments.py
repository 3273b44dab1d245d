"""The covariance and the Jacobian of the first- and second-order margins under a model.

A margin is a pair of indices into x = (1, responses), so a pair (0, j) is a first-order margin.
"""

from typing import NamedTuple, Self

import numpy as np

from skillsight.evaluation.derivatives import compute_probability_jacobian
from skillsight.evaluation.fit.margins import compute_cumulative_probabilities, integrate_products
from skillsight.evaluation.point_estimate import PointEstimateContext
from skillsight.evaluation.responses import find_first_steps

_MAX_SUPPORT_POINTS = 4096


class Margins(NamedTuple):
    """
    first, second  [margin] its indices into x
    index_by_pair  [1 + item_step, 1 + item_step] the margin's index; the margin count for an unused pair
    """

    first: np.ndarray
    second: np.ndarray
    index_by_pair: np.ndarray

    @classmethod
    def from_mask(cls, is_used: np.ndarray) -> Self:
        first, second = np.nonzero(np.triu(is_used))
        index_by_pair = np.full(is_used.shape, len(first))
        index_by_pair[first, second] = index_by_pair[second, first] = np.arange(len(first))
        return cls(first, second, index_by_pair)


def compute_margin_covariance(context: PointEstimateContext, group: int, margins: Margins) -> np.ndarray:
    """[margin, margin] for one student: the covariance between latent classes plus that within them.

    Within a class, two margins covary only through a common item, so no fourth-order moment is needed.
    """
    cumulative_probabilities, weights = _build_support_points(context, group)
    index_by_pair = margins.index_by_pair
    # The last row and column accumulate the terms of unused pairs, and are discarded.
    padded_count = len(margins.first) + 1
    means = np.zeros((padded_count, len(weights)))
    means[:-1] = cumulative_probabilities[margins.first] * cumulative_probabilities[margins.second]
    deviations = (means - (means @ weights)[:, None]) * np.sqrt(weights)
    covariance = deviations @ deviations.T
    flat_covariance = covariance.reshape(-1)

    item_index = find_first_steps(context.model)
    left_steps, right_steps = np.array(np.nonzero(item_index[:, None] == item_index)) + 1
    within_class_covariance = (
        cumulative_probabilities[np.maximum(left_steps, right_steps)]
        - cumulative_probabilities[left_steps] * cumulative_probabilities[right_steps]
    )
    weighted_covariance = within_class_covariance * weights
    for left_step, right_step, step_covariance in zip(
        left_steps, right_steps, weighted_covariance, strict=True
    ):
        flat_index = (index_by_pair[left_step] * padded_count)[:, None] + index_by_pair[right_step]
        flat_covariance[flat_index] += (
            cumulative_probabilities * step_covariance
        ) @ cumulative_probabilities.T
    # Margins with both items in common occur once for each order of the items, so their term is halved.
    rows = index_by_pair[left_steps[:, None], left_steps]
    columns = index_by_pair[right_steps[:, None], right_steps]
    np.add.at(
        flat_covariance, rows * padded_count + columns, weighted_covariance @ within_class_covariance.T / 2
    )
    return covariance[:-1, :-1]


def compute_item_jacobian(context: PointEstimateContext, group: int, margins: Margins) -> np.ndarray:
    """d margin / d parameter [margin, parameter], for the item coefficients and then the testlet SDs."""
    model = context.model
    item_index = find_first_steps(model)
    node_probabilities = model.compute_node_probabilities(context.point)
    proportions = model.structure.compute_class_proportions(context.point)[group]
    cumulative_probabilities = compute_cumulative_probabilities(
        model, node_probabilities[:, model.latent_group_index]
    )
    coefficient_count = model.coefficient_offsets[-1]
    jacobian = np.zeros((len(margins.first) + 1, coefficient_count + len(model.q.testlets)))
    for step_index, item_model in enumerate(model.item_models):
        terms = model.coefficient_slices[step_index]
        columns = list(range(terms.start, terms.stop))
        probabilities = node_probabilities[:, model.latent_group_slices[step_index]]
        derivatives = compute_probability_jacobian(
            item_model, context.point.coefficients[terms], probabilities
        )
        if item_model.testlet >= 0:
            sd_derivative = probabilities * (1 - probabilities) * model.effect_quadrature.nodes[:, None]
            derivatives = np.concatenate([derivatives, sd_derivative[..., None]], axis=-1)
            columns.append(coefficient_count + item_model.testlet)
        log_derivatives = (derivatives / probabilities[..., None]).mT
        weighted_derivatives = log_derivatives[..., model.classes.latent_group[step_index]] * proportions
        testlets = np.full(len(columns), item_model.testlet)
        # The step's probability is a factor of the cumulative probabilities of the item's later steps.
        item_end = np.searchsorted(item_index, item_index[step_index], "right")
        for x_index in range(step_index + 1, item_end + 1):
            integrals = integrate_products(
                model,
                weighted_derivatives * cumulative_probabilities[:, x_index, None],
                testlets,
                cumulative_probabilities,
            )
            jacobian[margins.index_by_pair[x_index][:, None], columns] += integrals.T
    return jacobian[:-1]


def compute_structural_jacobian(context: PointEstimateContext, group: int, margins: Margins) -> np.ndarray:
    """d margin / d parameter [margin, parameter], for the structural parameters of `group`."""
    model = context.model
    first, second, _ = margins
    node_probabilities = model.compute_node_probabilities(context.point)
    cumulative_probabilities = compute_cumulative_probabilities(
        model, node_probabilities[:, model.latent_group_index]
    )
    testlet_index = np.append(-1, model.testlet_index)
    class_jacobian = model.structure.compute_class_jacobian(context.point)
    if class_jacobian is not None:
        columns = [
            integrate_products(
                model, cumulative_probabilities * derivatives, testlet_index, cumulative_probabilities
            )[first, second]
            for derivatives in np.ascontiguousarray(class_jacobian[group].T)
        ]
        return np.stack(columns, axis=1)

    # The parameters are the class proportions, of which the first is 1 minus the sum of the others.
    node_weights = model.effect_quadrature.weights
    means = np.tensordot(node_weights, cumulative_probabilities, 1)
    class_margins = means[first] * means[second]
    is_same_testlet = (testlet_index[first] == testlet_index[second]) & (testlet_index[first] >= 0)
    node_margins = (
        cumulative_probabilities[:, first[is_same_testlet]]
        * cumulative_probabilities[:, second[is_same_testlet]]
    )
    class_margins[is_same_testlet] = np.tensordot(node_weights, node_margins, 1)
    return class_margins[:, 1:] - class_margins[:, :1]


def _build_support_points(context: PointEstimateContext, group: int) -> tuple[np.ndarray, np.ndarray]:
    """E[x] [1 + item_step, point] and weights [point] of points at which the items are independent.

    The points are the latent classes. With testlets or too many classes, they are a Latin hypercube sample
    of classes and effects, which is accurate enough for a covariance.
    """
    model = context.model
    node_probabilities = model.compute_node_probabilities(context.point)
    weights = model.structure.compute_class_proportions(context.point)[group]
    if len(node_probabilities) == 1 and len(weights) <= _MAX_SUPPORT_POINTS:
        probabilities = node_probabilities[0, model.latent_group_index]
    else:
        rng = np.random.default_rng(0)
        quantiles = (np.arange(_MAX_SUPPORT_POINTS) + 0.5) / _MAX_SUPPORT_POINTS
        class_indices = np.searchsorted(weights.cumsum() / weights.sum(), quantiles)
        nodes = np.searchsorted(model.effect_quadrature.weights.cumsum(), quantiles)
        testlet_nodes = np.stack([rng.permutation(nodes) for _ in range(len(model.q.testlets) + 1)])
        step_nodes = testlet_nodes[model.testlet_index]
        probabilities = node_probabilities[step_nodes, model.latent_group_index[:, class_indices]]
        weights = np.full(_MAX_SUPPORT_POINTS, 1 / _MAX_SUPPORT_POINTS)
    return compute_cumulative_probabilities(model, probabilities[None])[0], weights
