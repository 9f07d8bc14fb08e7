"""`status` and `stop` in their plain forms, without waiting for Typer and pydantic to load."""

import json
from typing import Any

from controller.daemon.client import ask_each, describe

FLAGS = {"status": {"--json"}, "stop": {"--json", "--all", "--exit"}}


def show_statuses(statuses: list[dict[str, Any]], as_json: bool) -> None:
    result = statuses[0] if len(statuses) == 1 else {"daemons": statuses}
    print(json.dumps(result) if as_json else "\n".join(map(describe, statuses)), flush=True)


def take_shortcut(arguments: list[str]) -> bool:
    """Run the command if it is one of these. Returns whether it was."""
    command, *flags = arguments or [""]
    name = None
    if "--name" in flags[:-1]:
        name = flags.pop(flags.index("--name") + 1)
        flags.remove("--name")
    if command not in FLAGS or not FLAGS[command].issuperset(flags):
        return False
    every = command == "status" or "--all" in flags
    show_statuses(ask_each(name, every, command, exit="--exit" in flags), "--json" in flags)
    return True
