"""ZeroMQ CURVE keys, which encrypt a connection and say who may make one."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, TypeVar

import msgspec
import zmq
from msgspec import Meta

from hman_control.files.reading import read_toml
from hman_control.files.writing import PathLike
from hman_drivers.errors import InputError

Key = Annotated[str, Meta(pattern=r"\A[0-9a-zA-Z.\-:+=^!/*?&<>()\[\]{}@%$#]{40}\Z")]
"""32 bytes in ZeroMQ's Z85 notation."""
SERVER_FILE = "server.secret"
Content = TypeVar("Content", bound=msgspec.Struct)


class _Secret(msgspec.Struct):
    secret_key: Key


class _Public(msgspec.Struct):
    public_key: Key


class ClientKeys(msgspec.Struct, frozen=True):
    """What one client needs to connect."""

    server_key: Key
    public_key: Key
    secret_key: Key


class ServerKeys(msgspec.Struct, frozen=True):
    """The server's secret key, and the public keys of the clients that it lets in."""

    secret_key: str
    allowed: frozenset[str]

    def with_new_client(self) -> tuple["ServerKeys", ClientKeys]:
        """Return these keys with one more client allowed, and that client's keys."""
        public, secret = (key.decode() for key in zmq.curve_keypair())
        client = ClientKeys(zmq.curve_public(self.secret_key.encode()).decode(), public, secret)
        return ServerKeys(self.secret_key, self.allowed | {public}), client


def make_keys(folder: PathLike, clients: Sequence[str]) -> list[Path]:
    """Allow new clients, making the server's key if there is none. Return each client's file."""
    root = Path(folder)
    files = [root / f"{name}.client" for name in dict.fromkeys(clients)]
    for name in clients:
        if not re.fullmatch(r"[\w-]{1,50}", name):
            raise InputError(f"name a client with letters, digits, - and _, not {name!r}")
        if (root / f"{name}.client").exists() or (root / f"{name}.public").exists():
            raise InputError(f"{root} already has keys for {name}: delete them to make new ones")
    if not (root / SERVER_FILE).exists():
        _write(root / SERVER_FILE, _Secret(zmq.curve_keypair()[1].decode()))
    server = ServerKeys(_read(root / SERVER_FILE, _Secret).secret_key, frozenset())
    for file in files:
        _, client = server.with_new_client()
        _write(file, client)
        _write(file.with_suffix(".public"), _Public(client.public_key))
    return files


def load_server_keys(source: ServerKeys | PathLike | None) -> ServerKeys | None:
    """Return the keys in a folder made by `hman keys`. Keys, and None, pass through."""
    if source is None or isinstance(source, ServerKeys):
        return source
    secret = _read(Path(source) / SERVER_FILE, _Secret).secret_key
    allowed = frozenset(_read(file, _Public).public_key for file in Path(source).glob("*.public"))
    if not allowed:
        raise InputError(f"{source} allows no client: add one with `hman keys {source} NAME`")
    return ServerKeys(secret, allowed)


def load_client_keys(source: ClientKeys | PathLike | None) -> ClientKeys | None:
    """Return the keys in a NAME.client file. Keys, and None, pass through."""
    if source is None or isinstance(source, ClientKeys):
        return source
    return _read(Path(source), ClientKeys)


def _read(path: Path, kind: type[Content]) -> Content:
    try:
        return msgspec.convert(read_toml(path), kind)
    except msgspec.ValidationError as error:
        raise InputError(f"{path} is not the key file that `hman keys` made: {error}") from None


def _write(path: Path, keys: msgspec.Struct) -> None:
    """Make a new file that, from its first moment, only its owner can read."""
    import tomlkit  # The servo imports this module, and writes no keys.

    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            file.write(tomlkit.dumps(msgspec.to_builtins(keys)).encode())
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None
