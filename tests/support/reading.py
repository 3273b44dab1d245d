import io
import zipfile

import xlsxwriter

from skillsight.reading import File, read

Q_FILE = File("q.csv", "item,add,carry\nQ1,1,0\nQ2,0,1\nQ3,1,1\n")


def read_csv_text(content, q=None, **read_options):
    return read(File("quiz.csv", content), q, **read_options)


def get_prompt(responses, key):
    return next(prompt for prompt in responses.decisions if prompt.key == key)


def has_notice(responses, text):
    return any(text in notice for notice in responses.notices)


def build_xlsx(**worksheets):
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer) as workbook:
        for name, rows in worksheets.items():
            worksheet = workbook.add_worksheet(name)
            for index, row in rows.items() if isinstance(rows, dict) else enumerate(rows):
                worksheet.write_row(index, 0, row)
    return File("quiz.xlsx", buffer.getvalue())


def build_zip(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def build_ods(rows):
    def format_cell(value):
        type_attributes = (
            'office:value-type="string"'
            if isinstance(value, str)
            else f'office:value-type="float" office:value="{value}"'
        )
        return f"<table:table-cell {type_attributes}><text:p>{value}</text:p></table:table-cell>"

    namespaces = " ".join(
        f'xmlns:{prefix}="urn:oasis:names:tc:opendocument:xmlns:{prefix}:1.0"'
        for prefix in ("office", "table", "text")
    )
    body = "".join(f"<table:table-row>{''.join(map(format_cell, row))}</table:table-row>" for row in rows)
    archive_members = {
        "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
        "META-INF/manifest.xml": "<manifest:manifest/>",
        "content.xml": f"<office:document-content {namespaces}><office:body><office:spreadsheet>"
        f'<table:table table:name="a">{body}</table:table>'
        "</office:spreadsheet></office:body></office:document-content>",
    }
    return File("quiz.ods", build_zip(archive_members))
