"""Run an application on Granian, which limits the size of headers and the time that they may take."""

import asyncio
import resource
import signal
import threading
from contextlib import suppress

import uvloop
from granian.constants import HTTPModes, Interfaces
from granian.http import HTTP1Settings
from granian.log import LogLevels
from granian.server.embed.asyncio import Server
from starlette.types import ASGIApp

from alphatree_service.api.bodies import give_up_stalled_bodies
from alphatree_service.logs import log

GRACE_SECONDS = 20
HEADER_BYTES = 2**19
"""Bodies pass through the same buffer, and a smaller one slows large ones."""
REQUESTS_AT_ONCE = 10_000


def run(app: ASGIApp, address: str, port: int, client_seconds: float, closing: threading.Event) -> None:
    """Serve until a signal comes. Then set `closing`, and finish the requests under way."""
    # Each connection is an open file, and a process usually starts with leave for 1,024.
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    server = Server(
        app,
        address,
        port,
        interface=Interfaces.ASGINL,
        http=HTTPModes.http1,
        http1_settings=HTTP1Settings(header_read_timeout=int(1000 * client_seconds), max_buffer_size=HEADER_BYTES),
        websockets=False,
        backlog=2048,
        backpressure=REQUESTS_AT_ONCE,
        log_level=LogLevels.error,
        log_dictconfig={"loggers": {}},  # Its messages join ours.
    )

    async def serve() -> None:
        loop = asyncio.get_running_loop()
        give_up_stalled_bodies()

        def stop() -> None:
            grace.reschedule(loop.time() + (0 if closing.is_set() else GRACE_SECONDS))
            closing.set()
            server.stop()  # type: ignore[no-untyped-call]

        with suppress(TimeoutError):
            async with asyncio.timeout(None) as grace:
                for number in signal.SIGINT, signal.SIGTERM:
                    loop.add_signal_handler(number, stop)
                log.info("Serving on http://%s:%d", f"[{address}]" if ":" in address else address, port)
                await server.serve()

    uvloop.run(serve())
