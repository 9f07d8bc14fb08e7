"""swingup train"""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from controller.cli.common import JsonOption, RigArgument, show
from controller.cli.progress import progress_bar

if TYPE_CHECKING:
    from sim.system import System

app = typer.Typer()


def _system(rig: str, model: Path | None, linear: bool) -> "System":
    from sim.rigfile import load_rig
    from sim.system import System

    rig_file = load_rig(rig)
    if model:
        from controller.refit.fitfile import load_model

        return System(rig_file, load_model(model, rig_file, linear))
    system = System(rig_file)
    if linear:
        return System(rig_file, system.model.model_copy(update={"linear": system.linearised()}))
    return system


@app.command(rich_help_panel="Start")
def train(
    rig: RigArgument,
    out: Annotated[Path, typer.Option(help="The policy file to write.")] = Path("policy.npz"),
    model: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Train on this, from `swingup refit`.")
    ] = None,
    linear: Annotated[
        bool, typer.Option("--linear", help="Use A and B, which only balance near upright.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Fit a value function, try it in noisy simulation, and save it if it works."""
    from controller.training.train import train
    from controller.training.trial import describe

    system = _system(rig, model, linear)
    with progress_bar(f"Training {system.rig.name}") as progress:
        policy, trial = train(system, progress=progress)
    policy.save(out)
    result = {"policy": out, "success_rate": trial.success_rate} | asdict(trial)
    show(result, f"{describe(trial)}\nWrote {out}.", as_json)
