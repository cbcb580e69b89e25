"""Where the service listens. Unless it has keys, this machine alone can reach it."""

import re

from hman_drivers.errors import InputError

DEFAULT_STREAM = "tcp://127.0.0.1:9872"
DEFAULT_COMMANDS = "tcp://127.0.0.1:9873"
ANY_FREE_PORT = "tcp://127.0.0.1:*"

_TCP = re.compile(r"tcp://(?P<host>[\w.*-]+|\[[\w:.%]+\]):(?P<port>\*|\d{1,5})", re.ASCII)
_LOOPBACK = re.compile(r"127(\.(25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)){3}|\[::1\]", re.ASCII)


def bindable(endpoint: str, has_keys: bool) -> str:
    """Return an endpoint as ZeroMQ binds it, refusing one that is open to strangers."""
    if endpoint.startswith("ipc://"):
        return endpoint
    endpoint = endpoint.replace("tcp://localhost:", "tcp://127.0.0.1:", 1)
    parts = _TCP.fullmatch(endpoint)
    if parts is None or (parts["port"] != "*" and int(parts["port"]) > 65535):
        raise InputError(f"{endpoint!r} is not an endpoint: write one like {DEFAULT_STREAM}")
    if not (has_keys or _LOOPBACK.fullmatch(parts["host"])):
        raise InputError(
            f"other machines could reach {endpoint}, so it needs CURVE keys: "
            "make them with `hman keys`, and give --keys"
        )
    return endpoint


def reachable(bound: str, server: str) -> str:
    """Return where a client that reaches `server` finds another endpoint that it has `bound`."""
    own, known = _TCP.fullmatch(bound), _TCP.fullmatch(server)
    if own and known and own["host"] in ("0.0.0.0", "[::]"):
        return f"tcp://{known['host']}:{own['port']}"
    return bound
