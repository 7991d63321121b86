"""Set and delete aliases."""

import re
from collections.abc import Sequence

from alphatree_engine import Model
from alphatree_engine.errors import Remedy
from alphatree_service.database.rows import AliasRow, ModelRow, TreeRow, fetch, now
from alphatree_service.errors import Problem
from alphatree_service.logic.catalog import ID, STEP_ID, advance_revision
from alphatree_service.logic.store import Store
from alphatree_service.schemas.aliases import AliasRequest


def put(store: Store, name: str, request: AliasRequest) -> AliasRow:
    if not re.fullmatch(r"\w[\w.-]*", name):
        raise Problem(422, f"The name {name!r} must start with a letter or digit, and hold only those, _, - and dots.")
    if ID.match(name):
        raise Problem(422, f"The name {name!r} looks like an id. Choose another.")
    # Models are loaded before the transaction, to keep it short. It is tried again if the alias moves meanwhile.
    new = store.catalog.model(request.model_id)
    while True:
        with store.database.read() as session:
            seen = session.get(AliasRow, name)
        previous_id = seen.model_id if seen else None
        if previous_id and not request.force:
            _refuse_if_breaking(name, store.catalog.model(previous_id).model, new.model)
        with store.database.write() as session:
            advance_revision(session)
            if new.tree_id:
                fetch(session, TreeRow, new.tree_id)
            if not STEP_ID.fullmatch(new.id):
                fetch(session, ModelRow, new.id)
            alias = session.get(AliasRow, name) or AliasRow(name=name)
            if alias.model_id != previous_id:
                continue
            alias.model_id, alias.previous_model_id, alias.tree_id = new.id, previous_id, new.tree_id
            alias.updated_at = now()
            session.add(alias)
        store.catalog.refresh()
        return alias


def delete(store: Store, name: str) -> None:
    with store.database.write() as session:
        advance_revision(session)
        session.delete(fetch(session, AliasRow, name))
    store.catalog.refresh()


def _refuse_if_breaking(name: str, old: Model, new: Model) -> None:
    sent, needed = ({model.features[i].name: model.features[i].type for i in model.required} for model in (old, new))
    changes = []
    if added := [feature for feature in needed if feature not in sent]:
        changes.append(f"needs features that the present one does not ({_listed(added)})")
    if retyped := [feature for feature in sent if needed.get(feature, sent[feature]) != sent[feature]]:
        changes.append(f"reads features as another type ({_listed(retyped)})")
    if _answers(old) != _answers(new):
        changes.append(f"predicts {_answers(new, 12)}, not {_answers(old, 12)}")
    if changes:
        remedy = Remedy("breaks_clients", 'To move it all the same, add "force": true.', [{"force": True}])
        raise Problem(409, f"This would break the clients of {name!r}: the model {' and '.join(changes)}.", remedy)


def _answers(model: Model, most: int | None = None) -> str:
    classes = model.target.levels
    return "numbers" if classes is None else f"the classes {_listed(classes, most)}"


def _listed(names: Sequence[object], most: int | None = 12) -> str:
    return ", ".join(map(repr, names[:most])) + (", …" if most and len(names) > most else "")
