"""A simulated board's conversation in frames, over a wire that may lose them."""

import random

from hardware import protocol
from hardware.protocol import ARM, COMMAND, HELLO, IDLE, unframe
from sim.board_bench import Bench
from sim.board_options import BoardOptions
from sim.serve_ports import Port


class FramedTalk:
    def __init__(self, bench: Bench, port: Port, options: BoardOptions) -> None:
        self._bench, self._port = bench, port
        self._lockstep, self._loss = options.lockstep, options.loss
        self._splitter = protocol.Splitter()
        # Each tick's losses are drawn ahead, so that no timing of the host's can change them.
        self._random = random.Random(options.seed + 1)
        self._answer_fates = [1.0, 1.0]
        self.address = port.address

    def _damaged(self, data: bytes, fate: float) -> bytes:
        """Half of the losses vanish, and half arrive with one byte changed."""
        if fate >= self._loss:
            return data
        if fate < self._loss / 2:
            return b""
        at = int(fate * 1e9) % (len(data) - 1)
        return data[:at] + bytes([data[at] % 255 + 1]) + data[at + 1 :]

    def speak(self) -> bool:
        """Send this tick's sample. Returns whether the host can have heard it."""
        core = self._bench.core
        if "silence" in self._bench.active:
            return False
        sample = core.sample()
        if not self._loss:
            self._port.send(sample + sample if core.doubled_ticks else sample)
            return True
        fates = [self._random.random() for _ in range(4)]
        self._answer_fates = fates[2:]
        copies = [self._damaged(sample, fate) for fate in fates[: 2 if core.doubled_ticks else 1]]
        self._port.send(b"".join(copies))
        return sample in copies

    def hear(self, data: bytes) -> list[bytes]:
        """The frames in `data`. The copies of one are kept together, apart by their zero."""
        frames: list[bytes] = []
        for piece in self._splitter.feed(data):
            if frames and frames[-1] == piece:
                frames[-1] += b"\0" + piece
            elif piece:
                frames.append(piece)
        return frames

    def obey(self, message: bytes) -> bool:
        """Act on one message. Returns whether it was the answer to this tick's sample."""
        core, copies = self._bench.core, message.split(b"\0")
        if not (body := unframe(copies[0])) or "silence" in self._bench.active:
            return False
        if body[0] == HELLO:
            self._port.send(core.receive(body) + (core.sample() if self._lockstep else b""))
            return False
        if body[0] == protocol.PUSH and len(body) == protocol.PUSH_BODY.size:
            self._bench.push(*protocol.PUSH_BODY.unpack(body)[1:])
            return False
        answers = int.from_bytes(body[1:3], "little") == core.tick & 0xFFFF
        if self._lockstep and not answers and body[0] != IDLE:
            return False  # a repeat, sent by the wall clock
        if not self._loss or max(self._answer_fates[: len(copies)]) >= self._loss:
            core.receive(body)
        return answers and body[0] in (COMMAND, IDLE, ARM)
