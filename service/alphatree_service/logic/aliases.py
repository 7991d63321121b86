"""Move aliases, remember their moves, and keep what they need from being deleted."""

import json
import re
from collections.abc import Collection, Iterator, Sequence
from datetime import UTC, datetime
from itertools import islice
from typing import Any

from sqlalchemy import ColumnElement, Select, func, select, update
from sqlalchemy.orm import Session

from alphatree_engine import Model
from alphatree_engine.columns.cells import simplify
from alphatree_engine.columns.comparing import misreadings
from alphatree_engine.errors import Remedy, quote
from alphatree_service.database.rows import AliasRow, ModelRow, MoveRow, TreeRow, fetch, now
from alphatree_service.errors import Problem, not_found
from alphatree_service.logic.catalog import ID, STEP_ID, advance_revision
from alphatree_service.logic.store import Store
from alphatree_service.schemas.aliases import Alias, AliasRequest

MOST_CHANGES_NAMED = 5


def put(store: Store, name: str, request: AliasRequest) -> AliasRow:
    if not re.fullmatch(r"\w[\w.-]*", name):
        raise Problem(422, f"The name {name!r} must start with a letter or digit, and hold only those, _, - and dots.")
    if ID.match(name):
        raise Problem(422, f"The name {name!r} looks like an id. Choose another.")
    # Models are loaded before the transaction, to keep it short. It is tried again if the alias changes meanwhile.
    new = store.catalog.model(request.model_id)
    while True:
        with store.database.read() as session:
            seen = session.get(AliasRow, name) or AliasRow(name=name)
        features, sent = _declared(seen, request, new.model)
        if not request.force:
            old = store.catalog.model(seen.model_id).model if seen.model_id else None
            _refuse_if_breaking(name, old, new.model, sent, is_declared_anew=features != seen.features)
        with store.database.write() as session:
            advance_revision(session)
            if new.tree_id:
                fetch(session, TreeRow, new.tree_id)
            if not STEP_ID.fullmatch(new.id):
                fetch(session, ModelRow, new.id)
            alias = session.get(AliasRow, name) or AliasRow(name=name)
            if (alias.model_id, alias.features, alias.sent) != (seen.model_id, seen.features, seen.sent):
                continue
            alias.features, alias.sent = features, sent
            if alias.model_id != new.id:
                alias.updated_at = _record(session, alias, new.id)
                alias.model_id, alias.previous_model_id, alias.tree_id = new.id, alias.model_id, new.tree_id
                alias.created_at = alias.created_at or alias.updated_at
            session.add(alias)
        store.catalog.refresh()
        return alias


def delete(store: Store, name: str) -> None:
    with store.database.write() as session:
        advance_revision(session)
        alias = fetch(session, AliasRow, name)
        _record(session, alias, None)
        session.delete(alias)
    store.catalog.refresh()


def history(store: Store, name: str) -> Select[MoveRow]:
    """The query for its moves, newest first."""
    with store.database.read() as session:
        if not name.isprintable() or session.get(MoveRow, (name, 0)) is None:
            raise not_found("alias", name)
    return _moves(name)


def as_of(store: Store, name: str, moment: datetime) -> Alias:
    """The alias as the last move up to that moment left it. A time without a zone is in UTC."""
    moves = history(store, name)
    try:
        moment = moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except OverflowError:
        raise Problem(422, "as_of must lie within the years 1 to 9999.") from None
    with store.database.read() as session:
        move = session.scalar(moves.where(MoveRow.moved_at <= moment).limit(1))
        if move is None or move.model_id is None:
            remedy = f"GET /v1/aliases/{name}/history lists the moves that are on record."
            raise Problem(404, f"No model is on record for {name!r} at {moment.isoformat()}. {remedy}")
        deleted = select(func.coalesce(func.max(MoveRow.number), -1)).filter_by(name=name, model_id=None)
        first = session.get_one(
            MoveRow, (name, 1 + session.execute(deleted.where(MoveRow.number < move.number)).scalar_one())
        )
    fields = {field: getattr(move, field) for field in ("name", "model_id", "previous_model_id", "features")}
    return Alias(**fields, created_at=first.moved_at, updated_at=move.moved_at)


def release_tree(session: Session, tree_id: str, force: bool) -> None:
    """Call this in the transaction that deletes a tree."""
    previous, stored = AliasRow.previous_model_id, select(ModelRow.id).filter_by(tree_id=tree_id)
    _release(session, AliasRow.tree_id == tree_id, previous.startswith(f"{tree_id}.") | previous.in_(stored), force)


def release_model(session: Session, model_id: str, force: bool) -> None:
    _release(session, AliasRow.model_id == model_id, AliasRow.previous_model_id == model_id, force)


def _release(session: Session, is_present: ColumnElement[bool], is_previous: ColumnElement[bool], force: bool) -> None:
    names = select(AliasRow.name).order_by(AliasRow.name).limit(13)
    if found := session.scalars(names.where(is_present)).all():
        raise Problem(
            409, f"It is in use as {_listed(found)}.", Remedy("has_aliases", "Move or delete each such alias first.")
        )
    if not force and (found := session.scalars(names.where(is_previous)).all()):
        remedy = Remedy("needed_for_rollback", "To delete it all the same, add ?force=true.", [{"force": True}])
        raise Problem(409, f"It is the way back for {_listed(found)}.", remedy)
    session.execute(update(AliasRow).where(is_previous).values(previous_model_id=None))


def _moves(name: str) -> Select[MoveRow]:
    return select(MoveRow).filter_by(name=name).order_by(MoveRow.number.desc())


def _record(session: Session, alias: AliasRow, model_id: str | None) -> datetime:
    last = session.scalar(_moves(alias.name).limit(1))
    # Replicas' clocks differ, and times must not run backwards.
    number, moment = (last.number + 1, max(now(), last.moved_at)) if last else (0, now())
    states = {"model_id": model_id, "previous_model_id": alias.model_id, "features": alias.features}
    session.add(MoveRow(name=alias.name, number=number, moved_at=moment, **states))
    return moment


def _declared(alias: AliasRow, request: AliasRequest, model: Model) -> tuple[Any, list[str] | None]:
    """The declaration after this request, and the names that it stands for.

    A script that repeats "all" every night does not vouch for a column that is new tonight, unless it forces the move.
    """
    features = alias.features if request.features is None else request.features
    if features != "all":
        return features, features
    return features, alias.sent if alias.features == "all" and not request.force else [f.name for f in model.features]


def _refuse_if_breaking(
    name: str, old: Model | None, new: Model, sent: Collection[str] | None, is_declared_anew: bool
) -> None:
    changes, remedy = list[str](), 'To go ahead all the same, add "force": true.'
    declarations: list[dict[str, Any]] = []
    if old or sent is not None:
        # Clients whom the present model serves send what it needs, whatever was declared before.
        at_hand = set(map(simplify, [*(sent or ()), *(old.binder.required if old and not is_declared_anew else ())]))
        if lacking := [feature for feature in new.binder.required if simplify(feature) not in at_hand]:
            why = "the present model does not" if sent is None else "its clients are not declared to send"
            changes.append(f"needs features that {why} ({_listed(lacking)})")
            ways = '"features": "all", or a list' if sent is None else 'a list of them all in "features"'
            remedy = f"If clients send those, declare it once with {ways}. {remedy}"
            declarations = [{"features": "all" if sent is None else [*sent, *lacking]}]
    if old and (lost := _lost_adjustment(old, new)):
        changes, declarations = [*changes, lost[0]], []
        remedy = f"Give it one with POST /v1/models/{{id}}/adjust and {lost[1]}, and name the model from that. {remedy}"
    if old and (others := list(islice(_changes(old, new), MOST_CHANGES_NAMED))):
        changes, declarations = changes + others, []
    if changes:
        cause = f"This would break the clients of {name!r}: the model {'; and it '.join(changes)}."
        raise Problem(409, cause, Remedy("breaks_clients", remedy, [*declarations, {"force": True}]))


def _lost_adjustment(old: Model, new: Model) -> tuple[str, str] | None:
    """What the present model was set to do and the new one is not, and the body that sets it.

    Another threshold, cost or share was chosen by someone, so it passes. Having none is what a retrained tree comes to.
    """
    if _answers(old) != _answers(new):
        return None
    if old.interval and not new.interval:
        body = json.dumps({"interval": old.interval, "validation_dataset_id": "..."})
        return "has no interval, so answers would lack lower and upper", body
    if new.threshold is None:
        # A tree may have been grown with costs, which the threshold overruled.
        if old.threshold is not None and new.loss_matrix in (None, old.loss_matrix):
            return "has no threshold, so it would decide otherwise", json.dumps({"threshold": old.threshold})
        if old.loss_matrix and not new.loss_matrix:
            return "has no loss matrix, so it would decide otherwise", "the present model's loss_matrix"
    return None


def _changes(old: Model, new: Model) -> Iterator[str]:
    if simplify(old.target.name) != simplify(new.target.name):
        yield f"predicts {quote(new.target.name)}, not {quote(old.target.name)}"
    if _answers(old) != _answers(new):
        yield f"answers with {_answers(new, 12)}, not {_answers(old, 12)}"
    yield from misreadings(old.binder, new.binder)


def _answers(model: Model, most: int | None = None) -> str:
    target = model.target
    if target.levels is not None:
        return f"the classes {_listed(target.levels, most)}"
    if companion := target.companion:
        return f"{'hazards of' if target.event else 'rates for each'} {quote(simplify(companion.name))}"
    return "numbers" if model.quantile is None else f"the {model.quantile:g} quantile"


def _listed(names: Sequence[object], most: int | None = 12) -> str:
    return ", ".join(map(repr, names[:most])) + (", …" if most and len(names) > most else "")
