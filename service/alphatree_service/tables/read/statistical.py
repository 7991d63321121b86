"""Read the files of SPSS, Stata and SAS."""

import io
import re
from typing import Any

import polars as pl

from alphatree_engine.columns.cells import spell
from alphatree_engine.errors import quote
from alphatree_service.tables.options import Limits, ReadOptions, TableError
from alphatree_service.tables.read.named import Cells, Expected, name_columns

STATISTICAL = re.compile(
    rb"(?P<sav>\$FL[23]@)|(?P<dta><stata_dta>|[\x68-\x73][\x01\x02]\x01)|(?P<sas7bdat>\0{12}\xc2\xea\x81\x60)"
    rb"|(?P<xport>HEADER RECORD\*{7}LIB)"
)
"""Each group is named as pyreadstat's reader for it is."""
_DAYS = re.compile(
    r"%-?t?d|MOYR|QYR|WKYR|MONYY|YYMON|YYQ|YYMM(?!DD)|MMYY|YYWEEK|WORDDAT|WEEKDAT|JULIAN|NLDATE|EURDF[DMW](?!T)"
)
"""Formats of dates in Stata, SPSS and SAS that the library does not all know."""
_PERIOD = re.compile(r"%-?t([cwmqh])")


def read_statistical(data: bytes, kind: str, options: ReadOptions, limits: Limits, expected: Expected) -> Cells:
    try:
        import pyreadstat
    except ImportError:
        raise TableError(
            'To read SPSS, Stata and SAS files, the server needs pip install "alphatree[stats]".', 415
        ) from None
    # Stata puts the labels last, and the library does not miss them.
    if data.startswith(b"<stata_dta>") and b"</stata_dta>" not in data[-1000:]:
        raise TableError("The file cannot be read, as it is cut short. Send it again.")
    read = getattr(pyreadstat, f"read_{kind}")
    try:
        _, facts = read(io.BytesIO(data), encoding=options.encoding, metadataonly=True, output_format="dict")
        limits.check_shape(facts.number_rows or 0, facts.number_columns)
        amounts = {name for name, column in expected.items() if column.type == "number"}
        timed = {name: form for name, form in facts.original_variable_types.items() if form and name not in amounts}
        days = list(filter(_DAYS.match, timed.values()))
        days += [each.rstrip(".") for each in days]
        frame, facts = read(
            io.BytesIO(data), encoding=options.encoding, output_format="polars", extra_date_formats=days
        )
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, ValueError, OverflowError) as error:
        raise TableError(f"The file cannot be read ({str(error)[:100]}). Set encoding, or export it as CSV.") from None
    limits.check_shape(*frame.shape)
    columns, unlabelled = list[Any](), []
    for column in frame:
        if facts.readstat_variable_types[column.name] == "float":  # The library widens it, so 0.1 is 0.10000000149.
            column = column.cast(pl.Float32)
        labels, wanted = facts.variable_value_labels.get(column.name), expected.get(column.name)
        if period := column.name in timed and _PERIOD.match(timed[column.name]):
            column = _first_days(column, period[1])
        values = column.drop_nulls().unique().to_list() if labels else []
        # Where only some values have a label, as the ends of a scale do, the others are amounts.
        if labels and (wanted.type == "text" if wanted else all(value in labels or value == "" for value in values)):
            texts = [labels.get(value, spell(value)) for value in values]
            column = column.replace_strict(values, texts, default=None, return_dtype=pl.String).cast(pl.Categorical)
        elif labels:
            unlabelled.append(quote(column.name))
        columns.append(column)
    cells = name_columns(frame.columns, columns, frame.height, options.spelling())
    if unlabelled:
        cells.notes.append(f"Kept the codes of {', '.join(unlabelled[:20])}, since some have no label.")
    return cells


def _first_days(column: pl.Series, unit: str) -> pl.Series:
    """Stata counts milliseconds, weeks (52 to a year), months, quarters and half years from 1960."""
    if not column.dtype.is_numeric():
        return column
    count = pl.first().cast(pl.Int64, strict=False)
    if unit == "c":
        return column.to_frame().select((count - 3653 * 86_400_000).cast(pl.Datetime("ms"))).to_series()
    months = count // 52 * 12 if unit == "w" else count * {"m": 1, "q": 3, "h": 6}[unit]
    start = pl.date((1960 + months // 12).clip(0, 10_000), 1 + months % 12, 1)
    return (
        column.to_frame().select((start + pl.duration(weeks=count % 52 * (unit == "w"))).alias(column.name)).to_series()
    )
