"""swingup evaluate"""

from pathlib import Path
from typing import Annotated

import typer

from controller.cli.common import JsonOption, option, show
from hardware.errors import SwingupError

app = typer.Typer()

ROLLOUTS, ESTIMATE = "Rollouts, in place of logs", "Estimating the value"


@app.command(rich_help_panel="Logs")
def evaluate(
    logs: Annotated[
        list[Path] | None, typer.Argument(metavar="LOG", help="Logs of `swingup run`.")
    ] = None,
    policy: Annotated[
        Path | None, option(ROLLOUTS, "The policy to roll out; a log has its own.", "FILE")
    ] = None,
    rig: Annotated[
        str | None,
        typer.Option(
            "--rig",
            metavar="RIG",
            help="The rig to simulate. For logs, only to name a plant file.",
            rich_help_panel=ROLLOUTS,
        ),
    ] = None,
    model: Annotated[
        Path | None, option(ROLLOUTS, "Simulate this, from `swingup refit`.", "FILE")
    ] = None,
    rollouts: Annotated[int | None, option(ROLLOUTS, "How many; by default 12.")] = None,
    method: Annotated[
        str,
        option(
            ESTIMATE,
            "least-squares, first-visit, every-visit, td0, gradient-mc, semi-gradient-td, replay.",
            "NAME",
        ),
    ] = "least-squares",
    features: Annotated[
        str | None, option(ESTIMATE, "tiles, fourier or polynomial.", "NAME")
    ] = None,
    order: Annotated[
        int | None, option(ESTIMATE, "The degree, or the waves or cells along each axis.")
    ] = None,
    step: Annotated[
        float | None, option(ESTIMATE, "A constant step, which forgets; 0 for a running mean.")
    ] = None,
    passes: Annotated[int | None, option(ESTIMATE, "Over the experience.")] = None,
    seed: Annotated[int, typer.Option(help="Of the simulations.")] = 0,
    plot: Annotated[
        Path, typer.Option(metavar="FILE", help="The picture: .png, .svg or .pdf.")
    ] = Path("evaluation.png"),
    no_plot: Annotated[bool, typer.Option("--no-plot", help="Draw nothing.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Compare a policy's promised return with the realised one, and say whether to refit."""
    from controller.evaluation.estimators import Estimate
    from controller.evaluation.evaluate import evaluate_logs, evaluate_rollouts
    from controller.policy.file import load_policy
    from controller.refit.fitfile import load_model
    from controller.view.pictures import check_picture_name
    from hardware.schema import validated
    from sim.rigfile import load_rig
    from sim.system import System

    if logs and len(logs) == 1 and logs[0].suffix.lower() == ".npz" and not policy:
        policy = logs.pop()
    if logs and (model or rollouts is not None):
        raise SwingupError("--model and --rollouts are for simulation. Give them, or logs.")
    if not no_plot:
        check_picture_name(plot)
    settings = {"features": features, "order": order, "step": step, "passes": passes}
    estimate = validated(Estimate, settings | {"method": method, "seed": seed}, "evaluate")
    rig_file = load_rig(rig) if rig else None
    loaded = load_policy(policy, rig_file) if policy else None
    if logs:
        evaluation = evaluate_logs(logs, estimate, loaded, rig_file)
    elif loaded:
        simulated, truth = loaded.system.rig, None
        if rig or model:
            truth = System(simulated, load_model(model, simulated) if model else None)
        evaluation = evaluate_rollouts(loaded, truth, estimate, rollouts)
    else:
        raise SwingupError("Give a log of `swingup run`, or --policy FILE to simulate.")
    text = evaluation.describe()
    if not no_plot:
        from controller.evaluation.plot import draw  # Matplotlib is slow to import

        draw(evaluation, plot)
        text += f"\nDrew {plot}."
    show(evaluation.to_dict() | {"plot": None if no_plot else plot}, text, as_json)
