"""The `alphatree` command. Imports wait for the command that needs them, so that `--help` is quick."""

import gc
import os
import signal
import socket
import sqlite3
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

if TYPE_CHECKING:
    from alphatree_service.config import Config
    from alphatree_service.runtime import Runtime

STOP_SECONDS = 7
SYSTEMS = "The service runs on Linux and macOS. On Windows, use WSL or the container image."

app = typer.Typer(
    help="Decision trees with their whole pruning sequence. Settings are environment variables, ALPHATREE_*.",
    epilog=SYSTEMS,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


@app.callback()
def check_system(context: typer.Context) -> None:
    if sys.platform == "win32" and context.invoked_subcommand != "compile":
        _quit(SYSTEMS)


@app.command()
def serve(
    host: Annotated[str, typer.Option(help="Other machines are served only if a key is set.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=1, max=65535)] = 8000,
    worker: Annotated[bool, typer.Option(help="Grow trees here too, and not only in `alphatree worker`.")] = True,
) -> None:
    """Migrate the database and serve the API."""
    _free_address(host, port)  # Before anything slow is done, so that a port in use is reported at once.
    with _running(serves=True, trains=worker) as runtime:
        from alphatree_service.api import server
        from alphatree_service.api.app import create_app

        application = create_app(runtime)
        _finish_loading()
        server.run(application, _free_address(host, port), port, runtime.config.client_seconds, runtime.closing)


@app.command("worker")
def work() -> None:
    """Grow the trees in the queue, and serve nothing."""
    with _running(serves=False, trains=True):
        from alphatree_service.logs import log

        _finish_loading()
        log.info("The worker is ready")
        threading.Event().wait()


@app.command("compile")
def compile_kernels() -> None:
    """Compile the kernels, so that later starts are quick."""
    from alphatree_engine import warm_up

    _announce_compiling()
    warm_up()


@app.command("migrate")
def migrate_database() -> None:
    """Migrate the database, as `serve` and `worker` do when they start."""
    from alphatree_service.database.connections import Database
    from alphatree_service.database.migrate import migrate

    config = _config()
    with _explaining_database_errors():
        migrate(Database(config.database_url))


def _free_address(host: str, port: int) -> str:
    """Granian would share a port with another server of its kind, and say nothing."""
    with socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET) as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind((host, port))
        except OSError as error:
            _quit(f"Cannot listen on {host}:{port}: {error.strerror}. Choose another address with --host and --port.")
        return str(probe.getsockname()[0])


def _config() -> "Config":
    from pydantic import ValidationError

    from alphatree_service.config import Config
    from alphatree_service.logs import configure_logging

    try:
        config = Config()
    except ValidationError as error:
        _quit("\n".join(f"ALPHATREE_{str(each['loc'][0]).upper()}: {each['msg']}" for each in error.errors()))
    configure_logging(config.log_level)
    return config


@contextmanager
def _running(*, serves: bool, trains: bool) -> Iterator["Runtime"]:
    """The runtime, stopped in good order on Ctrl-C or SIGTERM."""
    from alphatree_service.jobs.template import start_template

    start_template()  # It loads on another core while this process does.
    gc.disable()  # Until `_finish_loading`.
    from alphatree_service.runtime import Runtime

    runtime = Runtime(_config(), serves=serves, trains=trains)
    _announce_compiling()
    with _explaining_database_errors():
        runtime.start()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield runtime
    except KeyboardInterrupt:
        pass
    finally:
        # Nothing is lost by leaving: jobs that a silent database keeps us from handing back are taken over.
        deadline = threading.Timer(STOP_SECONDS, os._exit, [0])
        deadline.daemon = True
        deadline.start()
        runtime.stop()


@contextmanager
def _explaining_database_errors() -> Iterator[None]:
    from sqlalchemy.exc import DBAPIError

    from alphatree_service.database.migrate import UnknownRevision

    try:
        yield
    except (DBAPIError, sqlite3.Error, OSError) as error:
        _quit(f"Cannot use the database that ALPHATREE_DATABASE_URL names: {getattr(error, 'orig', error)}")
    except UnknownRevision as error:
        _quit(f"The database was written by a later version of alphatree; upgrade this one. ({error})")


def _finish_loading() -> None:
    gc.freeze()  # A full collection would otherwise walk all that is loaded, and stall predictions meanwhile.
    gc.set_threshold(10_000)  # Few of a request's objects outlive it, so to look at them more often is waste.
    gc.enable()


def _announce_compiling() -> None:
    from alphatree_engine import is_compiled

    if not is_compiled():
        typer.echo("Compiling the kernels. This happens once, and takes about a minute.", err=True)


def _quit(message: str) -> NoReturn:
    typer.echo(message, err=True)
    raise typer.Exit(1)
