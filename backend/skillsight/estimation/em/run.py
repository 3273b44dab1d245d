"""One EM run, from initial values to a local optimum."""

from typing import NamedTuple

import numpy as np

from skillsight.estimation.em.anderson import AndersonState, accelerate_counts, create_anderson_state
from skillsight.estimation.em.buffers import (
    CountBuffers,
    ParameterBuffers,
    allocate_count_buffers,
    allocate_parameter_buffers,
)
from skillsight.estimation.em.float32_e_step import run_float32_e_step
from skillsight.estimation.em.m_step import PackedRegressions, run_m_step
from skillsight.estimation.em.problem import EMProblem
from skillsight.estimation.em.structural import StructuralStart
from skillsight.estimation.em.structural_kernels import (
    StructuralWorkspace,
    compute_attribute_counts,
    update_logistic_proportions,
    update_saturated_proportions,
)
from skillsight.inference.kernels.e_step import run_e_step
from skillsight.inference.kernels.pattern_likelihoods import LikelihoodWorkspace
from skillsight.inference.kernels.response_trie import ResponseTrie
from skillsight.numerics.jit import jit_entry
from skillsight.numerics.parallel import map_in_threads
from skillsight.progress import ProgressCallback

_PROGRESS_INTERVAL_SECONDS = 0.2
_OBJECTIVE_DTYPE = np.dtype([("best_log_likelihood", float), ("current_log_prior", float)])


class EMState(NamedTuple):
    """The arrays that an iteration modifies.

    objective_terms  [1] of _OBJECTIVE_DTYPE
    best_parameters  `parameters.flat` at the best objective
    """

    parameters: ParameterBuffers
    counts: CountBuffers
    structure: StructuralWorkspace
    anderson: AndersonState
    objective_terms: np.ndarray
    best_parameters: np.ndarray


class EMRun:
    """The initial `item_probabilities` [effect_node, latent_group] need not satisfy the item models."""

    def __init__(
        self, problem: EMProblem, item_probabilities: np.ndarray, structural_start: StructuralStart
    ) -> None:
        self.problem = problem
        parameters = allocate_parameter_buffers(problem.buffer_sizes)
        counts = allocate_count_buffers(problem.buffer_sizes)
        self.state = EMState(
            parameters=parameters,
            counts=counts,
            structure=problem.structure.create_workspace(),
            anderson=create_anderson_state(len(counts.sufficient_statistics)),
            objective_terms=np.zeros(1, _OBJECTIVE_DTYPE),
            best_parameters=np.empty_like(parameters.flat),
        )
        parameters.coefficients[:] = problem.regressions.initial_coefficients
        parameters.item_probabilities[:] = item_probabilities
        problem.structure.apply_start(structural_start, parameters, self.state.structure)

    @property
    def objective(self) -> float:
        """The highest log-likelihood plus log prior so far."""
        return self.state.anderson.status["best_objective"].item()

    @property
    def deviance(self) -> float:
        """At the best objective, in double precision."""
        if self.problem.uses_float32:
            return -2 * self.problem.compute_log_likelihood(self.copy_best_parameters())
        return -2 * self.state.objective_terms["best_log_likelihood"].item()

    @property
    def iteration_count(self) -> int:
        return self.state.anderson.status["iteration_count"].item()

    def has_converged(self, tolerance: float) -> bool:
        """Whether the objective increased by less than `tolerance` over the gain window."""
        return self.state.anderson.status["recent_gain"].item() < tolerance

    def copy_best_parameters(self) -> ParameterBuffers:
        parameters = allocate_parameter_buffers(self.problem.buffer_sizes)
        parameters.flat[:] = self.state.best_parameters
        return parameters

    def iterate(self, max_iterations: int, tolerance: float, workspaces: list[LikelihoodWorkspace]) -> None:
        """Continues until convergence, or until `iteration_count` reaches `max_iterations`."""
        if len(workspaces) == 1 and not self.problem.uses_float32:
            self._run_kernel(workspaces[0], max_iterations - self.iteration_count, tolerance, np.nan)
            return
        while self.iteration_count < max_iterations and not self.has_converged(tolerance):
            self._run_kernel(workspaces[0], 1, tolerance, self._run_sharded_e_step(workspaces))

    def iterate_with_progress(
        self,
        max_iterations: int,
        tolerance: float,
        workspaces: list[LikelihoodWorkspace],
        progress: ProgressCallback,
        stage: str,
    ) -> None:
        chunk_size = 1 + int(_PROGRESS_INTERVAL_SECONDS / self.problem.iteration_seconds)
        while self.iteration_count < max_iterations and not self.has_converged(tolerance):
            # The total is unknown, so the reported fraction approaches 1 asymptotically.
            progress(stage, self.iteration_count / (self.iteration_count + 30))
            self.iterate(min(self.iteration_count + chunk_size, max_iterations), tolerance, workspaces)

    def _run_kernel(
        self, workspace: LikelihoodWorkspace, iteration_count: int, tolerance: float, log_likelihood: float
    ) -> None:
        trie = self.problem.shards[0]
        regressions = self.problem.regressions
        _run_em(trie, workspace, regressions, self.state, iteration_count, tolerance, log_likelihood)

    def _run_sharded_e_step(self, workspaces: list[LikelihoodWorkspace]) -> float:
        """Fills the item and class counts, and returns the log-likelihood."""
        parameters = self.state.parameters
        counts = self.state.counts

        def run_shard(shard: int) -> tuple[float, np.ndarray, np.ndarray]:
            item_counts = np.empty_like(counts.item_counts)
            class_counts = np.empty_like(counts.class_counts)
            trie = self.problem.shards[shard]
            arrays = (parameters.item_probabilities, parameters.class_proportions, item_counts, class_counts)
            if self.problem.uses_float32:
                return run_float32_e_step(trie, *arrays), item_counts, class_counts
            return run_e_step(trie, workspaces[shard], *arrays), item_counts, class_counts

        shard_results = map_in_threads(run_shard, range(len(workspaces)), self.problem.thread_count)
        log_likelihoods, item_counts, class_counts = zip(*shard_results, strict=True)
        counts.item_counts[:] = sum(item_counts)
        counts.class_counts[:] = sum(class_counts)
        return sum(log_likelihoods)


@jit_entry
def _run_em(
    trie: ResponseTrie,
    workspace: LikelihoodWorkspace,
    regressions: PackedRegressions,
    state: EMState,
    max_iterations: int,
    tolerance: float,
    precomputed_log_likelihood: float,
) -> None:
    """`precomputed_log_likelihood` is NaN, unless the caller has already run the E-step on `state`.

    The loop is a single function because numba compiles all callees again at each level of calls.
    """
    parameters = state.parameters
    counts = state.counts
    structure = state.structure
    objective_terms = state.objective_terms[0]
    best_parameters = state.best_parameters
    for _ in range(max_iterations):
        if state.anderson.status[0].recent_gain < tolerance:
            break
        log_likelihood = precomputed_log_likelihood
        if np.isnan(log_likelihood):
            log_likelihood = run_e_step(
                trie,
                workspace,
                parameters.item_probabilities,
                parameters.class_proportions,
                counts.item_counts,
                counts.class_counts,
            )
        if not structure.is_saturated:
            compute_attribute_counts(structure, parameters, counts)

        objective = log_likelihood + objective_terms.current_log_prior
        if accelerate_counts(state.anderson, objective, counts.sufficient_statistics):
            objective_terms.best_log_likelihood = log_likelihood
            for index, value in enumerate(parameters.flat):
                best_parameters[index] = value

        log_prior = run_m_step(
            regressions, counts.cell_counts, parameters.coefficients, parameters.probabilities
        )
        if structure.is_saturated:
            log_prior += update_saturated_proportions(
                structure.prior_counts, counts.class_counts, parameters.class_proportions
            )
        else:
            update_logistic_proportions(structure, parameters)
        objective_terms.current_log_prior = log_prior
