"""A plant and reward in the user's own Python file.

The file runs only when the user names a rig file that names it. The copy of a rig in a policy
or a log declares the same states, and has no code.
"""

import hashlib
import inspect
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cache
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from traceback import extract_tb
from types import ModuleType
from typing import NoReturn

import numpy as np
from pydantic import ConfigDict

from hardware.errors import SwingupError
from hardware.files import check_size
from sim.jit import Floats, inline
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


def _blame(path: Path, error: BaseException) -> str:
    """The error, and the line of the user's file that it came from."""
    lines = [at.lineno for at in extract_tb(error.__traceback__) if at.filename == str(path)]
    if isinstance(error, SyntaxError):
        return f"{path}, line {error.lineno}: {error.msg}."
    return f"{path}{f', line {lines[-1]}' if lines else ''}: {type(error).__name__}: {error}."


def _check_call(
    path: Path, function: Callable[..., object], shape: tuple[int, ...], *arguments: Floats
) -> None:
    form = f"{function.__name__}({', '.join('sap'[: len(arguments)])})"
    try:
        returned = function(*arguments)
    except Exception as error:
        raise SwingupError(
            f"{_blame(path, error)} It is called as {form}, with arrays of numbers."
        ) from error
    with suppress(ValueError, TypeError):
        if (found := np.array(returned, dtype=float)).shape == shape and not np.isnan(found).any():
            return
    wanted = f"a tuple of {shape[0]} numbers, one for each state" if shape else "one number"
    raise SwingupError(f"{form} in {path} must return {wanted}, not {returned!r:.80}.")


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
    except (Exception, SystemExit) as error:
        raise SwingupError(f"{_blame(code, error)} Correct the file.") from error
    discrete = hasattr(module, "next_state")
    if discrete == hasattr(module, "dynamics") or not hasattr(module, "reward"):
        raise SwingupError(
            f"{code} must define reward(s, a), and either dynamics(s, a, p) or next_state(s, a, p)."
        )
    equations = module.next_state if discrete else module.dynamics
    s = np.array([state.start for state in states.values()])
    a, p = np.zeros(len(actions)), np.array(list(parameters.values()), dtype=float)
    _check_call(code, equations, s.shape, s, a, p)
    _check_call(code, module.reward, (), s, a)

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
