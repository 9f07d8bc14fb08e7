"""A rig behind a board that speaks the framed protocol, on any link."""

from collections.abc import Callable

from hardware import protocol
from hardware.board import Board
from hardware.calibration import Calibration, load_calibration, save_calibration
from hardware.errors import SwingupError
from hardware.limits import TRAVEL_USED
from hardware.rig import Rig

MAX_ENCODER_ERRORS = 4  # since the last zeroing


class FramedRig:
    def __init__(self, board: Board) -> None:
        self.board = board
        self.read, self.write = board.read, board.write
        self.disarm, self.push = board.disarm, board.push
        self.echo_ticks, self.delay_ticks = board.echo_ticks, board.delay_ticks
        self.round_trip_s, self.can_push = board.round_trip_s, board.can_push
        self.breakaway = 0.0
        self._limits = [axis.limit for axis in board.spec.axes]
        self._errors_when_homed: int | None = None
        self._closed = False

    @property
    def age_s(self) -> float:
        return self.board.age_s

    @property
    def _is_homed(self) -> bool:
        """A stepper that hit a switch has lost steps, and a miscounting encoder its zero."""
        board = self.board
        if board.calibrated or self._errors_when_homed is None:
            return board.calibrated
        errors = (board.encoder_errors - self._errors_when_homed) & 0xFFFF
        at_switch = board.switch_pressed or board.fault_code == protocol.LIMIT_SWITCH
        return errors < MAX_ENCODER_ERRORS and not at_switch

    def saved_calibration(self) -> Calibration | None:
        return load_calibration(self.board.info.board_id)

    def survey(self, known: Calibration | None, progress: Callable[[str], None]) -> Calibration:
        from hardware.homing import survey  # NumPy is slow to import, and only this needs it

        self._errors_when_homed = None
        found = survey(self.board, known, progress)
        axis = self.board.spec.axes[0]
        if found.travel_counts and axis.limit:
            self._limits[0] = min(axis.limit, found.travel_counts / axis.counts_per_unit / 2)
        self.breakaway = (known or found).breakaway
        self._errors_when_homed = self.board.encoder_errors
        return found

    def prepare(self, progress: Callable[[str], None] = lambda _: None) -> None:
        if self._is_homed:
            return
        if (known := self.saved_calibration()) is None:
            raise SwingupError(
                f"This rig is not calibrated. Run `swingup calibrate RIG --connect "
                f"{self.board.link.address}`, with the same RIG."
            )
        self.survey(known, progress)

    def arm(self) -> None:
        self.prepare()
        self.board.arm([limit and TRAVEL_USED * limit for limit in self._limits])

    def close(self) -> None:
        if not self._closed:
            self._closed = True
            self.disarm()
            self.board.link.close()


def calibrate(
    rig: Rig, progress: Callable[[str], None] = lambda _: None, keep_saved: bool = False
) -> Calibration | None:
    """Calibrate at low power, save the result, and leave the rig homed and disarmed.

    Returns None for a board that reports in the conventions already, and needs none.
    With `keep_saved`, a rig that was calibrated before is only homed.
    """
    if not isinstance(rig, FramedRig) or rig.board.calibrated:
        return None
    known = rig.saved_calibration() if keep_saved else None
    found = rig.survey(known, progress)
    if known is None:
        save_calibration(rig.board.info.board_id, found)
    return known or found
