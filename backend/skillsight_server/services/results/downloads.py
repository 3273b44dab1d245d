"""The downloadable tables of a stored result."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from skillsight.exports import outputs
from skillsight.exports.spreadsheets import ExportTable
from skillsight.results.scoring_result import ScoringResult
from skillsight.serialization.jsonable import ColumnTable
from skillsight.teaching import check_in, cohorts, growth, item_flags, small_groups, tracker
from skillsight_server.services.results import quantization, skill_summaries, storage
from skillsight_server.services.results.result_reader import StoredResultReader
from skillsight_server.services.results.view import ResultView


def _build_identity_columns(view: ResultView) -> ColumnTable:
    students = view.reader.read_students(view.student_indices).values()
    return {
        "student": [student.student for student in students],
        "name": [student.name for student in students],
        "class_name": [student.class_name for student in students],
    }


def _build_tracker_table(view: ResultView) -> ExportTable:
    reader = view.reader
    return tracker.build_tracker_table(
        _build_identity_columns(view), reader.q.skills, reader.occasions, view.histories, view.thresholds
    )


def _build_reteach_table(view: ResultView) -> ExportTable:
    summaries = skill_summaries.compute_skill_summaries(view, view.occasion_index)
    return check_in.build_reteach_table(summaries, view.status_masks)


def _build_group_table(view: ResultView) -> ExportTable:
    return small_groups.build_group_table(
        identity_columns=_build_identity_columns(view),
        probabilities=quantization.restore_probabilities(view.quantized_probabilities),
        status=view.status_masks,
        summaries=skill_summaries.compute_skill_summaries(view, view.occasion_index),
        group_count=view.group_count,
    )


def _build_cohort_table(view: ResultView) -> ExportTable:
    reader = view.reader
    rates = reader.read_mastery_rates(view.occasion_index)
    return cohorts.build_cohort_table(reader.read_partitions(), reader.q.skills, rates)


def _build_question_table(view: ResultView) -> ExportTable:
    reader = view.reader
    records = reader.read_question_records(view.occasion_index)
    distractors = reader.read_distractors(view.subset_index)
    table = item_flags.build_question_table(list(records.values()), distractors)
    if not view.class_name:
        return table
    section_data, _ = (
        reader.read_rows(view.student_indices)
        if view.is_cumulative
        else reader.read_occasion_rows(view.student_indices, view.occasion_index)
    )
    return table | item_flags.summarize_responses(section_data.responses[:, list(records)])


def _build_growth_table(view: ResultView) -> ExportTable:
    occasions = view.reader.occasions
    summaries = [skill_summaries.compute_skill_summaries(view, index) for index in range(len(occasions))]
    return growth.build_growth_table(occasions, summaries)


class DownloadSpec(NamedTuple):
    """Requires a nonempty `required_summary_key`. With no `build_table`, loads the full result."""

    title: str
    description: str
    required_summary_key: str = "fit"
    build_table: Callable[[ResultView], ExportTable] | None = None


DOWNLOADS = {
    "so_far": DownloadSpec(
        "So far", "Each student’s present calls, with their last quiz", "occasions", _build_tracker_table
    ),
    "students": DownloadSpec(
        "Students", "Each student’s chances, calls and likeliest profile, on every quiz"
    ),
    "reteach": DownloadSpec(
        "Skills to reteach", "Shares with their ranges, calls and trust", build_table=_build_reteach_table
    ),
    "small_groups": DownloadSpec("Small groups", "Who is in which group", build_table=_build_group_table),
    "classes": DownloadSpec("Classes", "Classes and teachers side by side", build_table=_build_cohort_table),
    "questions": DownloadSpec("Questions", "How each one worked", build_table=_build_question_table),
    "growth": DownloadSpec("Growth", "Each skill on each quiz", "occasions", _build_growth_table),
    "current": DownloadSpec(
        "Current", "A row for each student and skill, with gains and losses", "occasions"
    ),
    "skills": DownloadSpec("Skills", "Mastered shares and classification accuracy"),
    "items": DownloadSpec("Items", "Guess and slip, with errors and intervals"),
    "item_parameters": DownloadSpec("Item parameters", "In each model’s own terms"),
    "profiles": DownloadSpec("Profiles", "The share of every profile", "profiles"),
    "indistinguishable": DownloadSpec(
        "Alike profiles", "Those that cannot be told apart", "indistinguishable"
    ),
    "structure": DownloadSpec("Structure", "Each skill’s difficulty and slope", "structure_parameters"),
    "groups": DownloadSpec("Groups", "Mastered shares by group", "groups"),
    "group_shares": DownloadSpec("Shares by group", "With their intervals", "group_differences"),
    "group_differences": DownloadSpec("Group differences", "In mastered shares", "group_differences"),
    "covariates": DownloadSpec("Covariates", "Their effects on general ability", "covariates"),
    "testlets": DownloadSpec("Testlets", "Their variances", "testlets"),
    "occasions": DownloadSpec("Occasions", "The mean and variance of general ability", "occasions"),
    "transitions": DownloadSpec("Transitions", "The probabilities of gain and loss", "transitions"),
    "group_transitions": DownloadSpec("Transitions by group", "The same for each group", "gain_differences"),
    "gain_differences": DownloadSpec("Gain differences", "Between pairs of groups", "gain_differences"),
    "anchors": DownloadSpec("Anchors", "The variances of their effects", "anchors"),
    "priors": DownloadSpec("Priors", "As the fit used them", "priors"),
    "fit": DownloadSpec("Fit", "Model, deviance, AIC, BIC and convergence"),
    "notices": DownloadSpec("Notices", "What to know about these results", "notices"),
}


TEACHER_TABLES = ("so_far", "students", "reteach", "small_groups", "classes", "questions", "growth")
# The other tables describe the model, which is common to all sections.
CLASS_TABLES = (
    "so_far",
    "current",
    "students",
    "reteach",
    "small_groups",
    "questions",
    "growth",
    "skills",
    "groups",
    "group_shares",
    "group_differences",
    "occasions",
)


def load_viewed_result(view: ResultView) -> ScoringResult:
    """The stored result, restricted to the section of `view`."""
    result = storage.load_scoring_result(view.reader)
    if not view.class_name:
        return result
    students = {member.student for member in view.reader.read_students(view.student_indices).values()}
    return result.select_rows(np.flatnonzero([student in students for student in result.data.students]))


def list_available_tables(
    reader: StoredResultReader, names: Iterable[str] = DOWNLOADS
) -> dict[str, DownloadSpec]:
    return {
        name: DOWNLOADS[name]
        for name in names
        if reader.summary.get(DOWNLOADS[name].required_summary_key)
        and (name != "classes" or reader.has_several_cohorts)
    }


def build_tables(view: ResultView, names: list[str]) -> dict[str, ExportTable]:
    tables = {
        name: outputs.add_convergence_warning(build_table(view), view.has_converged)
        for name in names
        if (build_table := DOWNLOADS[name].build_table)
    }
    if len(tables) < len(names):
        tables |= outputs.build_result_tables(load_viewed_result(view), view.thresholds)
    return {name: tables[name] for name in names}
