"""Who may do what. With keys set, a key decides; with none, only this machine's own programs and pages are served."""

import ipaddress
import re
from functools import lru_cache
from hashlib import sha256
from typing import NamedTuple

from starlette.types import Scope

from alphatree_engine.errors import Remedy
from alphatree_service.config import Config
from alphatree_service.errors import Problem
from alphatree_service.logic.catalog import ID, Served

HEALTH = frozenset({"/health/live", "/health/ready", "/v2/health/live", "/v2/health/ready"})
PUBLIC_FILES = re.compile(r"/|/openapi\.json|/docs|/(docs|static)/.*")
PREDICTION = re.compile(r"/v1/(models|trees)/[^/]+/predict|/v2(/.*)?")
FORWARDING_HEADER = re.compile(rb"via|cdn-loop|.*forwarded.*|.*-(real|client|connecting)-?ip.*|x-(envoy|original)-.*")
HOST = re.compile(rb"(?:\[([0-9a-f:.]+)\]|([^:]+))(?::\d+)?")
SET_A_KEY = (
    "To serve others, set ALPHATREE_API_KEYS to a secret, such as the output of `openssl rand -hex 32`, "
    "and send it as `Authorization: Bearer KEY`."
)


class Grant(NamedTuple):
    """What a key may do."""

    everything: bool = False
    aliases: frozenset[str] | None = None
    """The only names that it may predict with, if it is limited so."""

    def check_name(self, name: str) -> None:
        if self.aliases is not None and name not in self.aliases:
            raise Problem(403, f"This key may only predict with {', '.join(map(repr, sorted(self.aliases)))}.")

    def check_model(self, name: str, served: Served) -> None:
        """The leaves of a large tree hold single rows, and answer with their targets."""
        if not self.everything and served.is_larger_than_chosen and ID.match(name):
            remedy = "A full key can give it an alias, which this key may then use."
            raise Problem(403, f"This key may not use a larger model than the one that the tree chose. {remedy}")


EVERYTHING = Grant(everything=True)


class Guard:
    def __init__(self, config: Config) -> None:
        grants: dict[str, Grant] = {}
        for pair in config.alias_keys:
            alias, _, key = pair.get_secret_value().partition("=")
            grants[key] = Grant(aliases=(grants.get(key, Grant()).aliases or frozenset()) | {alias})
        grants |= {key.get_secret_value(): Grant() for key in config.predict_keys}
        grants |= {key.get_secret_value(): EVERYTHING for key in config.api_keys}
        # Keys are looked up by their digests, so the time that this takes tells nothing of them.
        self._grants = {sha256(key.encode()).digest(): grant for key, grant in grants.items()}

    def admit(self, scope: Scope, headers: dict[bytes, bytes]) -> None:
        """Raise a 401 or 403, or note the client's `grant` in the scope."""
        path = scope["path"]
        if path in HEALTH:
            return
        if not self._grants:
            _require_local(scope, headers)
            scope["grant"] = EVERYTHING
        elif not PUBLIC_FILES.fullmatch(path):
            scope["grant"] = grant = self._grant(headers.get(b"authorization", b""))
            if not (grant.everything or PREDICTION.fullmatch(path)):
                raise Problem(403, "This key may only predict. Use one of ALPHATREE_API_KEYS.")

    def _grant(self, authorization: bytes) -> Grant:
        scheme, _, key = authorization.partition(b" ")
        if scheme.lower() != b"bearer":
            remedy = Remedy("key_needed", "Send it as `Authorization: Bearer KEY`.")
            raise Problem(401, "This server needs a key.", remedy)
        if (grant := self._grants.get(sha256(key.strip()).digest())) is None:
            raise Problem(401, "The key is not one of this server's. Check it against ALPHATREE_API_KEYS.")
        return grant


def _require_local(scope: Scope, headers: dict[bytes, bytes]) -> None:
    client, host = scope.get("client"), headers.get(b"host", b"")
    if not (client and _is_loopback(client[0])) or any(map(_tells_of_proxy, headers)):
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
def _tells_of_proxy(header: bytes) -> bool:
    return FORWARDING_HEADER.fullmatch(header) is not None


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
