"""Where one user's settings and sockets live."""

import os
import tempfile
from pathlib import Path

from hardware.errors import SwingupError


def config_folder() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "swingup"


def private(folder: Path) -> Path:
    """Make `folder`, and see that only this user can enter it."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if folder.lstat().st_uid != os.getuid():
        raise SwingupError(f"{folder} belongs to another user. Have it removed.")
    folder.chmod(0o700)
    return folder


def runtime_folder() -> Path:
    if root := os.environ.get("XDG_RUNTIME_DIR"):
        return private(Path(root) / "swingup")
    return private(Path(tempfile.gettempdir()) / f"swingup-{os.getuid()}")
