"""Ticks and events as [topic, JSON] on a ZeroMQ PUB socket, which PlotJuggler subscribes to."""

import json
from contextlib import ExitStack
from typing import Any

import zmq

from hardware.sockets import bound_socket

QUEUED_MESSAGES = 2000  # for each subscriber; one that is slower loses the rest


class Telemetry:
    def __init__(self, endpoint: str, resources: ExitStack) -> None:
        opened = bound_socket(zmq.PUB, endpoint, sndhwm=QUEUED_MESSAGES)
        self._socket = resources.enter_context(opened)

    def ticks(self, ticks: list[dict[str, Any]]) -> None:
        for tick in ticks:
            self._send(b"tick", tick | {"timestamp": tick["time"]})

    def event(self, event: dict[str, Any]) -> None:
        self._send(b"event", event | {"timestamp": event["time"]})

    def status(self, status: dict[str, Any]) -> None:
        """Not published, since it holds the page's secret address."""

    def _send(self, topic: bytes, content: dict[str, Any]) -> None:
        self._socket.send_multipart([topic, json.dumps(content).encode()], zmq.NOBLOCK)
