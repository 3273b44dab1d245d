"""A parsed file, which can be stored and read again under other choices."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from skillsight.data import MISSING, QMatrix, QRow
from skillsight.errors import InputError, format_list
from skillsight.reading import questions, versions
from skillsight.reading.answer_keys import AnswerKeys, merge_key, resolve_keys
from skillsight.reading.choices import Choices, ImportLog
from skillsight.reading.file_merging import mask_absent_questions, merge_parsed_files
from skillsight.reading.marking_inheritance import MarkingInheritance, record_marking
from skillsight.reading.name_matching import match_names
from skillsight.reading.numbering import drop_zero_point_items
from skillsight.reading.occasion_dates import resolve_occasion_dates
from skillsight.reading.parsed_responses import EMPTY_SCORE, ParsedResponses, SourceColumn
from skillsight.reading.q_file import read_q_matrix
from skillsight.reading.responses import Responses
from skillsight.reading.scoring import Scorer
from skillsight.reading.selected_answers import AnswerSource
from skillsight.reading.source_rows import SourceRows
from skillsight.reading.students import identify_students


@dataclass(frozen=True, eq=False)
class Upload:
    """One ParsedResponses per tab that contains responses. `tabs` names every non-empty tab.

    With `has_file_sheets`, it has one per file instead, and all of them are read.
    `last_number` is the highest file number that the quiz has ever had.
    """

    sheets: tuple[ParsedResponses, ...]
    tabs: tuple[str, ...] = ()
    has_file_sheets: bool = False
    last_number: int = 0

    def read_responses(
        self, choices: Choices | None = None, q: Any = None, inheritance: MarkingInheritance | None = None
    ) -> Responses:
        """`q` is a source for `read_q_matrix`, or a QMatrix. Only a QMatrix may have absent items."""
        log = ImportLog(choices or Choices())
        parsed_file = self.select_parsed_file(log)
        if not len(parsed_file.line_numbers):
            raise InputError(f"{parsed_file.source} has no students left. Upload another file.")
        log.notices += parsed_file.notices
        allow_absent = isinstance(q, QMatrix)
        if q is not None and not allow_absent:
            q, notices = read_q_matrix(
                q,
                questions.get_question_labels(parsed_file),
                [source_column.name for source_column in parsed_file.find_source_columns("question")],
            )
            log.notices += notices
            q = drop_zero_point_items(q, parsed_file, log)
        return _read_parsed_file(parsed_file, q, allow_absent, log, inheritance)

    def match_items(self, choices: Choices, q: QMatrix) -> dict[str, str]:
        """The column name of each item of `q` that has a column."""
        log = ImportLog(choices)
        source_columns = questions.match_q_items(q, self.select_parsed_file(log), log, allow_absent=True)
        return {
            item: source_column.name
            for item, source_column in source_columns.items()
            if source_column.role == "question"
        }

    def get_question_labels(self, choices: Choices) -> dict[str, str | None]:
        """The text of each column that may be a question."""
        return questions.get_question_labels(self.select_parsed_file(ImportLog(choices)))

    def merge_key(self, previous: Choices, updated: Choices) -> Choices:
        """`updated`, with the entries of the `previous` key that its own key does not name."""
        return merge_key(self.select_parsed_file(ImportLog(updated)), previous, updated)

    @cached_property
    def _merged_file(self) -> ParsedResponses:
        return merge_parsed_files(self.sheets)

    def select_parsed_file(self, log: ImportLog) -> ParsedResponses:
        if self.has_file_sheets:
            return self._merged_file
        tabs = {parsed_file.tab or "": parsed_file for parsed_file in self.sheets}
        tab = max(tabs, key=lambda tab: _rank_parsed_file(tabs[tab]))
        if requested_tab := log.choices.tab:
            tab = match_names([requested_tab], dict.fromkeys(tabs)).get(requested_tab, "")
            if not tab:
                resolution_hint = (
                    f"Choose from {format_list(tabs)}." if any(tabs) else "Leave the option out."
                )
                raise InputError(
                    f"{self.sheets[0].source} has no tab {requested_tab} with responses. {resolution_hint}"
                )
        if len(tabs) > 1:
            log.add_prompt(
                "tab", "Which tab has the responses?", tab, {name: name for name in tabs}, asks=True
            )
        if other_tabs := [name for name in self.tabs if name != tab]:
            log.add_notice(f"The tab {tab} was read, and not {format_list(other_tabs)}.")
        return tabs[tab]


def _rank_parsed_file(parsed_file: ParsedResponses) -> tuple[bool, bool]:
    """A sort key that prefers a tab with student identities to a Q-matrix or key in the same workbook."""
    return bool(parsed_file.find_source_columns("id", "email", "name", "last")), len(
        parsed_file.find_source_columns("question")
    ) > 2


def _read_parsed_file(
    parsed_file: ParsedResponses,
    q: QMatrix | None,
    allow_absent: bool,
    log: ImportLog,
    inheritance: MarkingInheritance | None = None,
) -> Responses:
    keys = resolve_keys(parsed_file, log.choices)
    if q is None:
        question_columns = questions.select_questions(parsed_file, set(keys), log)
    else:
        question_columns = questions.match_q_items(q, parsed_file, log, allow_absent)
    if inheritance:
        question_columns, keys = inheritance.apply(parsed_file, question_columns, keys, log)
    scorer = Scorer(parsed_file, keys, log)
    scores = scorer.score_questions(
        question_columns, {row.item: row.step for row in _sort_rows_by_step(q) if row.step}
    )
    orders = _align_versions(parsed_file, question_columns, keys, scores, log)
    mask_absent_questions(
        parsed_file, [source_column.name for source_column in question_columns.values()], scores
    )

    names = {source_column.name for source_column in question_columns.values()}
    detail_columns = [
        source_column
        for source_column in parsed_file.fields
        if source_column.name not in names or source_column.role == "state"
    ]
    selection = identify_students(parsed_file, detail_columns, scores, log)
    scores = scores if len(selection.rows) == len(scores) else scores[selection.rows]
    if inheritance:
        inheritance.validate(question_columns, scorer, scores)
    if selection.occasion is not None:
        _mask_unasked_questions(scores, selection.occasion)
    scorer.apply_missing_policy(scores)
    return Responses(
        layout=parsed_file.layout,
        exported=parsed_file.kind != "plain",
        students=selection.row_ids.take(selection.rows).to_list(),
        names=selection.names,
        roster=selection.roster,
        items=tuple(question_columns),
        headings={item: source_column.name for item, source_column in question_columns.items()},
        labels={
            item: source_column.label
            for item, source_column in question_columns.items()
            if source_column.label
        },
        scores=scores,
        occasions=selection.occasions,
        occasion=selection.occasion,
        single_occasion_name=selection.single_occasion_name,
        source_rows=SourceRows(parsed_file.tab, parsed_file.row_keys, selection.row_ids),
        q=q and _expand_steps(q, scorer.steps, log),
        notices=tuple(log.notices),
        decisions=tuple(sorted(log.prompts, key=lambda prompt: (not prompt.problem, not prompt.asks))),
        marking=record_marking(question_columns, scorer),
        occasion_dates=resolve_occasion_dates(selection.occasions, log.choices.dates),
        answer_source=AnswerSource(
            parsed_file, list(question_columns.values()), keys, orders, selection.rows
        ),
    )


def _sort_rows_by_step(q: QMatrix | None) -> list[QRow]:
    return sorted(q.rows, key=lambda row: row.step or 0) if q else []


def _align_versions(
    parsed_file: ParsedResponses,
    question_columns: dict[str, SourceColumn],
    keys: AnswerKeys,
    scores: np.ndarray,
    log: ImportLog,
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Reorders `scores` in place, and returns the result of `group_rows_by_version`.

    A version's order covers all of the file's questions, including any that the Q-matrix leaves out.
    """
    question_names = [source_column.name for source_column in parsed_file.find_source_columns("question")]
    orders = versions.group_rows_by_version(parsed_file, len(question_names), log, has_key=bool(keys))
    if orders:
        source_columns = {
            source_column.name: source_column for source_column in parsed_file.find_source_columns("question")
        }
        scratch_log = ImportLog(log.choices.model_copy(update={"maximums": None}))
        all_scores = Scorer(parsed_file, keys, scratch_log).score_questions(source_columns, {})
        column_by_name = {
            source_column.name: index
            for index, source_column in enumerate(question_columns.values())
            if source_column.name in source_columns
        }
        source_indices = [question_names.index(name) for name in column_by_name]
        all_scores[:, source_indices] = scores[:, list(column_by_name.values())]
        for rows, order in orders:
            scores[np.ix_(rows, list(column_by_name.values()))] = all_scores[
                np.ix_(rows, order[source_indices])
            ]
    return orders


def _expand_steps(q: QMatrix, step_counts: dict[str, int], log: ImportLog) -> QMatrix:
    """Replicate the Q-matrix row of each partial-credit item without steps, `step_counts[item]` times."""
    expanded_items = dict.fromkeys(
        row.item for row in q.rows if row.step is None and step_counts.get(row.item, 1) > 1
    )
    if not expanded_items:
        return q
    log.add_notice(
        f"The Q-matrix has no steps for {format_list(expanded_items)}, "
        f"so every step needs all of the item's skills."
    )
    rows: list[QRow] = []
    for row in q.rows:
        rows += (
            [row._replace(step=step_index + 1) for step_index in range(step_counts[row.item])]
            if row.item in expanded_items
            else [row]
        )
    return QMatrix(q.skills, tuple(rows))


def _mask_unasked_questions(scores: np.ndarray, occasion: np.ndarray) -> None:
    """Sets `scores` [row, question] to MISSING where a question is empty in every row of an occasion."""
    for occasion_index in np.unique(occasion):
        rows = np.flatnonzero(occasion == occasion_index)
        scores[np.ix_(rows, (scores[rows] == EMPTY_SCORE).all(0))] = MISSING
