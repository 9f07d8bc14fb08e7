"""Versioned files: refusing newer ones, and reading the small ones that are JSON."""

import json
from pathlib import Path

from hardware.errors import SwingupError
from hardware.files import read_text
from hardware.schema import T, validated

MAX_BYTES = 1_000_000


def refuse_newer(version: object, known: int, source: str | Path, kind: str) -> None:
    """Call before checking the rest, which a newer format may have changed."""
    if isinstance(version, int) and version > known:
        raise SwingupError(
            f"{source} is a {kind} from a newer swingup: its version is {version}, and this "
            f"release reads {known}. Upgrade swingup."
        )


def read_stored(table: type[T], path: Path, kind: str) -> T:
    try:
        data = json.loads(read_text(path, kind, MAX_BYTES))
    except (ValueError, RecursionError):
        raise SwingupError(f"{path} is a damaged {kind}. Delete it, and make it again.") from None
    if isinstance(data, dict):
        refuse_newer(data.get("version"), table.model_fields["version"].default, path, kind)
    return validated(table, data, str(path))
