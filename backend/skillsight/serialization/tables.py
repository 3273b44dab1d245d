"""The stored format of a source's tables, with the Q-matrix file that was uploaded with them."""

from collections.abc import Sequence

import numpy as np

from skillsight.reading.column import Column
from skillsight.reading.tables import File, Table
from skillsight.serialization import archive


def serialize_tables(tables: Sequence[Table], q_file: File | None) -> bytes:
    arrays: dict[str, np.ndarray] = {}
    if q_file:
        content = q_file.content
        arrays["q"] = np.frombuffer(
            content.encode("utf-8-sig") if isinstance(content, str) else content, np.uint8
        )
    records = []
    for table_index, table in enumerate(tables):
        arrays[f"{table_index}/line_steps"] = np.diff(table.line_numbers, prepend=0).astype(np.int32)
        arrays |= {
            f"{table_index}/{column_index}": column.codes for column_index, column in enumerate(table.columns)
        }
        records.append(
            {
                "source": table.source,
                "tab": table.tab,
                "headings": table.headers,
                "values": [column.values for column in table.columns],
                "named": table.has_header_row,
                "notices": table.notices,
                "preamble": table.preamble,
            }
        )
    return archive.pack_archive({"tables": records, "q_name": q_file and q_file.name}, arrays)


def deserialize_tables(content: bytes) -> tuple[list[Table], File | None]:
    header, arrays = archive.unpack_archive(content)
    tables = [
        Table(
            source=record["source"],
            tab=record["tab"],
            headers=record["headings"],
            columns=[
                Column(values, arrays[f"{table_index}/{column_index}"])
                for column_index, values in enumerate(record["values"])
            ],
            line_numbers=arrays[f"{table_index}/line_steps"].cumsum(),
            has_header_row=record["named"],
            notices=tuple(record["notices"]),
            preamble=tuple(record["preamble"]),
        )
        for table_index, record in enumerate(header["tables"])
    ]
    return tables, File(header["q_name"], arrays["q"].tobytes()) if "q" in arrays else None
