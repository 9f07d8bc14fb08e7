"""A fitted function of any feature family."""

from dataclasses import dataclass, field
from importlib import import_module
from typing import Any, Protocol, cast

from numpy.typing import NDArray

from controller.value.near_goal import NOWHERE
from sim.jit import Floats

# The modules of this package that a policy file may name.
FAMILIES = ("spline", "grid", "polynomial", "fourier", "tiles")


class Family(Protocol):
    """What a family's module provides."""

    def address(self) -> int:
        """Of the compiled (inputs, layout, θ) → θᵀφ(inputs). Angles come wrapped or not."""

    def fits(self, layout: Floats, theta: NDArray[Any], input_count: int) -> bool:
        """Whether compiled code can read these arrays without leaving them."""


@dataclass(frozen=True)
class ValueFunction:
    family: str
    layout: Floats  # the family's own description of its features
    theta: NDArray[Any]  # flat
    of_actions: bool = False  # Q, whose inputs are s and then a; it needs no model
    near: Floats = field(default_factory=NOWHERE.copy)  # its exact piece around the goal
    report: dict[str, float] = field(default_factory=dict)  # the solver's figures; not saved

    @property
    def features(self) -> Family:
        return cast(Family, import_module(f"controller.value.{self.family}"))
