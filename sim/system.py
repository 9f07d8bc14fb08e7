"""A rig together with a model of it: all that training, estimation and simulation start from."""

import math
from functools import cached_property

import numpy as np
from numba.core.errors import NumbaError, UnsupportedBytecodeError
from numpy.typing import ArrayLike

from hardware.errors import SwingupError
from sim import dynamics
from sim.dynamics import Dynamics
from sim.jit import Floats
from sim.mechanics import wrap
from sim.model import Linear, Model
from sim.near_upright import task_near_upright
from sim.plant import Task
from sim.plants import PLANTS
from sim.plants.user import UserPhysics, unnamed_code_error
from sim.rigfile import RigFile

# Runge-Kutta diverges once its step times the fastest mode's rate passes 2.8.
STEP_TIMES_RATE, SLOWEST_RATE, FASTEST_RATE = 1.5, 25.0, 1e4


class System:
    def __init__(self, rig: RigFile, model: Model | None = None, task: Task | None = None) -> None:
        """`model` defaults to the one that the rig file states, and `task` follows from it."""
        self.rig = rig
        self.plant = rig.plant
        self.model = model or rig.model()
        self.tick_s = rig.tick_s
        self.state_count = len(self.plant.states)
        self.action_count = len(self.plant.actions)
        self.periodic = np.array([name in self.plant.angles for name in self.plant.states])
        self.limits = np.array([rig.limits.get(name, math.inf) for name in self.plant.states])
        self.count_sizes = np.array([1.0 / axis.counts_per_unit for axis in rig.spec.axes])
        self.discrete = self.plant.discrete or self.model.linear is not None
        self._check_model()
        self.task = task or self._derive_task()
        self._check_task()

    def _check_model(self) -> None:
        model, plant = self.model, self.plant
        sizes = [len(model.process_noise), len(model.sensor_noise)]
        wanted = [self.state_count, len(plant.measured)]
        if model.linear:
            sizes += np.shape(model.linear.B)
            wanted += [self.state_count, self.action_count]
        if sizes != wanted or not (model.linear or set(plant.parameters) <= set(model.parameters)):
            raise SwingupError(
                f"The model is not one of a {plant.name}. Refit it with `--rig {self.rig.name}`."
            )
        if not math.isclose(model.tick_s, self.tick_s, rel_tol=1e-6):
            raise SwingupError(
                f"The model's tick is {model.tick_s:g} s, and the rig's is {self.tick_s:g} s. "
                "Refit it from logs of this rig."
            )

    def _derive_task(self) -> Task:
        if self.model.linear and self.rig.kind in PLANTS:
            task = task_near_upright(self.rig, self.model.linear)
        else:
            task = self.plant.task(self.model.parameters, self.rig.limits)
        hold_ticks = max(1, round(task.hold_s / self.tick_s))
        return task.model_copy(update={"hold_s": hold_ticks * self.tick_s})

    def _check_task(self) -> None:
        for name in ("extent", "detail", "start", "start_spread", "tolerance", "nodes"):
            size = len(getattr(self.task, name))
            if size != self.state_count and (size or name != "nodes"):
                states = ", ".join(self.plant.states)
                raise SwingupError(f"The task's {name} needs one number for each of {states}.")

    @cached_property
    def dynamics(self) -> Dynamics:
        plant = self.plant
        if plant.physics is UserPhysics and not self.rig.code:
            raise unnamed_code_error(plant.name)
        try:
            return self._compile()
        except (NumbaError, UnsupportedBytecodeError) as error:
            lines = str(error).splitlines()
            cause = [line for line in lines if line.strip() and "nopython" not in line][:3]
            raise SwingupError(
                f"{plant.name} can't be compiled: {' '.join(cause)[:300]} Keep to what Numba "
                "supports (`math`, NumPy and loops), import at the top of the file, and "
                "return only floats: 0.0, not 0."
            ) from error

    def _compile(self) -> Dynamics:
        plant, sizes = self.plant, (self.state_count, self.action_count)
        max_step_s = self.tick_s
        if self.model.linear:
            p = np.hstack([self.model.linear.A, self.model.linear.B]).ravel()
            step = dynamics.linear_step(*sizes)
        else:
            p = np.array([self.model.parameters[name] for name in plant.parameters], dtype=float)
            if plant.discrete:
                step = dynamics.discrete_step(plant.equations, *sizes, len(p))
            else:
                step = dynamics.runge_kutta_step(plant.equations, *sizes, len(p))
                fastest = np.abs(plant.poles(self.model.parameters, self.tick_s)).max()
                max_step_s = STEP_TIMES_RATE / min(max(fastest, SLOWEST_RATE), FASTEST_RATE)
        weights = np.array(self.task.weights, dtype=float)
        reward = dynamics.compiled_reward(plant.reward, *sizes, len(weights))
        return Dynamics(step, reward, p, weights, float(max_step_s))

    def with_parameters(self, **parameters: float) -> "System":
        changed = {"parameters": self.model.parameters | parameters}
        return System(self.rig, self.model.model_copy(update=changed), self.task)

    def with_uncertainty(self, fraction: float) -> "System":
        """For a rig whose parameters may each be up to `fraction` away from the model's."""
        if not 0.0 <= fraction < 1.0:
            raise SwingupError(f"An uncertainty of {fraction:g} is not a fraction; 20% is 0.2.")
        known, settings = self.model.uncertainty, self.rig.drive_parameters
        errors = {
            name: max(known.get(name, 0.0), abs(value) * fraction / math.sqrt(3.0))
            for name, value in self.model.parameters.items()
            if name not in settings
        }
        return System(self.rig, self.model.model_copy(update={"uncertainty": errors}), self.task)

    @property
    def parameter_errors(self) -> dict[str, float]:
        """The standard errors that bear on the equations, none above a quarter of its value."""
        errors, values = self.model.uncertainty, self.model.parameters
        names = [] if self.model.linear else [name for name in values if errors.get(name)]
        return {name: min(errors[name], abs(values[name]) / 4) for name in names}

    def drawn(self, random: np.random.Generator) -> "System":
        """A rig that this one might really be."""
        values, reach = self.model.parameters, math.sqrt(3.0)
        return self.with_parameters(
            **{
                name: values[name] + error * random.uniform(-reach, reach)
                for name, error in self.parameter_errors.items()
            }
        )

    def rows(self, states: ArrayLike) -> Floats:
        """A checked copy of one state or many, as kernels take them."""
        s = np.array(states, dtype=float, order="C", ndmin=2)
        if s.ndim != 2 or s.shape[1] != self.state_count:
            raise SwingupError(f"A state is {', '.join(self.plant.states)}; got shape {s.shape}.")
        return s

    def _pairs(self, states: ArrayLike, actions: ArrayLike) -> tuple[Floats, Floats]:
        s = self.rows(states)
        a = np.empty((len(s), self.action_count))
        a[:] = np.reshape(actions, (-1, self.action_count)) if np.ndim(actions) else actions
        return s, a

    def step(
        self, states: ArrayLike, actions: ArrayLike, duration_s: float | None = None
    ) -> Floats:
        """f(s, a) without noise or end stops, for one state or rows of them; by default a tick."""
        s, a = self._pairs(states, actions)
        duration_s = self.tick_s if duration_s is None else float(duration_s)
        dynamics.advance_each(self.dynamics, s, a, duration_s)
        return s.reshape(np.shape(states))

    def reward(self, states: ArrayLike, actions: ArrayLike) -> Floats:
        """The reward a second of each row. Returns discount it by exp(−t / task.horizon_s)."""
        s, a = self._pairs(states, actions)
        rates = np.empty(len(s))
        dynamics.reward_each(self.dynamics, s, a, rates)
        return rates

    def wrapped(self, states: ArrayLike) -> Floats:
        s = np.asarray(states, dtype=float)
        return np.where(self.periodic, wrap(s), s)

    def at_goal(self, states: ArrayLike) -> np.ndarray[tuple[int, ...], np.dtype[np.bool_]]:
        """Whether each state counts as balanced."""
        return np.asarray(np.all(np.abs(self.wrapped(states)) <= self.task.tolerance, axis=-1))

    def linearised(self) -> Linear:
        """A and B about the goal. Dry friction has no derivative there, and is left out."""
        smooth = self.with_parameters(dry=0.0)
        nudges = 1e-6 * np.eye(self.state_count + self.action_count)
        s, a = np.hsplit(nudges, [self.state_count])
        slopes = (smooth.step(s, a) - smooth.step(-s, -a)).T / 2e-6
        A, B = np.hsplit(slopes, [self.state_count])
        return Linear(A=A.tolist(), B=B.tolist())
