"""Small tables in each format, written as other programs write them."""

import csv
import io

import pyarrow as pa
import pyarrow.parquet as pq
import xlsxwriter

from tests.support.api import ok


def as_csv(delimiter=",", **columns):
    output = io.StringIO()
    writer = csv.writer(output, delimiter=delimiter, lineterminator="\n")
    writer.writerow(columns)
    writer.writerows(zip(*columns.values(), strict=True))
    return output.getvalue()


def priced(cells, name="size", prices=None, delimiter=","):
    """One feature, and unless they are given, prices that no total or code hides in."""
    prices = prices or [100 + 7 * row + row % 3 for row in range(len(cells))]
    return as_csv(delimiter, **{name: cells, "price": prices})


def as_parquet(**columns):
    output = io.BytesIO()
    pq.write_table(pa.table(columns), output)
    return output.getvalue()


def as_arrow(**columns):
    output, table = io.BytesIO(), pa.table(columns)
    with pa.ipc.new_file(output, table.schema) as writer:
        writer.write_table(table)
    return output.getvalue()


def as_workbook(finish=None, **sheets):
    """`finish` is given the workbook and its last sheet."""
    output = io.BytesIO()
    with xlsxwriter.Workbook(output) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
        if finish:
            finish(book, sheet)
    return output.getvalue()


def look_at(api, content, **fields):
    content = content.encode() if isinstance(content, str) else content
    return ok(api.http.post("/tables/columns", data=fields, files={"file": ("table", content)}))


def prices(api, model, x, **options):
    return api.predict(model, x, **options)["predictions"]


def feature(model):
    """The first one."""
    return model["features"][0]


def warning(answer, code):
    (found,) = (each for each in answer["warnings"] if each["code"] == code)
    return found
