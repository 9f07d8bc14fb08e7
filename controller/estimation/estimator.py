"""The estimator that the loop calls, with its noise levels derived from the model."""

import math
from collections.abc import Sequence

import numpy as np

from controller.estimation import kalman
from sim.jit import Floats, bound, filler
from sim.plants import PLANTS
from sim.system import System

OFFSET_PRIOR_RAD = math.radians(0.5)
OFFSET_DRIFT_RAD = math.radians(0.02)  # in a second
TEMPO_PRIOR = 0.05
TEMPO_DRIFT = 0.003  # in a second
NOISE_FLOOR = 1e-3  # of each speed's range, in a second: no rig is free of noise
SPARE_HISTORY_TICKS = 4


def new_filter(
    system: System, echo_ticks: int, delay_ticks: float, dead_zone: float
) -> kalman.Filter:
    """The link's delay is a floor: the model's may add what the board can't see."""
    model, tick_s, n, axes = (
        system.model,
        system.tick_s,
        system.state_count,
        len(system.count_sizes),
    )
    delay_ticks = max(model.delay_ticks, delay_ticks)
    if system.discrete:
        delay_ticks = round(delay_ticks)
    extent = np.array(system.task.extent)
    angles = np.flatnonzero(system.periodic[:axes])
    # Measured positions follow from their speeds; all else is driven by noise of its own.
    driven = np.arange(n) >= (axes if n > axes else 0)

    constants = np.zeros((5, n + 2))
    constants[kalman.PRIOR, :n] = extent**2
    floor = driven * (NOISE_FLOOR * extent) ** 2 * tick_s
    constants[kalman.PROCESS, :n] = np.maximum(np.square(model.process_noise), floor)
    constants[kalman.DOUBT, :n] = driven * kalman.MODEL_ERROR**2
    constants[kalman.SENSOR, :axes] = np.square(model.sensor_noise) + system.count_sizes**2 / 12
    stride = extent[axes:] * tick_s if n == 2 * axes else extent[:axes]
    blur = 6.0 * np.sqrt(constants[kalman.SENSOR, :axes])
    constants[kalman.JUMP, :axes] = stride + 0.02 * extent[:axes] + blur
    if len(angles):
        constants[kalman.PRIOR, kalman.OFFSET] = OFFSET_PRIOR_RAD**2
        constants[kalman.PROCESS, kalman.OFFSET] = OFFSET_DRIFT_RAD**2 * tick_s
    tracks_tempo = system.rig.kind in PLANTS and not model.linear
    if tracks_tempo:
        omega2_error = model.uncertainty.get("omega2", 0.0) / model.parameters["omega2"]
        constants[kalman.PRIOR, kalman.TEMPO] = max(omega2_error / 2, TEMPO_PRIOR) ** 2
        constants[kalman.PROCESS, kalman.TEMPO] = TEMPO_DRIFT**2 * tick_s

    history = max(math.ceil(delay_ticks), echo_ticks) + SPARE_HISTORY_TICKS
    return kalman.Filter(
        system.dynamics,
        tick_s,
        max(echo_ticks, 1),
        float(delay_ticks),
        dead_zone,
        angle=int(angles[0]) if len(angles) else -1,
        omega2=system.plant.parameters.index("omega2") if tracks_tempo else -1,
        offset=model.angle_offset,
        constants=constants,
        z=np.zeros(n + 2),
        P=np.zeros((n + 2, n + 2)),
        sent=np.zeros((history, system.action_count)),
        ahead=np.zeros(n),
        status=np.zeros(3),
    )


def simulated_filter(system: System) -> kalman.Filter:
    """The daemon cancels the dead zone and the known angle offset, so runs without it have none."""
    return new_filter(system, echo_ticks=1, delay_ticks=0, dead_zone=0.0)._replace(offset=0.0)


class Estimator:
    """Call `update` with each sample, and `commit` with the answer to it.

    `state` (now) and `ahead` (when the answer takes effect) are overwritten by each update.
    """

    def __init__(
        self,
        system: System,
        echo_ticks: int = 1,
        delay_ticks: int = 0,
        dead_zone: float | None = None,
    ) -> None:
        """`dead_zone` is the one that the guard compensates, if that is not the model's."""
        dead_zone = system.model.dead_zone if dead_zone is None else float(dead_zone)
        self.settings = echo_ticks, delay_ticks, dead_zone
        self._filter = new_filter(system, *self.settings)
        self.state = self._filter.z[: kalman.TEMPO]
        self.ahead = self._filter.ahead
        sample = np.zeros(len(system.count_sizes) + system.action_count)
        self._positions, self._applied = np.split(sample, [-system.action_count])
        self._answer = np.zeros(system.action_count)
        self._take_sample, self._take_answer = filler(sample), filler(self._answer)
        arguments = self._filter, self._answer, self._positions, self._applied, 1
        self._observe = bound(kalman.observe, *arguments)

    def update(
        self, positions: Sequence[float], applied: Sequence[float], elapsed_ticks: int = 1
    ) -> None:
        self._take_sample(*positions, *applied)
        self._observe(self._filter, self._answer, self._positions, self._applied, elapsed_ticks)

    def commit(self, command: Sequence[float]) -> None:
        self._take_answer(*command)

    def adopt(self, other: "Estimator") -> None:
        """Carry on from another estimator of the same rig."""
        mine, theirs = self._filter, other._filter
        mine.z[:], mine.P[:], mine.status[:] = theirs.z, theirs.P, theirs.status
        mine.z[kalman.TEMPO] = 0.0  # it was relative to the other model
        mine.P[kalman.TEMPO] = mine.P[:, kalman.TEMPO] = 0.0
        mine.P[kalman.TEMPO, kalman.TEMPO] = mine.constants[kalman.PRIOR, kalman.TEMPO]
        mine.ahead[:], self._answer[:] = theirs.ahead, other._answer
        mine.sent[:] = theirs.sent.take(range(len(mine.sent)), axis=0, mode="clip")

    def memory(self) -> list[list[float]]:
        """All that it has learned, from which `recall` carries on exactly."""
        return [array.ravel().tolist() for array in self._changing()]

    def recall(self, memory: Sequence[Sequence[float]]) -> None:
        for array, values in zip(self._changing(), memory, strict=True):
            array[...] = np.reshape(values, array.shape)

    def _changing(self) -> tuple[Floats, ...]:
        kept = self._filter
        return kept.z, kept.P, kept.sent, kept.status, self._answer

    @property
    def surprise(self) -> float:
        """The last squared prediction error over its expected size: about 1 or less is healthy."""
        return self._filter.status.item(kalman.SURPRISE)

    @property
    def angle_offset(self) -> float:
        """What the pole's sensor reads when the pole is truly upright."""
        return self._filter.z.item(kalman.OFFSET)

    @property
    def omega2_ratio(self) -> float:
        """The pole's ω² over the model's, as seen while it swung."""
        return math.exp(2.0 * self._filter.z.item(kalman.TEMPO))
