"""What a log's messages hold, and their bytes in ROS 2's CDR encoding."""

import json
import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

VERSION = 1
METADATA_NAME = "swingup"
POLICY_NAME = "policy.npz"
TICK_TOPIC, EVENT_TOPIC = "/tick", "/events"
TICK_CHANNEL, EVENT_CHANNEL = 1, 2
CDR_HEADER = b"\x00\x01\x00\x00"  # little-endian
EVENT_SCHEMA = "float64 time\nstring name\nstring message\nstring details\n"

_ROS_TYPES = {"Q": "uint64", "d": "float64", "?": "bool"}
_LENGTH = struct.Struct("<I")


@dataclass(frozen=True)
class Layout:
    """The fields of one plant's tick message."""

    states: tuple[str, ...]
    measured: tuple[str, ...]
    actions: tuple[str, ...]

    @classmethod
    def of(cls, header: dict[str, Any]) -> "Layout":
        return cls(*(tuple(map(str, header[key])) for key in ("states", "measured", "actions")))

    @property
    def fields(self) -> tuple[tuple[str, str, tuple[str, ...]], ...]:
        """Each field's name, struct code and members. Widest first, so that CDR pads nothing."""
        return (
            ("tick", "Q", ()),
            ("time", "d", ()),
            ("measured", "d", self.measured),
            ("applied", "d", self.actions),
            ("estimate", "d", self.states),
            ("requested", "d", self.actions),
            ("dither", "d", self.actions),
            ("command", "d", self.actions),
            ("reward", "d", ()),
            ("value", "d", ()),
            ("target", "d", ()),
            ("latency_s", "d", ()),
            ("armed", "?", ()),
            ("suspect", "?", ()),
        )

    @cached_property
    def record(self) -> struct.Struct:
        codes = (code * max(len(members), 1) for _, code, members in self.fields)
        return struct.Struct("<" + "".join(codes))

    @property
    def schema(self) -> str:
        """The message's definition, as `ros2msg` text."""
        lines, nested = [], []
        for name, code, members in self.fields:
            lines.append(f"{f'swingup/{name.title()}' if members else _ROS_TYPES[code]} {name}")
            if members:
                nested += ["=" * 80, f"MSG: swingup/{name.title()}"]
                nested += [f"{_ROS_TYPES[code]} {member}" for member in _ros_names(members)]
        return "\n".join(lines + nested) + "\n"

    def decode(self, records: bytes) -> Iterator[dict[str, Any]]:
        """Each packed tick as nested dictionaries."""
        fields = self.fields
        for row in self.record.iter_unpack(records):
            values = iter(row)
            yield {
                name: {member: next(values) for member in members} if members else next(values)
                for name, _, members in fields
            }


def _ros_names(names: tuple[str, ...]) -> list[str]:
    """ROS allows only lower-case identifiers, and users name their own plants' states."""
    return [
        name if re.fullmatch(r"[a-z](_?[a-z0-9])*", name) else f"field{index}"
        for index, name in enumerate(names)
    ]


def pack_event(time_s: float, name: str, message: str, details: dict[str, Any]) -> bytes:
    body = struct.pack("<d", time_s)
    for text in (name, message, json.dumps(details)):
        encoded = text.encode(errors="replace") + b"\0"
        body += bytes(-len(body) % 4) + _LENGTH.pack(len(encoded)) + encoded
    return body


def unpack_event(body: bytes) -> tuple[float, str, str, dict[str, Any]]:
    texts, at = [], 8
    for _ in range(3):
        at += -at % 4 + 4
        (length,) = _LENGTH.unpack_from(body, at - 4)
        texts.append(body[at : at + length - 1].decode())
        at += length
    return struct.unpack_from("<d", body)[0], texts[0], texts[1], dict(json.loads(texts[2]))
