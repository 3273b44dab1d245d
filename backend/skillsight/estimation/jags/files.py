"""Exports a model as input files for the JAGS command line: `jags run.cmd`."""

from collections.abc import Mapping
from itertools import batched

import numpy as np

from skillsight.data import MISSING
from skillsight.data.encoding import EncodedResponses
from skillsight.errors import InputError
from skillsight.estimation.chains import RunSchedule
from skillsight.estimation.chains.runner import get_run_lengths, spawn_generators
from skillsight.estimation.jags.initial_values import sample_initial_values
from skillsight.estimation.jags.items.nodes import list_term_nodes
from skillsight.estimation.jags.program import JagsProgram, build_program
from skillsight.estimation.jags.structural import create_jags_structure
from skillsight.model import Model, Parameters, build_model
from skillsight.options import FitOptions

MAX_RESPONSES = 5_000_000
# Longer than the engine's schedule, because a script cannot extend its run until convergence.
_SCRIPT_SCHEDULE = RunSchedule(warmup=2_000, initial_iterations=5_000)
_VALUES_PER_LINE = 20


def generate_model_code(model: Model, encoded: EncodedResponses, options: FitOptions) -> str:
    return _build_exported_program(model, encoded, options).code


def generate_files(
    model: Model, encoded: EncodedResponses, options: FitOptions, center: Parameters | None
) -> dict[str, str]:
    """The text of each file by its name. The chains' initial values are dispersed around `center`."""
    program = _build_exported_program(model, encoded, options)
    initial_value_files = {
        f"start{chain}.R": _format_r_dump(sample_initial_values(model, encoded, rng, center))
        for chain, rng in enumerate(spawn_generators(options), 1)
    }
    # EM's option `iterations` does not apply to a sampler.
    sampler_options = FitOptions() if options.engine == "em" else options
    warmup, draw_count = get_run_lengths(sampler_options, _SCRIPT_SCHEDULE)
    commands = [
        'model in "model.bug"',
        'data in "data.R"',
        f"compile, nchains({len(initial_value_files)})",
        *(f'parameters in "{name}", chain({chain})' for chain, name in enumerate(initial_value_files, 1)),
        "initialize",
        f"update {warmup}",
        *(f"monitor {node}" for node in program.monitors),
        f"update {draw_count}",
        "coda *",
        "exit",
    ]
    return {
        "model.bug": program.code,
        "data.R": _format_r_dump(program.data),
        **initial_value_files,
        "run.cmd": "\n".join(commands) + "\n",
    }


def build_index_table(model: Model) -> dict[str, list[str]]:
    """The columns of a table that maps the code's nodes and indices to names."""
    description_by_node = {}
    for step_number, item_model in enumerate(model.item_models, 1):
        term_names = item_model.list_term_names(model.attributes)
        for node, term_name in zip(list_term_nodes(item_model), term_names, strict=True):
            subscript = step_number if node.column is None else f"{step_number},{node.column + 1}"
            description_by_node[f"{node.name}[{subscript}]"] = f"{term_name} of {item_model.step.name}"
    names_by_axis = {
        "class": create_jags_structure(model).describe_classes(),
        "transition": create_jags_structure(model).describe_transitions(),
        "skill": model.attributes.names,
        "cohort": model.groups if any(model.groups) else (),
        "covariate": [name for covariate in model.covariates for name in covariate.effect_names],
        "testlet": model.q.testlets,
        "occasion": model.structure.occasions,
        "anchor": [model.item_models[step_index].step.name for step_index in model.anchors],
    }
    for axis, names in names_by_axis.items():
        description_by_node |= {f"{axis} {number}": name for number, name in enumerate(names, 1)}
    return {"in_jags": list(description_by_node), "meaning": list(description_by_node.values())}


def _build_exported_program(model: Model, encoded: EncodedResponses, options: FitOptions) -> JagsProgram:
    """A model that EM fitted is rebuilt with the samplers' default priors."""
    response_count = np.count_nonzero(encoded.responses != MISSING)
    if response_count > MAX_RESPONSES:
        raise InputError(
            f"These {response_count:,} answers are more than JAGS can hold, so its files are written for "
            f"at most {MAX_RESPONSES:,}. Take a sample of the students."
        )
    if options.engine == "em":
        model = build_model(
            model.q,
            options.replace(engine="jags"),
            model.groups,
            model.structure.occasions,
            covariates=model.covariates,
        )
    return build_program(model, encoded, include_fit_statistics=True)


def _format_r_dump(variables: Mapping[str, np.ndarray | str]) -> str:
    """The format of R's dump()."""
    return "".join(f'"{name}" <- {_format_r_value(value)}\n' for name, value in variables.items())


def _format_r_value(value: np.ndarray | str) -> str:
    if isinstance(value, str):
        return f'"{value}"'
    # Large arrays have few distinct values, and each is formatted once.
    distinct_values, value_index = np.unique(value.ravel("F"), return_inverse=True)
    literals = np.array([f"{number:.15g}".replace("nan", "NA") for number in distinct_values], object)
    lines = batched(literals[value_index].tolist(), _VALUES_PER_LINE, strict=False)
    elements = ",\n  ".join(map(", ".join, lines))
    if value.ndim < 2:
        return f"c({elements})" if value.ndim else elements
    return f"structure(c({elements}), .Dim = c({', '.join(map(str, value.shape))}))"
