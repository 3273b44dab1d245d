"""Test `run_chains` on synthetic chains with known autocorrelation."""

import numpy as np
import pytest
from arviz_stats.base import array_stats
from scipy.signal import lfilter

from skillsight import InputError
from skillsight.estimation.chains import ChainDraws, RunSchedule, run_chains
from skillsight.estimation.chains.convergence import compute_rhat_and_ess
from skillsight.estimation.chains.runner import MAX_STORED_VALUES
from skillsight.model import Parameters
from skillsight.options import FitOptions
from skillsight.progress import ignore_progress


class Autoregression:
    """An AR(1) chain with coefficient `autocorrelation` that records the iteration number of each draw."""

    def __init__(self, rng, autocorrelation=0.0, parameter_count=1, offset=0.0, offset_duration=np.inf):
        self.rng = rng
        self.autocorrelation = autocorrelation
        self.offset_duration = offset_duration
        self.offset = offset * rng.normal()
        self.state, self.iteration_count, self.warmup_end_iterations = np.zeros((1, parameter_count)), 0, []

    def advance(self, draw_count, thin):
        noise = self.rng.normal(size=(draw_count * thin, self.state.shape[1]))
        path, self.state = lfilter([1], [1, -self.autocorrelation], noise, axis=0, zi=self.state)
        iteration_numbers = self.iteration_count + np.arange(1, draw_count * thin + 1)
        self.iteration_count += draw_count * thin
        path += self.offset * (iteration_numbers[:, None] < self.offset_duration)
        # Encode the iteration number in the low-order decimals so that it adds no detectable trend.
        encoded_values = path[:, 0].round(2) + iteration_numbers * 1e-9
        return ChainDraws(
            Parameters(path[thin - 1 :: thin]), {"encoded_iterations": encoded_values[thin - 1 :: thin]}
        )

    def end_warmup(self):
        self.warmup_end_iterations.append(self.iteration_count)


def run_autoregressive_chains(chain_kwargs=None, schedule=None, report_progress=ignore_progress, **options):
    def create_chain(rng):
        return Autoregression(rng, **chain_kwargs or {})

    return run_chains(create_chain, FitOptions(**options), report_progress, schedule or RunSchedule())


def decode_stored_iterations(run_result):
    encoded_values = run_result.draws.traces["encoded_iterations"][0]
    return np.rint((encoded_values - encoded_values.round(2)) * 1e9).astype(int)


def test_warmup_defaults_to_half_of_iterations():
    actual = run_autoregressive_chains(iterations=500, chains=3)
    assert actual.draws.parameters.coefficients.shape == (3, 250, 1)
    assert decode_stored_iterations(actual).tolist() == list(range(251, 501))


def test_run_chains_raises_when_warmup_equals_iterations():
    with pytest.raises(InputError, match="warmup"):
        run_autoregressive_chains(iterations=100, warmup=100)


@pytest.mark.parametrize(
    ("iteration_count", "warmup"), [(1, None), (2, 0), (9, 3), (30_011, 7), (50_000, None)]
)
def test_run_chains_runs_requested_iterations_with_uniform_thinning(iteration_count, warmup):
    actual = run_autoregressive_chains(iterations=iteration_count, warmup=warmup)
    retained_iterations = decode_stored_iterations(actual)
    assert [chain.iteration_count for chain in actual.chains] == [iteration_count] * 4
    assert (
        retained_iterations[-1] == iteration_count
        and actual.warmup < retained_iterations[0] <= actual.warmup + actual.thin
    )
    assert (np.diff(retained_iterations) == actual.thin).all()


def test_autocorrelated_run_is_extended_until_convergence():
    actual = run_autoregressive_chains({"autocorrelation": 0.99})
    assert actual.convergence.max_rhat < 1.01 and actual.convergence.min_ess > 400
    assert actual.iterations > 10_000 and actual.thin > 1 and not actual.convergence.notices
    assert (np.diff(decode_stored_iterations(actual)) == actual.thin).all()


def test_insufficient_warmup_is_extended():
    actual = run_autoregressive_chains({"offset": 10, "offset_duration": 1_200})
    assert actual.convergence.has_converged and actual.chains[0].warmup_end_iterations == [500, 1_500]
    assert decode_stored_iterations(actual)[0] > actual.warmup == 1_500


def test_nonconverging_chains_stop_at_max_iterations_with_notice():
    actual = run_autoregressive_chains({"offset": 10}, RunSchedule(max_iterations=8_000))
    assert 8_000 <= actual.iterations < 8_010 and not actual.convergence.has_converged
    assert f"R-hat is {actual.convergence.max_rhat:.3f}" in actual.convergence.notices[0]


def test_convergence_is_false_with_too_few_draws():
    convergence = run_autoregressive_chains(iterations=6).convergence
    assert (
        convergence == (None, None, None)
        and not convergence.has_converged
        and "too few" in convergence.notices[0]
    )


def test_stored_draws_do_not_exceed_max_stored_values():
    actual = run_autoregressive_chains({"parameter_count": 1_000}, iterations=3_000, warmup=0, chains=2)
    assert actual.thin == 2 and actual.draws.parameters.coefficients.size <= MAX_STORED_VALUES


def test_progress_is_monotonic_and_callback_exception_cancels_run():
    progress_fractions = []

    def report_progress(stage, progress_fraction):
        progress_fractions.append(progress_fraction)
        if progress_fraction > 0.001:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_autoregressive_chains(report_progress=report_progress, iterations=1_000_000)
    assert progress_fractions == sorted(progress_fractions) and progress_fractions[-1] < 0.5


@pytest.mark.parametrize("decimals", [12, 0])
def test_rhat_and_ess_match_arviz_with_and_without_ties(decimals):
    rng = np.random.default_rng(1)
    draws = lfilter([1], [1, -0.8], rng.normal(size=(3, 200, 5)) * [[[1]], [[1]], [[2]]], axis=1).round(
        decimals
    )
    rhat, ess = compute_rhat_and_ess(draws)
    np.testing.assert_allclose(rhat, array_stats.rhat(draws, chain_axis=0, draw_axis=1))
    np.testing.assert_allclose(ess, array_stats.ess(draws, chain_axis=0, draw_axis=1))
