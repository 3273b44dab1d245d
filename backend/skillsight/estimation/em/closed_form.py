"""The M-step of the items whose maximum is a success rate, pooled over cells where monotonicity binds."""

import numpy as np

from skillsight.estimation.em.binomial import compute_binomial_log_likelihood, estimate_probability
from skillsight.estimation.em.isotonic import fit_isotonic
from skillsight.numerics.jit import jit_internal


@jit_internal
def fit_success_rates(
    neighbors: np.ndarray, monotone: bool, counts: np.ndarray, probabilities: np.ndarray
) -> None:
    """Fills `probabilities` [latent_group] of an item with a free parameter for each latent group."""
    is_ordered = True
    for cell in range(len(probabilities)):
        probabilities[cell] = estimate_probability(counts[cell, 0], counts[cell, 1])
        for column in range(neighbors.shape[1] if monotone else 0):
            neighbor = neighbors[cell, column]
            is_ordered &= not 0 <= neighbor < cell or probabilities[neighbor] <= probabilities[cell]
    if not is_ordered:
        fit_isotonic(neighbors, counts, probabilities)


@jit_internal
def fit_maximum_link(
    design: np.ndarray,
    monotone: bool,
    priors: np.ndarray,
    counts: np.ndarray,
    coefficients: np.ndarray,
    probabilities: np.ndarray,
) -> None:
    """Fills `coefficients` [term] and `probabilities` [latent_group] of an item on `Link.MAXIMUM`.

    Term 0 is the guess. Given a ranking of the other terms, the problem is isotonic regression on a total
    order, so every ranking is enumerated.
    """
    term_count = len(coefficients)
    term_by_rank = np.zeros(term_count, np.int64)
    rank_by_cell = np.zeros(len(design), np.int64)
    rank_counts = np.empty((term_count, 2))
    rank_probabilities = np.empty(term_count)
    neighbors = np.empty((term_count, 2), np.int64)
    ranking_count = 1
    for rank in range(term_count):
        ranking_count *= max(rank, 1)
        neighbors[rank, 0] = rank - 1 if monotone or rank > 1 else -1
        neighbors[rank, 1] = rank + 1 if rank + 1 < term_count and (monotone or rank > 0) else -1

    best_objective = -np.inf
    for ranking_index in range(ranking_count):
        # A Fisher–Yates shuffle whose swaps are the factorial-base digits of ranking_index.
        digits = ranking_index
        for rank in range(1, term_count):
            swapped_rank = 1 + digits % rank
            term_by_rank[rank] = term_by_rank[swapped_rank]
            term_by_rank[swapped_rank] = rank
            digits //= rank
        for rank, term in enumerate(term_by_rank):
            rank_counts[rank, 0] = priors[term].failure_count
            rank_counts[rank, 1] = priors[term].success_count
            for cell in range(len(design)):
                if design[cell, term]:
                    rank_by_cell[cell] = rank
        for cell, cell_rank in enumerate(rank_by_cell):
            rank_counts[cell_rank, 0] += counts[cell, 0]
            rank_counts[cell_rank, 1] += counts[cell, 1]
        fit_isotonic(neighbors, rank_counts, rank_probabilities)
        objective = 0.0
        for rank in range(term_count):
            objective += compute_binomial_log_likelihood(
                rank_probabilities[rank], rank_counts[rank, 0], rank_counts[rank, 1]
            )
        if objective > best_objective:
            best_objective = objective
            for rank, term in enumerate(term_by_rank):
                coefficients[term] = rank_probabilities[rank]
            for cell, cell_rank in enumerate(rank_by_cell):
                probabilities[cell] = rank_probabilities[cell_rank]
