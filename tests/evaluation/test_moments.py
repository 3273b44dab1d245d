"""Compare M2's margins, covariance and Jacobians with enumeration of all response patterns."""

from itertools import product

import numpy as np
import pytest

from skillsight import fit
from skillsight.data import QMatrix, QRow
from skillsight.data.encoding import EncodedResponses
from skillsight.evaluation import analyse
from skillsight.evaluation.fit import moments
from skillsight.evaluation.fit.margins import compute_pair_moments
from skillsight.evaluation.planning.generating_model import build_generating_model
from skillsight.evaluation.point_estimate import PointEstimateContext
from skillsight.evaluation.responses import find_first_steps
from skillsight.evaluation.settings import PopulationSettings
from skillsight.inference.likelihood import LikelihoodEvaluator
from skillsight.model.simulate import simulate as simulate_model
from tests.support.simulated_data import DESIGNS, simulate_dataset


def build_step_q_matrix(testlet):
    rows = [
        QRow("a", (1, 0), step=1, testlet=testlet),
        QRow("a", (1, 1), step=2, testlet=testlet),
        QRow("b", (0, 1), step=1),
        QRow("b", (1, 0), step=2),
        QRow("b", (1, 1), step=3),
        QRow("c", (1, 1), testlet=testlet),
        QRow("d", (0, 1)),
    ]
    return QMatrix(("x", "y"), tuple(rows))


class PatternEnumeration:
    def __init__(self, item_model, testlet):
        model, point = build_generating_model(build_step_q_matrix(testlet), item_model, PopulationSettings())
        data = simulate_model(model, point, 3 * 4 * 2 * 2, np.random.default_rng(0)).to_dataset(model)
        data.scores[:] = list(product(range(3), range(4), range(2), range(2)))
        rows = np.zeros(len(data), int)
        self.fit = PointEstimateContext(
            model, point, EncodedResponses(data.responses, rows, rows + 1.0, rows, rows)
        )
        item_indices = np.append(-1, find_first_steps(model))
        self.margins = moments.Margins.from_mask(item_indices != item_indices[:, None])
        indicators = np.column_stack([rows + 1, data.responses == 1])
        self.values = indicators[:, self.margins.first] * indicators[:, self.margins.second]

    def compute_pattern_probabilities(self, point):
        model = self.fit.model
        return np.exp(
            LikelihoodEvaluator(model, self.fit.encoded).compute_log_likelihood(
                model.compute_node_probabilities(point), model.structure.compute_class_proportions(point)
            )
        )

    def compute_jacobian(self, parameter_name):
        values = getattr(self.fit.point, parameter_name)
        perturbations = 1e-6 * np.eye(values.size).reshape(values.size, *values.shape)
        upper_probabilities, lower_probabilities = (
            np.array(
                [
                    self.compute_pattern_probabilities(
                        self.fit.point._replace(**{parameter_name: perturbed_values})
                    )
                    for perturbed_values in values + sign * perturbations
                ]
            )
            for sign in (1, -1)
        )
        return ((upper_probabilities - lower_probabilities) @ self.values).T / 2e-6


@pytest.mark.parametrize(("item_model", "testlet"), [("gdina", None), ("rrum", None), ("llm", "T")])
def test_margins_covariance_and_jacobians_match_enumeration(item_model, testlet):
    enumeration = PatternEnumeration(item_model, testlet)
    moment_arguments, probabilities = (
        (enumeration.fit, 0, enumeration.margins),
        enumeration.compute_pattern_probabilities(enumeration.fit.point),
    )
    assert probabilities.sum() == pytest.approx(1)
    assert compute_pair_moments(enumeration.fit, 0)[
        enumeration.margins.first, enumeration.margins.second
    ] == pytest.approx(probabilities @ enumeration.values)
    covariance = np.cov(enumeration.values.T, aweights=probabilities, ddof=0)
    assert moments.compute_margin_covariance(*moment_arguments) == pytest.approx(
        covariance, abs=2e-3 if testlet else 1e-12
    )
    item_jacobian = np.hstack(
        [
            enumeration.compute_jacobian(parameter_name)
            for parameter_name in ["coefficients"] + ["testlet_sd"] * bool(testlet)
        ]
    )
    assert moments.compute_item_jacobian(*moment_arguments) == pytest.approx(item_jacobian, abs=1e-7)
    structural_jacobian = np.hstack(
        [enumeration.compute_jacobian("difficulty"), enumeration.compute_jacobian("slope")]
    )
    assert moments.compute_structural_jacobian(*moment_arguments) == pytest.approx(
        structural_jacobian, abs=1e-7
    )


def test_m2_is_near_its_df_with_100_items():
    data = simulate_dataset(DESIGNS["DINA"], 4000, 1, item_count=100)[0]
    actual = analyse("m2", fit(data, model="dina", engine="em", starts=1))
    assert actual["m2_df"] == 5050 - 200 - 15
    assert actual["m2"] == pytest.approx(actual["m2_df"], rel=0.06)
