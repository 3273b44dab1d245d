"""Initial Q-matrices, and perturbations that leave a local mode, from the items' covariances."""

import numpy as np

from skillsight.data import MISSING
from skillsight.estimation.q_matrix.sweep import ChainState

_FACTORING_ITERATION_COUNT = 5
_ROTATION_ITERATION_COUNT = 20
_SEED_ITEM_COUNT = 3


class ItemCorrelations:
    """Pairwise-complete correlations. A pair with few common responses is shrunk toward 0."""

    def __init__(self, responses: np.ndarray) -> None:
        is_observed = (responses != MISSING).astype(float)
        pair_counts = is_observed.T @ is_observed
        means = ((responses == 1).sum(0) + 0.5) / (pair_counts.diagonal() + 1)
        self.scales = np.sqrt(means * (1 - means))
        standardized_responses = is_observed * (responses - means) / self.scales
        self.reliabilities = pair_counts / (pair_counts + 10)
        np.fill_diagonal(self.reliabilities, 0)
        self.matrix = (
            self.reliabilities * (standardized_responses.T @ standardized_responses) / pair_counts.clip(1)
        )

    def compute_loadings(self, factor_count: int) -> np.ndarray:
        """[item, factor] by principal axis factoring, which also imputes unobserved correlations."""
        loadings = np.zeros((len(self.matrix), factor_count))
        for _ in range(_FACTORING_ITERATION_COUNT):
            eigenvalues, eigenvectors = np.linalg.eigh(
                self.matrix + (1 - self.reliabilities) * (loadings @ loadings.T)
            )
            loadings = eigenvectors[:, -factor_count:] * np.sqrt(eigenvalues[-factor_count:].clip(1e-6))
        return loadings

    def compute_residuals(self, state: ChainState) -> np.ndarray:
        """[item, item]: the observed correlations minus those that `state` implies."""
        probabilities = state.probabilities.reshape(len(self.matrix), -1)
        deviations = (probabilities - probabilities @ state.class_proportions.T) / self.scales[:, None]
        return self.matrix - self.reliabilities * ((deviations * state.class_proportions) @ deviations.T)


def rotate_varimax(rng: np.random.Generator, loadings: np.ndarray) -> np.ndarray:
    """The varimax rotation from a random start, with each factor's sum of cubed loadings positive."""
    rotation = np.linalg.qr(rng.normal(size=(loadings.shape[1],) * 2)).Q
    for _ in range(_ROTATION_ITERATION_COUNT):
        rotated_loadings = loadings @ rotation
        left_vectors, _, right_vectors = np.linalg.svd(
            loadings.T @ (rotated_loadings**3 - rotated_loadings * (rotated_loadings**2).mean(0))
        )
        rotation = left_vectors @ right_vectors
    rotated_loadings = loadings @ rotation
    return rotated_loadings * np.sign((rotated_loadings**3).sum(0))


def rotate_to_anchors(rng: np.random.Generator, loadings: np.ndarray) -> np.ndarray:
    """Coordinates on anchor items. Items of one skill are the extreme rays of the cone of loadings.

    The anchors are found by successive projection, after adding noise so that the starts differ.
    """
    norms = np.linalg.norm(loadings, axis=1, keepdims=True)
    residuals = (loadings + rng.normal(0, 0.03, loadings.shape)) / (
        np.abs(loadings[:, -1:]) + norms.mean() / 4
    )
    anchor_indices = []
    for _ in range(loadings.shape[1]):
        anchor_indices.append(np.linalg.norm(residuals, axis=1).argmax())
        direction = residuals[anchor_indices[-1]] / np.linalg.norm(residuals[anchor_indices[-1]])
        residuals = residuals - np.outer(residuals @ direction, direction)
    return loadings @ np.linalg.pinv(loadings[anchor_indices])


def threshold_loadings(loadings: np.ndarray) -> np.ndarray:
    """bool [item, skill]: whether a loading is at least 0.6 of its item's maximum."""
    return loadings >= 0.6 * loadings.max(1, keepdims=True)


def rank_skills(state: ChainState, skill_count: int) -> np.ndarray:
    """The skills in ascending order of the variance in P(correct) conditional on the other skills."""
    proportions = state.class_proportions[0]
    probabilities = state.probabilities.reshape(len(state.masks), -1)
    variances = []
    for skill_index in range(skill_count):
        flipped_profiles = np.arange(len(proportions)) ^ 1 << skill_index
        weights = proportions * proportions[flipped_profiles] / (proportions + proportions[flipped_profiles])
        variances.append(((probabilities - probabilities[:, flipped_profiles]) ** 2 @ weights).sum())
    return np.argsort(variances)


def reseed_skill(
    rng: np.random.Generator, entries: np.ndarray, skill: int, residuals: np.ndarray
) -> np.ndarray:
    """`entries` with `skill` moved to a cluster of items whose correlations the model underestimates.

    The former items of `skill` are reassigned to the skill that overlaps it on the most items.
    """
    entries = entries.copy()
    overlap_counts = entries[:, skill] @ entries.astype(float) + rng.random(entries.shape[1])
    overlap_counts[skill] = -1
    entries[:, overlap_counts.argmax()] |= entries[:, skill]
    entries[:, skill] = False
    noisy_residuals = residuals * rng.uniform(0.5, 1, residuals.shape)
    item_pair = list(np.unravel_index(noisy_residuals.argmax(), residuals.shape))
    affinities = residuals[item_pair].sum(0)
    affinities[item_pair] = np.inf
    seed_item_indices = np.argsort(-affinities)[:_SEED_ITEM_COUNT]
    entries[item_pair] = False
    entries[seed_item_indices, skill] = True
    return entries
