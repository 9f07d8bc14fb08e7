"""Reading and replacing the small files that users keep."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, NamedTuple

from hardware.errors import SwingupError

LOG_MAGIC = b"\x89MCAP0\r\n"


class Output(NamedTuple):
    """A kind of file that a command writes."""

    name: str
    suffix: str
    beginning: bytes  # a pattern

    def check(self, path: Path) -> None:
        """Call before the work. A slip in a name must not cost the user a file of another kind."""
        folder = next(filter(Path.exists, path.absolute().parents), path)
        writable = folder.is_dir() and os.access(folder, os.W_OK)
        if not writable or (path.exists() and not path.is_file()):
            raise SwingupError(
                f"Can't write the {self.name} to {path}. Name a file that can be made."
            )
        if not path.exists():
            return
        with path.open("rb") as file:
            start = file.read(64)
        if start.startswith(LOG_MAGIC):
            raise SwingupError(
                f"{path} is a log, and a log is never overwritten. Use another name."
            )
        if (
            start
            and path.suffix.lower() != self.suffix
            and not re.match(self.beginning, start, re.S)
        ):
            raise SwingupError(f"{path} exists and is no {self.name} file. Use another name.")


def check_size(path: Path, kind: str, max_bytes: int) -> None:
    """Refuse anything but a regular file of at most `max_bytes`."""
    if path.is_dir():
        raise SwingupError(f"{path} is a folder, not a {kind}. Name the file itself.")
    if not path.is_file():
        raise SwingupError(f"There is no {kind} at {path}. Check the path.")
    if (size := path.stat().st_size) > max_bytes:
        raise SwingupError(
            f"{path} has {size:,} bytes, and a {kind} has at most {max_bytes:,}. "
            "Check that it is the right file."
        )


def read_text(path: Path, kind: str, max_bytes: int) -> str:
    check_size(path, kind, max_bytes)
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise SwingupError(
            f"{path} is not UTF-8 text. Check that it is a {kind}, and save it as UTF-8."
        ) from None


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Write a file that takes the place of `path` whole, or not at all."""
    draft = path.parent / f".{path.name}.{os.urandom(4).hex()}.tmp"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("xb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise SwingupError(
            f"Can't write {path}: {error.strerror}. Any file there is unchanged; "
            "choose another path, or make room."
        ) from error
