"""A plant and reward in the user's own Python file.

The file runs only when the user names a rig file that names it. The copy of a rig in a policy
or a log declares the same states, and has no code.
"""

import hashlib
import inspect
import sys
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import NoReturn

import numpy as np
from pydantic import ConfigDict

from hardware.errors import SwingupError
from hardware.files import check_size
from sim.jit import inline
from sim.plant import Parameters, Physics, Plant, Task
from sim.plants.declared import Action, State, TaskSettings, declared_task, measured_states

MAX_CODE_BYTES = 1_000_000
SLOWEST_HOLD_TICKS = 10


class UserPhysics(Physics):
    """Any names, each with a number."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, float]

    def lumped(self) -> dict[str, float]:
        return dict(self.__pydantic_extra__)


@cache
def _run_file(path: Path, content_hash: str) -> ModuleType:
    spec = spec_from_file_location(f"swingup_plant_{content_hash}", path)
    assert spec and spec.loader
    module = sys.modules[spec.name] = module_from_spec(spec)
    # Not through the loader, whose bytecode cache misses an edit made within the same second.
    exec(compile(path.read_bytes(), path, "exec"), vars(module))
    for value in vars(module).values():
        if inspect.isfunction(value) and value.__module__ == spec.name:
            inline(value, allocates=True)
    return module


def _checked(path: Path, what: str, attempt: Callable[[], object], shape: tuple[int, ...]) -> None:
    try:
        found = np.array(attempt(), dtype=float).shape
    except Exception as error:
        raise SwingupError(f"{what} in {path} failed: {error!r}. Correct the file.") from error
    if found != shape:
        wanted = f"a tuple of {shape[0]} numbers, one for each state" if shape else "one number"
        raise SwingupError(f"{what} in {path} must return {wanted}.")


def user_plant(
    name: str,
    states: dict[str, State],
    actions: dict[str, Action],
    settings: TaskSettings,
    tick_s: float,
    parameters: Parameters,
    code: Path | None,
) -> Plant:
    def not_named(*arguments: object) -> NoReturn:
        raise unnamed_code_error(name)

    plant = Plant(
        name=name,
        states=tuple(states),
        measured=measured_states(states),
        actions=tuple(actions),
        angles=tuple(key for key, state in states.items() if state.angle),
        parameters=tuple(parameters),
        equations=not_named,
        reward=not_named,
        task=not_named,
        physics=UserPhysics,
    )
    if code is None:
        return plant
    check_size(code, "plant file", MAX_CODE_BYTES)
    try:
        module = _run_file(code, hashlib.sha256(code.read_bytes()).hexdigest()[:16])
    except Exception as error:
        raise SwingupError(f"{code} failed to run: {error!r}. Correct the file.") from error
    discrete = hasattr(module, "next_state")
    if discrete == hasattr(module, "dynamics") or not hasattr(module, "reward"):
        raise SwingupError(
            f"{code} must define reward(s, a), and either dynamics(s, a, p) or next_state(s, a, p)."
        )
    equations = module.next_state if discrete else module.dynamics
    s = np.array([state.start for state in states.values()])
    a, p = np.zeros(len(actions)), np.array(list(parameters.values()), dtype=float)
    _checked(code, equations.__name__, lambda: equations(s, a, p), s.shape)
    _checked(code, "reward", lambda: module.reward(s, a), ())

    def task(p: Parameters, limits: Parameters) -> Task:
        poles = compiled.poles(p, tick_s)
        rate = float(np.maximum(poles.real, np.abs(poles.imag)).max())  # of falling, or of swinging
        hold_s = 0.3 / max(rate, 0.3 / (SLOWEST_HOLD_TICKS * tick_s))
        return declared_task(states, settings, hold_s, 60.0 * max(hold_s, tick_s))

    compiled = replace(
        plant, equations=equations, reward=module.reward, task=task, discrete=discrete
    )
    return compiled


def unnamed_code_error(name: str) -> SwingupError:
    return SwingupError(
        f"This needs the equations in {name}, and a policy or log never runs code by itself. "
        "Name the rig file too."
    )
