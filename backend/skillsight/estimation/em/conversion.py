"""Converts EM's buffers to the model's `Parameters`."""

from collections import defaultdict
from functools import lru_cache

import numpy as np

from skillsight.estimation.em.regressions import CLOSED_FORM
from skillsight.estimation.em.run import EMRun
from skillsight.model import Parameters
from skillsight.model.measurement import ItemDesign
from skillsight.model.parameters import ABSENT


def extract_parameters(run: EMRun) -> Parameters:
    """The parameters at the best objective of `run`."""
    problem = run.problem
    model = problem.model
    buffers = run.copy_best_parameters()
    structural_offset = len(model.terms) + len(model.q.testlets)
    values = np.zeros(structural_offset + problem.structure.coefficient_count)
    values[problem.regressions.parameter_indices] = buffers.coefficients
    coefficients, testlet_sd, structural_coefficients = np.split(
        values, [len(model.terms), structural_offset]
    )

    # A closed-form M-step updates only the probabilities, so its coefficients are solved for here.
    for design, step_indices in _group_closed_form_steps(run).items():
        columns = np.arange(len(design.terms))
        probabilities = buffers.probabilities[model.latent_group_offsets[step_indices, None] + columns]
        coefficient_indices = model.coefficient_offsets[step_indices, None] + columns
        coefficients[coefficient_indices] = design.link.apply(probabilities) @ _invert_design(design).T
    fixed_values = [value for item_model in model.item_models for value in item_model.fixed_values]
    coefficients[model.is_fixed] = [value for value in fixed_values if value is not None]
    return Parameters(
        coefficients,
        testlet_sd=testlet_sd if testlet_sd.size else ABSENT,
        **problem.structure.extract_parameters(buffers, structural_coefficients),
    )


def _group_closed_form_steps(run: EMRun) -> dict[ItemDesign, list[int]]:
    """The indices of the item steps that have a closed-form M-step, by design."""
    model = run.problem.model
    standalone_steps = np.flatnonzero(model.testlet_index < 0)
    links = run.problem.regressions.layouts["link"][: len(standalone_steps)]
    steps_by_design = defaultdict(list)
    for step_index in standalone_steps[links == CLOSED_FORM].tolist():
        steps_by_design[model.item_models[step_index].design].append(step_index)
    return steps_by_design


@lru_cache(maxsize=1024)
def _invert_design(design: ItemDesign) -> np.ndarray:
    return np.linalg.inv(design.matrix)
