"""The source rows of parsed responses, and their removal."""

from dataclasses import dataclass, replace

import numpy as np

from skillsight.reading.column import Column
from skillsight.reading.parsed_responses import ParsedResponses, SourceColumn
from skillsight.reading.students import GENERATED_ID_PATTERN


@dataclass(frozen=True, eq=False)
class SourceRows:
    """`line_numbers` (`ParsedResponses.row_keys`) and `labels` cover all rows, even excluded attempts."""

    tab: str | None
    line_numbers: np.ndarray
    labels: Column


def remove_rows(
    parsed_file: ParsedResponses, is_removed: np.ndarray, source_rows: SourceRows
) -> ParsedResponses:
    """`parsed_file` without the rows in the mask `is_removed`, keeping `source_rows.labels` valid."""
    source_columns = parsed_file.fields
    is_in_file = np.isin(source_rows.line_numbers, parsed_file.row_keys)
    if (parsed_file.number or parsed_file.tab == source_rows.tab) and is_in_file.any():
        # The remaining one of two students with equal names keeps the line number in its label.
        flags = source_rows.labels.take(is_in_file).map(
            lambda label: "x" if label.endswith(")") and GENERATED_ID_PATTERN.fullmatch(label) else ""
        )
        source_columns = [
            source_column for source_column in source_columns if source_column.role != "namesake"
        ]
        source_columns += [] if flags.is_empty else [SourceColumn("", flags, "namesake")]
    kept_rows = np.flatnonzero(~is_removed)
    source_columns = [
        replace(
            source_column,
            cells=source_column.cells.take(kept_rows),
            line_numbers=source_column.line_numbers and source_column.line_numbers.take(kept_rows),
            answers=source_column.answers and source_column.answers.take(kept_rows),
        )
        for source_column in source_columns
    ]
    return replace(parsed_file, fields=source_columns, line_numbers=parsed_file.line_numbers[kept_rows])
