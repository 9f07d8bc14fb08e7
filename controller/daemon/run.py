"""All that `swingup run` does, as one call."""

import math
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from controller.daemon.commands import handle
from controller.daemon.console import Console
from controller.daemon.control import ControlServer
from controller.daemon.loop import Loaded, Loop, ticks_in
from controller.daemon.progress import Outcome
from controller.daemon.service import Daemon
from controller.daemon.session import FaultError, Session
from controller.logs.writer import Rotation
from controller.policy.policy import Policy
from controller.view.link import ViewerLink, ViewOptions
from hardware.errors import SwingupError
from hardware.rig import LinkError

RECONNECT_S = 10.0


@dataclass(frozen=True)
class RunResult:
    outcome: Outcome  # of the stretch since the rig was last armed
    logs: list[Path]  # more than one if the log rotated
    timing: dict[str, float]
    realtime: bool
    refit_advised: bool

    def to_dict(self) -> dict[str, Any]:
        rest = {key: value for key, value in vars(self).items() if key != "outcome"}
        return self.outcome._asdict() | {"log": self.logs[0]} | rest

    def describe(self) -> str:
        outcome, timing = self.outcome, self.timing
        verdict = (
            f"{'Balanced' if outcome.balanced else 'Not balanced'} after {outcome.seconds:g} s"
        )
        details = []
        if outcome.swing_up_s is not None:
            details.append(f"up in {outcome.swing_up_s:.2f} s")
        if outcome.wobble_deg is not None:
            details.append(f"wobble {outcome.wobble_deg:.2f}° RMS")
        if outcome.falls:
            details.append(f"falls: {outcome.falls}")
        parts = f", and {len(self.logs) - 1} more parts" if len(self.logs) > 1 else ""
        return (
            f"{verdict}{': ' if details else ''}{', '.join(details)}.\n"
            f"{timing['ticks']:,} ticks answered in {timing['median_us']:.0f} µs (median) and "
            f"{timing['p99_us']:.0f} µs (p99); {timing['missed']:,} missed.\n"
            f"Log: {self.logs[0]}{parts}"
        )


def run(
    policy: Policy,
    address: str,
    seconds: float | None = None,
    log: Path | None = None,
    *,
    page: bool = False,
    view: ViewOptions | None = None,
    on_page: Callable[[str], object] | None = None,
    arm: bool = True,
    reconnect_s: float | None = None,
    rotation: Rotation | None = None,
    dither: float = 0.0,
    seed: int = 0,
    name: str | None = None,
    policy_name: str = "(in memory)",
    quiet: bool = False,
) -> RunResult:
    """Drive the rig at `address`, which `policy.system.rig` describes.

    With `seconds`, of the board's time, a fault or a lost link ends the run with an error.
    Without, the daemon waits to be armed again, and ends on a signal or `swingup stop --exit`.
    `page=True` serves the live page, and `on_page` is given its address before arming.
    """
    rig = policy.system.rig
    ticks = ticks_in(math.inf if seconds is None else seconds, rig.tick_s)
    if reconnect_s is None:
        reconnect_s = 0.0 if math.isfinite(ticks) else RECONNECT_S
    if not reconnect_s >= 0.0:
        raise SwingupError(f"--reconnect takes 0 or more seconds, or inf; got {reconnect_s}.")
    view = view or (ViewOptions(page=True) if page else None)
    with ExitStack() as stack:
        console = Console(quiet)
        stack.callback(console.close)
        control = ControlServer(name, rig.name)
        stack.callback(control.close)
        viewer = ViewerLink(view, control.name, rig) if view else None
        if viewer:
            stack.callback(viewer.close)
        loaded = Loaded.of(policy)
        if viewer:
            viewer.wait_ready()
            if viewer.url:
                console.say(f"Live page: {viewer.url}")
                if on_page:
                    on_page(viewer.url)
        session = Session(rig, address, log, rotation=rotation, dither=dither, seed=seed)
        stack.enter_context(session)
        if viewer:
            session.log.listeners.append(viewer.pass_on)
        daemon = Daemon(Loop(session, loaded), control.name, policy_name, console, viewer)
        control.start(partial(handle, daemon))
        console.say(f"Connected to {address} as {control.name}. Logging to {session.log.path}")
        try:
            daemon.serve(ticks, arm, reconnect_s)
            if session.fault:
                raise FaultError(session.fault)
        except (FaultError, LinkError) as error:
            error.args = (f"{error} The log is {session.log.path}",)
            raise
    status = daemon.status()
    return RunResult(
        daemon.last_outcome,
        session.log.parts,
        status["timing"],
        status["realtime"],
        status["refit_advised"],
    )
