"""One try of a policy on the rig."""

from typing import NamedTuple

from controller.daemon.loop import Loaded, Loop
from controller.daemon.progress import Outcome
from controller.daemon.realtime import undisturbed
from controller.daemon.session import FaultError, Session
from controller.learn.parking import Drive, park
from controller.learn.watch import SPEED_WINDOW_S, Watch
from sim.model import Model

HOLD_S = 5.0
SETTLING_S = 0.5  # the hold is counted from after the catch
PARK_S = 2.0


class Attempt(NamedTuple):
    outcome: Outcome
    motor_s: float  # all of a failure; of a success, until the pole was up for good
    failure: str | None


def attempt(session: Session, loaded: Loaded, patience_s: float) -> Attempt:
    """Swing up within `patience_s`, hold, and disarm.

    Reaching the limit of travel is the policy's failure. Any other fault is the rig's or the
    user's, and is raised, so that the drive stays off.
    """
    tick_s = session.spec.tick_s
    loop = Loop(session, loaded)
    failure = None
    with undisturbed():
        session.arm()
        loop.begin()
        first_tick, progress = session.ticks, loop.progress
        try:
            while not failure and progress.ticks_up * tick_s < SETTLING_S + HOLD_S:
                loop.tick()
                if (progress.ticks - progress.ticks_up) * tick_s > patience_s:
                    failure = f"The pole was not up to stay within {patience_s:.0f} s."
                    park(Watch(session), _drive_of(loaded.policy.system.model), seconds=PARK_S)
        except FaultError as error:
            if error.fault.name != "position_limit":
                raise
            failure = f"{session.spec.axes[0].name} reached its limit."
        ticks = session.ticks - first_tick - (0 if failure else progress.ticks_up)
        session.stop()
    return Attempt(progress.outcome(), ticks * tick_s, failure)


def _drive_of(model: Model) -> Drive:
    p = model.parameters
    lag_s = model.delay_s + model.tick_s + SPEED_WINDOW_S / 2
    return Drive(p["gain"], p.get("drag", 0.0), p.get("dry", 0.0) / p["gain"], lag_s)
