"""What every chart shares: its look, and the files that it may be saved as."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from hardware.errors import SwingupError
from hardware.files import Output, replacing

if TYPE_CHECKING:  # Matplotlib is slow to import, and a name is checked before any work is done
    from matplotlib.figure import Figure

SUFFIXES = (".png", ".svg", ".pdf")
BLUE, AMBER, VIOLET, GREEN = "#2f74d8", "#d9820b", "#8557e0", "#169c67"
RED, GREY = "#d92d3a", "#8b98ad"
CHART_STYLE: dict[Any, Any] = {
    "axes.grid": True,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.edgecolor": "#aab4c3",
    "axes.xmargin": 0.005,
    "grid.color": "#e9edf3",
    "font.size": 9,
}


def check_picture_name(path: Path) -> None:
    if path.suffix.lower() not in SUFFIXES:
        raise SwingupError(f"--plot {path}: end the name with one of {', '.join(SUFFIXES)}.")
    Output("picture", path.suffix.lower(), b"").check(path)


def save_picture(figure: "Figure", path: Path) -> None:
    check_picture_name(path)
    with replacing(path) as file:
        figure.savefig(file, format=path.suffix.removeprefix(".").lower(), dpi=110)
