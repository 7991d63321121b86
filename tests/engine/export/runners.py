"""Running each export where it belongs."""

import sqlite3

import duckdb
import numpy as np
import onnx
import onnxruntime
import pandas as pd
import psycopg
import pymysql
from onnxruntime.capi.onnxruntime_pybind11_state import InvalidArgument

from alphatree_engine.export import export

FAILURES = (sqlite3.Error, duckdb.Error, psycopg.Error, pymysql.Error, InvalidArgument)


class Database:
    def __init__(self, dialect, connection):
        self.dialect, self.connection = dialect, connection
        self.cursor = connection if dialect == "duckdb" else connection.cursor()
        moment = "DATETIME(6)" if dialect == "mysql" else "TIMESTAMP"
        self.types = {"number": "DOUBLE PRECISION", "text": "TEXT", "boolean": "BOOLEAN", "date": moment}

    def load(self, types, rows, table="data"):
        mark = "`" if self.dialect == "mysql" else '"'
        columns = ", ".join(f"{mark}{name.replace(mark, 2 * mark)}{mark} {kind}" for name, kind in types.items())
        table = mark + table + mark
        self.cursor.execute(f"DROP TABLE IF EXISTS {table}")
        self.cursor.execute(f"CREATE TABLE {table} ({columns})")
        cells = [[row[name] for name in types] for row in rows]
        if self.dialect == "duckdb":
            texts = [[None if cell is None else str(cell) for cell in row] for row in cells]
            self.connection.register("given", pd.DataFrame(texts, dtype=object))
            self.cursor.execute(f"INSERT INTO {table} SELECT * FROM given")
        else:
            marks = ", ".join(["?" if self.dialect == "sqlite" else "%s"] * len(types))
            self.cursor.executemany(f"INSERT INTO {table} VALUES ({marks})", cells)

    def fetch(self, query):
        self.cursor.execute(query)
        return list(self.cursor.fetchall())

    def query(self, model, **options):
        return export(model, "sql", dialect=self.dialect, **options).content.decode()

    def run(self, model, **options):
        return self.fetch(self.query(model, **options))


class Onnx:
    def __init__(self, model):
        content = export(model, "onnx", missing="heaviest").content
        onnx.checker.check_model(content, full_check=True)
        self.session = onnxruntime.InferenceSession(content)
        self.features = [model.features[i] for i in model.required or [0]]

    def run(self, rows):
        inputs = zip(self.session.get_inputs(), self.features, strict=True)
        given = {to.name: _tensor(each, [row[each.name] for row in rows]) for to, each in inputs}
        outputs = self.session.run(None, given)
        return list(zip(*(column for each in outputs for column in np.atleast_2d(each.T).tolist()), strict=True))


class Pmml:
    def __init__(self, backend, model):
        from jpmml_evaluator import make_evaluator

        self.evaluator = make_evaluator(export(model, "pmml", missing="heaviest").content, backend).verify()
        self.outputs = [field.getName() for field in self.evaluator.getOutputFields()]

    def run(self, rows):
        """None for a row at which it stops."""
        table, errors = self.evaluator.evaluateAll(pd.DataFrame(rows, dtype=object), error_col=None, parallelism=1)
        self.errors = () if errors is None else set(errors.dropna())
        stopped = [False] * len(rows) if errors is None else errors.notna()
        answers = table.reindex(columns=self.outputs).itertuples(index=False)
        return [
            None if stop else (first, int(leaf), *rest)
            for stop, (first, leaf, *rest) in zip(stopped, answers, strict=True)
        ]


def _tensor(feature, cells):
    if feature.type == "text":
        return np.array([cell or "" for cell in cells], object)
    if feature.type == "date":
        moments = np.array(cells, "datetime64[us]")
        return np.where(np.isnat(moments), np.nan, moments.astype(np.int64))
    return np.array(cells, np.float64)


def python_module(model):
    module = {}
    exec(export(model, "python").content, module)
    return module
