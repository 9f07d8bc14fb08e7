"""Waiting, disarmed, until a rig is calm enough to probe."""

import math
from collections import deque

from controller.learn.watch import Watch
from hardware.errors import SwingupError

STILL_S, CALM_S, PATIENCE_S = 0.4, 1.5, 60.0
STILL, CALM = 0.005, 0.12  # of the axis's reach, from end to end of its motion
CALM_SWING_RAD = 2.0
MAX_OFFSET_RAD = math.radians(20)


def await_rest(watch: Watch) -> float:
    """Returns how far the driven axis still moves by itself."""
    tick_s = watch.session.spec.tick_s
    recent: deque[tuple[float, float]] = deque(maxlen=math.ceil(CALM_S / tick_s))
    every = math.ceil(STILL_S / tick_s)
    position = swing = 0.0
    for count, _ in enumerate(watch.during(PATIENCE_S), start=1):
        position += watch.moved
        swing += math.remainder(watch.swing - swing, math.tau)
        recent.append((position, swing))
        if count % every:
            continue
        play, sweep = (max(values) - min(values) for values in zip(*recent, strict=True))
        whole = len(recent) == recent.maxlen
        if play < (CALM if whole else STILL) * watch.reach and sweep < (
            CALM_SWING_RAD if whole else STILL
        ):
            middle = max(angle for _, angle in recent) - sweep / 2
            if abs(math.remainder(middle, math.tau)) < MAX_OFFSET_RAD:
                return float(play)
            if whole:
                raise SwingupError(
                    f"The pole hangs at {math.degrees(middle + math.pi) % 360:.0f}°, not 180°. "
                    "Let it hang freely. If it does, correct `units` and `offsets` in the rig "
                    "file's [lines] table, so that upright is 0."
                )
    raise SwingupError(
        f"The rig kept moving for {PATIENCE_S:g} s with its motor off. Steady it, let the pole "
        "hang, and try again. If it is still, check its sensors and their units."
    )
