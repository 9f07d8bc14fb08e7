"""swingup train"""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from controller.cli.common import JsonOption, RigArgument, option, show
from controller.cli.progress import progress_bar
from hardware.errors import SwingupError

if TYPE_CHECKING:
    from controller.training.train import Solver
    from sim.system import System

app = typer.Typer()

MODEL, VALUES, FREE = "Model", "Methods grid and fitted", "Methods mc-es, mc and sarsa"
FEATURES = "Features"


@app.command(rich_help_panel="Start")
def train(
    rig: RigArgument,
    out: Annotated[Path, typer.Option(help="The policy file to write.")] = Path("policy.npz"),
    method: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="spline, riccati, grid, fitted, mc-es, mc or sarsa. By default spline; "
            "for a linear plant, riccati.",
        ),
    ] = None,
    model: Annotated[Path | None, option(MODEL, "Use this, from `swingup refit`.", "FILE")] = None,
    linear: Annotated[
        bool,
        typer.Option("--linear", help="Use A and B, near upright.", rich_help_panel=MODEL),
    ] = False,
    uncertainty: Annotated[
        float | None, option(MODEL, "How far each parameter may be from the rig's.", "FRACTION")
    ] = None,
    features: Annotated[
        str | None,
        option(FEATURES, "polynomial, fourier, tiles; for fitted, also your FILE.py.", "NAME"),
    ] = None,
    order: Annotated[
        int | None, option(FEATURES, "The degree, or the waves or tiles along each axis.")
    ] = None,
    nodes: Annotated[
        str | None, option(VALUES, "The grid's, along every axis or along each.", "N[,N...]")
    ] = None,
    samples: Annotated[int | None, option(VALUES, "How many states to fit at.")] = None,
    draws: Annotated[int | None, option(VALUES, "Next states for each action.")] = None,
    smoothing: Annotated[
        float | None, option(VALUES, "The least noise to draw, as a share of the range.")
    ] = None,
    ridge: Annotated[float | None, option(VALUES, "The weight of ‖θ‖² in each fit.")] = None,
    iterations: Annotated[int | None, option(VALUES, "The most fits to make.")] = None,
    episodes: Annotated[int | None, option(FREE, "The most to learn from.")] = None,
    epsilon: Annotated[float | None, option(FREE, "The chance of a random action.")] = None,
    step: Annotated[float | None, option(FREE, "The step size; 0 for a running mean.")] = None,
    resume: Annotated[Path | None, option(FREE, "Start from this policy's Q.", "FILE")] = None,
    connect: Annotated[
        str | None, option(FREE, "Learn on this rig, with mc or sarsa.", "ADDRESS")
    ] = None,
    log: Annotated[
        Path | None, option(FREE, "With --connect: a new file, or a folder.", "FILE")
    ] = None,
    seed: Annotated[int | None, typer.Option(help="For the methods that sample.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Fit a value function, try it in noisy simulation, and save it if it works."""
    from controller.policy.archive import POLICY
    from controller.training.train import solver_named, usual_method

    if log and not connect:
        raise SwingupError("Only training with --connect is logged. Remove --log.")
    POLICY.check(out)
    system = _system(rig, model, linear, connected=bool(connect))
    if uncertainty is not None:
        system = system.with_uncertainty(uncertainty)
    settings = {
        "features": features,
        "order": order,
        "nodes": None if nodes is None else nodes.lower().replace("x", ",").split(","),
        "samples": samples,
        "draws": draws,
        "smoothing": smoothing,
        "ridge": ridge,
        "iterations": iterations,
        "episodes": episodes,
        "epsilon": epsilon,
        "step": step,
        "resume": resume,
        "seed": seed,
    }
    given = {key: value for key, value in settings.items() if value is not None}
    method = (method or usual_method(system, given)).lower()
    solver = solver_named(method, given)
    result, text = (
        _on_rig(system, solver, connect, log, out) if connect else _simulated(system, solver, out)
    )
    show({"policy": out, "method": method} | result, f"{text}\nWrote {out}.", as_json)


def _system(rig: str, model: Path | None, linear: bool, connected: bool) -> "System":
    from sim.rigfile import load_rig
    from sim.system import System

    rig_file = load_rig(rig)
    if model:
        from controller.refit.fitfile import load_model

        return System(rig_file, load_model(model, rig_file, linear))
    if connected and not linear:
        from controller.episodes.blind import system_for

        return system_for(rig_file)
    system = System(rig_file)
    if linear:
        return System(rig_file, system.model.model_copy(update={"linear": system.linearised()}))
    return system


def _simulated(system: "System", solver: "Solver", out: Path) -> tuple[dict[str, object], str]:
    from controller.training.train import describe_report, train
    from controller.training.trial import describe

    with progress_bar(f"Training {system.rig.name}") as progress:
        policy, trial = train(system, solver, progress)
    policy.save(out)
    report = policy.function.report
    result = {"success_rate": trial.success_rate} | asdict(trial) | report
    return result, describe_report(report) + describe(trial)


def _on_rig(
    system: "System", solver: "Solver", address: str, log: Path | None, out: Path
) -> tuple[dict[str, object], str]:
    from controller.daemon.stoppable import stoppable
    from controller.training.on_rig import learn_on_rig

    name = system.rig.name
    with stoppable(name, address, "learning"), progress_bar(f"Learning on {name}") as progress:
        learned = learn_on_rig(system, solver, address, log, progress)
    learned.policy.save(out)
    text = (
        f"After {learned.episodes:,} episodes and {learned.rig_s / 60:.1f} minutes on the rig, "
        f"{learned.runs} runs in a row succeeded, at the goal in {learned.swing_up_s:.2f} s "
        f"(median).\nLog: {learned.log}"
    )
    return learned._asdict() | {"policy": out}, text
