"""Renders student reports as PDF with Typst."""

import io
import json
import re
import zipfile
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

import typst
from pypdf import PdfReader, PdfWriter

from skillsight.progress import ProgressCallback, ignore_progress
from skillsight.teaching.report_types import Report

TEMPLATE = Path(__file__).with_name("report.typ")
FONT_SIZES = (11, 10, 9, 8, 7, 6)
# Typst caches about a megabyte for each page of its last ten documents.
BATCH_SIZE = 40


def render_report(report: Report) -> bytes:
    return next(_typeset_batches([report], 1, ignore_progress))


def render_combined_pdf(reports: Sequence[Report], progress: ProgressCallback = ignore_progress) -> bytes:
    """One PDF to print, with a page for each student."""
    writer = PdfWriter()
    buffer = io.BytesIO()
    for batch_pdf in _typeset_batches(reports, BATCH_SIZE, progress):
        for page in PdfReader(io.BytesIO(batch_pdf)).pages:
            writer.add_page(page)
    writer.add_metadata({"/Title": reports[0]["title"]})
    writer.write(buffer)
    return buffer.getvalue()


def render_report_archive(reports: Sequence[Report], progress: ProgressCallback = ignore_progress) -> bytes:
    """A zip with a PDF for each student. Each is compiled separately, so it has no other student's data."""
    buffer = io.BytesIO()
    name_counts: dict[str, int] = {}
    with zipfile.ZipFile(buffer, "w") as archive:
        for report, content in zip(reports, _typeset_batches(reports, 1, progress), strict=True):
            name = sanitize_file_stem(" ".join(dict.fromkeys([report["name"], report["student"]])))
            occurrence = name_counts[name.casefold()] = name_counts.get(name.casefold(), 0) + 1
            archive.writestr(f"{name}.pdf" if occurrence == 1 else f"{name} ~{occurrence}.pdf", content)
    return buffer.getvalue()


def sanitize_file_stem(text: str) -> str:
    """`text` as a file name that is valid on every platform. Non-ASCII letters are kept."""
    return re.sub(r'[\x00-\x1f\x7f/\\:*?"<>|~]', "_", text)[:60].strip(". ") or "untitled"


def _typeset_batches(
    reports: Sequence[Report], batch_size: int, progress: ProgressCallback
) -> Iterator[bytes]:
    """A PDF for each batch. The font size decreases until each report fits one page, if any size does."""
    compiler = typst.Compiler(TEMPLATE, font_paths=load_fonts())
    font_sizes = list(FONT_SIZES)
    for start_index in range(0, len(reports), batch_size):
        progress("Writing reports", start_index / len(reports))
        batch = reports[start_index : start_index + batch_size]
        while True:
            inputs = {"reports": json.dumps(batch), "size": str(font_sizes[0])}
            content = compiler.compile(sys_inputs=inputs, pdf_tags=batch_size == 1)
            assert isinstance(content, bytes)
            if len(font_sizes) == 1 or len(PdfReader(io.BytesIO(content)).pages) == len(batch):
                break
            del font_sizes[0]
        yield content


@cache
def load_fonts() -> typst.Fonts:
    return typst.Fonts()
