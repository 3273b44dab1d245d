"""Reading an upload's tables under their mappings, and storing them as a draft. This runs in jobs only."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from skillsight.errors import InputError, format_list
from skillsight.reading import Choices, File, TableMapping, Upload
from skillsight.reading.cells import quote_text
from skillsight.reading.export_dates import attach_dates
from skillsight.reading.layouts.privacy import redact_private_columns
from skillsight.reading.mapping_views import TableView, build_views
from skillsight.reading.parsing import load_tables, parse_tables
from skillsight.reading.tables import Table
from skillsight.serialization.tables import deserialize_tables, serialize_tables
from skillsight_server.database import Session
from skillsight_server.models import MappingDraft, User
from skillsight_server.services.assessments import saved_mappings
from skillsight_server.services.assessments.mapping_drafts import (
    DraftDescription,
    MappingRequest,
    get_description,
)

MAX_VIEW_COUNT = 40
# A mapping overrides _REPLACED_OPTIONS, and can rename the questions or occasions in _DEPENDENT_OPTIONS.
_REPLACED_OPTIONS = ("questions", "student_column", "tab")
_DEPENDENT_OPTIONS = ("key", "maximums", "order", "occasions")


@dataclass(frozen=True)
class MappedSource:
    """`mappings` is parallel to `tables`. `tab` is the name of the selected worksheet, if any."""

    tables: list[Table]
    mappings: list[TableMapping]
    q_file: File | None
    tab: str | None = None

    def parse(self) -> Upload:
        return attach_dates(parse_tables(self.tables, self.mappings, self.tab), self.tables)

    def get_selected_table(self) -> Table:
        return next(table for table in self.tables if table.tab == self.tab)


def load_source(
    db: Session, user: User, responses: File, q_file: File | None, mapping: TableMapping
) -> MappedSource:
    """Load the tables of `responses` with `mapping` or, if it is empty, the saved mappings of `user`."""
    tables = load_tables(responses)
    if not mapping.is_empty:
        return MappedSource(tables, [mapping] * len(tables), q_file)
    tables_with_mappings = [saved_mappings.apply_saved_mapping(db, user, table) for table in tables]
    return MappedSource(
        [table for table, _ in tables_with_mappings],
        [saved_mapping for _, saved_mapping in tables_with_mappings],
        q_file,
    )


def load_draft_source(draft: MappingDraft, request: MappingRequest) -> MappedSource:
    tables, q_file = deserialize_tables(draft.content)
    tab = request.tab or get_description(draft).views[0].tab
    if tab not in (worksheet_names := [table.tab for table in tables]):
        raise InputError(
            f"There is no tab {quote_text(tab or '')}. "
            f"The tabs are: {format_list(filter(None, worksheet_names))}."
        )
    mappings = [request if table.tab == tab else TableMapping() for table in tables]
    return MappedSource(tables, mappings, q_file if request.use_q else None, tab)


def find_readable_tab(upload: Upload, source: MappedSource) -> str | None:
    """Return the worksheet name. Raises InputError if reading fails with and without `source.q_file`."""
    import_options = Choices(tab=source.tab)
    try:
        return upload.read_responses(import_options).source_rows.tab
    except InputError:
        if source.q_file:
            with suppress(InputError):
                return upload.read_responses(import_options, source.q_file).source_rows.tab
        raise


def transfer_import_options(
    import_options: dict[str, Any], upload: Upload, tab: str | None
) -> dict[str, Any]:
    """Return the `import_options` that remain valid for `upload`, which was parsed with a new mapping."""
    retained_options = {
        name: value for name, value in import_options.items() if name not in _REPLACED_OPTIONS
    }
    retained_options |= {"tab": tab} if tab else {}
    valid_options = {
        name: value for name, value in retained_options.items() if name not in _DEPENDENT_OPTIONS
    }
    for name in retained_options.keys() - valid_options.keys():
        with suppress(InputError):
            upload.read_responses(Choices(**valid_options, **{name: retained_options[name]}))
            valid_options[name] = retained_options[name]
    return valid_options


def store_tables(draft: MappingDraft, source: MappedSource) -> None:
    """Only a draft that has no quiz yet needs the Q-matrix file."""
    tables = [
        replace(
            redact_private_columns(table),
            notices=tuple(
                notice for notice in table.notices if notice != saved_mappings.SAVED_MAPPING_NOTICE
            ),
        )
        for table in source.tables
    ]
    draft.content = serialize_tables(tables, None if draft.quiz_id else source.q_file)


def describe_source(source: MappedSource, tab: str | None, problem: str | None = None) -> dict[str, Any]:
    """Return a serialized DraftDescription. `views[0]` is of `tab` or, if None, of the largest table."""
    sorted_pairs = sorted(
        zip(source.tables, source.mappings, strict=True),
        key=lambda pair: (pair[0].tab != tab, -len(pair[0]) * len(pair[0].columns)),
    )
    views: list[TableView] = []
    for table, mapping in sorted_pairs[: MAX_VIEW_COUNT // 2]:
        redacted_table = redact_private_columns(table)
        try:
            views += build_views(redacted_table, mapping)
        except InputError:  # `mapping` names a column or row that this table lacks.
            views += build_views(redacted_table, TableMapping(transpose=False))
    return DraftDescription(
        file_name=source.tables[0].source,
        q_name=source.q_file.name if source.q_file and problem else None,
        problem=problem,
        cell_count=sum(len(table) * len(table.columns) for table in source.tables),
        views=views,
    ).model_dump()
