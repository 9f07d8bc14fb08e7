"""swingup replay"""

from pathlib import Path
from typing import Annotated

import typer

from controller.cli.common import JsonOption, show
from controller.cli.export import LogArgument, NamedRigOption

app = typer.Typer()


@app.command(rich_help_panel="Logs")
def replay(
    path: LogArgument,
    policy: Annotated[
        Path | None, typer.Option(metavar="FILE", help="By default, the one in the log.")
    ] = None,
    rig: NamedRigOption = None,
    as_json: JsonOption = False,
) -> None:
    """Decide again on a log's samples, and compare the actions."""
    from controller.logs.reader import read_log
    from controller.logs.replay import replay as replay_log
    from controller.policy.file import load_policy
    from sim.rigfile import load_rig

    log = read_log(path)
    rig_file = load_rig(rig) if rig else log.rig
    result = replay_log(log, load_policy(policy, rig_file) if policy else None, rig_file)
    show(result.to_dict(), result.describe(), as_json)
