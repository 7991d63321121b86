"""Small random tables, rich in ties and gaps, and the trees that the engine grows on them."""

import random
import tracemalloc
from dataclasses import dataclass, field, replace
from datetime import date, timedelta

import numpy as np
from hypothesis import HealthCheck, Phase, given, note, settings
from hypothesis import strategies as st

from alphatree_engine import as_data, resolve, train, warm_up

CELLS = {
    "few": lambda rng: float(rng.randrange(5)),
    "many": lambda rng: round(rng.uniform(-9, 9), 2),
    "date": lambda rng: date(1969, 12, 20) + timedelta(rng.randrange(30)),
    "pair": lambda rng: rng.choice("uv"),
    "level": lambda rng: rng.choice("aabbccde"),
}

FAMILIES = {
    "learn": {},
    "surrogate": {"missing": "surrogate"},
    "fractional": {"missing": "fractional"},
    "id3": {"algorithm": "id3"},
    "c45": {"algorithm": "c45"},
    "plain_c45": {"algorithm": "c45", "guards": False},
}


def seeded(examples):
    """Run a test with so many generators as its `rng`, the same ones every time. A failure prints the seed."""
    limits = settings(
        max_examples=examples,
        derandomize=True,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    return lambda test: limits(given(rng=st.integers(0, 2**32).map(_generator))(test))


def _generator(seed):
    note(f"rng = random.Random({seed})")
    return random.Random(seed)


@dataclass
class Case:
    """Rows as dicts, with None for a missing value, and the settings to grow them with."""

    rows: list
    y: list
    weights: list | None = None
    settings: dict = field(default_factory=dict)

    @property
    def columns(self):
        return {name: np.array([row[name] for row in self.rows], object) for name in self.rows[0]}

    @property
    def row_weights(self):
        return self.weights or [1.0] * len(self.y)

    def take(self, kept):
        rows, y, weights = ([each[i] for i in kept] for each in (self.rows, self.y, self.row_weights))
        return replace(self, rows=rows, y=y, weights=self.weights and weights)

    def data(self, like=None):
        task = "classification" if isinstance(self.y[0], str) else "regression"
        return as_data(self.columns, self.y, task=task, weights=self.weights, like=like)

    def fit(self, **options):
        data = self.data()
        return train(data, resolve(data, **{"folds": 0, **self.settings}), **options)

    def strangers(self, rng, n_rows):
        """Other rows of the same columns, with gaps and with a level that training never saw."""

        def cell(name):
            value = None if rng.random() < 0.15 else CELLS[name.rstrip("0123456789")](rng)
            return "new" if isinstance(value, str) and rng.random() < 0.1 else value

        rows = [{name: cell(name) for name in self.rows[0]} for _ in range(n_rows)]
        return Case(rows, rng.choices(self.y, k=n_rows), self.weights and _weights(rng, n_rows))


def _weights(rng, n_rows):
    return rng.choices([0.1, 0.5, 1.0, 2.0, 7.3], k=n_rows)


def random_case(rng, family, *, n_classes=None, most_rows=40, limits=True, **settings):
    """A table whose target follows its first columns, with noise. No classes means regression."""
    n_rows = rng.randint(max(4, most_rows // 4), most_rows)
    names = [f"{rng.choice(list(CELLS))}{j}" for j in range(rng.randint(1, 5))]
    rows = [{name: CELLS[name[:-1]](rng) for name in names} for _ in range(n_rows)]
    is_cart = "algorithm" not in FAMILIES[family]
    if n_classes is None:
        n_classes = rng.choice([0, 2, 3, 4] if is_cart else [2, 3, 4])
    outcomes = list("wxyz"[:n_classes]) or [round(rng.gauss(0, 3), 1) for _ in range(rng.choice([3, 30]))]
    y, effects = [], {}
    for row in rows:
        region = tuple(str(row[name])[:1] if name[:4] != "date" else row[name].month for name in names[:2])
        usual = effects.setdefault(region, rng.choice(outcomes))
        y.append(usual if rng.random() < 0.7 else rng.choice(outcomes))
    for name in names:
        share = rng.choice([0, 0, 0.1, 0.4])
        for row in rng.sample(rows[1:], int(share * n_rows)):
            row[name] = None

    choices = {"thresholds": ["midpoint", "observed"], "risk": ["impurity", "error"]}
    if is_cart:
        choices |= {"categorical_splits": ["subset", "one_vs_rest"]}
    if is_cart and n_classes:
        choices |= {"criterion": ["gini", "entropy"]}
    if n_classes:
        choices |= {"class_weights": ["balanced", {y[0]: 2.5}]}
    if limits:
        choices |= {
            "max_depth": [0, 1, 2, 3, 4],
            "min_samples_split": [3, 6, 10],
            "min_samples_leaf": [1, 2, 3, 5],
            "min_gain": [0.013, 0.11],
        }
    chosen = {name: rng.choice(values) for name, values in choices.items() if rng.random() < 0.35}
    weights = _weights(rng, n_rows) if rng.random() < 0.35 else None
    return Case(rows, y, weights, FAMILIES[family] | chosen | settings)


def add_costs(rng, case):
    classes = sorted(set(case.y))
    case.settings["loss_matrix"] = {a: {b: rng.choice([0.5, 2, 5]) for b in classes if b != a} for a in classes[:2]}


def peak_of_training(data, params, **options):
    """The most bytes that are held at once, those of compiling aside."""
    warm_up()
    tracemalloc.start()
    try:
        train(data, params, **options)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
