"""swingup demo"""

from typing import Annotated

import typer

from controller.cli.common import JsonOption, say, show
from controller.cli.progress import progress_bar

app = typer.Typer()


@app.command(rich_help_panel="Start")
def demo(
    rig: Annotated[str, typer.Argument(metavar="RIG", help="A preset or rig file.")] = "cartpole",
    seconds: Annotated[
        float | None, typer.Option(help="Of simulated time: 10, or 60 with --page.", min=0.01)
    ] = None,
    page: Annotated[bool, typer.Option("--page", help="Watch it live in a browser.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Train, swing up a simulated rig, log it and refit, with no set-up."""
    from controller.demo import demonstrate
    from controller.training.train import Trained, train
    from sim.rigfile import load_rig
    from sim.system import System

    def training() -> Trained:
        with progress_bar(f"Training {system.rig.name}") as progress:
            return train(system, progress=progress)

    system = System(load_rig(rig))
    result = demonstrate(system.rig, training, seconds or (60.0 if page else 10.0), page, say)
    offer = "" if page else "\n\nTo watch it live, and push the pole: swingup demo --page"
    show(result.to_dict(), f"\n{result.describe()}{offer}", as_json)
