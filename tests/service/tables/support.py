"""Read tables as the service does, without a server."""

import io
import zipfile
from datetime import date, timedelta

import pytest
import xlsxwriter

from alphatree_engine import InputError
from alphatree_engine.columns.binding import Binder
from alphatree_engine.columns.plan import plan_training
from alphatree_service.errors import as_problem
from alphatree_service.tables import Limits, ReadOptions, StoredTable, TableError, read_rows, read_table, to_pieces


def store(content, limits=None, **options):
    table = read_table(
        content.encode() if isinstance(content, str) else content, ReadOptions(**options), limits or Limits()
    )
    pieces = list(to_pieces(table))
    return StoredTable(table.info, lambda numbers: [pieces[number] for number in numbers])


def rows(content, **options):
    return store(content, **options).rows(0, 10**9)


def column(*cells, delimiter=",", **options):
    """The values of one column of a CSV file."""
    lines = "".join(f'"{cell}"{delimiter}a\n' for cell in cells)
    return [row["x"] for row in rows(f"x{delimiter}y\n{lines}", **options)]


def train(content, target="y", **request):
    table = store(content)
    return table.encode(plan_training(table.summaries(), target, **request))


def binder(content, target="y", **request):
    return Binder(train(content, target, **request).features, spelling=store(content).info.spelling)


def bind(model, content, **options):
    return read_rows(model, content.encode() if isinstance(content, str) else content, ReadOptions(**options), Limits())


def refusal(call, *args, status=422, **kwargs):
    with pytest.raises((TableError, InputError)) as caught:
        call(*args, **kwargs)
    problem = as_problem(caught.value)
    assert problem.status == status, problem.detail
    return problem.detail


def workbook(options=(), **sheets):
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer, {"strings_to_formulas": False, "strings_to_urls": False, **dict(options)}) as book:
        as_date = book.add_format({"num_format": "dd/mm/yyyy"})
        as_hours = book.add_format({"num_format": "[h]:mm:ss"})
        for name, lines in sheets.items():
            sheet = book.add_worksheet(name)
            for i, line in enumerate(lines):
                for j, cell in enumerate(line):
                    sheet.write(
                        i,
                        j,
                        cell,
                        as_date if isinstance(cell, date) else as_hours if isinstance(cell, timedelta) else None,
                    )
    return buffer.getvalue()


def written(frame, method, **options):
    buffer = io.BytesIO()
    getattr(frame, method)(buffer, **options)
    return buffer.getvalue()


def zipped(files, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()
