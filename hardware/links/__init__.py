"""Links carry bytes between the host and a board."""

from typing import Protocol

SILENCE_S = 2.0  # a board that sends nothing for this long is taken as gone


class Link(Protocol):
    address: str
    advice: str  # what to check when the board is silent

    def receive(self) -> bytes:
        """All that has arrived. Waits for the link's `wait_s` at most, then returns nothing."""

    def send(self, data: bytes) -> None:
        """Never waits: what can't leave now is lost."""

    def close(self) -> None: ...
