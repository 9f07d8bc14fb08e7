"""Requests to stop or to end, from signals and other threads, and the waits that they break off."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

ENDING_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
WAKING_SIGNAL = signal.SIGUSR1


class Interrupted(BaseException):
    """Breaks off homing or reconnecting. No `except Exception` on the way may swallow it."""


class Interrupts:
    """The loop polls `leaving` between ticks. Only inside `allowed` is anything raised."""

    def __init__(self) -> None:
        self.leaving = False  # the daemon is to end
        self.halting = False  # the motor is to stop
        self._allowed = self._moving = self._handling = False

    @contextmanager
    def allowed(self, moving: bool) -> Iterator[None]:
        """Around a long wait. If the motor is `moving` in it, `halting` ends it too."""
        self._moving, self._allowed = moving, True
        try:
            self._raise_if_asked()
            yield
        finally:
            self._allowed = False

    def wake(self) -> None:
        """From another thread, after setting a flag."""
        if self._handling and self._allowed:
            signal.pthread_kill(threading.main_thread().ident or 0, WAKING_SIGNAL)

    @contextmanager
    def handling_signals(self) -> Iterator[None]:
        """Only the main thread can have handlers. What `nohup` has set aside stays so."""
        if threading.current_thread() is not threading.main_thread():
            yield
            return
        numbers = [WAKING_SIGNAL, *ENDING_SIGNALS]
        if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN:
            numbers.remove(signal.SIGHUP)
        before = {number: signal.signal(number, self._on_signal) for number in numbers}
        self._handling = True
        try:
            yield
        finally:
            self._handling = False
            del before[WAKING_SIGNAL]  # one may be on its way, and its default action is to kill
            for number, handler in before.items():
                signal.signal(number, handler)

    def _on_signal(self, number: int, _frame: object) -> None:
        if number in ENDING_SIGNALS:
            self.leaving = True
        self._raise_if_asked()

    def _raise_if_asked(self) -> None:
        if self._allowed and (self.leaving or (self.halting and self._moving)):
            self._allowed = False
            raise Interrupted
