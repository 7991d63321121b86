"""Find a request's model, and work on its rows where that costs the least and can do no harm.

The same function runs on the event loop, in a thread or in a helper. Each place gives it room for so many cells, and
it raises `NoRoom` before it takes more, upon which the next place is tried.
"""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from fastapi import Request

from alphatree_service.api.bodies import Upload, while_connected
from alphatree_service.errors import Problem
from alphatree_service.logic.catalog import Served
from alphatree_service.logic.predictions import referred_dataset
from alphatree_service.logic.room import NoRoom, Room
from alphatree_service.runtime import Runtime
from alphatree_service.tables import needs_isolation

T = TypeVar("T")

ON_LOOP, IN_THREAD = Room(2**17, columns=2**9, steps=2**17), Room(2**21, columns=2**13, steps=2**23)
BYTES_ON_LOOP = 2**16
CELLS_IN_HELPER, CELLS_FOR_EACH_BYTE, PACKING = 2**25, 100, 10
"""Any request has room for the first, and a large one in proportion to its size, the more so if it is packed."""


async def find_model(request: Request, name: str, selector: dict[str, Any] | None = None) -> Served:
    """The model with an id or alias or, given a selector, that of a tree, if the client may use it."""
    grant = request.scope["grant"]
    grant.check_name(name if selector is None else "")
    served: Served = await request.scope["runtime"].find(name, selector)
    grant.check_model(name, served)
    if request.scope["path_params"].get("version", served.id) != served.id:
        raise Problem(404, f"The one version of {name!r} is {served.id!r}. Ask for that, or for none.")
    return served


async def work_on(request: Request, served: Served, upload: Upload, task: Callable[..., T], *args: object) -> T:
    """Call `task(store, served, source, room, *args)`."""
    runtime: Runtime = request.scope["runtime"]
    source = upload.source
    if dataset := referred_dataset(source):
        if not request.scope["grant"].everything:
            raise Problem(403, "This key may not read stored datasets. Send the rows themselves.")
        return await while_connected(request, runtime.with_model(task, served, dataset, Room(), *args))
    if isinstance(source, bytes) and len(source) <= BYTES_ON_LOOP and upload.is_light:
        try:
            return task(runtime.store, served, source, ON_LOOP, *args)
        except NoRoom:
            pass
    return await while_connected(request, _off_loop(runtime, served, upload, task, *args))


async def _off_loop(runtime: Runtime, served: Served, upload: Upload, task: Callable[..., T], *args: object) -> T:
    source = upload.source
    if upload.is_light:
        with suppress(NoRoom):
            return await runtime.beside_loop(task, served, source, IN_THREAD, *args)
    size = source.stat().st_size if isinstance(source, Path) else len(source)
    worth = PACKING * upload.n_sent if needs_isolation(source) else min(size, PACKING * upload.n_sent)
    room = Room(max(CELLS_IN_HELPER, CELLS_FOR_EACH_BYTE * worth))
    return await runtime.with_model(task, served, source, room, *args)
