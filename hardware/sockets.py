"""ZeroMQ sockets that are private to this machine, or else encrypted and authenticated."""

import fcntl
import ipaddress
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import zmq

from hardware.errors import SwingupError
from hardware.keys import Keys, load_keys

Socket = zmq.Socket[bytes]
MAX_MESSAGE_BYTES = 1_000_000
LINGER_MS = 200  # time for a last message, such as a disarm, to leave


def _host_of(endpoint: str) -> str | None:
    """None for an ipc endpoint."""
    if re.fullmatch(r"ipc://[^@*].*", endpoint):
        return None
    if match := re.fullmatch(r"tcp://([\w.*-]+|\[[\w:.%]+\]):(\d{1,5}|\*)", endpoint):
        return match[1].strip("[]").lower()
    raise SwingupError(f"{endpoint} is not an endpoint. Write ipc://PATH or tcp://HOST:PORT.")


def is_local(endpoint: str) -> bool:
    host = _host_of(endpoint)
    try:
        return host in (None, "localhost") or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


def _keys_for(endpoint: str, binding: bool) -> Keys | None:
    """The keys that `endpoint` needs. Loopback needs none, unless it is listed as trusted."""
    host = _host_of(endpoint)
    keys = load_keys() if host else None
    if keys and host in keys.trusted:
        return keys
    if is_local(endpoint):
        return None
    if keys and keys.trusted and binding:
        return keys
    raise SwingupError(
        f"{endpoint} reaches beyond this machine, so it needs CURVE keys. Run `swingup keys` on "
        "both machines, then on each `swingup keys --trust HOST=KEY` with the other's address and "
        "key. On one machine, use ipc://PATH or tcp://127.0.0.1:PORT."
    )


@contextmanager
def _socket(kind: int, endpoint: str, keys: Keys | None) -> Iterator[Socket]:
    with zmq.Context() as context, context.socket(kind) as socket:
        socket.linger = LINGER_MS
        socket.maxmsgsize = MAX_MESSAGE_BYTES
        socket.ipv6 = "[" in endpoint
        if keys:
            socket.curve_publickey = bytes.fromhex(keys.public)
            socket.curve_secretkey = bytes.fromhex(keys.secret)
            # A machine that drops off the network closes no connection.
            socket.heartbeat_ivl, socket.heartbeat_timeout = 1000, 3000
        yield socket


@contextmanager
def _admitting(socket: Socket, keys: Keys) -> Iterator[None]:
    from zmq.auth.thread import ThreadAuthenticator
    from zmq.utils import z85

    class Trusted:
        def callback(self, domain: str, key: bytes) -> bool:
            return z85.decode(key).hex() in keys.trusted.values()

    authenticator = ThreadAuthenticator(socket.context)
    authenticator.start()
    try:
        authenticator.configure_curve_callback("swingup", Trusted())
        socket.curve_server = True
        socket.zap_domain = b"swingup"
        yield
    finally:
        socket.close()  # first, since a socket with no authenticator would admit anyone
        authenticator.stop()


@contextmanager
def _claiming(path: Path) -> Iterator[None]:
    """ZeroMQ would delete whatever is at an ipc path, even a live socket or a user's file."""
    if path.exists() and not path.is_socket():
        raise SwingupError(f"{path} exists, and is not a socket. Choose another endpoint.")
    lock_path = path.with_name(f"{path.name}.lock")
    with lock_path.open("ab") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise SwingupError(f"ipc://{path} is in use. Choose another endpoint.") from None
        try:
            yield
        finally:
            path.unlink(missing_ok=True)
            lock_path.unlink(missing_ok=True)


@contextmanager
def bound_socket(kind: int, endpoint: str, **options: int) -> Iterator[Socket]:
    """Listen on `endpoint`. `options` are pyzmq's socket attributes, set before binding."""
    keys = _keys_for(endpoint, binding=True)
    path = None if _host_of(endpoint) else Path(endpoint.removeprefix("ipc://"))
    with ExitStack() as stack:
        try:
            if path:
                stack.enter_context(_claiming(path))
            socket = stack.enter_context(_socket(kind, endpoint, keys))
            if keys:
                stack.enter_context(_admitting(socket, keys))
            for name, value in options.items():
                setattr(socket, name, value)
            socket.bind(endpoint.replace("tcp://localhost:", "tcp://127.0.0.1:"))
            if path:
                path.chmod(0o600)
        except (zmq.ZMQError, OSError) as error:
            raise SwingupError(
                f"Can't listen on {endpoint}: {error.strerror}. Choose another endpoint."
            ) from None
        yield socket


@contextmanager
def connected_socket(kind: int, endpoint: str, **options: int) -> Iterator[Socket]:
    """Connect to `endpoint` in the background, as ZeroMQ does."""
    keys = _keys_for(endpoint, binding=False)
    with _socket(kind, endpoint, keys) as socket:
        if keys:
            socket.curve_serverkey = bytes.fromhex(keys.trusted[_host_of(endpoint) or ""])
        for name, value in options.items():
            setattr(socket, name, value)
        try:
            socket.connect(endpoint)
        except zmq.ZMQError as error:
            raise SwingupError(f"Can't connect to {endpoint}: {error}. Check it.") from None
        yield socket
