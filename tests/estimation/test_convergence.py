"""The convergence diagnostics equal those of arviz-stats."""

import numpy as np
import pytest
from arviz_stats.base import array_stats
from scipy.signal import lfilter

from skillsight.estimation.chains.convergence import (
    assess_convergence,
    compute_rhat_and_ess,
    compute_tail_ess,
)


@pytest.mark.parametrize("draw_count", [8, 11, 14, 101, 400])
@pytest.mark.parametrize("autocorrelation", [-0.8, 0.0, 0.6, 0.99])
def test_rhat_bulk_ess_and_tail_ess_equal_arviz(draw_count, autocorrelation):
    noise = np.random.default_rng(draw_count).normal(size=(3, draw_count, 70))
    draws = lfilter([1], [1, -autocorrelation], noise, axis=1)
    draws[..., :10] = draws[..., :10].round()
    axes = {"chain_axis": 0, "draw_axis": 1}

    rhat, bulk_ess = compute_rhat_and_ess(draws)

    assert rhat == pytest.approx(array_stats.rhat(draws, **axes))
    assert bulk_ess == pytest.approx(array_stats.ess(draws, **axes))
    assert compute_tail_ess(draws) == pytest.approx(
        array_stats.ess(draws, method="tail", prob=(0.05, 0.95), **axes)
    )


def test_a_slowly_mixing_tail_prevents_convergence():
    rng = np.random.default_rng(1)
    draws = rng.random((4, 2000))
    # The lowest 5% of the values occur in two runs of 50 draws in each chain.
    draws[:, np.arange(2000) % 1000 // 50 == 10] -= 1

    convergence = assess_convergence([draws, np.zeros((4, 2000))])

    assert convergence.max_rhat < 1.01 and convergence.min_ess > 400
    assert convergence.min_tail_ess < 400 and not convergence.has_converged
