"""Groups the item steps into loops, and selects the writer of each loop's body."""

from collections import defaultdict
from collections.abc import Hashable

from skillsight.estimation.jags.code import CodeBuilder, format_indices
from skillsight.estimation.jags.items.block import ItemBlock
from skillsight.estimation.jags.items.general import write_general_items
from skillsight.estimation.jags.items.nodes import Parameterization, select_parameterization
from skillsight.estimation.jags.items.specialized import SPECIALIZED_WRITERS
from skillsight.model import Model


def write_items(code: CodeBuilder, model: Model) -> None:
    for step_indices in _group_item_steps(model):
        block = ItemBlock(code, model, step_indices[0])
        write_loop_body = SPECIALIZED_WRITERS.get(
            select_parameterization(block.item_model), write_general_items
        )
        code.start_section(f"{block.item_model.model_type.title} items")
        with code.open_block(f"for (i in {format_indices(step_indices)})"):
            write_loop_body(block)
        code.add_monitors(*block.priors_by_node)


def _group_item_steps(model: Model) -> list[list[int]]:
    """The indices of the item steps that have the same loop body."""
    steps_by_key: dict[Hashable, list[int]] = defaultdict(list)
    for step_index, item_model in enumerate(model.item_models):
        priors = model.priors.coefficients[model.coefficient_slices[step_index]]
        parameterization = select_parameterization(item_model)
        key: Hashable
        if parameterization is Parameterization.GENERAL:
            key = (item_model.design, priors)
        else:
            # A specialized loop covers items with any number of terms of each kind.
            names = [term.prior_name for term in item_model.design.terms]
            key = (parameterization, frozenset(zip(names, priors, strict=True)))
        steps_by_key[item_model.model_type, key].append(step_index)
    return list(steps_by_key.values())
