import numpy as np
import pytest

import skillsight
from skillsight.data import MISSING
from skillsight.estimation.em.float32_e_step import run_float32_e_step
from skillsight.estimation.em.problem import EMProblem
from skillsight.inference.kernels.e_step import run_e_step
from skillsight.inference.kernels.pattern_likelihoods import allocate_workspace
from skillsight.inference.kernels.response_trie import build_trie_from_arrays
from skillsight.inference.likelihood import compute_deviance
from tests.support.dina_data import build_dataset, simulate_dina


@pytest.mark.parametrize(
    ("row_count", "step_count", "class_count"),
    [(300, 20, 45), (40, 1_500, 33), (1_101, 8, 5_000)],
    ids=["partial tile", "long test", "several chunks"],
)
def test_counts_and_log_likelihood_match_float64(row_count, step_count, class_count):
    rng = np.random.default_rng(0)
    trie = build_trie_from_arrays(
        responses=rng.choice(np.array([MISSING, 0, 1], np.int8), (row_count, step_count)),
        weight=rng.integers(0, 4, row_count) / 2,
        group=rng.integers(0, 2, row_count),
        group_count=2,
        latent_group_index=3 * np.arange(step_count)[:, None] + rng.integers(0, 3, (step_count, class_count)),
        testlet_index=np.full(step_count, -1),
        quadrature_weights=np.ones(1),
    )
    probabilities = rng.uniform(0.05, 0.95, (1, 3 * step_count))
    proportions = rng.dirichlet(np.ones(class_count), 2)
    proportions[0, 1] = 1e-14
    if step_count < 100:  # On a long test, one row's likelihood can outweigh any proportion.
        proportions[:, 3] = 1e-14
    expected, actual = ([np.empty((1, 3 * step_count, 2)), np.empty_like(proportions)] for _ in range(2))
    log_likelihood = run_e_step(trie, allocate_workspace(trie), probabilities, proportions, *expected)
    assert run_float32_e_step(trie, probabilities, proportions, *actual) == pytest.approx(
        log_likelihood, abs=1e-3
    )
    for actual_counts, expected_counts in zip(actual, expected, strict=True):
        np.testing.assert_allclose(actual_counts, expected_counts, atol=5e-3)


@pytest.mark.parametrize("structure", ["saturated", "higher-order"])
def test_fit_reaches_float64_optimum_and_reports_exact_deviance(structure, monkeypatch):
    identity = np.eye(6, dtype=int)
    q_entries = np.vstack([identity, identity + np.roll(identity, 1, axis=1)] * 3)
    data = build_dataset(simulate_dina(3_000, q_entries)[0], q_entries)
    options = {"model": "gdina", "engine": "em", "structure": structure}
    result = skillsight.fit(data, threads=2, **options)
    assert EMProblem(result.model, result.encoded, 1).uses_float32
    deviance = result.estimate.deviance
    assert deviance == pytest.approx(
        compute_deviance(result.model, result.estimate.point, result.encoded), abs=1e-5
    )
    assert skillsight.fit(data, threads=1, **options).estimate.deviance == deviance
    monkeypatch.setattr(EMProblem, "uses_float32", False)
    assert deviance == pytest.approx(skillsight.fit(data, **options).estimate.deviance, abs=0.01)
