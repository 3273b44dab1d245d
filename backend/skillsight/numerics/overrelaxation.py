"""Over-relaxation (Adler, 1981), with a Metropolis–Hastings correction for the normal approximation.

Sampled classes are correlated with the parameters that generated them, so Gibbs sampling mixes slowly. A
proposal reflected about the conditional mean nearly doubles the step along the slowly mixing directions.
"""

import math

import numpy as np

from skillsight.numerics.jit import jit_no_alloc

_OVERRELAXATION_PROBABILITY = 0.9
# A stationary chain exceeds this about twice in a billion draws, but an initial value often does.
_MAX_Z_SCORE = 6.0
_CORRELATION = -0.95
# Below this shape, the normal approximation of a gamma variate's cube root is poor.
_MIN_GAMMA_SHAPE = 3.0


@jit_no_alloc
def should_use_gibbs(rng: np.random.Generator, z_score: float) -> bool:
    """Whether to make an ordinary Gibbs draw, which converges from initial values and mixes in the tails."""
    return abs(z_score) > _MAX_Z_SCORE or rng.random() > _OVERRELAXATION_PROBABILITY


@jit_no_alloc
def propose_overrelaxed(rng: np.random.Generator, z_score: float) -> float:
    """A negatively correlated transition from `z_score` that leaves N(0, 1) invariant."""
    return _CORRELATION * z_score + math.sqrt(1 - _CORRELATION**2) * rng.standard_normal()


@jit_no_alloc
def sample_overrelaxed_gamma(rng: np.random.Generator, current: float, shape: float) -> float:
    """A transition from `current` that leaves Gamma(`shape`, 1) invariant.

    The proposal over-relaxes the cube root, which is nearly normal (Wilson and Hilferty, 1931).
    """
    if shape < _MIN_GAMMA_SHAPE:
        return rng.standard_gamma(shape)
    center = shape - 1 / 3
    scale = 3 * math.sqrt(center)
    current_root = (current / center) ** (1 / 3)
    current_z = scale * (current_root - 1)
    if should_use_gibbs(rng, current_z):
        return rng.standard_gamma(shape)
    proposed_z = propose_overrelaxed(rng, current_z)
    proposed_root = 1 + proposed_z / scale
    proposed = center * proposed_root**3
    log_target_ratio = 3 * center * math.log(proposed_root / current_root) + current - proposed
    log_acceptance_ratio = log_target_ratio + (proposed_z**2 - current_z**2) / 2
    return proposed if math.log(rng.random()) < log_acceptance_ratio else current
