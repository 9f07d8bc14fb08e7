"""Noticing that the rig no longer moves as its model says."""

MEMORY_S = 10.0
CAP = 9.0  # a push is one large surprise, and must not count as a changed rig
THRESHOLD = 1.5

ADVICE = (
    "The rig no longer moves as the policy's model predicts. "
    "Run `swingup refit` on this log, train with its model, and `swingup load` the policy."
)


class Drift:
    """A running mean of the estimator's surprise, which is about 1 or less for a right model."""

    def __init__(self, tick_s: float) -> None:
        self.level = 0.0
        self._rate = tick_s / MEMORY_S

    def add(self, surprise: float) -> None:
        self.level += self._rate * ((surprise if surprise < CAP else CAP) - self.level)

    @property
    def changed(self) -> bool:
        return self.level > THRESHOLD
