"""The items and responses of the transition structure with degrees, as JAGS code."""

import numpy as np

from skillsight.data import MISSING
from skillsight.data.encoding import EncodedResponses
from skillsight.estimation.jags.code import CodeBuilder, format_indices, stack_padded
from skillsight.model import Model
from skillsight.model.structural.transition import TransitionStructure
from skillsight.model.structural.transition_priors import MAX_EFFECT_SD


def has_degree_items(model: Model) -> bool:
    return isinstance(model.structure, TransitionStructure) and model.structure.has_degrees


def write_degree_items(code: CodeBuilder, model: Model, encoded: EncodedResponses) -> None:
    """Follows `TransitionJags.write_distribution`, which writes the predictors, `theta` and `alpha`."""
    _write_items(code, model)
    _write_responses(code, model, encoded)


def _write_items(code: CodeBuilder, model: Model) -> None:
    attribute_counts = np.array([len(item_model.attributes) for item_model in model.item_models])
    code.add_data(
        n_items=len(attribute_counts),
        n_needs=attribute_counts,
        max_needs=attribute_counts.max(),
        needs=stack_padded([np.add(item_model.attributes, 1) for item_model in model.item_models]),
    )
    code.start_section(
        "item_logit[i, c + 1] is item i's logit with c of its skills. odds multiplies the odds of the\n"
        "share of the skills: the item is conjunctive near 0, additive at 1, and disjunctive far above."
    )
    is_multi_attribute = attribute_counts > 1
    if not is_multi_attribute.all():
        code.write_lines(
            f"for (i in {format_indices(np.flatnonzero(~is_multi_attribute))}) {{ odds[i] <- 1 }}"
        )
    if is_multi_attribute.any():
        code.add_data(
            n_compound_items=is_multi_attribute.sum(), compound_item=np.flatnonzero(is_multi_attribute) + 1
        )
        code.write_lines(
            "for (v in 1:n_compound_items) { odds[compound_item[v]] <- exp(compensation_value[v]) }"
        )
    with code.open_block("for (i in 1:n_items)"):
        with code.open_block("for (c in 0:max_needs)"):
            code.write_lines(
                "fraction[i, c + 1] <- c * odds[i] / (c * odds[i] + max(n_needs[i] - c, 0))",
                "item_logit[i, c + 1] <- location_value[i] +",
                "  exp(log_effect_value[i]) * (fraction[i, c + 1] - 0.5)",
            )
        code.write_lines(
            "guess[i] <- ilogit(item_logit[i, 1])", "slip[i] <- 1 - ilogit(item_logit[i, n_needs[i] + 1])"
        )
        code.add_monitors("guess", "slip")
        if is_multi_attribute.any():
            code.write_lines("for (c in 1:(max_needs - 1)) { partial[i, c] <- ilogit(item_logit[i, c + 1]) }")
            code.add_monitors("partial")


def _write_responses(code: CodeBuilder, model: Model, encoded: EncodedResponses) -> None:
    rows, step_indices = np.nonzero(encoded.responses != MISSING)
    is_anchor = np.isin(step_indices, model.anchors)
    sort_order = np.argsort(is_anchor, kind="stable")
    rows, step_indices, is_anchor = rows[sort_order], step_indices[sort_order], is_anchor[sort_order]
    code.add_data(
        n_answers=len(rows), y=encoded.responses[rows, step_indices], row=rows + 1, item=step_indices + 1
    )
    code.start_section("A student's effects, whose standard deviations are those of theta, degree and anchor")
    code.write_lines(
        f"for (d in 1:3) {{ effect_sd[d] <- {MAX_EFFECT_SD} * ilogit(effect_sd_logit_value[d]) }}"
    )
    code.add_monitors("effect_sd")
    with code.open_block("for (s in 1:n_students)"):
        code.write_lines("for (k in 1:n_skills) { degree[s, k] ~ dnorm(0, 1) }")
        if is_anchor.any():
            code.add_data(n_anchors=len(model.anchors), anchor=model.random_effect_index + 1)
            code.write_lines("for (d in 1:n_anchors) { anchor_effect[s, d] ~ dnorm(0, 1) }")

    code.start_section("The answers. interp.lin only looks up item_logit, and compiles faster than an index.")
    attribute_expression = "needs[item[j], 1:n_needs[item[j]]]"
    with code.open_block("for (j in 1:n_answers)"):
        code.write_lines(
            f"mastered_count[j] <- sum(alpha[row[j], {attribute_expression}])",
            "answer_logit[j] <- interp.lin(mastered_count[j], 0:max_needs, item_logit[item[j], ]) +",
            "  effect_sd[1] * theta[student[row[j]]] +",
            f"  effect_sd[2] * mean(degree[student[row[j]], {attribute_expression}])",
            "y[j] ~ dbern(p_answer[j])",
        )
    anchor_term = " + effect_sd[3] * anchor_effect[student[row[j]], anchor[item[j]]]"
    for is_selected, term in [(~is_anchor, ""), (is_anchor, anchor_term)]:
        if is_selected.any():
            with code.open_block(f"for (j in {format_indices(np.flatnonzero(is_selected))})"):
                code.write_lines(f"logit(p_answer[j]) <- answer_logit[j]{term}")
