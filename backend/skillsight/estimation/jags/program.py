"""Builds a model's JAGS code and data."""

from typing import NamedTuple

import numpy as np

from skillsight.data import MISSING
from skillsight.data.encoding import EncodedResponses
from skillsight.estimation.jags.code import CodeBuilder, format_indices
from skillsight.estimation.jags.degree_items import has_degree_items, write_degree_items
from skillsight.estimation.jags.items.loops import write_items
from skillsight.estimation.jags.partial_mastery import write_partial_mastery
from skillsight.estimation.jags.priors import format_prior, write_hyperpriors
from skillsight.estimation.jags.structural import create_jags_structure
from skillsight.estimation.jags.structural.base import StateTable, add_student_data
from skillsight.model import Model

_HEADER = """\
# Written by Skillsight. Items, skills and students are numbered from 1, in the files' order.
# A row is a student, or a student on one occasion. Answer j is y[j], given in row[j] to item[j];
# blanks are left out. An item sorts students into groups, and group 1 has none of its skills.
# dnorm takes a precision, which is 1 / variance."""

# The node of each fit statistic's trace. JAGS reserves the name "deviance".
_FIT_STATISTIC_NODES = {"deviance": "conditional_deviance", "replicate_worse": "replicate_worse"}


class JagsProgram(NamedTuple):
    """`trace_nodes` maps each key of `ChainDraws.traces` to its node, which is one of `monitors`."""

    code: str
    data: dict[str, np.ndarray]
    monitors: list[str]
    trace_nodes: dict[str, str]


def build_program(model: Model, encoded: EncodedResponses, include_fit_statistics: bool) -> JagsProgram:
    """The fit statistics are the conditional deviance and the PPP's indicator. They slow the sampling."""
    code = CodeBuilder()
    code.write_lines(*_HEADER.splitlines())
    with code.open_block("model"):
        write_model = write_partial_mastery if model.has_partial_mastery else _write_binary_model
        trace_nodes = {node: node for node in write_model(code, model, encoded)}
        if include_fit_statistics:
            _write_fit_statistics(code)
            trace_nodes |= _FIT_STATISTIC_NODES
    return JagsProgram(code.to_text(), code.data, code.monitors, trace_nodes)


def _write_binary_model(code: CodeBuilder, model: Model, encoded: EncodedResponses) -> list[str]:
    """Returns the nodes of the hyperparameters."""
    structure = create_jags_structure(model)
    code.add_data(n_rows=len(encoded.responses), n_cohorts=len(model.groups), cohort=encoded.group + 1)
    if has_degree_items(model):
        structure.write_distribution(code, encoded)
        write_degree_items(code, model, encoded)
        return structure.list_hyperparameter_nodes()
    write_items(code, model)
    hyperparameter_nodes = write_hyperpriors(code, model)
    structure.write_distribution(code, encoded)
    states = structure.write_states(code)
    _write_state_probabilities(code, model, states)
    _write_likelihood(code, model, encoded, states)
    return hyperparameter_nodes + structure.list_hyperparameter_nodes()


def _write_state_probabilities(code: CodeBuilder, model: Model, states: StateTable) -> None:
    step_count, state_count = states.latent_groups.shape
    code.add_data(n_items=step_count, n_states=state_count, group=states.latent_groups + 1)
    with code.open_block("for (i in 1:n_items)"), code.open_block("for (c in 1:n_states)"):
        code.write_lines("p[i, c] <- chance[i, group[i, c]]")
        if model.random_effect_count:
            code.write_lines("logit_p[i, c] <- logit(p[i, c])")


def _write_likelihood(code: CodeBuilder, model: Model, encoded: EncodedResponses, states: StateTable) -> None:
    anchor_index = np.full(len(model.item_models), -1)
    anchor_index[list(model.anchors)] = np.arange(len(model.anchors))
    formulas = [f"p_answer[j] <- interp.lin({states.expression}, 1:n_states, p[item[j], ])"]
    formula_by_step = np.zeros(len(model.item_models), int)
    for kind, effect_index in [("anchor", anchor_index), ("testlet", model.testlet_index)]:
        if effect_index.max() >= 0:
            formula_by_step[effect_index >= 0] = len(formulas)
            effect = _write_random_effects(code, model, encoded, kind, effect_index)
            logit = f"interp.lin({states.expression}, 1:n_states, logit_p[item[j], ])"
            formulas.append(f"logit(p_answer[j]) <- {logit} +\n  {effect}")

    # The responses are sorted by formula, so that each formula needs one loop.
    rows, steps = np.nonzero(encoded.responses != MISSING)
    order = np.argsort(formula_by_step[steps], kind="stable")
    rows = rows[order]
    steps = steps[order]
    code.add_data(n_answers=len(rows), y=encoded.responses[rows, steps], row=rows + 1, item=steps + 1)
    code.start_section(
        "The answers. interp.lin only looks up p[i, c]: with a sampled c as a plain index,\n"
        "the time that JAGS takes to compile grows with the square of the number of answers."
    )
    formula_by_response = formula_by_step[steps]
    for formula_index in np.unique(formula_by_response):
        response_indices = np.flatnonzero(formula_by_response == formula_index)
        with code.open_block(f"for (j in {format_indices(response_indices)})"):
            code.write_lines(*formulas[formula_index].splitlines())
    code.write_lines("for (j in 1:n_answers) { y[j] ~ dbern(p_answer[j]) }")


def _write_random_effects(
    code: CodeBuilder, model: Model, encoded: EncodedResponses, kind: str, effect_index: np.ndarray
) -> str:
    """Returns the JAGS expression for the effect on response j.

    `kind` is "testlet" or "anchor". `effect_index` is [item_step], with -1 for no effect of that kind.
    """
    add_student_data(code, encoded)
    code.add_data(**{f"n_{kind}s": effect_index.max() + 1, kind: effect_index + 1})
    code.start_section(f"A student's effect in each {kind}")
    precision = f"{kind}_precision"
    with code.open_block(f"for (d in 1:n_{kind}s)"):
        if sd_prior := model.priors.by_name.get(f"{kind}_sd"):
            # The effects are standardized, which mixes well where the sd is near 0.
            code.write_lines(
                f"{kind}_sd[d] ~ {format_prior(sd_prior)} T(0, )", f"{precision}[d] <- pow({kind}_sd[d], -2)"
            )
            with code.open_block("for (s in 1:n_students)"):
                code.write_lines(
                    f"{kind}_z[s, d] ~ dnorm(0, 1)", f"{kind}_effect[s, d] <- {kind}_sd[d] * {kind}_z[s, d]"
                )
        else:
            code.write_lines(
                f"{precision}[d] ~ {format_prior(model.priors.by_name[precision])}",
                f"for (s in 1:n_students) {{ {kind}_effect[s, d] ~ dnorm(0, {precision}[d]) }}",
            )
    code.add_monitors(precision)
    return f"{kind}_effect[student[row[j]], {kind}[item[j]]]"


def _write_fit_statistics(code: CodeBuilder) -> None:
    code.start_section("The deviance given the students' skills, and the check whose mean is the PPP")
    code.write_lines(
        "for (j in 1:n_answers) { y_replicate[j] ~ dbern(p_answer[j]) }",
        "conditional_deviance <- -2 * sum(log(abs(1 - y - p_answer)))",
        "variance <- p_answer * (1 - p_answer) + 1.0E-12",
        "pearson <- sum((y - p_answer) ^ 2 / variance)",
        "replicate_worse <- step(sum((y_replicate - p_answer) ^ 2 / variance) - pearson)",
    )
    code.add_monitors(*_FIT_STATISTIC_NODES.values())
