"""Rows that are not students: totals, averages, notes, the key and the item maximums."""

import re
from collections.abc import Container, Mapping, Sequence

from skillsight.errors import format_list
from skillsight.reading.cells import is_empty, parse_points, quote_text
from skillsight.reading.headers import IDENTITY_ROLES, Role
from skillsight.reading.tables import Table

_SEARCH_ROW_COUNT = 1000  # rows at each end of a table
_SUMMARY_LABEL_PATTERN = re.compile(
    r"((grand|sub|class|overall|group|item|question)[ -]?)?(totals?|averages?|avg\.?|means?|median"
    r"|sum)( \w+)?:?|(%|percent|number|no\.?|n|proportion) ?(correct|right)|p[ -]?values?|difficulty|sd"
    r"|std\.?( ?dev\.?)?|count|standard deviation|max|min|minimum"
    r"|summe|totaal|totale|suma|gesamt|mittelwert|durchschnitt"
    r"|moyenne|media|promedio|合计|平均|(#|(note|notes|source):|(generated|exported|printed|created"
    r"|downloaded)\b|end of |page \d).*|\(?\d+ rows.*",
    re.IGNORECASE,
)
_AMBIGUOUS_LABEL_PATTERN = re.compile(r"(max|min|sum|mean|media|sd|avg|count)\b.*|#\S*", re.IGNORECASE)
KEY_LABEL_PATTERN = re.compile(
    r"((answer|answers|answer's|scoring) ?)?key( \w)?:?|(correct|right)( answers?)?|answers?|solutions?"
    r"|lösung(en)?|corrigé|clave|gabarito|答案",
    re.IGNORECASE,
)


def list_outer_rows(table: Table) -> list[int]:
    """The indices of the rows near either end of `table`, where labels are searched for."""
    return sorted({*range(len(table))[:_SEARCH_ROW_COUNT], *range(len(table))[-_SEARCH_ROW_COUNT:]})


def get_row_labels(table: Table, roles: Sequence[Role]) -> dict[int, str]:
    """For each outer row, the text in place of a student's id and name or, if they are empty, in column 1."""
    identity_columns = [
        column for column, role in zip(table.columns, roles, strict=True) if role in IDENTITY_ROLES
    ]
    first_column = table.columns[0] if roles[0] not in ("group", "version") else None
    rows = list_outer_rows(table)
    labels = {}
    cells = [[column.values[code] for code in column.codes[rows].tolist()] for column in identity_columns]
    for row, *names in zip(rows, *cells, strict=True):
        # Scanners assign the key row the id 0 or 9999.
        label = " ".join(dict.fromkeys([name for name in names if name.strip("09-")]))
        labels[row] = label or (first_column[row] if first_column else "")
    return labels


def find_summary_rows(table: Table, roles: Sequence[Role] = (), item_names: Container[str] = ()) -> list[int]:
    """`roles` default to the headers'. Labels in `item_names`, such as "median", are not summaries."""
    roles = roles or table.roles
    rows = [
        row
        for row, label in get_row_labels(table, roles).items()
        if _SUMMARY_LABEL_PATTERN.fullmatch(label)
        and label not in item_names
        and (not _AMBIGUOUS_LABEL_PATTERN.fullmatch(label) or _has_outlying_points(table, row))
    ]
    last_row = len(table) - 1
    identity_columns = [
        column for column, role in zip(table.columns, roles, strict=True) if role in IDENTITY_ROLES
    ]
    is_nameless = (
        last_row > 2 and identity_columns and not any(column[last_row] for column in identity_columns)
    )
    return (
        [*rows, last_row]
        if is_nameless and last_row not in rows and _has_outlying_points(table, last_row)
        else rows
    )


def drop_summary_rows(table: Table, item_names: Container[str] = ()) -> Table:
    return remove_rows(table, dict.fromkeys(find_summary_rows(table, item_names=item_names), "ignore"))


def remove_rows(table: Table, row_roles: Mapping[int, str], mapped_rows: Container[int] = ()) -> Table:
    """`table` without the rows whose role is not "student", and with a notice of those that are ignored."""
    rows = sorted(row for row, role in row_roles.items() if role != "student")
    ignored_rows = [row for row in rows if row_roles[row] == "ignore"]
    if summary_rows := [row for row in ignored_rows if row not in mapped_rows]:
        labels = get_row_labels(table, table.roles)
        names = {
            row: quote_text(labels[row]) if _SUMMARY_LABEL_PATTERN.fullmatch(labels[row]) else ""
            for row in summary_rows
        }
        summaries = (
            f"{name or 'a row of figures'} (row {table.line_numbers[row]})" for row, name in names.items()
        )
        table = table.with_notice(f"Left out as summaries or notes: {format_list(summaries)}.")
    # A notice persists after a student's deletion, so a possible student row is cited by number only.
    if lines := [table.line_numbers[row] for row in ignored_rows if row in mapped_rows]:
        table = table.with_notice(
            f"Left out, as you chose: row{'s' * (len(lines) > 1)} {format_list(lines)}."
        )
    return table.drop_rows(rows)


def _has_outlying_points(table: Table, row: int) -> bool:
    """Whether most scores in `row` are non-binary values that occur at most twice in their column."""
    cells = [(column, column[row]) for column in table.columns[1:] if not is_empty(column[row])]
    value_counts = [
        (parse_points(cell), column.counts[column.codes[row]])
        for column, cell in cells
        if parse_points(cell) is not None
    ]
    rare_count = sum(value not in (0, 1) and count <= 2 for value, count in value_counts)
    return 2 * rare_count > len(value_counts) and len(table) > 5
