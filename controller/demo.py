"""The whole job on a simulated rig: train, swing up, log and refit."""

import webbrowser
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from typing import Any

from controller.daemon.run import RunResult, run
from controller.refit.pipeline import refit
from controller.training.train import Trained
from controller.training.trial import describe
from hardware.errors import SwingupError
from sim.rigfile import RigFile
from sim.serve import simulator


@dataclass(frozen=True)
class Demo:
    trained: Trained
    run: RunResult
    refit: dict[str, Any]  # as `swingup refit --json` prints it, or only an `error`

    def to_dict(self) -> dict[str, Any]:
        return self.run.to_dict() | {"trial": asdict(self.trained.trial), "refit": self.refit}

    def describe(self) -> str:
        steps = {
            "Train": describe(self.trained.trial),
            "Run": self.run.describe(),
            "Refit": self.refit.get("error") or self._compared_with_truth(),
        }
        return "\n".join(
            f"{step:7}{text}".replace("\n", "\n" + " " * 7) for step, text in steps.items()
        )

    def _compared_with_truth(self) -> str:
        truth, found = self.trained.policy.system.model, self.refit.get("physical") or {}
        lines = [
            f"{name} {found[name]:.4g} (the simulator's is {truth.parameters[name]:.4g})"
            for name in ("omega2", "gain", "drag")
            if found.get(name) is not None
        ]
        if (delay_s := self.refit.get("delay_s")) is not None:
            lines.append(
                f"delay {1e3 * delay_s:.3g} ms (the simulator's is {1e3 * truth.delay_s:.3g} ms)"
            )
        return "\n".join([*lines, f"A, B and σ: swingup refit {self.run.logs[0]}"])


def demonstrate(
    rig: RigFile,
    training: Callable[[], Trained],
    seconds: float,
    page: bool,
    say: Callable[[str], None],
) -> Demo:
    """With `page`, it runs in real time in a browser; otherwise in lockstep, as fast as it can."""
    dither = 0.02 if rig.kind == "linear" else 0.0  # under linear feedback alone, B can't be seen
    with ExitStack() as stack:
        with ThreadPoolExecutor(1) as pool:  # the simulator takes about as long to start
            starting = pool.submit(stack.enter_context, simulator(rig, lockstep=not page))
            trained = training()
        address = starting.result()
        say(f"Running a simulated {rig.name}.")
        result = run(
            trained.policy, address, seconds, page=page, dither=dither, on_page=webbrowser.open
        )
    say("Refitting the model from the log.")
    try:
        return Demo(trained, result, refit(result.logs, rig).report)
    except SwingupError as error:
        return Demo(trained, result, {"error": str(error)})
