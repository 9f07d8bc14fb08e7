"""A rig behind a board that speaks the framed protocol, on any link."""

from hardware.board import Board
from hardware.errors import SwingupError

TRAVEL_USED = 0.99  # the drive stops just short of the end stops


class FramedRig:
    def __init__(self, board: Board) -> None:
        self.board = board
        self.read, self.write = board.read, board.write
        self.disarm, self.push = board.disarm, board.push
        self.echo_ticks, self.delay_ticks = board.echo_ticks, board.delay_ticks
        self.round_trip_s, self.can_push = board.round_trip_s, board.can_push
        self.breakaway = 0.0
        self._closed = False

    @property
    def age_s(self) -> float:
        return self.board.age_s

    def prepare(self) -> None:
        if not self.board.calibrated:
            raise SwingupError("This rig is not calibrated. Run `swingup calibrate`.")

    def arm(self) -> None:
        self.prepare()
        self.board.arm([axis.limit and TRAVEL_USED * axis.limit for axis in self.board.spec.axes])

    def close(self) -> None:
        if not self._closed:
            self._closed = True
            self.disarm()
            self.board.link.close()
