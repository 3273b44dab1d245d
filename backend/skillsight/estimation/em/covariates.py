"""EM under a `CovariateStructure`. The E-step and the effects' M-step are in NumPy."""

from dataclasses import replace

import numpy as np
from scipy.special import logit

from skillsight.data.encoding import EncodedResponses
from skillsight.estimation.em.conversion import extract_parameters
from skillsight.estimation.em.problem import EMProblem
from skillsight.estimation.em.run import EMRun
from skillsight.estimation.em.structural import BOUNDARY_MARGIN
from skillsight.inference.covariates import CovariateEvaluator, split_covariate_rows
from skillsight.inference.kernels.pattern_likelihoods import LikelihoodWorkspace
from skillsight.model import Model, Parameters
from skillsight.model.structural import CovariateStructure, HigherOrderStructure
from skillsight.numerics.parallel import map_in_threads

# Anderson acceleration extrapolates the square roots of counts. A whitened effect b is therefore stored as
# the count N·(b + _EFFECT_OFFSET)² / 4, whose root is linear in b and has the variance of any other root.
_EFFECT_OFFSET = 100.0
# At a slope of 0, zero effects are a fixed point.
_INITIAL_SLOPE_RANGE = (0.3, 4.0)


def remove_covariates(model: Model) -> Model:
    return replace(model, structure=HigherOrderStructure(model.space, model.groups))


class CovariateRun(EMRun):
    """`start` may lack `covariate_effect`, and the effects then start at 0."""

    def __init__(self, problem: EMProblem, encoded: EncodedResponses, start: Parameters) -> None:
        model = problem.model
        assert isinstance(model.structure, CovariateStructure) and encoded.covariates is not None
        if not start.covariate_effect.size:
            slope = start.slope.clip(*_INITIAL_SLOPE_RANGE) * model.structure.has_slope
            shrinkage = _INITIAL_SLOPE_RANGE[1] / start.slope.clip(min=_INITIAL_SLOPE_RANGE[1])
            start = start._replace(slope=slope, difficulty=start.difficulty * shrinkage)
        probabilities = model.compute_node_probabilities(start).clip(BOUNDARY_MARGIN, 1 - BOUNDARY_MARGIN)
        super().__init__(problem, probabilities, problem.structure.convert_to_start(start))
        # As for the saturated structure, `_run_e_step` computes the attribute counts, not the kernel.
        self.state = self.state._replace(structure=self.state.structure._replace(is_saturated=True))
        self._structure = model.structure
        self._encoded = encoded
        effect_count = encoded.covariates.shape[1]
        self._effects = self.state.parameters.flat[-effect_count:]
        self._effect_counts = self.state.counts.sufficient_statistics[-effect_count:]
        self._effects[:] = start.covariate_effect if start.covariate_effect.size else 0
        prior = model.priors.by_name.get("covariate")
        self._prior_mean, self._prior_precision = (prior.a, 1 / prior.b) if prior else (0.0, 0.0)
        self._information = encoded.covariates.T @ (encoded.covariates * encoded.weight[:, None])
        # The ridge term prevents a singular matrix if all rows of a category have the weight 0.
        self._information += (self._prior_precision + 1e-9) * np.eye(effect_count)
        self._whitening = np.linalg.cholesky(self._information / len(encoded.weight)).T

    def iterate(self, max_iterations: int, tolerance: float, workspaces: list[LikelihoodWorkspace]) -> None:
        count_scale = len(self._encoded.weight) / 4
        while self.iteration_count < max_iterations and not self.has_converged(tolerance):
            log_likelihood, gradient = self._run_e_step()
            deviations = self._effects - self._prior_mean
            newton_step = np.linalg.solve(self._information, gradient - self._prior_precision * deviations)
            whitened_effects = self._whitening @ (self._effects + newton_step)
            self._effect_counts[:] = count_scale * (whitened_effects + _EFFECT_OFFSET) ** 2
            log_prior = -self._prior_precision * (deviations @ deviations) / 2
            self._run_kernel(workspaces[0], 1, tolerance, log_likelihood + float(log_prior))
            whitened_effects = np.sqrt(self._effect_counts / count_scale) - _EFFECT_OFFSET
            self._effects[:] = np.linalg.solve(self._whitening, whitened_effects)

    def extract_point(self) -> Parameters:
        effects = self.state.best_parameters[-len(self._effects) :].copy()
        return extract_parameters(self)._replace(covariate_effect=effects)

    def _run_e_step(self) -> tuple[float, np.ndarray]:
        """Fills the item and attribute counts. Returns the log-likelihood, and its gradient [effect]."""
        model = self.problem.model
        parameters = self.state.parameters
        nodes = self._structure.ability_quadrature.nodes
        classes = model.classes
        mastery_probabilities = parameters.attribute_probabilities.reshape(len(model.groups), len(nodes), -1)
        node_proportions = self._structure.compute_node_proportions(logit(mastery_probabilities))
        class_given_node = classes.sum_by_class(node_proportions)

        def compute_chunk_counts(rows: slice) -> tuple[float, np.ndarray, np.ndarray, np.ndarray]:
            evaluator = CovariateEvaluator(model, self._encoded.take(rows))
            node_weights = self._structure.compute_node_weights(evaluator.covariates @ self._effects)
            class_priors = evaluator.integrate_nodes(node_weights, class_given_node)
            log_likelihood, item_counts, class_counts = evaluator.likelihood.compute_expected_counts(
                parameters.item_probabilities, class_priors
            )
            posterior_ratios = class_counts / class_priors
            node_counts = node_weights * evaluator.integrate_nodes(posterior_ratios, class_given_node.mT)
            residuals = node_counts @ nodes - class_counts.sum(1) * (node_weights @ nodes)
            node_ratios = np.zeros(class_given_node.shape)
            for group, is_member in evaluator.rows_by_group.items():
                node_ratios[group] = node_weights[is_member].T @ posterior_ratios[is_member]
            return log_likelihood, item_counts, node_ratios, residuals @ evaluator.covariates

        chunks = split_covariate_rows(model, len(self._encoded.weight))
        chunk_results = map_in_threads(compute_chunk_counts, chunks, self.problem.thread_count)
        log_likelihood, item_counts, node_ratios, gradient = map(sum, zip(*chunk_results, strict=True))
        profile_counts = node_proportions * np.take(node_ratios, classes.class_index, axis=-1)
        is_not_mastered = model.attributes.has_prerequisites(classes.profiles) & ~classes.profiles
        counts = self.state.counts
        counts.item_counts[:] = item_counts
        for outcome, indicators in enumerate([is_not_mastered, classes.profiles]):
            counts.attribute_counts[:, 0, :, outcome] = (profile_counts @ indicators).reshape(
                len(mastery_probabilities), -1
            )
        return float(log_likelihood), np.asarray(gradient)
