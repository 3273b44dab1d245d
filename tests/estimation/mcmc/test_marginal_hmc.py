import numpy as np
import pytest

import skillsight
from skillsight.data import MISSING
from skillsight.estimation.chains.convergence import compute_rhat_and_ess
from skillsight.estimation.mcmc.marginal_hmc.chain import create_marginal_chains, supports_marginal_hmc
from skillsight.estimation.mcmc.samplers.class_gibbs import create_class_chain_factory
from skillsight.estimation.plan import plan_fit
from skillsight.options import FitOptions
from tests.support.dina_data import build_dataset, simulate_dina

Q_ENTRIES = np.array([[1, 0, 0], [0, 1, 0], [0, 0, 1]] * 2 + [[1, 1, 0], [0, 1, 1], [1, 1, 1]])
SAMPLER_OPTIONS = {"engine": "mcmc", "structure": "saturated"}


def simulate_grouped_dataset():
    scores, _ = simulate_dina(120, Q_ENTRIES, guess=0.1)
    scores[::7, 2] = MISSING
    return build_dataset(scores, Q_ENTRIES, roster={"class": ["Oak", "Elm", "Elm"] * 40})


def build_plan(**options):
    return plan_fit(simulate_grouped_dataset(), FitOptions.from_values(**SAMPLER_OPTIONS | options))


def create_chain_pair(plan):
    """A Gibbs chain and an HMC chain, after the same warm-up of Gibbs iterations."""
    create_chain = create_class_chain_factory(plan.model, plan.encoded)
    gibbs_chain, initial_chain = (create_chain(np.random.default_rng(1)) for _ in range(2))
    gibbs_chain.advance(1, 200)
    initial_chain.advance(1, 200)
    return gibbs_chain, *create_marginal_chains(plan.model, plan.encoded, [initial_chain])


def sample_quantities(chain, draw_count):
    """[draw, quantity] the coefficients and the class proportions."""
    chain.advance(1, 200)
    chain.end_warmup()
    draws = chain.advance(draw_count, 2).parameters
    return np.hstack([draws.coefficients, draws.class_proportions.reshape(draw_count, -1)])


@pytest.mark.parametrize(
    "options",
    [
        {"model": "lcdm", "group": "class"},
        {"model": "llm", "hierarchy": "a>b", "priors": "shares=dirichlet(0.5)"},
        {"model": "rrum", "priors": "informative"},
    ],
    ids=lambda options: options["model"],
)
def test_posterior_means_and_variances_match_gibbs_sampler(options):
    plan = build_plan(**options)
    assert supports_marginal_hmc(plan.model, plan.encoded)
    # [sampler, draw, quantity]
    draws = np.stack([sample_quantities(chain, 3_000) for chain in create_chain_pair(plan)])
    moments = np.concatenate([draws, abs(draws - draws.mean((0, 1)))], axis=-1)
    squared_error = sum(values.var(0) / compute_rhat_and_ess(values[None])[1] for values in moments)
    z_scores = (moments[0].mean(0) - moments[1].mean(0)) / np.sqrt(squared_error)
    assert abs(z_scores).max() < 4.2
    assert np.sqrt(np.mean(z_scores**2)) < 1.35
    # Rejected trajectories would leave only the Gibbs iterations, which also have the right posterior.
    assert (np.diff(draws[1, :, 0]) != 0).mean() > 0.7


def test_draws_do_not_depend_on_how_iterations_are_divided_into_calls():
    plan = build_plan(model="llm")
    single_call_chain, split_chain = (create_chain_pair(plan)[1] for _ in range(2))
    expected = single_call_chain.advance(60, 1).parameters.coefficients
    advance_calls = [(1, 3), (4, 5), (1, 1), (2, 18)]
    actual = np.vstack(
        [
            split_chain.advance(*advance_arguments).parameters.coefficients
            for advance_arguments in advance_calls
        ]
    )
    np.testing.assert_array_equal(actual, expected[[2, 7, 12, 17, 22, 23, 41, 59]])


def test_draws_do_not_depend_on_thread_count():
    options = SAMPLER_OPTIONS | {"model": "lcdm", "chains": 2, "iterations": 100}
    serial_draws, threaded_draws = (
        skillsight.fit(simulate_grouped_dataset(), threads=threads, **options).estimate.draws
        for threads in (1, 2)
    )
    np.testing.assert_array_equal(serial_draws.coefficients, threaded_draws.coefficients)


@pytest.mark.parametrize(
    "options",
    [
        {"model": "dina"},
        {"model": "llm", "priors": "hyperpriors"},
        {"model": "llm", "structure": "higher-order"},
        {"model": "llm", "fixed": {"intercept[Q1]": -2}},
        {"model": "rrum", "priors": "r_star=beta(2,2)"},
    ],
)
def test_models_outside_the_hmc_target_use_gibbs_sampler(options):
    plan = build_plan(**options)
    assert not supports_marginal_hmc(plan.model, plan.encoded)
