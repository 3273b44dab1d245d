"""Matching the rows of a Q-matrix file to the responses by question text."""

from collections.abc import Sequence

from skillsight.errors import format_list
from skillsight.reading.cells import quote_text
from skillsight.reading.headers import normalize_header
from skillsight.reading.name_matching import Labels, match_by_text, match_names, match_unique_texts
from skillsight.reading.q_skills import is_skill_list_header
from skillsight.reading.tables import Table

_TEXT_HEADERS = ("questiontext", "itemtext", "text", "questionstem", "itemstem", "stem")
# These hold question texts in some files and the author's own notes in others.
_AMBIGUOUS_HEADERS = ("question", "questionlabel", "itemlabel", "label", "description")


def rename_items_by_text(
    table: Table, item_index: int | None, items: Sequence[str], response_labels: Labels
) -> tuple[Table, list[str]]:
    """Give each row of `table` the name of the response column that has the row's question text.

    `items` holds each row's name. A row whose text is not found keeps its name, unless other rows show that
    the two files number their questions differently.
    """
    text_index = _find_text_column(table, item_index, items, response_labels)
    if text_index is None:
        return table, list(items)
    labels = _read_texts(table, text_index, items)
    text_matches, name_matches = match_by_text(labels, response_labels), match_names(labels, response_labels)
    renamed_items = {item: name for item, name in text_matches.items() if name_matches.get(item) != name}
    unmatched_items = [item for item in labels if item not in text_matches]
    is_renumbered = any(
        item in name_matches or name in name_matches.values() for item, name in renamed_items.items()
    )
    if is_renumbered and unmatched_items:
        item = unmatched_items[0]
        raise table.build_error(
            f"the responses number their questions differently, and none has the text of {item}, "
            f"{quote_text(labels[item] or '')}. Copy its text from the responses, or remove the row.",
            items.index(item),
            text_index,
        )
    if renamed_items:
        renames = format_list((f"{item} is {name}" for item, name in renamed_items.items()), max_count=3)
        table = table.with_notice(f"The Q-matrix was matched to the responses by question text: {renames}.")
    if reworded_items := [item for item in unmatched_items if item in name_matches]:
        table = table.with_notice(
            f"The Q-matrix and the responses have different texts for {format_list(reworded_items)}, "
            "so these were matched by name. Check that they are the same questions."
        )
    return table, [renamed_items.get(item, item) for item in items]


def _find_text_column(
    table: Table, item_index: int | None, items: Sequence[str], response_labels: Labels
) -> int | None:
    """The column with a header for question texts, else the one that shares most with `response_labels`."""
    if not any(response_labels.values()):
        return None
    match_counts = {}
    for index, header in enumerate(map(normalize_header, table.headers)):
        if index == item_index or is_skill_list_header(header):
            continue
        if header in _TEXT_HEADERS:
            return index
        count = len(match_unique_texts(_read_texts(table, index, items), response_labels))
        if count >= (1 if header in _AMBIGUOUS_HEADERS else 2):
            match_counts[index] = count
    return max(match_counts, key=match_counts.__getitem__, default=None)


def _read_texts(table: Table, index: int, items: Sequence[str]) -> Labels:
    """Each item's first non-empty cell in column `index`."""
    texts: dict[str, str | None] = {}
    for item, text in zip(items, table.columns[index].to_list(), strict=True):
        texts[item] = texts.get(item) or _unescape_formula(text) or None
    return texts


def _unescape_formula(text: str) -> str:
    """Remove the apostrophe that a CSV template puts before text that starts like a formula."""
    return text[1:] if text.startswith(("'=", "'+", "'-", "'@")) else text
