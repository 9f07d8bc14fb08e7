"""Reading a log into NumPy columns."""

import io
import json
import mmap
import struct
import zlib
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from mcap.data_stream import ReadDataStream
from mcap.exceptions import McapError
from mcap.opcode import Opcode
from mcap.records import Attachment, Metadata
from numpy.typing import NDArray

from controller.logs import layout, records
from hardware.errors import SwingupError
from hardware.files import LOG_MAGIC
from hardware.schema import validated
from hardware.stored import refuse_newer

if TYPE_CHECKING:
    from sim.model import Model
    from sim.rigfile import RigFile

# After these, the next tick doesn't follow from the one before by the plant's equations.
BREAKING_EVENTS = frozenset({"connected", "armed", "push", "gap", "reset"})


class Event(NamedTuple):
    row: int  # how many ticks came before it
    time_s: float
    name: str
    message: str
    details: dict[str, Any]


@dataclass(frozen=True)
class Log:
    """`log["measured"]` is a column, with a row for each tick; `Layout.fields` names them all.

    Estimate, reward and value are NaN where no policy was running.
    """

    path: Path
    header: dict[str, Any]
    layout: layout.Layout
    ticks: NDArray[np.void]
    events: list[Event]
    policies: list[tuple[int, bytes]]  # each policy's first row, and its file
    complete: bool  # False if the file was cut short

    def __len__(self) -> int:
        return len(self.ticks)

    def __getitem__(self, column: str) -> NDArray[Any]:
        return self.ticks[column]

    @cached_property
    def rig(self) -> "RigFile":
        from sim.rigfile import rig_from_dict  # slow to import, and `export` has no need of it

        return rig_from_dict(self.header.get("rig"), str(self.path))

    @cached_property
    def model(self) -> "Model | None":
        """The model of the first policy that ran, if one did."""
        from sim.model import Model

        later = (event.details.get("model") for event in self.events if event.name == "policy")
        stated = self.header.get("model") or next(later, None)
        return validated(Model, stated, str(self.path)) if stated else None

    @property
    def tick_s(self) -> float:
        return float(self.header["rig"]["tick_s"])

    @property
    def echo_ticks(self) -> int:
        """Row k's `applied` is the answer to row k − echo_ticks."""
        return int(self.header["echo_ticks"])

    @property
    def delay_ticks(self) -> int:
        """An answer took effect at least this long after its sample."""
        return int(self.header["delay_ticks"])

    @cached_property
    def segments(self) -> list[slice]:
        """The stretches of consecutive, believable ticks, with no gap, reset or push inside."""
        good = np.isfinite(self["measured"]).all(axis=1) & ~self["suspect"]
        cut = np.ones(len(self) + 1, dtype=bool)
        cut[1:-1] = (np.diff(self["tick"]) != 1) | (good[1:] != good[:-1])
        for event in self.events:
            if event.name in BREAKING_EVENTS:
                # A push travels to the board while further samples are on their way.
                reach = 2 + self.echo_ticks if event.name == "push" else 1
                cut[event.row : event.row + reach] = True
        return [slice(a, b) for a, b in pairwise(np.flatnonzero(cut).tolist()) if good[a]]


def is_log(path: Path) -> bool:
    """Whether a file is MCAP, whatever its name."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(LOG_MAGIC)) == LOG_MAGIC


def read_log(path: Path | str) -> Log:
    """Read every whole record, even of a file that is cut short or still being written."""
    path = Path(path)
    if not path.is_file():
        raise SwingupError(f"There is no log at {path}. Check the path.")
    if not is_log(path):
        raise SwingupError(f"{path} is not an MCAP file. Give a log that `swingup run` wrote.")
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        try:
            return _read(path, data)
        except records.CompressedError:
            raise SwingupError(
                f"{path} is compressed or damaged. Give the log as `swingup run` wrote it."
            ) from None
        except (
            McapError,
            struct.error,
            ValueError,
            KeyError,
            TypeError,
            OverflowError,
            RecursionError,
        ) as error:
            raise SwingupError(f"{path} is damaged ({error!r}). Use another copy.") from None


def _stream(content: bytes) -> ReadDataStream:
    return ReadDataStream(io.BytesIO(content))


def _read_header(path: Path, data: mmap.mmap) -> dict[str, Any]:
    for opcode, start, end in records.walk(data):
        if opcode == Opcode.MESSAGE:
            break
        if opcode == Opcode.METADATA:
            found = Metadata.read(_stream(data[start:end]))
            if found.name != layout.METADATA_NAME:
                continue
            header = {key: json.loads(text) for key, text in found.metadata.items()}
            refuse_newer(header["version"], layout.VERSION, path, "log")
            return header | {key: int(header[key]) for key in ("echo_ticks", "delay_ticks")}
    raise SwingupError(
        f"{path} has no swingup header: another program wrote it, or it was cut before its "
        "first tick. Give a log that `swingup run` wrote."
    )


def _read(path: Path, data: mmap.mmap) -> Log:
    header = _read_header(path, data)
    shape = layout.Layout.of(header)
    body_at = records.MESSAGE_HEADER_BYTES + len(layout.CDR_HEADER)
    framing = records.RECORD.size + body_at
    row = np.dtype(
        [("framing", f"V{framing}")]
        + [(name, "<" + code, (len(of),) if of else ()) for name, code, of in shape.fields]
    )
    run = records.run_pattern(layout.TICK_CHANNEL, len(layout.CDR_HEADER) + shape.record.size)
    ticks, events, policies, complete = bytearray(), [], [], False
    for opcode, start, end in records.walk(data, run):
        rows = len(ticks) // row.itemsize
        if opcode == records.RUN:
            ticks += data[start:end]
        elif opcode == Opcode.MESSAGE and data[start] == layout.EVENT_CHANNEL:
            events.append(Event(rows, *layout.unpack_event(data[start + body_at : end])))
        elif opcode == Opcode.ATTACHMENT and _attachment_is_whole(data[start:end]):
            policies.append((rows, Attachment.read(_stream(data[start:end])).data))
        elif opcode in (records.DAMAGED, Opcode.ATTACHMENT):
            time_s = float(np.frombuffer(ticks[-row.itemsize :], row)["time"].sum())
            events.append(Event(rows, time_s, "gap", "A damaged record was skipped.", {}))
        elif opcode == Opcode.DATA_END:
            complete = True
    return Log(path, header, shape, np.frombuffer(ticks, row), events, policies, complete)


def _attachment_is_whole(content: bytes) -> bool:
    return zlib.crc32(content[:-4]) == int.from_bytes(content[-4:], "little")
