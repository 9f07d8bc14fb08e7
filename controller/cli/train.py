"""swingup train"""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from controller.cli.common import JsonOption, RigArgument, show
from controller.cli.progress import progress_bar

app = typer.Typer()


@app.command(rich_help_panel="Start")
def train(
    rig: RigArgument,
    out: Annotated[Path, typer.Option(help="The policy file to write.")] = Path("policy.npz"),
    as_json: JsonOption = False,
) -> None:
    """Fit a value function, try it in noisy simulation, and save it if it works."""
    from controller.training.train import train
    from controller.training.trial import describe
    from sim.rigfile import load_rig
    from sim.system import System

    system = System(load_rig(rig))
    with progress_bar(f"Training {system.rig.name}") as progress:
        policy, trial = train(system, progress=progress)
    policy.save(out)
    result = {"policy": out, "success_rate": trial.success_rate} | asdict(trial)
    show(result, f"{describe(trial)}\nWrote {out}.", as_json)
