"""The policy format: an .npz of plain arrays and one JSON header. Nothing in one is ever run."""

import io
import json
import zipfile
from typing import Any

import numpy as np
from numpy.typing import NDArray

from controller.policy.motion_table import MotionTable
from controller.value.function import ValueFunction
from hardware.errors import SwingupError
from hardware.files import Output
from hardware.schema import Table, validated
from hardware.stored import refuse_newer
from sim.model import Model
from sim.plant import Task
from sim.system import System

POLICY = Output("policy", ".npz", rb"PK.{28}header\.npy")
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


def pack(system: System, function: ValueFunction, motion: MotionTable | None) -> bytes:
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
    if motion is not None:
        arrays["motion"] = motion
    buffer = io.BytesIO()
    np.savez(buffer, header=np.bytes_(text), **arrays)
    return buffer.getvalue()


def unpack(data: bytes, source: str) -> tuple[Header, dict[str, NDArray[Any]]]:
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
    return validated(Header, header, source), arrays
