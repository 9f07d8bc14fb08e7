"""The one learning step of every incremental method."""

from controller.value.features import dot
from sim.jit import Floats, Ints, kernel


@kernel
def nudge(
    theta: Floats, visits: Floats, indices: Ints, values: Floats, target: float, step: float
) -> None:
    """θ ← θ + α·(target − θᵀφ)·φ / ‖φ‖², which moves the estimate a share α of the way.

    α is `step`; or, if that is 0, one over each feature's visits, which makes an incremental mean.
    """
    norm = 0.0
    for value in values:
        norm += value * value
    error = (target - dot(theta, indices, values)) / norm
    for i in range(len(indices)):
        visits[indices[i]] += 1.0
        theta[indices[i]] += (step if step else 1.0 / visits[indices[i]]) * error * values[i]
