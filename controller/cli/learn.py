"""swingup learn"""

from pathlib import Path
from typing import Annotated

import typer

from controller.cli.common import ConnectOption, JsonOption, RigArgument, say, show
from hardware.errors import SwingupError

app = typer.Typer()


@app.command(rich_help_panel="Start")
def learn(
    rig: RigArgument,
    address: ConnectOption,
    out: Annotated[
        Path, typer.Option(metavar="FILE", help="Written once the policy has held the pole up.")
    ] = Path("policy.npz"),
    log: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A new file, or a folder; by default swingup-logs/."),
    ] = None,
    attempts: Annotated[int, typer.Option(help="How often to fit, train and try, at most.")] = 3,
    as_json: JsonOption = False,
) -> None:
    """Probe an unknown rig, fit its model, train, and swing up. The rig moves."""
    from controller.daemon.stoppable import stoppable
    from controller.learn.learn import learn as learn_rig
    from sim.rigfile import load_rig

    rig_file = load_rig(rig)
    with stoppable(rig_file.name, address, "learning"):
        learned = learn_rig(rig_file, address, out, log, attempts, say)
    if learned.balanced or as_json:
        show(learned.to_dict(), learned.describe(), as_json)
    if not learned.balanced:
        raise SwingupError(learned.describe())
