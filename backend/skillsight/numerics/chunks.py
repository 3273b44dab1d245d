"""Splits rows into chunks of bounded memory."""

_MAX_CHUNK_VALUES = 2**20
_MIN_CHUNK_LENGTH = 64
# Every row has some overhead, which is counted as this many values.
_MIN_VALUES_PER_ROW = 64


def split_rows(row_count: int, values_per_row: int) -> list[slice]:
    """Consecutive slices of `range(row_count)`, of about `_MAX_CHUNK_VALUES` values each."""
    chunk_length = max(_MIN_CHUNK_LENGTH, _MAX_CHUNK_VALUES // max(values_per_row, _MIN_VALUES_PER_ROW))
    return [slice(start, min(start + chunk_length, row_count)) for start in range(0, row_count, chunk_length)]
