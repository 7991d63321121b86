"""Receive a table, raw or as the multipart field `file`."""

import shutil
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from anyio import to_thread
from fastapi import Request
from starlette.datastructures import UploadFile
from starlette.types import Message

from alphatree_service.errors import Problem
from alphatree_service.tables import Source, needs_isolation
from alphatree_service.tables.spool import Spool


@dataclass(frozen=True)
class Upload:
    source: Source
    filename: str | None = None

    @property
    def is_light(self) -> bool:
        """Whether it is quick and safe to read in the server's own process."""
        return isinstance(self.source, bytes) and not needs_isolation(self.source)


def limited(request: Request, max_bytes: int) -> Request:
    """The same request, refused as soon as its body is known to be too long."""
    too_long = Problem(413, f"The body is longer than {max_bytes:,} bytes, the limit. Send less, or compress a file.")
    if int(request.headers.get("content-length", 0)) > max_bytes:
        raise too_long
    received = 0

    async def receive() -> Message:
        nonlocal received
        message = await request.receive()
        received += len(message.get("body", b""))
        if received > max_bytes:
            raise too_long
        return message

    return Request(request.scope, receive)


@asynccontextmanager
async def receive_upload(request: Request, max_bytes: int) -> AsyncIterator[Upload]:
    request = limited(request, max_bytes)
    spool = Spool()
    try:
        filename = None
        if request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
            filename = await _receive_form(request, spool)
        else:
            async for chunk in request.stream():
                spool.write(chunk)
        yield Upload(spool.finish(), filename)
    finally:
        spool.close()


async def _receive_form(request: Request, spool: Spool) -> str | None:
    async with request.form(max_files=2, max_fields=20) as form:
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
