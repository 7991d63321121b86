"""Receive a body within its limits on size and time, and notice when its sender has left."""

import asyncio
import shutil
import time
import zlib
from collections.abc import Awaitable
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar

from anyio import CancelScope, to_thread
from fastapi import Request
from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException
from starlette.requests import ClientDisconnect
from starlette.types import Message, Scope

from alphatree_service.errors import Problem
from alphatree_service.tables import Source, needs_isolation
from alphatree_service.tables.spool import Spool

T = TypeVar("T")

SLOWEST_BYTES_A_SECOND = 1000
INFLATED_AT_ONCE, WRITTEN_AT_ONCE = 2**18, 2**21
MOST_INFLATED, FREELY_INFLATED = 200, 2**24
"""A body may unpack to so many times its size, or to so many bytes."""
BADLY_PACKED = "The body is not compressed as its Content-Encoding says, or is cut short."


_deadlines: dict[Any, float] = {}
"""Of the tasks that wait for a body. A timer for each would add a tenth to the time of a small prediction."""


def give_up_stalled_bodies() -> None:
    """Call this once on the event loop. It then calls itself."""
    for task, deadline in list(_deadlines.items()):
        if deadline < time.monotonic():
            del _deadlines[task]
            task.cancel()
    asyncio.get_running_loop().call_later(0.1, give_up_stalled_bodies)


def expect_body(scope: Scope) -> None:
    """Until the end of a body has come, the scope has the key `unread`, with anything that is to be called then."""
    headers = scope["header_values"]
    if headers.get(b"content-length", b"0") != b"0" or b"transfer-encoding" in headers:
        scope["unread"] = None


class Upload(NamedTuple):
    source: Source
    filename: str | None
    n_sent: int
    """The bytes that came over the network."""

    @property
    def is_light(self) -> bool:
        """Whether it is quick and safe to read in the server's own process."""
        return isinstance(self.source, bytes) and not needs_isolation(self.source)


class Body:
    """A request's `receive`, which unpacks its body, and refuses it as soon as it is too long or too slow."""

    def __init__(self, request: Request, max_bytes: int) -> None:
        self._scope, self._next, self._max_bytes = request.scope, request.receive, max_bytes
        self._seconds = self._patience = request.scope["runtime"].config.client_seconds
        headers = request.scope["header_values"]
        self._length, self.n_received, self._n_given = int(headers.get(b"content-length", -1)), 0, 0
        if self._length > max_bytes:
            raise self._too_long()
        self._inflater = _inflater(headers[b"content-encoding"]) if b"content-encoding" in headers else None
        self._packed, self._more = b"", "unread" in self._scope
        if self._inflater and not self._more:
            raise Problem(400, BADLY_PACKED)

    async def __call__(self) -> Message:
        content = await self.read() if self.has_more else b""
        return {"type": "http.request", "body": content, "more_body": self.has_more}

    @property
    def has_more(self) -> bool:
        return self._more or bool(self._packed)

    async def read(self) -> bytes:
        """The next part."""
        content = await (self._receive() if self._inflater is None else self._inflate())
        self._n_given += len(content)
        if self._n_given > self._max_bytes or self.n_received > self._max_bytes:
            raise self._too_long()
        return content

    async def _receive(self) -> bytes:
        task, start = asyncio.current_task(), time.monotonic()
        _deadlines[task] = start + self._patience
        try:
            message = await self._next()
        except asyncio.CancelledError:
            if task is None or task in _deadlines:
                raise
            task.uncancel()
            raise Problem(408, f"The body stalled for {self._seconds:g} seconds. Send it again.") from None
        finally:
            _deadlines.pop(task, None)
        if message["type"] == "http.disconnect":
            raise ClientDisconnect
        content: bytes = message["body"]
        self.n_received += len(content)
        self._more = message["more_body"] and self.n_received != self._length
        if self._more:
            earned = len(content) / SLOWEST_BYTES_A_SECOND - (time.monotonic() - start)
            self._patience = min(self._patience + earned, self._seconds)
        elif on_read := self._scope.pop("unread", None):
            on_read()
        return content

    async def _inflate(self) -> bytes:
        assert self._inflater is not None
        await asyncio.sleep(0)
        packed = self._packed or await self._receive()
        if self._inflater.eof and packed:  # gzip files may be joined end to end.
            self._inflater = zlib.decompressobj(32 + zlib.MAX_WBITS)
        with suppress(zlib.error):
            content: bytes = self._inflater.decompress(packed, INFLATED_AT_ONCE)
            self._packed = self._inflater.unused_data or self._inflater.unconsumed_tail
            if self._n_given > max(FREELY_INFLATED, MOST_INFLATED * self.n_received):
                raise Problem(413, f"The body unpacks to over {MOST_INFLATED} times its size. Send it uncompressed.")
            if self.has_more or self._inflater.eof:
                return content
        raise Problem(400, BADLY_PACKED)

    def _too_long(self) -> Problem:
        remedy = "Send less, or compress a file."
        return Problem(413, f"The body is longer than {self._max_bytes:,} bytes, the limit. {remedy}")


def _inflater(encoding: bytes) -> Any:
    if encoding.lower() not in (b"identity", b"gzip", b"x-gzip", b"deflate"):
        raise Problem(415, "The server does not know this Content-Encoding. Use gzip, deflate or none.")
    return None if encoding.lower() == b"identity" else zlib.decompressobj(32 + zlib.MAX_WBITS)


class receive_upload:
    """A context that holds a table, sent raw or as the multipart field `file`."""

    def __init__(self, request: Request, max_bytes: int) -> None:
        self._scope, self._body, self._spool = request.scope, Body(request, max_bytes), Spool()

    async def __aenter__(self) -> Upload:
        body, spool, filename = self._body, self._spool, None
        try:
            if self._scope["header_values"].get(b"content-type", b"").lower().startswith(b"multipart/form-data"):
                filename = await _receive_form(Request(self._scope, body), spool)
            while body.has_more and not spool.is_on_disk:
                spool.write(await body.read())
            if body.has_more:
                await _receive_rest(body, spool)
            return Upload(spool.finish(), filename, body.n_received)
        except BaseException:
            spool.close()
            raise

    async def __aexit__(self, *_: object) -> None:
        self._spool.close()


async def while_connected(request: Request, work: Awaitable[T], reads_body: bool = False) -> T:
    """Do work, but give it up if the client leaves. If the work reads the body, that is noticed only afterwards.

    Use it once in a request: after a `receive` that was cancelled, Granian reports that the client has left.
    """

    has_read = asyncio.Event()
    if reads_body and "unread" in request.scope:
        request.scope["unread"] = has_read.set
    else:
        has_read.set()

    async def watch() -> None:
        await has_read.wait()
        while (await request.receive())["type"] != "http.disconnect":
            pass
        scope.cancel()

    with CancelScope() as scope:
        watcher = asyncio.create_task(watch())
        try:
            return await work
        finally:
            watcher.cancel()
    raise ClientDisconnect


async def _receive_rest(body: Body, spool: Spool) -> None:
    """A thread writes one batch while the next is received, so that a slow disk holds up no other request."""
    writing: asyncio.Future[None] | None = None
    try:
        while body.has_more:
            batch, n_bytes = list[bytes](), 0
            while body.has_more and n_bytes < WRITTEN_AT_ONCE:
                batch.append(await body.read())
                n_bytes += len(batch[-1]) + 100  # Also its own weight, should a client send a byte at a time.
            if writing:
                await asyncio.shield(writing)
            writing = asyncio.get_running_loop().run_in_executor(None, spool.write_all, batch)
    finally:
        if writing:
            await asyncio.shield(writing)


async def _receive_form(request: Request, spool: Spool) -> str | None:
    try:
        form = await request.form(max_files=2, max_fields=20)
    except MultiPartException as error:  # Only on a route that bypasses the framework, which would answer alike.
        raise Problem(400, error.message) from None
    async with request.form():  # The same form, whose files this closes.
        names = [name for name, _ in form.multi_items()]
        if names != ["file"]:
            found = ", ".join(repr(name[:100]) for name in names) or "no complete field"
            remedy = "Send the table as `file`, as in `curl -F file=@table.csv`, and options in the query."
            raise Problem(422, f"The form must have one field, but has {found}. {remedy}")
        part = form["file"]
        if not isinstance(part, UploadFile):
            raise Problem(422, "The field `file` holds text, not a file. With curl, write `-F file=@table.csv`.")
        await to_thread.run_sync(shutil.copyfileobj, part.file, spool, 2**20)
        return (part.filename or "").replace("\0", "") or None
