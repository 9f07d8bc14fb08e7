"""The file that `swingup refit` writes, and that `train --model` and `sim --model` read."""

import json
import math
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from hardware.errors import SwingupError
from hardware.files import read_text, replacing
from hardware.schema import Table, validated
from hardware.stored import refuse_newer
from sim.model import Model
from sim.rigfile import RigFile
from sim.system import System

FORMAT = "swingup-fit"
VERSION = 1
MAX_FIT_BYTES = 5_000_000


class FitFile(Table):
    format: Literal["swingup-fit"] = "swingup-fit"
    version: Literal[1] = 1
    plant: str | None  # None for plain named states
    states: tuple[str, ...]
    physical: Model | None = None
    linear: Model | None = None
    delay_is_known: bool = True  # if not, the rig file's is used
    report: dict[str, Any] = Field(default_factory=dict)  # for people, as `--json` prints it

    @property
    def is_whole(self) -> bool:
        return bool(self.physical or self.linear)

    def save(self, path: Path) -> None:
        with replacing(path) as file:
            file.write(self.model_dump_json(indent=1).encode() + b"\n")


def read_fit(path: Path) -> FitFile:
    try:
        data = json.loads(read_text(path, "model file", MAX_FIT_BYTES))
    except (ValueError, RecursionError):
        data = None
    if not isinstance(data, dict) or data.get("format") != FORMAT:
        raise SwingupError(
            f"{path} is not a model file, or is cut short. `swingup refit --out` writes one."
        )
    refuse_newer(data.get("version"), VERSION, path, "model file")
    return validated(FitFile, data, str(path))


def load_model(path: Path | str, rig: RigFile, linear: bool = False) -> Model:
    """The file's physical model at the rig's tick; A and B if it has none, or if `linear`."""
    fit, plant = read_fit(Path(path)), rig.plant
    if fit.states != plant.states:
        raise SwingupError(
            f"{path} is a model of {', '.join(fit.states)}, and the state of {rig.name} is "
            f"{', '.join(plant.states)}. Refit with `--rig {rig.name}`, from logs of that rig."
        )
    if fit.physical:
        model = _physical_for(rig, fit.physical, f"{path} is a model of a {fit.plant}")
        if linear:
            model = _changed(model, linear=System(rig, model).linearised())
    elif fit.linear:
        model = _linear_for(rig, fit.linear, Path(path))
    else:
        raise SwingupError(
            f"{path} has no whole model: its logs didn't show how the action moves the rig. "
            "Refit from a log in which the motor swings the pole."
        )
    if not fit.delay_is_known:
        model = _changed(model, delay_s=rig.tick_s if rig.delay_s is None else rig.delay_s)
    return validated(Model, model.model_dump(), f"{path}, at the tick of {rig.name}")


def _changed(model: Model, **changes: object) -> Model:
    return model.model_copy(update=changes)


def _physical_for(rig: RigFile, model: Model, what: str) -> Model:
    known, names = model.parameters | rig.drive_parameters, rig.plant.parameters
    if not set(names) <= set(known):
        raise SwingupError(
            f"{what}, and {rig.name} is a {rig.kind}. Refit with `--rig {rig.name}`."
        )
    for name in names:
        if known[name] < 0.0 or (known[name] == 0.0 and name in ("omega2", "gain")):
            raise SwingupError(f"{what} whose {name} is {known[name]:g}, which can't be. Refit it.")
    growth = math.sqrt(rig.tick_s / model.tick_s)
    fitted = set(names) - set(rig.drive_parameters)
    return _changed(
        model,
        tick_s=rig.tick_s,
        parameters={name: known[name] for name in names},
        uncertainty={name: error for name, error in model.uncertainty.items() if name in fitted},
        dead_zone=0.0 if rig.stepper else model.dead_zone,
        process_noise=tuple(growth * sigma for sigma in model.process_noise),
    )


def _linear_for(rig: RigFile, model: Model, path: Path) -> Model:
    if not math.isclose(model.tick_s, rig.tick_s, rel_tol=1e-3):
        raise SwingupError(
            f"{path} has only A and B, for a tick of {model.tick_s:g} s, and the tick of "
            f"{rig.name} is {rig.tick_s:g} s. Change tick_s in the rig file, or refit."
        )
    # The task's ranges follow from the physical parameters, so the rig file lends its own.
    parameters = rig.model().parameters if rig.plant.parameters else {}
    sensors = model.sensor_noise[: len(rig.plant.measured)]
    return _changed(model, tick_s=rig.tick_s, parameters=parameters, sensor_noise=sensors)
