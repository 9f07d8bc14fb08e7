"""The simulated board's end of a link: a ZeroMQ socket or a pty."""

import math
import os
import select
import tty
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Protocol

import zmq

from hardware import protocol
from hardware.folders import runtime_folder
from hardware.links.zeromq import NOBLOCK, has_message
from hardware.sockets import Socket, bound_socket
from sim.board_options import BoardOptions

SEND_MORE = int(zmq.SNDMORE) | NOBLOCK
PATIENT_WAIT_S = 0.1


class Port(Protocol):
    address: str

    def receive(self, wait_s: float) -> bytes: ...
    def send(self, data: bytes) -> None: ...


class RouterPort:
    """Serves one host. Others are told that it is busy, until that host has gone."""

    def __init__(self, socket: Socket) -> None:
        self.address = socket.getsockopt_string(zmq.LAST_ENDPOINT)
        self._socket = socket
        self._send = super(zmq.Socket, socket).send
        self._descriptor = socket.fileno()
        self._host = b""

    def receive(self, wait_s: float) -> bytes:
        socket = self._socket
        # ZeroMQ waits in whole milliseconds, too coarse for a tick; its descriptor does better.
        if wait_s < PATIENT_WAIT_S and not has_message(socket):
            select.select([self._descriptor], [], [], wait_s)
            if not has_message(socket):
                return b""
        try:
            sender = socket.recv()
        except zmq.Again:
            return b""
        part = socket.recv(copy=False)
        while part.more:
            part = socket.recv(copy=False)
        data = part.bytes
        if sender != self._host:
            if protocol.unframe(data.strip(b"\0"))[:1] != bytes([protocol.HELLO]):
                return b""
            if self._host and self._deliver(self._host, b"\0"):
                self._deliver(sender, protocol.frame(bytes([protocol.BUSY])))
                return b""
            self._host = sender
        return data

    def _deliver(self, host: bytes, data: bytes) -> bool:
        """Returns whether that host is still connected."""
        try:
            self._send(host, SEND_MORE)
            self._send(data, NOBLOCK)
        except zmq.ZMQError as error:
            return error.errno == zmq.EAGAIN
        return True

    def send(self, data: bytes) -> None:
        if self._host:
            self._deliver(self._host, data)


class PtyPort:
    def __init__(self, stack: ExitStack) -> None:
        # Holding the host's end open too keeps the pty alive from one host to the next.
        self._board_end, host_end = os.openpty()
        stack.callback(os.close, self._board_end)
        stack.callback(os.close, host_end)
        tty.setraw(host_end)
        os.set_blocking(self._board_end, False)
        self.address = os.ttyname(host_end)

    def receive(self, wait_s: float) -> bytes:
        if select.select([self._board_end], [], [], wait_s)[0]:
            with suppress(BlockingIOError):
                return os.read(self._board_end, 4096)
        return b""

    def send(self, data: bytes) -> None:
        with suppress(BlockingIOError):
            os.write(self._board_end, data)


@contextmanager
def open_port(options: BoardOptions) -> Iterator[Port]:
    with ExitStack() as stack:
        if options.pty or options.lines:
            yield PtyPort(stack)
        else:
            endpoint = options.bind or f"ipc://{runtime_folder()}/sim-{os.getpid()}"
            wait_ms = math.ceil(PATIENT_WAIT_S * 1000)
            opened = bound_socket(zmq.ROUTER, endpoint, router_mandatory=1, rcvtimeo=wait_ms)
            yield RouterPort(stack.enter_context(opened))
