"""Opening a policy file, and checking that it is whole and made for the rig."""

import math
from pathlib import Path

import numpy as np

from controller.policy import motion_table
from controller.policy.archive import MAX_POLICY_BYTES, unpack
from controller.policy.policy import Policy
from controller.value import near_goal
from controller.value.function import FAMILIES, ValueFunction
from hardware.errors import SwingupError
from hardware.files import check_size
from sim.rigfile import RigFile, rig_from_dict
from sim.system import System


def _identity(rig: RigFile) -> tuple[object, ...]:
    return Path(rig.kind).name, rig.plant.states, rig.plant.actions, rig.plant.parameters


def _check_made_for(trained: RigFile, rig: RigFile, source: str) -> None:
    remedy = "Train a policy for this rig."
    if _identity(trained) != _identity(rig):
        raise SwingupError(
            f"{source} was made for the plant {trained.kind}, and the rig's is {rig.kind}. {remedy}"
        )
    if not math.isclose(trained.tick_s, rig.tick_s):
        raise SwingupError(
            f"{source} was made for a tick of {trained.tick_s:g} s, "
            f"and the rig's is {rig.tick_s:g} s. {remedy}"
        )
    for axis, limit in rig.limits.items():
        if (assumed := trained.limits.get(axis, math.inf)) > 1.05 * limit:
            raise SwingupError(
                f"{source} counts on {axis} reaching ±{assumed:g}, "
                f"and the rig's limit is {limit:g}. {remedy}"
            )
    if trained.stepper != rig.stepper:
        raise SwingupError(f"{source} was made for other [stepper] settings. {remedy}")


def policy_from_bytes(data: bytes, source: str, rig: RigFile | None = None) -> Policy:
    """`source` names the data in errors. Given `rig`, a policy made for another is refused."""
    header, arrays = unpack(data, source)
    layout, theta = arrays["layout"], arrays["theta"]
    trained = rig_from_dict(header.rig, source)
    if rig is not None:
        _check_made_for(trained, rig, source)
    system = System(rig or trained, header.model, header.task)
    motion = None if system.rig.code else arrays.get("motion")
    near = arrays.get("near", near_goal.NOWHERE).copy(order="C")
    function = ValueFunction(header.family, layout, theta, header.of_actions, near)
    inputs = system.state_count + header.of_actions * system.action_count
    if not (
        header.family in FAMILIES
        and layout.dtype == np.float64
        and theta.dtype.kind == "f"
        and layout.ndim == theta.ndim == 1
        and np.isfinite(layout).all()
        and np.isfinite(theta).all()
        and function.features.fits(layout, theta, inputs)
        and near_goal.fits(near, system.state_count, system.action_count)
        and (motion is None or motion_table.fits(motion, system))
    ):
        raise SwingupError(f"The value function in {source} is damaged. Train again.")
    return Policy(system, function, motion)


def load_policy(path: str | Path, rig: RigFile | None = None) -> Policy:
    """Open a policy file. Given `rig`, one made for another plant or tick is refused."""
    check_size(Path(path), "policy file", MAX_POLICY_BYTES)
    return policy_from_bytes(Path(path).read_bytes(), str(path), rig)
