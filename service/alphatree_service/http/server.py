"""Run the application on uvicorn."""

import gc
import socket

import uvicorn

from alphatree_service.app import create_app
from alphatree_service.logs import log
from alphatree_service.runtime import Runtime

GRACE_SECONDS = 20


def bind(host: str, port: int) -> socket.socket:
    """Take the address before anything slow is done, so that a port in use is reported at once."""
    listener = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    listener.bind((host, port))
    return listener


def serve(runtime: Runtime, listener: socket.socket) -> None:
    """Serve until a signal comes, then finish the requests under way."""

    class Server(uvicorn.Server):
        async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
            runtime.closing.set()
            await super().shutdown(sockets)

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
    gc.freeze()  # A full collection would otherwise walk every imported module, and stall predictions meanwhile.
    host, port = listener.getsockname()[:2]
    log.info("Serving on http://%s:%d", f"[{host}]" if ":" in host else host, port)
    Server(config).run([listener])
