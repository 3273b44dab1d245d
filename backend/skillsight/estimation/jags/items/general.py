"""The loop body of any item model, from its design matrix, link, priors and monotonicity constraints."""

import numpy as np

from skillsight.estimation.jags.code import stack_padded
from skillsight.estimation.jags.items.block import ItemBlock
from skillsight.estimation.jags.items.nodes import GENERAL_NODE, Parameterization, select_parameterization
from skillsight.estimation.jags.priors import format_prior
from skillsight.model import Link
from skillsight.model.feasibility import build_constraints
from skillsight.model.measurement import ItemDesign
from skillsight.model.measurement.links import MIN_PROBABILITY
from skillsight.model.priors import UNIFORM

# `Term.from_native` in JAGS syntax, by the term's kind. It is the identity for other kinds.
_COEFFICIENT_TEMPLATES = {"slip": "1 - {}", "pi_star": "log({})", "r_star": "log({})"}
_PROBABILITY_TEMPLATES = {
    Link.IDENTITY: "inprod({coefficients}, {design_row})",
    Link.LOGIT: "ilogit(inprod({coefficients}, {design_row}))",
    Link.LOG: "exp(inprod({coefficients}, {design_row}))",
    Link.MAXIMUM: "max({coefficients} * {design_row})",
}


def write_general_items(block: ItemBlock) -> None:
    """All item steps of `block` have the same design, and the same prior on each term."""
    design = block.item_model.design
    for term_index, term in enumerate(design.terms):
        node = f"{GENERAL_NODE}[i, {term_index + 1}]"
        coefficient = _COEFFICIENT_TEMPLATES.get(term.kind, "{}").format(node)
        prior = block.priors[term_index]
        is_fixed = prior.family == "fixed"
        block.code.write_lines(
            f"{node} <- {prior.a!r}" if is_fixed else f"{node} ~ {_format_term_prior(block, term_index)}",
            f"coefficient[i, {term_index + 1}] <- {coefficient}",
        )
    term_range = f"1:{len(design.terms)}"
    block.add_design_columns(GENERAL_NODE)
    probability = _PROBABILITY_TEMPLATES[design.link].format(
        coefficients=f"coefficient[i, {term_range}]", design_row=f"has_{GENERAL_NODE}[i, g, {term_range}]"
    )
    if block.item_model.fixed_values:
        _write_restricted_probabilities(block, probability, term_range)
        return
    block.write_group_loop(f"chance[i, g] <- {probability}")
    if design.link is not Link.LOGIT:
        block.write_range_constraint()
    if block.model.monotone:
        _write_linear_constraints(block, term_range)


def _write_restricted_probabilities(block: ItemBlock, probability: str, term_range: str) -> None:
    """A constraint on fixed terms alone is omitted, since rounded values can violate it slightly."""
    block.write_group_loop(
        f"chance[i, g] <- max({MIN_PROBABILITY:f}, min({1 - MIN_PROBABILITY}, {probability}))"
    )
    matrix, bounds = build_constraints(block.item_model.design, block.model.monotone)
    is_adjustable = matrix[:, np.logical_not(block.item_model.is_fixed)].any(1)
    conditions = []
    for row, bound in zip(matrix[is_adjustable], bounds[is_adjustable], strict=True):
        weights = ", ".join(f"{weight:g}" for weight in row)
        conditions.append(f"inprod(c({weights}), coefficient[i, {term_range}]) >= {bound:.12g}")
    if conditions:
        block.write_constraint("feasible", " && ".join(conditions), "the chances are valid")


def _write_linear_constraints(block: ItemBlock, term_range: str) -> None:
    """`ItemDesign.monotonicity_constraints` @ coefficients ≥ 0."""
    constraint_matrices = [
        item_model.design.monotonicity_constraints
        if select_parameterization(item_model) is Parameterization.GENERAL
        else np.zeros((1, 1))
        for item_model in block.model.item_models
    ]
    block.code.add_data(constraint=stack_padded(constraint_matrices))
    constraint_count = len(block.item_model.design.monotonicity_constraints)
    with block.code.open_block(f"for (e in 1:{constraint_count})"):
        block.code.write_lines(
            f"rise[i, e] <- inprod(constraint[i, e, {term_range}], coefficient[i, {term_range}])"
        )
    block.require_nonnegative_differences(str(constraint_count))


def _format_term_prior(block: ItemBlock, term_index: int) -> str:
    design = block.item_model.design
    prior = block.priors[term_index]
    if prior == UNIFORM:
        lower_bound, upper_bound = _compute_coefficient_bounds(design, term_index)
        return f"dunif({lower_bound:.12g}, {upper_bound:.12g})"
    distribution = format_prior(prior, design.terms[term_index].prior_name)
    # An explicit truncation renormalizes the density, on which the posterior of hyperparameters depends.
    unit_row = np.eye(len(design.terms))[term_index]
    is_nonnegative = block.model.monotone and (design.monotonicity_constraints == unit_row).all(1).any()
    is_monotone_effect = is_nonnegative and design.terms[term_index].kind in ("effect", "main")
    return f"{distribution} T(0, )" if is_monotone_effect else distribution


def _compute_coefficient_bounds(design: ItemDesign, term_index: int) -> tuple[float, float]:
    """Bounds that hold whenever no probability is clipped, since JAGS has no improper flat prior."""
    predictor_bounds = design.link.apply(np.array([MIN_PROBABILITY, 1 - MIN_PROBABILITY]))
    if design.link is Link.MAXIMUM:
        return tuple(predictor_bounds)
    contributions = np.outer(np.linalg.pinv(design.matrix)[term_index], predictor_bounds)
    return contributions.min(1).sum(), contributions.max(1).sum()
