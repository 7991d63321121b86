"""Contributions beside the shap package, and the routes that review a model: `python -m benchmarks.decisions`."""

import itertools
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import polars as pl

import alphatree_engine as engine
from benchmarks import service
from benchmarks.timing import duration, median_seconds, show, show_header, times
from tests.servers import Server, ok

N_FEATURES, N_TRAINING_ROWS = 20, 50_000


def table(n_rows: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The cells are exact in single precision, to which shap rounds them."""
    random = np.random.default_rng(seed)
    x = random.normal(size=(n_rows, N_FEATURES)).astype(np.float32).astype(float)
    return x, x[:, :10].sum(axis=1) + 2 * x[:, 0] * x[:, 10] + random.normal(size=n_rows)


def as_shap_tree(model: engine.Model) -> dict[str, Any]:
    """A regression tree on numbers, as shap takes one from a library that it does not know."""
    tree, is_leaf = model.tree, model.tree.is_leaf
    left = np.where(is_leaf, -1, tree.nodes["first_child"])
    splits = tree.arrays.splits.take(tree.nodes["first_split"], mode="clip")
    arrays = {
        "children_left": left,
        "children_right": np.where(is_leaf, -1, left + 1),
        "children_default": left + tree.nodes["missing"],
        "features": np.where(is_leaf, -1, splits["feature"]),
        "thresholds": splits["threshold"].copy(),
        "values": tree.arrays.values.copy(),
        "node_sample_weight": tree.nodes["weight"].copy(),
    }
    return {"trees": [arrays]}


def beside_shap() -> None:
    import shap

    tree = engine.fit(*table(N_TRAINING_ROWS, 0), folds=0)
    show_header("Contributions, on one thread", "Rows", "alphatree", "shap", "shap / alphatree", "Largest difference")
    for n_leaves, most_rows in ((16, 100_000), (256, 10_000), (10_000, 200)):
        model = tree.model(max_leaves=n_leaves)
        peer = shap.TreeExplainer(as_shap_tree(model))
        for x in (table(1, 1)[0], table(most_rows, 1)[0]):
            ours = partial(engine.contributions, model, x, threads=1)
            theirs = partial(peer.shap_values, x, check_additivity=False)
            gap = np.abs(ours().values - theirs()[:, model.required]).max()
            own, other = (median_seconds(each, 51, 1.0) for each in (ours, theirs))
            show(
                f"{n_leaves:,} leaves", f"{len(x):,}", duration(own), duration(other), times(other / own), f"{gap:.0e}"
            )


def body(n_rows: int, seed: int) -> bytes:
    x, y = table(n_rows, seed)
    return service.arrow(pl.from_numpy(x, [f"x{i}" for i in range(N_FEATURES)]).with_columns(y=y, late=y > 3))


def routes(server: Server) -> None:
    api, shares = server.api, (0.9 + i / 1e4 for i in itertools.count())
    request = {"dataset_id": api.upload(body(N_TRAINING_ROWS, 0))["id"], "folds": 2}
    trees = (service.grow(server, {**request, "target": y, "exclude": [x]}) for y, x in (("late", "y"), ("y", "late")))
    late, number = (ok(api.get(f"/v1/trees/{tree['id']}/model?max_leaves=64"))["id"] for tree in trees)

    def post(model: str, action: str, content: bytes | None = None, **fields: object) -> None:
        headers = {"Accept": "application/vnd.apache.arrow.stream"}
        api.post(f"/v1/models/{model}/{action}", content=content, json=fields, headers=headers).raise_for_status()

    def jobs(content: bytes) -> dict[str, Callable[[], object]]:
        held = api.upload(content)["id"]
        actions = ("predict", "predict?contributions=true", "evaluate", "drift", "report")
        return {
            **{f"`{action}`": partial(post, late, action, content) for action in actions},
            "`evaluate?against=`": partial(post, late, f"evaluate?against={late}", content),
            "`adjust`, a threshold": lambda: post(late, "adjust", threshold=next(shares)),
            "`adjust`, an interval": lambda: post(number, "adjust", interval=next(shares), validation_dataset_id=held),
        }

    small, large = jobs(body(100, 1)), jobs(body(500_000, 2))
    show_header("Over HTTP, with 64 leaves and Arrow", "100 rows", "500,000 rows")
    for name in small:
        show(name, duration(median_seconds(small[name], 11)), duration(median_seconds(large[name], 3)))


def main() -> None:
    beside_shap()
    with service.running() as server:
        routes(server)


if __name__ == "__main__":
    main()
