"""swingup run"""

from pathlib import Path
from typing import Annotated

import typer

from controller.cli.common import ConnectOption, JsonOption, RigArgument, option, show

app = typer.Typer()


@app.command(rich_help_panel="Run")
def run(
    rig: RigArgument,
    policy: Annotated[Path, typer.Option(metavar="FILE", help="From `swingup train`.")],
    address: ConnectOption,
    seconds: Annotated[
        float | None, typer.Option(help="End after this much of the board's time, or at a fault.")
    ] = None,
    log: Annotated[
        Path | None,
        option("Logging", "A new file, or a folder; by default swingup-logs/.", "FILE"),
    ] = None,
    rotate_mb: Annotated[float, option("Logging", "Start a new file at this size.")] = 256.0,
    keep_logs: Annotated[
        int | None, option("Logging", "Delete all but this many of this run's files.")
    ] = None,
    dither: Annotated[
        float, option("Logging", "Add ± this to each action at random, to help `refit`.")
    ] = 0.0,
    seed: Annotated[int, option("Logging", "Of the dither.")] = 0,
    page: Annotated[bool, option("Watching", "Serve the live page on this machine.")] = False,
    page_port: Annotated[int, option("Watching", "By default any free port.")] = 0,
    telemetry: Annotated[
        str | None,
        option("Watching", "Publish for PlotJuggler, as on tcp://127.0.0.1:9872.", "ENDPOINT"),
    ] = None,
    arm: Annotated[bool, option("Service", "With --no-arm, wait for `swingup arm`.")] = True,
    reconnect: Annotated[
        float | None,
        option("Service", "How long to wait for a lost board: 10, or 0 with --seconds.", "S|inf"),
    ] = None,
    name: Annotated[
        str | None, option("Service", "For `status` and `stop`; by default the rig's.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Swing up and balance a rig, and log every tick."""
    from controller.daemon.run import run as run_daemon
    from controller.logs.writer import Rotation
    from controller.policy.file import load_policy
    from controller.view.link import ViewOptions
    from sim.rigfile import load_rig

    page = page or bool(page_port)
    result = run_daemon(
        load_policy(policy, load_rig(rig)),
        address,
        seconds,
        log,
        view=ViewOptions(page, page_port, telemetry) if page or telemetry else None,
        arm=arm,
        reconnect_s=reconnect,
        rotation=Rotation(rotate_mb, keep_logs),
        dither=dither,
        seed=seed,
        name=name,
        policy_name=str(policy.absolute()),
    )
    show(result.to_dict(), result.describe(), as_json)
