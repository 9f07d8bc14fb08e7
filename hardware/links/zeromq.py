"""The link to a board on ZeroMQ: a DEALER socket, facing the board's ROUTER."""

import math
from contextlib import ExitStack
from time import monotonic
from typing import cast

import zmq

from hardware.sockets import Socket, connected_socket, is_local

# Plain integers and the backend's own methods save a few microseconds a tick.
EVENTS, POLLIN, NOBLOCK = int(zmq.EVENTS), int(zmq.POLLIN), int(zmq.NOBLOCK)
MAX_DRAINED = 100_000


def has_message(socket: Socket) -> bool:
    return cast(int, socket.get(EVENTS)) & POLLIN != 0


class ZeroMQLink:
    def __init__(self, endpoint: str, wait_s: float) -> None:
        self.address = endpoint
        self.advice = "Check the address, and that `swingup sim` is running there"
        self.advice += "." if is_local(endpoint) else " and trusts this machine's key."
        self._wait_s, self._received_at = wait_s, -math.inf
        self._resources = ExitStack()
        opened = connected_socket(
            zmq.DEALER, endpoint, rcvtimeo=math.ceil(wait_s * 1000), reconnect_ivl=20
        )
        socket = self._resources.enter_context(opened)
        self._socket, self._recv = socket, socket.recv
        self._send = super(zmq.Socket, socket).send

    def receive(self) -> bytes:
        try:
            data = self._recv()
        except zmq.Again:
            return b""
        # Asking for more costs a system call, and so soon after the last there is no backlog.
        before, self._received_at = self._received_at, monotonic()
        if self._received_at - before < self._wait_s or not has_message(self._socket):
            return data
        backlog = [data]
        while len(backlog) < MAX_DRAINED and has_message(self._socket):
            backlog.append(self._recv())
        return b"".join(backlog)

    def send(self, data: bytes) -> None:
        try:
            self._send(data, NOBLOCK)
        except zmq.Again:
            return

    def close(self) -> None:
        self._resources.close()
