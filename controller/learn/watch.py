"""Following a rig's driven axis with no model, and keeping in step with a board that is idle."""

import math
import threading
from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from controller.daemon.session import Session
from hardware.lines import LinesRig

SPEED_WINDOW_S = 0.03
PENDULUM_REACH_RAD = 2.0
POLL_S = 0.2


class Watch:
    """`position` and `speed` are the driven axis's, and `swing` is the pole's angle from hanging.

    A pendulum's position is its swing.
    """

    def __init__(self, session: Session) -> None:
        self.session = session
        self.axis = session.spec.axes[0]
        self.reach = self.axis.limit or PENDULUM_REACH_RAD
        self.position = self.speed = self.swing = self.swing_speed = 0.0
        self.moved = self.step_s = 0.0
        window = max(1, round(SPEED_WINDOW_S / session.spec.tick_s))
        self._recent: deque[tuple[float, float, float]] = deque(maxlen=window)
        self._started = False

    def during(self, seconds: float) -> Iterator[float]:
        """Read each sample, and yield the board's time since this began. Any sample that the
        caller doesn't answer is answered with 0.
        """
        elapsed_s = 0.0
        while elapsed_s < seconds:
            self._read()
            yield elapsed_s
            elapsed_s += self.step_s

    def _read(self) -> None:
        session = self.session
        positions = session.read().positions
        self.step_s = max(session.step, 1) * session.spec.tick_s
        self.moved = 0.0
        if session.suspect or not math.isfinite(sum(positions)):
            return
        swing = math.remainder(positions[-1] - math.pi, math.tau)
        position = swing if self.axis.hangs else positions[0]
        if self._started:
            turned = math.remainder(swing - self.swing, math.tau)
            self.moved = turned if self.axis.hangs else position - self.position
            self._recent.append((self.step_s, self.moved, turned))
            seconds, distance, angle = map(sum, zip(*self._recent, strict=True))
            self.speed, self.swing_speed = distance / seconds, angle / seconds
        self.position, self.swing, self._started = position, swing, True


def idle(session: Session, seconds: float) -> None:
    """Log that much of the board's time, counted from its newest sample."""
    for _ in range(math.ceil(seconds / session.spec.tick_s)):
        session.read()


@contextmanager
def unattended(session: Session) -> Iterator[None]:
    """Disarm for a long computation, and catch up with the board after it.

    Lines have no checksum, so two could be spliced into a false one if their port overflowed.
    """
    session.stop()
    finished = threading.Event()

    def drain() -> None:
        while isinstance(session.rig, LinesRig) and not finished.wait(POLL_S):
            session.read()

    with ThreadPoolExecutor(1) as pool:
        draining = pool.submit(drain)
        try:
            yield
        finally:
            finished.set()
        draining.result()
    idle(session, 0.1)
