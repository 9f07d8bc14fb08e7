"""Policy files: an .npz of plain arrays and one JSON header. Nothing in one is ever run."""

import io
import json
import math
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from controller.policy import motion_table
from controller.policy.policy import Policy
from controller.value import near_goal
from controller.value.function import FAMILIES, ValueFunction
from hardware.errors import SwingupError
from hardware.files import check_size
from hardware.schema import Table, validated
from hardware.stored import refuse_newer
from sim.model import Model
from sim.plant import Task
from sim.rigfile import RigFile, rig_from_dict
from sim.system import System

FORMAT = "swingup policy"
VERSION = 1
MAX_POLICY_BYTES = 512_000_000


class Header(Table):
    rig: dict[str, Any]
    model: Model
    # Kept, so that a policy means the same after a release derives its tasks differently.
    task: Task
    family: str
    of_actions: bool


def policy_to_bytes(policy: Policy) -> bytes:
    system, function = policy.system, policy.function
    header = Header(
        rig=system.rig.to_dict(),
        model=system.model,
        task=system.task,
        family=function.family,
        of_actions=function.of_actions,
    )
    text = json.dumps({"format": FORMAT, "version": VERSION} | header.model_dump(mode="json"))
    arrays: dict[str, Any] = {"layout": function.layout, "theta": function.theta}
    if function.near.size:
        arrays["near"] = function.near
    motion = motion_table.tabulate_motion(system) if system.rig.code else policy.motion
    if motion is not None:
        arrays["motion"] = motion
    buffer = io.BytesIO()
    np.savez(buffer, header=np.bytes_(text), **arrays)
    return buffer.getvalue()


def _unpack(data: bytes, source: str) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_POLICY_BYTES:
                raise ValueError(f"it unpacks to more than {MAX_POLICY_BYTES:,} bytes")
            optional = [name for name in ("motion", "near") if f"{name}.npy" in archive.namelist()]
            arrays = {
                name: np.lib.format.read_array(archive.open(f"{name}.npy"), allow_pickle=False)
                for name in ("header", "layout", "theta", *optional)
            }
        header = json.loads(arrays["header"].item())
        if header.pop("format") != FORMAT:
            raise ValueError("its header names another format")
        version = int(header.pop("version"))
    except Exception as error:  # zipfile, zlib, NumPy and json each have their own for bad bytes
        raise SwingupError(
            f"{source} is not a swingup policy, or is damaged ({error}). "
            "Make one with `swingup train`."
        ) from None
    refuse_newer(version, VERSION, source, "policy")
    return header, arrays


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
    fields, arrays = _unpack(data, source)
    layout, theta = arrays["layout"], arrays["theta"]
    header = validated(Header, fields, source)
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
        and near_goal.fits(near, system.state_count)
        and (motion is None or motion_table.fits(motion, system))
    ):
        raise SwingupError(f"The value function in {source} is damaged. Train again.")
    return Policy(system, function, motion)


def load_policy(path: str | Path, rig: RigFile | None = None) -> Policy:
    """Open a policy file. Given `rig`, one made for another plant or tick is refused."""
    check_size(Path(path), "policy file", MAX_POLICY_BYTES)
    return policy_from_bytes(Path(path).read_bytes(), str(path), rig)
