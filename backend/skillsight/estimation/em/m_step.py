"""The compiled M-step, on regressions that are packed into flat arrays."""

from typing import NamedTuple

import numpy as np

from skillsight.estimation.em.closed_form import fit_maximum_link, fit_success_rates
from skillsight.estimation.em.newton import compute_log_prior, fit_regression
from skillsight.estimation.em.regressions import CLOSED_FORM, CoefficientPrior, Regression
from skillsight.model import Link
from skillsight.numerics.jit import jit_internal


class RegressionLayout(NamedTuple):
    """The offsets and lengths of one regression within the arrays of `PackedRegressions`."""

    link: int
    row_offset: int
    row_count: int
    constraint_offset: int
    constraint_count: int
    cell_offset: int
    term_offset: int
    term_count: int


_LAYOUT_DTYPE = np.dtype([(name, np.int64) for name in RegressionLayout._fields])
_PRIOR_DTYPE = np.dtype([(name, float) for name in CoefficientPrior._fields])


class PackedRegressions(NamedTuple):
    """The fields of all regressions, concatenated and padded. Each distinct spec is stored once.

    layouts                          [regression] of `RegressionLayout` records
    design, neighbors                indexed from `row_offset`
    constraint_matrix, lower_bounds  indexed from `constraint_offset`
    cells                            indexed from `cell_offset`
    parameter_indices, priors, initial_coefficients  indexed from `term_offset`
    """

    layouts: np.ndarray
    design: np.ndarray
    neighbors: np.ndarray
    constraint_matrix: np.ndarray
    lower_bounds: np.ndarray
    cells: np.ndarray
    parameter_indices: np.ndarray
    priors: np.ndarray
    initial_coefficients: np.ndarray
    monotone: bool


def pack_regressions(regressions: list[Regression], monotone: bool) -> PackedRegressions:
    specs = {id(regression.spec): regression.spec for regression in regressions}.values()
    row_count = sum(len(spec.design) for spec in specs)
    column_count = max(spec.design.shape[1] for spec in specs)
    lower_bounds = np.concatenate([spec.lower_bounds for spec in specs])
    design = np.zeros((row_count, column_count))
    neighbors = np.full((row_count, max(spec.neighbors.shape[1] for spec in specs)), -1)
    constraint_matrix = np.zeros((len(lower_bounds), column_count))
    spec_offsets = {}
    row_offset = constraint_offset = 0
    for spec in specs:
        spec_offsets[id(spec)] = (row_offset, constraint_offset)
        _copy_rows(spec.design, design, row_offset)
        _copy_rows(spec.neighbors, neighbors, row_offset)
        _copy_rows(spec.constraint_matrix, constraint_matrix, constraint_offset)
        row_offset += len(spec.design)
        constraint_offset += len(spec.lower_bounds)

    layouts = []
    cells: list[int] = []
    parameter_indices: list[int] = []
    for regression in regressions:
        spec = regression.spec
        row_offset, constraint_offset = spec_offsets[id(spec)]
        layouts.append(
            RegressionLayout(
                link=spec.link,
                row_offset=row_offset,
                row_count=len(spec.design),
                constraint_offset=constraint_offset,
                constraint_count=len(spec.lower_bounds),
                cell_offset=len(cells),
                term_offset=len(parameter_indices),
                term_count=len(regression.parameter_indices),
            )
        )
        cells += regression.cells
        parameter_indices += regression.parameter_indices
    initial_coefficients = [regression.spec.initial_coefficients for regression in regressions]
    return PackedRegressions(
        layouts=np.array(layouts, _LAYOUT_DTYPE),
        design=design,
        neighbors=neighbors,
        constraint_matrix=constraint_matrix,
        lower_bounds=lower_bounds,
        cells=np.array(cells),
        parameter_indices=np.array(parameter_indices),
        priors=np.array([prior for regression in regressions for prior in regression.priors], _PRIOR_DTYPE),
        initial_coefficients=np.concatenate(initial_coefficients),
        monotone=monotone,
    )


def _copy_rows(source: np.ndarray, target: np.ndarray, row_offset: int) -> None:
    target[row_offset : row_offset + len(source), : source.shape[1]] = source


@jit_internal
def run_m_step(
    regressions: PackedRegressions, counts: np.ndarray, coefficients: np.ndarray, probabilities: np.ndarray
) -> float:
    """Updates `coefficients` and `probabilities` [cell] from `counts` [cell, outcome].

    Returns the log prior. The coefficients of a CLOSED_FORM regression are not updated.
    """
    log_prior = 0.0
    for layout in regressions.layouts:
        row_slice = slice(layout.row_offset, layout.row_offset + layout.row_count)
        # Only the regressions of testlets and attributes have cells that are not contiguous.
        first_cell = regressions.cells[layout.cell_offset]
        cell_slice = slice(first_cell, first_cell + layout.row_count)
        if layout.link == CLOSED_FORM:
            fit_success_rates(
                regressions.neighbors[row_slice],
                regressions.monotone,
                counts[cell_slice],
                probabilities[cell_slice],
            )
            continue
        term_slice = slice(layout.term_offset, layout.term_offset + layout.term_count)
        if layout.link == Link.MAXIMUM:
            fit_maximum_link(
                regressions.design[row_slice],
                regressions.monotone,
                regressions.priors[term_slice],
                counts[cell_slice],
                coefficients[term_slice],
                probabilities[cell_slice],
            )
        else:
            constraint_slice = slice(
                layout.constraint_offset, layout.constraint_offset + layout.constraint_count
            )
            fit_regression(
                layout.link,
                regressions.design[row_slice],
                regressions.constraint_matrix[constraint_slice],
                regressions.lower_bounds[constraint_slice],
                regressions.priors[term_slice],
                regressions.cells[layout.cell_offset : layout.cell_offset + layout.row_count],
                counts,
                coefficients[term_slice],
                probabilities,
            )
        log_prior += compute_log_prior(layout.link, regressions.priors[term_slice], coefficients[term_slice])
    return log_prior
