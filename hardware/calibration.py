"""What calibration found of one board's wiring and rig, and where it is kept."""

from pathlib import Path
from typing import Literal

from pydantic import Field, PositiveInt

from hardware.files import replacing
from hardware.folders import config_folder
from hardware.schema import Table
from hardware.stored import read_stored

Sign = Literal[-1, 1]


class Calibration(Table):
    """Origins are not here: encoders count from wherever the board started."""

    version: Literal[1] = 1
    motor_sign: Sign
    axis_signs: tuple[Sign, ...]
    travel_counts: PositiveInt | None  # from end to end, where the ends were sought
    breakaway: float = Field(ge=0.0, le=1.0)  # the smallest action that moved the motor


def calibration_path(board_id: int) -> Path:
    return config_folder() / "calibrations" / f"{board_id:08x}.json"


def load_calibration(board_id: int) -> Calibration | None:
    path = calibration_path(board_id)
    return read_stored(Calibration, path, "calibration") if path.exists() else None


def save_calibration(board_id: int, calibration: Calibration) -> None:
    with replacing(calibration_path(board_id)) as file:
        file.write(calibration.model_dump_json(indent=2).encode())
