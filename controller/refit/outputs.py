"""The files that a refit writes."""

from collections.abc import Sequence
from pathlib import Path

from controller.refit.fitfile import FitFile, read_fit
from controller.refit.forecast import all_forecasts
from controller.refit.pipeline import Refit
from controller.view.pictures import check_picture_name
from hardware.errors import SwingupError
from hardware.files import Output

MODEL = Output("model", ".json", rb'\{\s*"(format|version)"')


def check_outputs(logs: Sequence[Path], out: Path | None, plot: Path | None) -> None:
    if out:
        MODEL.check(out)
    for path in filter(None, (out, plot)):
        if any(path.resolve() == log.resolve() for log in logs):
            raise SwingupError(f"{path} is one of the logs to fit. Use another name.")
    if plot:
        check_picture_name(plot)
    if plot and out and plot.resolve() == out.resolve():
        raise SwingupError(f"--out and --plot are both {out}. Give each a file of its own.")


def _fit_in(path: Path) -> FitFile | None:
    try:
        return read_fit(path)
    except SwingupError:
        return None


def write_outputs(
    result: Refit, out: Path | None, plot: Path | None
) -> tuple[dict[str, Path | None], list[str]]:
    """Returns the paths that were written, and what to tell the user."""
    whole = result.file.is_whole
    messages = []
    if out and not whole and (kept := _fit_in(out)) and kept.is_whole:
        raise SwingupError(
            f"These logs don't give a whole model, so the one in {out} was kept. "
            "Refit without --out to see what is missing."
        )
    if out:
        result.file.save(out)
        use = (
            f"Next: swingup train RIG --model {out}"
            if whole
            else "It is too incomplete to train on."
        )
        messages.append(f"Wrote {out}. {use}")
    elif whole:
        messages.append("Add --out model.json to keep the model, and --plot fit.png to see it.")
    if plot:
        from controller.refit.plot import draw  # Matplotlib is slow to import

        fit = result.physical
        if forecasts := all_forecasts(fit) if fit else result.held_out:
            draw(
                forecasts,
                plot,
                result.report["plant"] or "A and B",
                fit.values["offset.theta"] if fit else None,
            )
            messages.append(f"Drew {plot}.")
        else:
            messages.append(f"Didn't draw {plot}: there is too little to predict.")
            plot = None
    return {"model": out, "plot": plot}, messages
