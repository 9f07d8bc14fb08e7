"""The frames that a board and its host exchange. docs/protocol.md is the full description."""

import struct
from binascii import crc_hqx
from typing import NamedTuple, Self

from cobs import cobs

from hardware.rig import Fault

VERSION = 1
FULL_ACTION = 32767
MAX_FRAME_BYTES = 4096
MASK = 0xFFFF_FFFF
HALF = 0x8000_0000
MAX_ANSWER_AGE_S = 0.1  # a board ignores an answer to a sample older than this

# The first byte of a frame: capitals from the host, small letters from the board.
HELLO, IDLE, ARM, COMMAND, PUSH = b"HDACP"
INFO, SAMPLE, BUSY = b"isb"

GREETED, ARMED, SWITCH_PRESSED = 1, 2, 4  # a sample's flags
CALIBRATED, CAN_PUSH = 1, 2  # the info frame's flags
HOMING = 1  # the arm frame's flag: limit switches are reported, and are no fault

HELLO_BODY = struct.Struct("<BBB")  # kind, version, nonce
IDLE_BODY = struct.Struct("<BH")  # kind, the low 16 bits of the tick answered
PUSH_BODY = struct.Struct("<BBf")  # kind, axis, speed
INFO_HEAD = struct.Struct("<BBBBBBBIIII")

COMMAND_TIMEOUT, POSITION_LIMIT, LIMIT_SWITCH, STOP_BUTTON, ENCODER = range(1, 6)
FAULTS = {
    COMMAND_TIMEOUT: Fault(
        "command_timeout",
        "The board got no commands in time, and stopped the drive. Check the cable, and close "
        "programs that load this computer; then arm again.",
    ),
    POSITION_LIMIT: Fault(
        "position_limit",
        "The rig reached the end of its travel, and the drive was stopped. Arm again; if it "
        "recurs, check the rig file's limit, and refit the model.",
    ),
    LIMIT_SWITCH: Fault(
        "limit_switch",
        "A limit switch is pressed. Arm again to home the rig. If nothing touches the switch, "
        "check its wiring and board.switches_normally_closed.",
    ),
    STOP_BUTTON: Fault(
        "stop_button",
        "The stop button was pressed. Release it, and arm again. If nobody pressed it, check its "
        "wiring and board.switches_normally_closed.",
    ),
    ENCODER: Fault(
        "encoder_errors",
        "An encoder is skipping counts. Check its plugs, and keep its cable away from the "
        "motor's; then arm again.",
    ),
}


def fault_of(code: int) -> Fault:
    return FAULTS.get(code) or Fault(
        f"board_fault_{code}", f"The board stopped with its own fault {code}. See its firmware."
    )


def sample_body(axes: int, actions: int) -> struct.Struct:
    """Kind, tick, time in µs, flags, fault, epoch, lag, encoder errors, counts, applied."""
    return struct.Struct(f"<BIIBBBBH{axes}i{actions}h")


def arm_body(axes: int) -> struct.Struct:
    """Kind, tick answered, epoch, flags, then each axis's centre and reach in counts."""
    return struct.Struct("<BHBB" + "iI" * axes)


def command_body(actions: int) -> struct.Struct:
    """Kind, tick answered, actions."""
    return struct.Struct(f"<BH{actions}h")


def signed(difference: int) -> int:
    """A difference of 32-bit counters, right across a wrap."""
    return ((difference + HALF) & MASK) - HALF


def timeout_ticks(timeout_s: float, tick_s: float) -> int:
    return max(2, int(timeout_s / tick_s + 1e-9))


def frame(body: bytes) -> bytes:
    encoded: bytes = cobs.encode(body + crc_hqx(body, 0xFFFF).to_bytes(2))
    return encoded + b"\0"


def unframe(piece: bytes) -> bytes:
    """The body of what stood between two zeros, or nothing if it fails its check."""
    try:
        checked: bytes = cobs.decode(piece)
    except cobs.DecodeError:
        return b""
    return b"" if crc_hqx(checked, 0xFFFF) else checked[:-2]


class Splitter:
    """Cuts a stream at a delimiter, keeping a bounded, unfinished tail for the next call."""

    def __init__(self, delimiter: bytes = b"\0") -> None:
        self._delimiter = delimiter
        self._tail = b""

    def feed(self, data: bytes) -> list[bytes]:
        pieces = (self._tail + data).split(self._delimiter)
        self._tail = pieces.pop()[:MAX_FRAME_BYTES]
        return pieces


class Info(NamedTuple):
    """A board's answer to a hello."""

    nonce: int
    flags: int
    action_count: int
    delay_ticks: int  # from a sample until a prompt answer to it takes effect
    tick_us: int
    board_id: int  # names its calibration
    step_acceleration: int  # steps/s² at full action; 0 for a DC motor
    top_step_rate: int
    counts_per_unit: tuple[float, ...]
    axis_names: tuple[str, ...]

    def pack(self) -> bytes:
        axes = len(self.axis_names)
        head = INFO_HEAD.pack(INFO, VERSION, self.nonce, self.flags, axes, *self[2:8])
        scales = struct.pack(f"<{axes}f", *self.counts_per_unit)
        return head + scales + ",".join(self.axis_names).encode()

    @classmethod
    def unpack(cls, body: bytes) -> Self | None:
        """None if the body is malformed."""
        try:
            _, _, nonce, flags, axes, *settings = INFO_HEAD.unpack_from(body)
            scales = struct.unpack_from(f"<{axes}f", body, INFO_HEAD.size)
        except struct.error:
            return None
        names = tuple(body[INFO_HEAD.size + 4 * axes :].decode(errors="replace").split(","))
        sound = len(names) == axes and all(0.0 < scale < 1e30 for scale in scales)
        return cls._make([nonce, flags, *settings, scales, names]) if sound else None
