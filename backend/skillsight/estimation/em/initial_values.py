"""Creates EM runs at default, random or previously estimated initial values."""

from functools import lru_cache

import numpy as np
import scipy

from skillsight.estimation.em.problem import EMProblem
from skillsight.estimation.em.run import EMRun
from skillsight.estimation.em.structural import BOUNDARY_MARGIN, StructuralStart
from skillsight.model import Parameters
from skillsight.model.feasibility import impose_values
from skillsight.model.measurement import ItemDesign

_INITIAL_TESTLET_SD = 0.7


class RunFactory:
    def __init__(self, problem: EMProblem) -> None:
        self.problem = problem
        self.model = model = problem.model
        # Both are [latent_group].
        self._mastery_fraction = np.concatenate(
            [_compute_mastery_fractions(item_model.design) for item_model in model.item_models]
        )
        self._step_index = np.repeat(np.arange(len(model.item_models)), np.diff(model.latent_group_offsets))

    def create_default_run(self) -> EMRun:
        """Every guess and slip is 0.2 unless the item has initial values, and every difficulty is 0."""
        model = self.model
        probabilities = 0.2 + 0.6 * self._mastery_fraction**1.5
        for item_model, latent_group_slice in zip(model.item_models, model.latent_group_slices, strict=True):
            if item_model.initial_values:
                design = item_model.design
                proposal = design.fit_coefficients(design.link.apply(probabilities[latent_group_slice]))
                coefficients = impose_values(design, model.monotone, item_model.initial_values, proposal)
                initial_probabilities = design.link.compute_probabilities(design.matrix, coefficients)
                probabilities[latent_group_slice] = initial_probabilities.clip(
                    BOUNDARY_MARGIN, 1 - BOUNDARY_MARGIN
                )
        return self._create_run(probabilities, np.zeros(len(model.attributes)))

    def create_random_run(self, rng: np.random.Generator) -> EMRun:
        """Guesses and slips are uniform on (0.05, 0.4), with a random power curve between them."""
        uniforms = rng.random((3, len(self.model.item_models)))[:, self._step_index]
        guess_quantile, slip_quantile, exponent_quantile = uniforms
        guess = 0.05 + 0.35 * guess_quantile
        discrimination = 0.9 - 0.35 * (guess_quantile + slip_quantile)
        probabilities = guess + discrimination * self._mastery_fraction ** np.exp(3 * exponent_quantile - 1)
        return self._create_run(probabilities, rng.normal(0, 1.5, len(self.model.attributes)))

    def create_perturbed_run(self, best_run: EMRun, rng: np.random.Generator) -> EMRun:
        """A random convex combination of a random start and the optimum of `best_run`."""
        start = self.create_random_run(rng).state.parameters
        optimum = best_run.copy_best_parameters()
        start.flat[:] += rng.uniform(0.3, 0.9) * (optimum.flat - start.flat)
        structural_start = StructuralStart(start.class_proportions, start.attribute_probabilities)
        return EMRun(self.problem, start.item_probabilities, structural_start)

    def _create_run(self, probabilities: np.ndarray, difficulty: np.ndarray) -> EMRun:
        """`probabilities` is [latent_group], and `difficulty` is [attribute]."""
        model = self.model
        if model.q.testlets:
            is_in_testlet = model.testlet_index[self._step_index] >= 0
            effects = _INITIAL_TESTLET_SD * model.effect_quadrature.nodes[:, None] * is_in_testlet
            probabilities = scipy.special.expit(scipy.special.logit(probabilities) + effects)
        return EMRun(self.problem, probabilities, self.problem.structure.build_start(difficulty))


def create_warm_run(problem: EMProblem, parameters: Parameters) -> EMRun:
    """A run that starts at an earlier estimate."""
    probabilities = problem.model.compute_node_probabilities(parameters)
    structural_start = problem.structure.convert_to_start(parameters)
    return EMRun(problem, probabilities.clip(BOUNDARY_MARGIN, 1 - BOUNDARY_MARGIN), structural_start)


@lru_cache(maxsize=1024)
def _compute_mastery_fractions(design: ItemDesign) -> np.ndarray:
    """[latent_group] the depth in the partial order, scaled from 0 for no attribute to 1 for all."""
    depths = np.zeros(len(design.matrix))
    for lower_group, upper_group in design.adjacent_groups:
        depths[upper_group] = max(depths[upper_group], depths[lower_group] + 1)
    return depths / depths.max()
