"""Quadrature rules for a standard normal variable."""

from typing import NamedTuple

import numpy as np


class QuadratureRule(NamedTuple):
    nodes: np.ndarray
    weights: np.ndarray


def _build_equispaced_rule(node_count: int, bound: float) -> QuadratureRule:
    # Equispaced nodes integrate a steep logistic curve far more accurately than Gauss–Hermite nodes do.
    nodes = np.linspace(-bound, bound, node_count)
    density = np.exp(-(nodes**2) / 2)
    return QuadratureRule(nodes, density / density.sum())


ABILITY_QUADRATURE = _build_equispaced_rule(40, 5.0)
# For a θ whose mean is not 0.
WIDE_ABILITY_QUADRATURE = _build_equispaced_rule(81, 12.0)
EFFECT_QUADRATURE = _build_equispaced_rule(21, 5.0)
SINGLE_NODE = QuadratureRule(np.zeros(1), np.ones(1))
