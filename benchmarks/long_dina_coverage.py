"""Whether Long-DINA's intervals for the occasions' means are calibrated.

Simulation-based calibration draws the parameters from the prior, so it tests only the sampler. Recovery
fixes them, so it also tests the prior. Intervals are correlated, so standard errors are by dataset.
"""

import argparse
from collections import defaultdict

import numpy as np

from skillsight.data.encoding import encode_responses
from skillsight.estimation.mcmc.samplers.longitudinal_hmc import LongitudinalHMCChain
from skillsight.estimation.mcmc.samplers.person_chain import build_person_chain_data
from skillsight.model import Model, Parameters
from tests.support.extension_designs import ExtensionDesign, build_growth_design
from tests.support.rank_calibration import sample_prior

WARMUP_ITERATIONS = 300
DRAW_COUNT = 800
BLOCK_SIZE = 30


def sample_posterior(design: ExtensionDesign, seed: int, thin: int) -> Parameters:
    model = design.model
    encoded = encode_responses(design.simulate_dataset(seed)[0], occasions=model.structure.occasions)
    chain = LongitudinalHMCChain(build_person_chain_data(model, encoded), np.random.default_rng([seed, 1]))
    chain.advance(1, thin * WARMUP_ITERATIONS)
    chain.end_warmup()
    return chain.advance(DRAW_COUNT, thin).parameters


def sample_longitudinal_prior(model: Model, rng: np.random.Generator) -> Parameters:
    priors = model.priors.by_name
    occasion_count = len(model.structure.occasions)
    cholesky_factor = np.tril(rng.standard_normal((occasion_count, occasion_count)), -1) + np.diag(
        [1, *rng.gamma(1, size=occasion_count - 1)]
    )
    mean_prior, precision_prior = priors["occasion_mean"], priors["anchor_precision"]
    return sample_prior(model, rng)[0]._replace(
        occasion_mean=np.array([0, *rng.normal(mean_prior.a, mean_prior.b**0.5, occasion_count - 1)]),
        occasion_covariance=cholesky_factor @ cholesky_factor.T,
        anchor_sd=rng.gamma(precision_prior.a, 1 / precision_prior.b, len(model.anchors)) ** -0.5,
    )


def compute_quantile_ranks(draws: Parameters, true_parameters: Parameters) -> dict[str, np.ndarray]:
    """By kind of free parameter, the posterior probability below each true value."""
    ranks = {}
    for kind, values, true_values in zip(Parameters._fields, draws, true_parameters, strict=True):
        if values.size:
            ranks[kind] = (values < true_values).mean(0)[np.ptp(values, axis=0) > 0]
    return ranks


def print_ranks(study: str, ranks_by_dataset: list[dict[str, np.ndarray]]) -> None:
    ranks_by_kind = defaultdict(list)
    for dataset_ranks in ranks_by_dataset:
        for kind, ranks in dataset_ranks.items():
            ranks_by_kind[kind].append(ranks)
    for kind, rank_arrays in ranks_by_kind.items():
        coverage = (abs(np.array(rank_arrays) - 0.5) <= 0.475).mean(1)
        mean_ranks = np.mean(rank_arrays, axis=1)
        cells = [
            f"{values.mean():.1%} ± {values.std(ddof=1) / len(values) ** 0.5:.1%}"
            for values in (coverage, mean_ranks)
        ]
        print(f"| {study} | {len(rank_arrays)} | {kind} | {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--full", action="store_true")
    dataset_count = 8 * BLOCK_SIZE if parser.parse_args().full else BLOCK_SIZE
    print("| Study | Datasets | Parameter | Coverage | Mean rank |\n|---|--:|---|--:|--:|")

    small_design = build_growth_design(student_count=40)
    ranks = []
    for seed in range(dataset_count):
        true_parameters = sample_longitudinal_prior(small_design.model, np.random.default_rng([seed, 2]))
        draws = sample_posterior(small_design._replace(true_parameters=true_parameters), seed, thin=2)
        ranks.append(compute_quantile_ranks(draws, true_parameters))
    print_ranks("Calibration, 40 students", ranks)

    design = build_growth_design()
    ranks = [
        compute_quantile_ranks(sample_posterior(design, seed, thin=1), design.true_parameters)
        for seed in range(dataset_count)
    ]
    print_ranks("Recovery, 300 students", ranks)
    mean_ranks = np.array([dataset["occasion_mean"] for dataset in ranks]).reshape(-1, BLOCK_SIZE, 2)
    block_coverage_text = ", ".join(
        f"{coverage:.0%}" for coverage in (abs(mean_ranks - 0.5) <= 0.475).mean((1, 2))
    )
    print(
        f"\nThe coverage of the occasions' means in consecutive blocks of {BLOCK_SIZE} datasets: "
        f"{block_coverage_text}"
    )


if __name__ == "__main__":
    main()
