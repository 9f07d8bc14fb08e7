"""s' = A·s + B·a of any size, with a quadratic cost."""

from sim.jit import Floats, inline
from sim.model import Linear
from sim.plant import Physics, Plant
from sim.plants.declared import Action, State, TaskSettings, declared_task, measured_states

HORIZON_TICKS = 500


class LinearPhysics(Linear, Physics):
    def lumped(self) -> dict[str, float]:
        return {}


@inline
def reward(s: Floats, a: Floats, weights: Floats) -> float:
    """−(sᵀQs + aᵀRa), where `weights` is the diagonal of Q and then of R."""
    cost = 0.0
    for i in range(len(s)):
        cost += weights[i] * s[i] ** 2
    for j in range(len(a)):
        cost += weights[len(s) + j] * a[j] ** 2
    return -cost


def linear_plant(
    states: dict[str, State], actions: dict[str, Action], settings: TaskSettings, tick_s: float
) -> Plant:
    if wrapping := [name for name, state in states.items() if state.angle]:
        raise ValueError(f"states.{wrapping[0]}.angle: nothing wraps in a linear plant")
    weights = (
        *(state.extent**-2 if state.cost is None else state.cost for state in states.values()),
        *(action.cost for action in actions.values()),
    )
    task = declared_task(states, settings, tick_s, HORIZON_TICKS * tick_s, weights)
    return Plant(
        name="linear",
        states=tuple(states),
        measured=measured_states(states),
        actions=tuple(actions),
        angles=(),
        parameters=(),
        equations=lambda s, a, p: s.tolist(),  # never used: the model's A and B stand in
        reward=reward,
        task=lambda parameters, limits: task,
        physics=LinearPhysics,
        discrete=True,
    )
