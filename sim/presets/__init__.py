"""The rig files that come with swingup. This imports nothing heavy, so that `init` is quick."""

import re
from collections.abc import Iterable
from pathlib import Path

from hardware.errors import SwingupError
from hardware.files import replacing

PRESETS = dict(sorted((path.stem, path) for path in Path(__file__).parent.glob("*.toml")))


def as_spelt(typed: str, names: Iterable[str]) -> str:
    """The name that `typed` is, but for case, spaces, - and _; or else `typed` itself."""
    letters = re.sub(r"[\s_-]", "", typed).lower()
    return next((name for name in names if name.replace("-", "") == letters), typed)


def copy_preset(name: str, path: Path) -> None:
    if not (preset := PRESETS.get(as_spelt(name, PRESETS))):
        hint = f" To name the file, use --out {name}." if name.endswith(".toml") else ""
        raise SwingupError(f"There is no preset {name}. Choose from {', '.join(PRESETS)}.{hint}")
    if path.exists():
        raise SwingupError(f"{path} exists already. Choose another file with --out.")
    with replacing(path) as file:
        file.write(preset.read_bytes())
