"""One table, saved in the many ways that people and their programs save it."""

import csv
import gzip
import io
import json
import unicodedata
from datetime import date, timedelta

import pandas as pd
import polars as pl
import xlwt

from tests.service.tables.support import workbook, written, zipped

HEADER = ["città", "zip", "price", "share", "day", "member", "sold"]
CITIES = ["Zürich", "São Paulo", "Besançon, Doubs", 'Málaga "Centro"']
FULL_WIDTH = str.maketrans("0123456789.-", "０１２３４５６７８９．－")


def make_rows(n_rows):
    return [
        [
            CITIES[i % 4],
            f"0{1000 + i % 5}",
            None if i % 11 == 7 else 450.25 * (i % 13) - 1000,
            i % 9 / 8,
            date(2023, 12, 20) + timedelta(17 * (i % 19)),
            i % 3 == 0,
            "many" if i % 13 > 5 else "few",
        ]
        for i in range(n_rows)
    ]


def as_objects(rows):
    return [dict(zip(HEADER, [*row[:4], row[4].isoformat(), *row[5:]], strict=True)) for row in rows]


def as_csv(rows, header=HEADER, missing="", price=str, share=str, day=str, member=str, **dialect):
    text = io.StringIO()
    writer = csv.writer(text, **{"lineterminator": "\n", **dialect})
    writer.writerows([header] if header else [])
    for row in rows:
        spelled = [missing if row[2] is None else price(row[2]), share(row[3]), day(row[4]), member(row[5])]
        writer.writerow([*row[:2], *spelled, row[6]])
    return text.getvalue()


def german(value):
    return f"{value:,}".translate(str.maketrans(",.", ".,"))


def frame(rows):
    return pl.DataFrame(rows, schema=HEADER, orient="row")


def with_index(rows, name):
    lines = as_csv(rows).splitlines(keepends=True)
    return name + lines[0] + "".join(f"{i},{line}" for i, line in enumerate(lines[1:], 1))


def total(rows):
    return ["Total", None, sum(row[2] or 0 for row in rows), None, None, None, None]


def dated(pattern):
    return lambda rows: as_csv(rows, day=lambda day: day.strftime(pattern))


def spaced(rows):
    lines = csv.reader(io.StringIO(as_csv(rows)))
    return "".join(" , ".join('"' + cell.replace('"', '""') + '"' for cell in line) + " \n" for line in lines)


def as_xls(rows):
    sheet, as_date = (book := xlwt.Workbook()).add_sheet("Sales"), xlwt.easyxf(num_format_str="DD/MM/YYYY")
    for i, row in enumerate([HEADER, *rows]):
        for j, cell in enumerate(row):
            sheet.write(i, j, cell, as_date if isinstance(cell, date) else xlwt.Style.default_style)
    return written(book, "save")


TEXT_FORMS = {
    "clean": as_csv,
    "semicolons and decimal commas": lambda rows: as_csv(rows, price=german, share=german, delimiter=";"),
    "quoted decimal commas": lambda rows: as_csv(rows, price=german, share=german),
    "tabs": lambda rows: as_csv(rows, delimiter="\t"),
    "pipes": lambda rows: as_csv(rows, delimiter="|"),
    "sep line": lambda rows: "sep=;\r\n" + as_csv(rows, delimiter=";", lineterminator="\r\n"),
    "bom and crlf": lambda rows: as_csv(rows, lineterminator="\r\n").encode("utf-8-sig"),
    "cr": lambda rows: as_csv(rows, lineterminator="\r"),
    "cr twice": lambda rows: as_csv(rows, lineterminator="\r\r\n"),
    "no last line end": lambda rows: as_csv(rows).rstrip(),
    "utf-16": lambda rows: as_csv(rows, delimiter="\t").encode("utf-16"),
    "utf-16 without bom": lambda rows: as_csv(rows).encode("utf-16-le"),
    "cp1252": lambda rows: as_csv(rows).encode("cp1252"),
    "decomposed accents": lambda rows: unicodedata.normalize("NFD", as_csv(rows)),
    "gzip": lambda rows: gzip.compress(as_csv(rows).encode()),
    "title": lambda rows: "Sales report\n\n" + as_csv(rows),
    "padded titles": lambda rows: 'Sales,,,,,,\n"Exported:",2025-01-05,,,,,\n,,,,,,\n' + as_csv(rows),
    "group names": lambda rows: "Place,,Deal,,,,\n" + as_csv(rows),
    "empty rows at the end": lambda rows: as_csv(rows) + "\n,,,,,,\n,,,,,,\n  \n",
    "trailing separators": lambda rows: as_csv(rows).replace("\n", ",,\n"),
    "trailing separators below the header": lambda rows: as_csv(rows).replace("\n", ",\n").replace(",\n", "\n", 1),
    "totals": lambda rows: as_csv(rows) + f"Total,,{total(rows)[2]},,,,\n",
    "remark right under the table": lambda rows: as_csv(rows) + "Source: our books, 2024\n* some are estimates\n",
    "units": lambda rows: as_csv(rows).replace("\n", "\n,,(EUR),%,,,\n", 1),
    "as Weka quotes": lambda rows: as_csv(rows, quotechar="'", missing="?"),
    "zip": lambda rows: zipped({"sales.csv": as_csv(rows), "README.txt": "a,b", "__MACOSX/._sales.csv": ""}),
    "footnote": lambda rows: as_csv(rows) + "\nSource: our own books\n",
    "all quoted": lambda rows: as_csv(rows, quoting=csv.QUOTE_ALL),
    "spaces around cells": spaced,
    "thousands": lambda rows: as_csv(rows, price="{:,}".format),
    "thin spaces in numbers": lambda rows: as_csv(rows, price=lambda v: german(v).replace(".", "\u202f")),
    "dollars": lambda rows: as_csv(rows, price=lambda v: f"(${-v:,.2f})" if v < 0 else f"${v:,.2f}"),
    "euros": lambda rows: as_csv(rows, price=lambda v: f"{german(v)} €", share=german, delimiter=";").encode("cp1252"),
    "percent": lambda rows: as_csv(rows, share="{:.1%}".format),
    "full-width digits": lambda rows: as_csv(rows, price=lambda v: str(v).translate(FULL_WIDTH)),
    "exponents": lambda rows: as_csv(rows, price="{:.8E}".format),
    **{f"missing as {mark}": lambda rows, mark=mark: as_csv(rows, missing=mark) for mark in ("NA", "?", "#DIV/0!")},
    "TRUE and FALSE": lambda rows: as_csv(rows, member=lambda v: str(v).upper()),
    **{
        f"dates as {pattern}": dated(pattern)
        for pattern in (
            *("%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%Y/%m/%d", "%d-%b-%y", "%B %d, %Y", "%Y年%m月%d日"),
            *("%Y-%m-%d 00:00:00", "%Y-%m-%dT02:00:00+02:00", "%m/%d/%Y 12:00 AM"),
        )
    },
}
OTHER_FORMS = {
    "xlsx": lambda rows: workbook(Sales=[HEADER, *rows]),
    "xlsx with cover, title and totals": lambda rows: workbook(
        Cover=[["Yearly report"]], Sales=[[], ["Sales"], [], HEADER, *rows, total(rows)]
    ),
    "xlsx from 1904": lambda rows: workbook({"date_1904": True}, Sales=[HEADER, *rows]),
    "xlsx in a zip": lambda rows: zipped({"data/sales.xlsx": workbook(Sales=[HEADER, *rows])}),
    "xls": as_xls,
    "ods": lambda rows: written(pd.DataFrame(rows, columns=HEADER), "to_excel", engine="odf", index=False),
    "parquet with bytes": lambda rows: written(frame(rows).cast({"città": pl.Binary}), "write_parquet"),
    "parquet": lambda rows: written(frame(rows), "write_parquet"),
    "parquet with categories": lambda rows: written(frame(rows).cast({"città": pl.Categorical}), "write_parquet"),
    "arrow stream": lambda rows: written(frame(rows), "write_ipc_stream"),
    "arrow file": lambda rows: written(frame(rows), "write_ipc", compression="zstd"),
    "json rows": lambda rows: json.dumps({"rows": as_objects(rows)}),
    "json list": lambda rows: json.dumps(as_objects(rows), indent=1).encode("utf-8-sig"),
    "json with NaN": lambda rows: json.dumps(as_objects(rows)).replace("null", "NaN"),
    "json columns": lambda rows: json.dumps({"columns": frame(rows).to_dict(as_series=False)}, default=str),
    "json lines": lambda rows: "".join(json.dumps(row) + "\n" for row in as_objects(rows)),
    "gzip of json lines": lambda rows: gzip.compress(written(frame(rows), "write_ndjson")),
}
FORMS = TEXT_FORMS | OTHER_FORMS


def save(form, rows):
    content = FORMS[form](rows)
    return content.encode() if isinstance(content, str) else content
