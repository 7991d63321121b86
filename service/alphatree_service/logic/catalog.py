"""Find models by id or alias, and keep their trees in memory so that predicting needs no database.

A step of a sequence is the model `TREE.STEP`, and the unpruned tree is `TREE.grown`: neither is stored. Trees and
models never change, so the cache is only ever wrong about deletions and aliases. Each of those advances the
revision, which `refresh` polls.
"""

import re
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from operator import itemgetter
from typing import Any, NamedTuple, Self, TypeVar, cast

from cachetools import LRUCache
from sqlalchemy import exc, select, update
from sqlalchemy.orm import Session

from alphatree_engine import Fit, InputError, Model
from alphatree_engine.errors import Remedy
from alphatree_engine.explain.explanations import kept_bytes
from alphatree_engine.tree.structure import SPREAD, Tree
from alphatree_service.database import blobs
from alphatree_service.database.connections import Database
from alphatree_service.database.rows import AliasRow, ModelRow, RevisionRow, TreeRow, fetch
from alphatree_service.errors import Problem, not_found
from alphatree_service.tables import stored_spelling

ID = re.compile(r"(dataset|tree|model)_[0-9a-f]{20}")
STEP_ID = re.compile(r"(tree_[0-9a-f]{20})\.(grown|0|[1-9][0-9]{0,9})")
RECENT_MODELS = 1024
OVERHEAD_BYTES, BYTES_PER_COLUMN, BYTES_PER_TEXT = 2**16, 2000, 200


def step_id(tree_id: str, step: int | None) -> str:
    return f"{tree_id}.{'grown' if step is None else step}"


def advance_revision(session: Session) -> None:
    """Call this first in a transaction that deletes a tree or model or changes an alias. They then take turns."""
    session.execute(update(RevisionRow).values(number=RevisionRow.number + 1))


class Shape(NamedTuple):
    """What makes a tree's answers costly."""

    spreads: bool
    width: int
    longest_class: int

    @classmethod
    def of(cls, tree: Tree) -> Self:
        longest = max((len(str(label)) for label in tree.target.levels or ()), default=0)
        return cls(bool((tree.nodes["missing"] == SPREAD).any()), tree.arrays.values.shape[1], longest)


@dataclass
class Served:
    """A model, ready for use."""

    id: str
    tree_id: str | None
    created_at: datetime
    model: Model
    sequence: "ServedTree | None" = None
    """The tree of which it is a step, or the grown model."""
    chosen_leaves: int | None = None
    """For a stored model of a tree: the size of the model which that tree chose."""

    @cached_property
    def shape(self) -> Shape:
        return self.sequence.shape if self.sequence else Shape.of(self.model.tree)

    @cached_property
    def n_leaves(self) -> int:
        if self.sequence is None:
            return self.model.n_leaves
        fit, step = self.sequence.fit, self.model.step
        return len(fit.tree.nodes) if step is None else int(fit.sequence.n_leaves[step])

    @property
    def is_larger_than_chosen(self) -> bool:
        if self.sequence is None:
            return self.chosen_leaves is not None and self.n_leaves > self.chosen_leaves
        return self.model.step is None or self.model.step < (self.sequence.fit.step_of() or 0)

    def summary(self) -> dict[str, Any]:
        return {"id": self.id, "tree_id": self.tree_id, "created_at": self.created_at, **self.model.summary()}


class ServedTree:
    """A ready tree. Its models are not kept: they take microseconds to make, and one that is exported copies nodes."""

    def __init__(self, row: TreeRow, fit: Fit) -> None:
        self.id, self.created_at, self.fit, self.shape = row.id, row.created_at, fit, Shape.of(fit.tree)

    def select(self, **selector: Any) -> Served:
        return self.serve(self.fit.model(**selector))

    def serve(self, model: Model) -> Served:
        """Name a model that is a step of this tree's sequence, or its grown tree."""
        return Served(step_id(self.id, model.step), self.id, self.created_at, model, self)


def _bytes_held(entry: ServedTree | Served) -> int:
    """About what it holds once it has been used. Each text is also a key of the tables by which rows are read."""
    owner = entry.fit if isinstance(entry, ServedTree) else entry.model
    columns = *owner.features, owner.target
    texts = [text for column in columns for text in (column.name, *(column.levels or ()))]
    text_bytes = 2 * sum(map(sys.getsizeof, texts)) + BYTES_PER_TEXT * len(texts) + BYTES_PER_COLUMN * len(columns)
    return owner.nbytes + kept_bytes(owner.tree) + text_bytes + OVERHEAD_BYTES


Entry = TypeVar("Entry", ServedTree, Served)


class NotCached(Exception):
    """Raised in place of reading the database, for a caller that must not block."""


class Catalog:
    """Safe in threads. With `load=False` a look-up never blocks, and may raise `NotCached`."""

    def __init__(self, database: Database, max_bytes: int) -> None:
        self._database = database
        self._entries: LRUCache[str, tuple[ServedTree | Served, int]] = LRUCache(max(max_bytes, 1), itemgetter(1))
        self._aliases: dict[str, str] = {}
        self._recent: dict[object, Served] = {}
        self._revision: int | None = None
        self._n_checks = 0
        self._lock = threading.Lock()
        self._refreshing = threading.Lock()
        # Requests that miss together wait for one load.
        self._loading = [threading.Lock() for _ in range(16)]

    @property
    def n_bytes(self) -> int:
        return int(self._entries.currsize)

    def tree(self, tree_id: str, *, load: bool = True) -> ServedTree:
        if not tree_id.startswith("tree_"):
            raise not_found("tree", tree_id)
        return self._cached(tree_id, self._load_tree, load)

    def model(self, name: str, *, load: bool = True) -> Served:
        """The model with this id or alias."""
        if ID.match(name):
            return self._by_id(name, load)
        if model_id := self._aliases.get(name):
            with suppress(Problem):  # Since the last refresh, the alias may have moved and its old model gone.
                return self._by_id(model_id, load)
        if not load:
            raise NotCached
        with self._database.read() as session:
            alias = session.get(AliasRow, name) if name.isprintable() else None
        if alias is None:
            remedy = Remedy("not_found", "GET /v1/aliases lists the aliases.")
            raise Problem(404, f"There is no model or alias {name[:200]!r}.", remedy)
        return self._by_id(alias.model_id, load)

    def find(self, name: str, selector: dict[str, Any] | None, load: bool) -> Served:
        """A model by its id or alias or, given a selector, that of a tree. It is at hand until the next refresh."""
        recent, key = self._recent, name if selector is None else (name, *selector.items())
        if (served := recent.get(key)) is None:
            served = self.model(name, load=load) if selector is None else self.tree(name, load=load).select(**selector)
            if len(recent) < RECENT_MODELS and not load:
                recent[key] = served
        return served

    def keep(self, entry: ServedTree | Served, n_checks: int = 0) -> None:
        """Cache what was loaded when `refresh` had made so many checks."""
        # Reading rows needs tables of the levels, which would otherwise be built on the event loop.
        _ = (entry.select() if isinstance(entry, ServedTree) else entry).model.binder
        # A tree that is larger than the cache gets all of it, or it would be loaded for every request.
        n_bytes = min(_bytes_held(entry), int(self._entries.maxsize))
        with self._lock:
            if n_checks == self._n_checks:
                self._entries[entry.id] = entry, n_bytes

    def refresh(self) -> None:
        """Forget what was deleted, and follow the aliases that were moved, by any replica."""
        with suppress(exc.SQLAlchemyError):  # The next refresh catches up.
            self._check_revision()
        self._recent = {}

    def _check_revision(self) -> None:
        with self._refreshing, self._database.read() as session:
            revision = session.scalar(select(RevisionRow.number))
            if revision == self._revision:
                return
            self._aliases = dict(session.execute(select(AliasRow.name, AliasRow.model_id)).all())
            with self._lock:
                self._n_checks += 1  # A load that began before this escapes the check, so it is not cached.
                cached = set(self._entries)
            for table in (TreeRow, ModelRow):
                cached -= set(session.scalars(select(table.id).where(table.id.in_(cached))))
            with self._lock:
                for gone in cached:
                    self._entries.pop(gone, None)
                self._revision = revision

    def _by_id(self, model_id: str, load: bool) -> Served:
        if step := STEP_ID.fullmatch(model_id):
            tree = self.tree(step[1], load=load)
            try:
                return tree.select(select="grown") if step[2] == "grown" else tree.select(step=int(step[2]))
            except InputError:
                raise not_found("model", model_id) from None
        if not model_id.startswith("model_"):
            remedy = "If it is a tree, use the `id` of its `model`, or the routes under /v1/trees."
            raise Problem(404, f"There is no model {model_id[:200]!r}.", Remedy("not_found", remedy))
        return self._cached(model_id, self._load_model, load)

    def _cached(self, key: str, read: Callable[[str], Entry], load: bool) -> Entry:
        entry = self._get(key)
        if entry is None and not load:
            raise NotCached
        if entry is None:
            with self._loading[hash(key) % len(self._loading)]:
                n_checks = self._n_checks
                if (entry := self._get(key)) is None:
                    self.keep(entry := read(key), n_checks)
        return cast(Entry, entry)

    def _get(self, key: str) -> ServedTree | Served | None:
        with self._lock:
            return self._entries.get(key, (None,))[0]

    def _load_tree(self, tree_id: str) -> ServedTree:
        with self._database.read() as session:
            row = fetch(session, TreeRow, tree_id)
        if row.blob_id is None:
            # Its `detail` can quote the table, and keys that only predict get this far.
            remedy = f"GET /v1/trees/{tree_id}" + (" says why." if row.detail else "?wait=30 waits for it.")
            raise Problem(409, f"The status of this tree is {row.status!r}, not 'ready'.", Remedy("not_ready", remedy))
        fit = Fit.from_bytes(blobs.read(self._database, row.blob_id))
        # Release 0.1 kept a tree's spelling in its row alone.
        return ServedTree(row, replace(fit, tree=replace(fit.tree, spelling=stored_spelling(row.spelling))))

    def _load_model(self, model_id: str) -> Served:
        with self._database.read() as session:
            row = fetch(session, ModelRow, model_id)
            tree = fetch(session, TreeRow, row.tree_id) if row.tree_id else None
        assert row.blob_id is not None  # Only steps have none.
        model = Model.from_bytes(blobs.read(self._database, row.blob_id))
        if tree:
            model = Model.of(replace(model.tree, spelling=stored_spelling(tree.spelling)), model.origin)
        chosen_leaves = tree.model["n_leaves"] if tree and tree.model else None
        return Served(row.id, row.tree_id, row.created_at, model, chosen_leaves=chosen_leaves)
