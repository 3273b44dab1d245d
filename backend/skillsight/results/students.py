"""Converts a diagnosis to records and tables."""

from typing import Any

import numpy as np

from skillsight.data import Dataset
from skillsight.results.diagnosis import STATUS_LABELS, Diagnosis, Thresholds
from skillsight.serialization.jsonable import ColumnTable, columns_to_records, to_jsonable


def build_student_records(
    data: Dataset, diagnosis: Diagnosis, thresholds: Thresholds
) -> list[dict[str, Any]]:
    skills = data.q.skills
    columns = build_identity_columns(data) | {
        "mastery": _label_rows(skills, to_jsonable(diagnosis.mastery)),
        "profile": mask_tied_levels(diagnosis.profile).tolist(),
        "profile_chance": to_jsonable(diagnosis.profile_probability),
        "calls": _label_rows(skills, STATUS_LABELS[diagnosis.classify_mastery(thresholds)].tolist()),
        "evidence": diagnosis.is_assessed.any(1).tolist(),
        "not_measured": _list_masked_names(skills, ~diagnosis.is_identified),
    }
    if diagnosis.levels is not None:
        level_columns = {
            name: diagnosis.levels[:, skill, : len(levels)].tolist()
            if len(levels) > 1
            else [None] * len(data)
            for skill, (name, levels) in enumerate(zip(skills, data.q.levels, strict=True))
        }
        columns["levels"] = columns_to_records(level_columns)
    for key, names, probabilities in [
        ("strategies", data.q.strategies, diagnosis.strategies),
        ("kept", data.q.strategies, diagnosis.strategy_choice),
        ("gained", skills, diagnosis.gained),
        ("lost", skills, diagnosis.lost),
    ]:
        if probabilities is not None:
            columns[key] = _label_rows(names, to_jsonable(probabilities))
    return columns_to_records(columns)


def build_student_table(data: Dataset, diagnosis: Diagnosis, thresholds: Thresholds) -> ColumnTable:
    table = build_identity_columns(data)

    def add_column(header: str, cells: list[Any]) -> None:
        # A skill or roster column can have the same name as another column.
        while header in table:
            header += "'"
        table[header] = cells

    for header, cells in data.roster.items():
        add_column(header, cells)
    status_labels = STATUS_LABELS[diagnosis.classify_mastery(thresholds)]
    profiles = mask_tied_levels(diagnosis.profile)
    for skill, (name, levels) in enumerate(zip(data.q.skills, data.q.levels, strict=True)):
        add_column(name, to_jsonable(diagnosis.mastery[:, skill]))
        add_column(f"{name} call", status_labels[:, skill].tolist())
        add_column(f"{name} in likeliest profile", profiles[:, skill].tolist())
        if diagnosis.levels is not None and len(levels) > 2:
            for level_index, level in enumerate(levels):
                add_column(f"{name} level {level}", to_jsonable(diagnosis.levels[:, skill, level_index]))
    add_column("chance of likeliest profile", to_jsonable(diagnosis.profile_probability))
    for prefix, names, probabilities in [
        ("able by strategy", data.q.strategies, diagnosis.strategies),
        ("keeps to strategy", data.q.strategies, diagnosis.strategy_choice),
        ("gained", data.q.skills, diagnosis.gained),
        ("lost", data.q.skills, diagnosis.lost),
    ]:
        if probabilities is not None:
            for index, name in enumerate(names):
                add_column(f"{prefix} {name}", to_jsonable(probabilities[:, index]))
    return table


def build_skill_records(
    data: Dataset, diagnosis: Diagnosis, weight: np.ndarray, thresholds: Thresholds
) -> list[dict[str, Any]]:
    """`weight` is [row]. The mastery rates use each student's latest occasion."""
    threshold_accuracy = diagnosis.compute_accuracy(thresholds)
    return columns_to_records(
        {
            "skill": data.q.skills,
            "mastered_share": compute_mastery_rates(diagnosis, weight * data.is_latest),
            "accuracy": to_jsonable(diagnosis.accuracy()),
            "accuracy_at_cuts": to_jsonable(threshold_accuracy.accuracy),
            "decided_share": to_jsonable(threshold_accuracy.classified_proportion),
            "assessed": diagnosis.is_assessed.sum(0).tolist(),
        }
    )


def compute_mastery_rates(diagnosis: Diagnosis, weight: np.ndarray) -> list[float | None]:
    """[skill] weighted mean probabilities; None where no row with a positive `weight` was assessed."""
    with np.errstate(invalid="ignore"):
        rates = weight @ diagnosis.mastery / weight.sum()
    return to_jsonable(np.where(diagnosis.is_assessed[weight > 0].any(0), rates, np.nan))


def mask_tied_levels(profile: np.ndarray) -> np.ndarray:
    """An object array of the levels in `profile`, with None for a tie."""
    return np.where(profile < 0, np.array(None), profile)


def build_identity_columns(data: Dataset) -> ColumnTable:
    columns: ColumnTable = {"student": data.students}
    if data.names:
        columns["name"] = data.names
    if data.occasion is not None:
        columns["occasion"] = [data.occasions[index] for index in data.occasion.tolist()]
    return columns


def _label_rows(names: tuple[str, ...], rows: list[list[Any]]) -> list[dict[str, Any]]:
    return [dict(zip(names, row, strict=True)) for row in rows]


def _list_masked_names(names: tuple[str, ...], mask: np.ndarray) -> list[list[str]]:
    """For each row of `mask` [row, name], the `names` at which it is true."""
    names_by_row: list[list[str]] = [[] for _ in mask]
    for row, index in np.argwhere(mask).tolist():
        names_by_row[row].append(names[index])
    return names_by_row
