"""The picture of an evaluation."""

from pathlib import Path

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from controller.evaluation.evaluate import Evaluation
from controller.view.pictures import AMBER, BLUE, CHART_STYLE, GREEN, GREY, RED, save_picture


def _along_a_run(axes: Axes, evaluation: Evaluation) -> None:
    """The run of median excess, as the verdict goes by the majority."""
    order = np.argsort([comparison.excess for comparison in evaluation.comparisons])
    index = int(order[len(order) // 2])
    run, policy = evaluation.comparisons[index], evaluation.policy
    time_s = np.arange(len(run.realised)) * policy.system.task.hold_s
    low, middle, high = np.quantile(run.promised, [0.025, 0.5, 0.975], axis=0)
    axes.plot(time_s, policy.values(run.states), ":", color=GREY, label="V itself")
    axes.plot(time_s, evaluation.estimates[index], color=AMBER, lw=0.8, label=evaluation.method)
    axes.fill_between(time_s, low, high, color=BLUE, alpha=0.25, lw=0)
    axes.plot(time_s, middle, color=BLUE, lw=2, label="promised, with its 95% interval")
    axes.plot(time_s, run.realised, "--", color=GREEN if run.kept else RED, lw=2, label="realised")
    axes.set(xlabel="time (s)", ylabel="return still to come", title=f"Along run {index + 1}")
    axes.legend(frameon=False)


def _each_run(axes: Axes, evaluation: Evaluation) -> None:
    for number, run in enumerate(evaluation.comparisons, start=1):
        interval = np.quantile(run.promised[:, 0], [0.025, 0.975])
        axes.plot([number] * 2, interval, "_-", color=BLUE, lw=4, ms=12, solid_capstyle="butt")
        axes.plot(number, run.realised[0], "o", color=GREEN if run.kept else RED)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.set(xlabel="run", xlim=(0.4, number + 0.6), title="Return from each start")


def draw(evaluation: Evaluation, path: Path) -> None:
    with rc_context(CHART_STYLE):
        figure = Figure(figsize=(10, 4.2), layout="constrained")
        along, each = figure.subplots(1, 2, width_ratios=(2.2, 1))
        _along_a_run(along, evaluation)
        _each_run(each, evaluation)
        verdict = "differs from its model: refit" if evaluation.refit else "keeps its promise"
        title = f"{evaluation.policy.system.rig.name} {verdict}"
        figure.suptitle(title, fontweight="bold", fontsize=12, parse_math=False)
        save_picture(figure, path)
