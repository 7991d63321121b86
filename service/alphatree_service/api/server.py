"""Run the application on uvicorn."""

import socket

import uvicorn

from alphatree_service.api.app import create_app
from alphatree_service.logs import log
from alphatree_service.runtime import Runtime

GRACE_SECONDS = 20


class Server(uvicorn.Server):
    """It serves until a signal comes, and then finishes the requests under way."""

    def __init__(self, runtime: Runtime) -> None:
        config = uvicorn.Config(
            create_app(runtime),
            lifespan="off",
            ws="none",
            log_config=None,
            access_log=False,
            server_header=False,
            proxy_headers=False,  # The guard must see who really connected.
            timeout_keep_alive=75,
            timeout_graceful_shutdown=GRACE_SECONDS,
        )
        super().__init__(config)
        self._runtime = runtime

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        for listener in sockets or ():
            host, port = listener.getsockname()[:2]
            log.info("Serving on http://%s:%d", f"[{host}]" if ":" in host else host, port)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._runtime.closing.set()
        await super().shutdown(sockets)
