"""Any rig as a Gymnasium environment: simulated in this process, or connected and guarded."""

from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec

from controller.daemon.session import FaultError, Session
from controller.episodes.blind import system_for
from controller.episodes.connected import HOST_WAS_LATE, ConnectedEpisodes
from controller.episodes.rig import RigEpisodes
from controller.episodes.simulated import SimulatedEpisodes
from hardware.errors import SwingupError
from sim.jit import Floats
from sim.rigfile import load_rig
from sim.system import System

ID = "swingup/Rig-v0"
ENTRY_POINT = f"{__name__}:RigEnv"


class RigEnv(gymnasium.Env[Floats, Any]):
    """Observations are states, and actions lie in [−1, 1]. `gamma` is the task's discount."""

    def __init__(
        self,
        rig: str | Path | System = "cartpole",
        connect: str | None = None,
        seconds: float | None = None,
        log: str | Path | None = None,
    ) -> None:
        """`seconds` is an episode's length. `log` is a new file or a folder, with `connect`."""
        if log and not connect:
            raise SwingupError("Only a connected rig is logged. Give `connect`, or no `log`.")
        if not isinstance(rig, System):
            system = system_for(load_rig(rig)) if connect else System(load_rig(rig))
        else:
            system = rig
        self.system, self.gamma = system, system.task.gamma
        self._connect, self._seconds, self._log = connect, seconds, Path(log) if log else None
        self._cleanup = ExitStack()
        reach = np.where(system.periodic, np.pi, 2.0 * np.array(system.task.extent))
        self.observation_space = gymnasium.spaces.Box(-reach, reach, dtype=np.float64)
        self.action_space = gymnasium.spaces.Box(-1.0, 1.0, (system.action_count,))
        self._reach, self._seen = reach, np.zeros(system.state_count)
        self.spec = EnvSpec(
            ID, ENTRY_POINT, kwargs={"rig": rig, "connect": connect, "seconds": seconds}
        )

    @cached_property
    def episodes(self) -> RigEpisodes:
        """Made on first use: Gymnasium's tools build spare copies, and a rig has one driver."""
        if not self._connect:
            return SimulatedEpisodes(self.system, self._seconds)
        session = self._cleanup.enter_context(Session(self.system.rig, self._connect, self._log))
        return ConnectedEpisodes(self.system, session, self._seconds)

    @property
    def spec(self) -> EnvSpec | None:
        return self._spec

    @spec.setter
    def spec(self, spec: EnvSpec | None) -> None:
        """`gymnasium.make` sets this too, and can't know that a seed doesn't repeat a real rig."""
        self._spec = spec
        if spec:
            spec.nondeterministic = bool(self._connect)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Floats, dict[str, Any]]:
        """With options={"anywhere": True}, a simulated rig starts at a random state."""
        super().reset(seed=seed)
        if isinstance(self.episodes, SimulatedEpisodes):
            self.episodes.random = self.np_random
        return self._observe(self.episodes.reset(bool((options or {}).get("anywhere")))), {}

    def step(self, action: Any) -> tuple[Floats, float, bool, bool, dict[str, Any]]:
        """A step that comes too late for the board is a truncation. Other faults raise."""
        a = np.asarray(action, dtype=float).ravel()
        if a.shape != self.action_space.shape or not np.isfinite(a).all():
            self.episodes.abandon()
            raise SwingupError(
                f"An action is one finite number for each of "
                f"{', '.join(self.system.plant.actions)}; got {action!r}."
            )
        try:
            state, reward, terminated, truncated = self.episodes.step(a.clip(-1.0, 1.0))
        except FaultError as error:
            if error.fault.name != HOST_WAS_LATE:
                raise
            return self._seen.copy(), 0.0, False, True, {"fault": HOST_WAS_LATE}
        return self._observe(state), reward, terminated, truncated, {}

    def close(self) -> None:
        vars(self).pop("episodes", None)
        self._cleanup.close()

    def _observe(self, state: Floats) -> Floats:
        self._seen = self.system.wrapped(state).clip(-self._reach, self._reach)
        return self._seen.copy()


gymnasium.register(ID, ENTRY_POINT)
