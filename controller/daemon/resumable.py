"""An estimator whose whole memory can go into a log, so that `replay` can start anywhere."""

from collections.abc import Sequence

import numpy as np

from controller.estimation.estimator import Estimator
from sim.jit import Floats
from sim.system import System


class ResumableEstimator(Estimator):
    def __init__(self, system: System, echo_ticks: int, delay_ticks: int, dead_zone: float) -> None:
        """It must undo the dead zone that the guard compensates, which may exceed the model's."""
        self.settings = echo_ticks, delay_ticks, dead_zone
        model = system.model.model_copy(update={"dead_zone": dead_zone})
        super().__init__(System(system.rig, model, system.task), echo_ticks, delay_ticks)

    def memory(self) -> list[list[float]]:
        return [array.ravel().tolist() for array in self._changing()]

    def recall(self, memory: Sequence[Sequence[float]]) -> None:
        for array, values in zip(self._changing(), memory, strict=True):
            array[...] = np.reshape(values, array.shape)

    def _changing(self) -> tuple[Floats, ...]:
        k = self._filter
        return k.z, k.P, k.sent, k.status, self._answer
