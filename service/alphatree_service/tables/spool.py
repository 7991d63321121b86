"""A file as it is received. A large one goes to disk, and is gone with its request."""

import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from alphatree_service.tables.options import Source

IN_MEMORY_BYTES = 2**20
SPOOL_PREFIX = "alphatree-upload-"
ABANDONED_SECONDS = 3600


class Spool:
    """Bytes in memory while they are few, and then in a file that a child process can open."""

    def __init__(self) -> None:
        self._head = bytearray()
        self._file: IO[Any] | None = None

    @property
    def is_on_disk(self) -> bool:
        return self._file is not None

    def write(self, chunk: bytes, /) -> None:
        if self._file is None and len(self._head) + len(chunk) > IN_MEMORY_BYTES:
            self._file = tempfile.NamedTemporaryFile(prefix=SPOOL_PREFIX, delete=False)  # noqa: SIM115
            self._file.write(self._head)
        if self._file is None:
            self._head += chunk
        else:
            self._file.write(chunk)

    def write_all(self, chunks: list[bytes]) -> None:
        for chunk in chunks:
            self.write(chunk)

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
