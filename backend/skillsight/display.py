"""Short text and HTML representations, for the terminal and for notebooks."""

import html
import re
from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Any, NamedTuple

_MAX_PARAGRAPHS = 8
# A column with a cell longer than this is left-aligned as free text.
_MAX_LABEL_LENGTH = 40
# These classes stop MathJax from typesetting the users' text between two dollar signs.
_HTML_CLASSES = "tex2jax_ignore mathjax_ignore"
_TABLE_STYLE = "width:auto;margin:0.25em 0 1em"


class Display(NamedTuple):
    """
    tables         the columns by header, by the table's caption
    hint           names the methods that return the omitted data
    max_row_count  a longer table shows only its first and last rows
    """

    title: str
    paragraphs: Sequence[str] = ()
    tables: Mapping[str, Mapping[str, Any]] = MappingProxyType({})
    hint: str = ""
    max_row_count: int = 12

    def to_text(self) -> str:
        tables = [
            f"{caption}\n{self._format_text_table(frame)}" for caption, frame in self._build_frames().items()
        ]
        header_text = "\n".join([self.title, *self._list_paragraphs()])
        return "\n\n".join(filter(None, [header_text, *tables, self.hint]))

    def to_html(self) -> str:
        html_fragments = [f"<p><strong>{html.escape(self.title)}</strong></p>"]
        html_fragments += [f"<p>{html.escape(text)}</p>" for text in self._list_paragraphs()]
        for caption, frame in self._build_frames().items():
            table = frame.to_html(border=0, **self._get_format_options())
            if _measure_prose_columns(frame):
                table = re.sub("<(t[dh])>", r'<\1 style="text-align:left">', table)
            html_fragments.append(f"<div><em>{html.escape(caption)}</em></div>")
            html_fragments.append(table.replace("<table", f'<table style="{_TABLE_STYLE}"', 1))
        if self.hint:
            html_fragments.append(f"<p><small>{html.escape(self.hint)}</small></p>")
        return f'<div class="{_HTML_CLASSES}">{"".join(html_fragments)}</div>'

    def _format_text_table(self, frame: Any) -> str:
        column_widths = _measure_prose_columns(frame)
        padded_frame = frame.assign(
            **{header: frame[header].str.ljust(width) for header, width in column_widths.items()}
        )
        padded_frame = padded_frame.rename(
            columns={header: header.ljust(width) for header, width in column_widths.items()}
        )
        return "\n".join(map(str.rstrip, padded_frame.to_string(**self._get_format_options()).splitlines()))

    def _list_paragraphs(self) -> list[str]:
        omitted_count = len(self.paragraphs) - _MAX_PARAGRAPHS
        return [
            *self.paragraphs[:_MAX_PARAGRAPHS],
            *[f"There are {omitted_count:,} more."] * (omitted_count > 0),
        ]

    def _build_frames(self) -> dict[str, Any]:
        import pandas  # Slow to import.

        frames = {caption: pandas.DataFrame(dict(columns)) for caption, columns in self.tables.items()}
        # pandas applies `na_rep` to NaN, and not to None.
        return {
            caption: frame.dropna(axis=1, how="all").fillna(float("nan"))
            for caption, frame in frames.items()
            if frame.notna().any(axis=None)
        }

    def _get_format_options(self) -> dict[str, Any]:
        return {
            "index": False,
            "max_rows": self.max_row_count,
            "max_cols": 12,
            "na_rep": "–",
            "float_format": lambda value: f"{value:z,.{1 if abs(value) >= 100 else 3}f}",
        }


def _measure_prose_columns(frame: Any) -> dict[str, int]:
    """The length of the longest cell, by the header of each free-text column."""
    column_widths = {header: cells.str.len().max() for header, cells in frame.items() if cells.dtype == "str"}
    return {header: int(width) for header, width in column_widths.items() if width > _MAX_LABEL_LENGTH}


class Displayable:
    """A mixin that derives `repr` and a notebook's HTML from `_build_display`."""

    __slots__ = ()

    def _build_display(self) -> Display:
        raise NotImplementedError

    def __repr__(self) -> str:
        return self._build_display().to_text()

    def _repr_html_(self) -> str:
        return self._build_display().to_html()
