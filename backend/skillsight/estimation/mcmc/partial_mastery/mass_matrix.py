"""Estimates the mass matrix of Hamiltonian Monte Carlo from gradients."""

import numpy as np
import scipy

from skillsight.estimation.mcmc.partial_mastery.hmc import GradientRecord, MassMatrix
from skillsight.estimation.mcmc.partial_mastery.records import Target
from skillsight.inference.partial_mastery.blocks import ResponseBlocks
from skillsight.numerics.simd_float32 import allocate_aligned, copy_aligned

# The many latent variables dominate the energy error, so the parameters can oscillate this much faster.
_PARAMETER_FREQUENCY = 1.7
# A dense block is used if it has at most this many elements per response.
_DENSE_ELEMENTS_PER_RESPONSE = 40
_MAX_DENSE_SIZE = 1_024
# The slopes mix fastest non-centred below this range of the information on z, and centred above it.
_CENTERING_INFORMATION_RANGE = (1.7, 3.2)
_MAX_CENTERING = 0.9
# A substitute for the precision of a prior that is not normal on the unconstrained scale.
_MIN_PRIOR_PRECISION = 0.1


def build_initial_mass_matrix(target: Target, blocks: ResponseBlocks, attribute_count: int) -> MassMatrix:
    """Diagonal, with a rough upper bound on the information in each coordinate."""
    information = 1 + len(blocks.slot) / 4 + target.prior.precision[: target.layout.size]
    latent_information = np.append(np.ones(attribute_count), 10)
    return _build_mass_matrix(information, latent_information, blocks, target.layout.padded_size)


def estimate_mass_matrix(target: Target, blocks: ResponseBlocks, records: list[GradientRecord]) -> MassMatrix:
    """From E[g·gᵀ], which equals the expected Hessian. It takes fewer iterations than a covariance."""
    layout = target.layout
    squared_gradients = np.mean([record.squares for record in records], axis=0, dtype=float)
    latent_information = _estimate_latent_information(target, records)
    gradients = np.concatenate([record.parameters[:, : layout.size] for record in records], dtype=float)
    gradients = np.vstack([gradients, np.sqrt(squared_gradients[: layout.size])])
    information = np.maximum(np.mean(gradients**2, axis=0), target.prior.precision[: layout.size] / 2)
    max_dense_size = min(np.sqrt(_DENSE_ELEMENTS_PER_RESPONSE * target.signs.size), _MAX_DENSE_SIZE)
    if layout.size <= max_dense_size:
        shrinkage = min(0.1 * layout.size / len(gradients), 1)
        diagonal = information
        information = (1 - shrinkage) * (gradients.T @ gradients) / len(gradients)
        np.fill_diagonal(information, diagonal)
        information = _bound_by_prior(target, information)
    return _build_mass_matrix(
        information / _PARAMETER_FREQUENCY**2, latent_information.clip(min=0.2), blocks, layout.padded_size
    )


def _bound_by_prior(target: Target, information: np.ndarray) -> np.ndarray:
    """Raises `information` to the prior precision in every direction.

    A matrix from few gradients is far too small in some directions, and those would limit the step size.
    """
    parameter_count = target.layout.size
    # Each row is a parameter minus its parent. The last column is the padding index for no parent.
    contrasts = np.eye(parameter_count, parameter_count + 1)
    contrasts[np.arange(parameter_count), target.prior.parent[:parameter_count]] = -1
    contrasts = contrasts[:, :parameter_count]
    precisions = target.prior.precision[:parameter_count, None].clip(min=_MIN_PRIOR_PRECISION)
    prior_precision = contrasts.T @ (precisions * contrasts)
    eigenvalues, eigenvectors = scipy.linalg.eigh(information, prior_precision)
    directions = prior_precision @ eigenvectors
    return (directions * eigenvalues.clip(min=1)) @ directions.T


def estimate_centering(target: Target, records: list[GradientRecord]) -> np.ndarray:
    """[attribute] centering weights, which increase with the information on z."""
    information = _estimate_latent_information(target, records)[:-1]
    return np.interp(information, _CENTERING_INFORMATION_RANGE, (0, _MAX_CENTERING))


def _estimate_latent_information(target: Target, records: list[GradientRecord]) -> np.ndarray:
    """[attribute + 1] the mean squared gradient of a student's latent variables."""
    squared_gradients = np.mean(
        [record.squares[target.layout.padded_size :] for record in records], axis=0, dtype=float
    )
    return squared_gradients.reshape(-1, target.is_student.size).sum(1) / target.is_student.sum()


def _build_mass_matrix(
    parameter_mass: np.ndarray, latent_mass: np.ndarray, blocks: ResponseBlocks, padded_size: int
) -> MassMatrix:
    """`parameter_mass` is [parameter] or [parameter, parameter], and `latent_mass` is [attribute + 1]."""
    parameter_count = len(parameter_mass)
    is_dense = parameter_mass.ndim == 2
    is_student = np.zeros(blocks.signs[0].size)
    is_student[blocks.slot] = 1
    inverse_diagonal = np.concatenate([np.zeros(padded_size), (is_student / latent_mass[:, None]).ravel()])
    dense_inverse, dense_factor = allocate_aligned(2, *[padded_size if is_dense else 0] * 2)
    if is_dense:
        dense_inverse[:parameter_count, :parameter_count] = np.linalg.inv(parameter_mass)
        dense_factor[:parameter_count, :parameter_count] = np.linalg.cholesky(parameter_mass, upper=True)
    else:
        inverse_diagonal[:parameter_count] = 1 / parameter_mass
    return MassMatrix(dense_inverse, dense_factor, copy_aligned(inverse_diagonal))
