import shutil
import sqlite3
from contextlib import closing
from functools import partial

import duckdb
import psycopg
import pytest

from tests.engine.export.runners import Database, Pmml
from tests.servers import eventually

# None of these may change an answer.
UNUSUAL_SETTINGS = {
    "sqlite": [],
    "duckdb": ["SET TimeZone = 'Asia/Tokyo'"],
    "postgres": ["SET TimeZone = 'Asia/Tokyo'", "SET DateStyle = 'SQL, DMY'", "SET standard_conforming_strings = off"],
    "mysql": [
        "CREATE DATABASE IF NOT EXISTS test COLLATE utf8mb4_unicode_ci",
        "USE test",
        "SET time_zone = '+09:00', sql_mode = CONCAT(@@sql_mode, ',NO_BACKSLASH_ESCAPES,ANSI_QUOTES')",
    ],
}


@pytest.fixture(scope="session", params=UNUSUAL_SETTINGS)
def database(request):
    """A connection to each database that has a dialect, in turn."""
    if request.param == "postgres":
        connection = psycopg.connect(request.getfixturevalue("postgres").new_database(), autocommit=True)
    elif request.param == "mysql":
        connection = eventually(request.getfixturevalue("mysql").connect, seconds=120)
    else:
        connection = {"sqlite": sqlite3, "duckdb": duckdb}[request.param].connect(":memory:")
    with closing(connection):
        opened = Database(request.param, connection)
        for setting in UNUSUAL_SETTINGS[request.param]:
            opened.cursor.execute(setting)
        yield opened


@pytest.fixture(scope="session")
def pmml():
    """Loads a model's export into JPMML, the reference evaluator, which runs in a process of its own."""
    if not shutil.which("java"):
        pytest.skip("Java is not installed")
    from jpmml_evaluator.py4j import Py4JBackend

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("JAVA_TOOL_OPTIONS", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC")  # The run is short.
        backend = Py4JBackend()
    yield partial(Pmml, backend)
    Py4JBackend.destroyGateway()
