"""A running service to time."""

import io
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

import polars as pl

from benchmarks.shapes import Shape
from tests.servers import Postgres, Server, ok


@contextmanager
def running(postgres: bool = False, **settings: object) -> Iterator[Server]:
    """A server on a new database."""
    with ExitStack() as stack:
        url = stack.enter_context(Postgres()).new_database() if postgres else None
        yield stack.enter_context(Server(stack.enter_context(tempfile.TemporaryDirectory()), url, **settings))


def arrow(frame: pl.DataFrame) -> bytes:
    frame.write_ipc_stream(content := io.BytesIO())
    return content.getvalue()


def upload(server: Server, shape: Shape) -> dict[str, object]:
    """Store the table, and return the request that grows its tree."""
    features = pl.from_numpy(shape.x, [f"x{i}" for i in range(shape.x.shape[1])]).fill_nan(None)
    frame = features.with_columns(y=shape.y, **({} if shape.weights is None else {"w": shape.weights}))
    return {
        "dataset_id": server.api.upload(arrow(frame))["id"],
        "target": "y",
        "task": shape.task,
        "features": features.columns,
        "categorical": [f"x{i}" for i in shape.categorical],
        "weight": None if shape.weights is None else "w",
        **shape.settings,
    }


def grow(server: Server, request: dict[str, object]) -> dict[str, object]:
    tree = ok(server.api.post("/v1/trees", json=request))
    while tree["status"] in ("queued", "running"):
        tree = server.api.tree(tree, wait=30)
    assert tree["status"] == "ready", tree
    return tree


def growing(server: Server, shape: Shape, **settings: object) -> Callable[[], object]:
    """The call that posts for a tree, and returns once that is stored."""
    request = upload(server, shape) | settings
    return lambda: grow(server, request)
