"""Receive a table, raw or as the multipart field `file`. A large one goes to disk, and is gone with its request."""

import shutil
import tempfile
import threading
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from anyio import to_thread
from fastapi import Request
from starlette.datastructures import UploadFile
from starlette.types import Message

from alphatree_service.errors import Problem
from alphatree_service.tables import Source, needs_isolation

IN_MEMORY_BYTES = 2**19
SPOOL_PREFIX = "alphatree-upload-"
ABANDONED_SECONDS = 3600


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
    spool = _Spool()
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


async def _receive_form(request: Request, spool: "_Spool") -> str | None:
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


class _Spool:
    """Bytes in memory while they are few, and then in a file that a child process can open."""

    def __init__(self) -> None:
        self._head = bytearray()
        self._file: IO[Any] | None = None

    def write(self, chunk: bytes, /) -> None:
        if self._file is None and len(self._head) + len(chunk) > IN_MEMORY_BYTES:
            self._file = tempfile.NamedTemporaryFile(prefix=SPOOL_PREFIX, delete=False)  # noqa: SIM115
            self._file.write(self._head)
        if self._file is None:
            self._head += chunk
        else:
            self._file.write(chunk)

    def finish(self) -> Source:
        if self._file is None:
            return bytes(self._head)
        self._file.close()
        return Path(self._file.name)

    def close(self) -> None:
        if self._file is not None:
            with suppress(OSError):  # On a full disk, closing fails to write the rest.
                self._file.close()
            # Freeing a large file takes a while, which the client need not wait for.
            threading.Thread(target=Path(self._file.name).unlink, args=(True,)).start()


def remove_abandoned_uploads() -> None:
    """Remove the files of servers that were killed while they received them."""
    for path in Path(tempfile.gettempdir()).glob(f"{SPOOL_PREFIX}*"):
        with suppress(OSError):
            if path.stat().st_mtime < time.time() - ABANDONED_SECONDS:
                path.unlink()
