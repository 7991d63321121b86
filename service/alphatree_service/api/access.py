"""Who may do what. With keys set, a key decides; with none, only this machine's own programs and pages are served."""

import hmac
import ipaddress
import re
from functools import lru_cache
from hashlib import sha256

from starlette.types import Scope

from alphatree_service.config import Config
from alphatree_service.errors import Problem

HEALTH = frozenset({"/health/live", "/health/ready", "/v2/health/live", "/v2/health/ready"})
PUBLIC_FILES = re.compile(r"/|/openapi\.json|/docs|/(docs|static)/.*")
PREDICTION = re.compile(r"/v1/(models|trees)/[^/]+/predict|/v2(/.*)?")
FORWARDING_HEADERS = frozenset({b"forwarded", b"x-forwarded-for", b"x-real-ip"})
HOST = re.compile(rb"(?:\[([0-9a-f:.]+)\]|([^:]+))(?::\d+)?")
SET_A_KEY = (
    "To serve others, set ALPHATREE_API_KEYS to a secret, such as the output of `openssl rand -hex 32`, "
    "and send it as `Authorization: Bearer KEY`."
)


class Guard:
    def __init__(self, config: Config) -> None:
        # Digests all have one length, so a comparison's time tells nothing of a key's.
        self._full = [sha256(key.get_secret_value().encode()).digest() for key in config.api_keys]
        self._predict = [sha256(key.get_secret_value().encode()).digest() for key in config.predict_keys]

    def admit(self, scope: Scope, headers: dict[bytes, bytes]) -> None:
        """Raise a 401 or 403, or note in the scope whether the client may only predict."""
        path = scope["path"]
        if path in HEALTH:
            return
        if not (self._full or self._predict):
            _require_local(scope, headers)
        elif not PUBLIC_FILES.fullmatch(path):
            scope["predicts_only"] = self._predicts_only(headers.get(b"authorization", b""))
            if scope["predicts_only"] and not PREDICTION.fullmatch(path):
                raise Problem(403, "This key may only predict. Use one of ALPHATREE_API_KEYS.")

    def _predicts_only(self, authorization: bytes) -> bool:
        scheme, _, key = authorization.partition(b" ")
        if scheme.lower() != b"bearer":
            raise Problem(401, "This server needs a key. Send it as `Authorization: Bearer KEY`.")
        digest = sha256(key.strip()).digest()
        full = sum(hmac.compare_digest(digest, known) for known in self._full)
        predict = sum(hmac.compare_digest(digest, known) for known in self._predict)
        if not (full or predict):
            raise Problem(401, "The key is not one of this server's. Check it against ALPHATREE_API_KEYS.")
        return not full


def _require_local(scope: Scope, headers: dict[bytes, bytes]) -> None:
    client, host = scope.get("client"), headers.get(b"host", b"")
    if not (client and _is_loopback(client[0])) or not FORWARDING_HEADERS.isdisjoint(headers):
        raise Problem(403, f"No key is set, so only this machine is served, and not through a proxy. {SET_A_KEY}")
    # Another site's name can be made to resolve to this machine, which makes its pages same-origin.
    if not _names_loopback(host):
        raise Problem(403, f"No key is set, so the server must be addressed as localhost or 127.0.0.1. {SET_A_KEY}")
    origin = headers.get(b"origin")
    foreign_origin = origin is not None and origin.partition(b"://")[2] != host
    # An image or a script is fetched with no Origin. A link to the page is welcome from anywhere.
    foreign_page = headers.get(b"sec-fetch-site") in (b"cross-site", b"same-site") and not (
        headers.get(b"sec-fetch-dest") == b"document" and scope["method"] == "GET"
    )
    if foreign_origin or foreign_page:
        raise Problem(403, f"No key is set, so pages from other origins are refused. {SET_A_KEY}")


@lru_cache(maxsize=64)
def _is_loopback(address: str) -> bool:
    try:
        parsed = ipaddress.ip_address(address)
    except ValueError:
        return False
    return (getattr(parsed, "ipv4_mapped", None) or parsed).is_loopback


@lru_cache(maxsize=64)
def _names_loopback(host: bytes) -> bool:
    found = HOST.fullmatch(host.lower())
    name = (found[1] or found[2]).decode("latin-1") if found else ""
    return name == "localhost" or _is_loopback(name)
