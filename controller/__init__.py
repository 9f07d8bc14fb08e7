"""Value functions and solvers, the daemon, logs, refit and the command line."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from controller.policy.file import load_policy

__all__ = ["load_policy"]


def __getattr__(name: str) -> object:
    # Imported on demand, so that quick commands don't wait for Numba.
    if name == "load_policy":
        from controller.policy.file import load_policy

        return load_policy
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
