"""/v1/aliases"""

import re
from datetime import datetime
from typing import Annotated, Any

from fastapi import Path, Query
from pydantic import BeforeValidator
from sqlalchemy import select

from alphatree_service.api.conventions import Paging, Stored, new_router, page_of
from alphatree_service.database.rows import AliasRow, fetch
from alphatree_service.logic import aliases
from alphatree_service.schemas.aliases import Alias, AliasPage, AliasRequest, Move, MovePage

router = new_router("aliases", "/v1/aliases")

NewName = Annotated[str, Path(max_length=100, description="Letters, digits, `_`, `-` and `.`.", examples=["penguins"])]
AsOf = Annotated[
    datetime | None,
    # The plus of a zone that is typed into a URL arrives as a space.
    BeforeValidator(lambda text: re.sub(r"(:[\d.]+) (\d\d:?\d\d)$", r"\1+\2", text)),
    Query(description="Look back to this time, by default in UTC.", examples=["2030-01-31T09:00:00Z"]),
]


@router.put("/{name}", summary="Name a model")
def set_alias(name: NewName, body: AliasRequest, store: Stored) -> Alias:
    """The name then works wherever a model's id does, on every replica within a second.

    Naming the present model again moves nothing.
    """
    return Alias.model_validate(aliases.put(store, name, body))


@router.get("", response_model=AliasPage, summary="List aliases, by name")
def list_aliases(store: Stored, paging: Paging) -> dict[str, Any]:
    return page_of(store, select(AliasRow).order_by(AliasRow.name), paging, Alias.model_validate)


@router.get("/{name}", summary="Get an alias")
def get_alias(name: str, store: Stored, as_of: AsOf = None) -> Alias:
    if as_of is not None:
        return aliases.as_of(store, name, as_of)
    with store.database.read() as session:
        return Alias.model_validate(fetch(session, AliasRow, name))


@router.get("/{name}/history", response_model=MovePage, summary="List an alias's moves, newest first")
def list_moves(name: str, store: Stored, paging: Paging) -> dict[str, Any]:
    return page_of(store, aliases.history(store, name), paging, Move.model_validate)


@router.delete("/{name}", status_code=204, summary="Delete an alias")
def delete_alias(name: str, store: Stored) -> None:
    """Its model and its history stay."""
    aliases.delete(store, name)
