"""Reading the small, versioned JSON files that this package keeps."""

import json
from pathlib import Path

from hardware.errors import SwingupError
from hardware.files import read_text
from hardware.schema import T, validated

MAX_BYTES = 1_000_000


def read_stored(table: type[T], path: Path, kind: str) -> T:
    try:
        data = json.loads(read_text(path, kind, MAX_BYTES))
    except (ValueError, RecursionError):
        raise SwingupError(f"{path} is a damaged {kind}. Delete it, and make it again.") from None
    version = data.get("version") if isinstance(data, dict) else None
    if isinstance(version, int) and version > table.model_fields["version"].default:
        raise SwingupError(f"{path} is a {kind} from a newer swingup. Upgrade swingup.")
    return validated(table, data, str(path))
