"""Write predictions as a table: `prediction`, then `probability_<class>` for each class, then any extra columns."""

from collections.abc import Callable, Mapping, Sequence

import polars as pl

from alphatree_engine.columns.data import Column, Label
from alphatree_engine.compute.arrays import Floats, Ints

Extra = Mapping[str, Sequence[Label] | Ints]


def write_csv(
    target: Column, predictions: Floats | Ints, probabilities: Floats | None = None, extra: Extra | None = None
) -> bytes:
    """`predictions` are class codes, or values if `target` has no levels. No text can act as a formula."""
    return _to_frame(target, predictions, probabilities, extra, _defuse).write_csv().encode()


def write_arrow(
    target: Column, predictions: Floats | Ints, probabilities: Floats | None = None, extra: Extra | None = None
) -> bytes:
    """The same table as an Arrow stream."""
    frame = _to_frame(target, predictions, probabilities, extra, lambda column: column)
    # The oldest layout of strings is the one that every Arrow library reads.
    return frame.write_ipc_stream(None, compat_level=pl.CompatLevel.oldest()).getvalue()


def _defuse(column: pl.Series) -> pl.Series:
    """Put an apostrophe before what a spreadsheet would run, also where it might cut the text into cells."""
    if column.dtype != pl.String:
        return column
    is_number = column.str.contains(r"^[+-]?[0-9]+(\.[0-9]+)?$")
    return column.zip_with(is_number, column.str.replace_all(r'(^|[;\t\r\n])([\s"]*[=+\-@＝＋－＠])', "$1'$2"))


def _to_frame(
    target: Column,
    predictions: Floats | Ints,
    probabilities: Floats | None,
    extra: Extra | None,
    protect: Callable[[pl.Series], pl.Series],
) -> pl.DataFrame:
    columns = [pl.Series("prediction", predictions)]
    if target.levels is not None:
        labels = pl.Series("prediction", target.levels, strict=False)
        columns = [protect(labels).gather(columns[0].cast(pl.UInt32))]
        if probabilities is not None:
            spelled = (str(level).lower() if isinstance(level, bool) else level for level in target.levels)
            names = protect(pl.Series([f"probability_{level}" for level in spelled]))
            columns += [pl.Series(name, probabilities[:, k]) for k, name in enumerate(names)]
    columns += [protect(pl.Series(name, values)) for name, values in (extra or {}).items()]
    return pl.DataFrame(columns)
