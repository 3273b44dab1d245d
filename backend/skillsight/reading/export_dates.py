"""Finds the date on which most students of a file took the quiz."""

import datetime
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from skillsight.reading.dates import list_date_orders, parse_date
from skillsight.reading.headers import normalize_header
from skillsight.reading.layouts.export_fields import find_timestamp_columns
from skillsight.reading.tables import Table
from skillsight.reading.upload import Upload

MAX_SAMPLED_VALUES = 500
_DATE_HEADER_PATTERN = re.compile("(quiz|test|exam|submission)?date(taken|submitted)?|timestamp|datum|fecha")
# Headers of the quiz's creation, due and export dates, which are not attempt dates.
_UNRELATED_HEADER_PATTERN = re.compile("created|exported|modified|due")
_TIME_PATTERN = re.compile(
    r"T?\d{1,2}:\d\d(:\d\d(\.\d+)?)?( ?[ap]\.? ?m\.?)?( ?(Z|[A-Z]{3,4})?([+-][\d:]+)?)", re.I
)


def attach_dates(upload: Upload, tables: Sequence[Table]) -> Upload:
    """`upload` with the `date` of each ParsedResponses, from its entry of `tables`."""
    tables_by_tab = {table.tab: table for table in tables}
    parsed_files = (
        replace(parsed_file, date=find_date(tables_by_tab[parsed_file.tab])) for parsed_file in upload.sheets
    )
    return replace(upload, sheets=tuple(parsed_files))


def find_date(table: Table) -> datetime.date | None:
    """The most frequent date of the first date column. None if the day/month order is ambiguous."""
    headers = [normalize_header(header) for header in table.headers]
    candidate_indices = [
        index for index, header in enumerate(headers) if not _UNRELATED_HEADER_PATTERN.search(header)
    ]
    date_indices = [index for index in candidate_indices if _DATE_HEADER_PATTERN.fullmatch(headers[index])]
    date_indices += find_timestamp_columns(table, candidate_indices)
    if not date_indices:
        return None
    column = table.columns[date_indices[0]]
    date_text_counts: Counter[str] = Counter()
    for value, count in zip(column.values[:MAX_SAMPLED_VALUES], column.counts.tolist(), strict=False):
        if re.search(r"\d\D+\d", text := _TIME_PATTERN.sub("", value).strip(" ,")):
            date_text_counts[text] += count
    if not date_text_counts:
        return None
    dates = {
        parse_date(date_text_counts.most_common(1)[0][0], date_order)
        for date_order in list_date_orders(date_text_counts)
    }
    return dates.pop() if len(dates) == 1 else None
