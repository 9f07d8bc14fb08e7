"""Help as plain text, sorted into panels. Typer's own panels take twice as long to load."""

import re
from collections import defaultdict
from typing import Any

from typer.core import TyperCommand, TyperGroup

Panels = defaultdict[str, list[tuple[str, str]]]
PLACEHOLDERS = {"int": "N", "float": "NUMBER", "path": "PATH"}


def _write(panels: Panels, formatter: Any) -> None:
    for title, rows in panels.items():
        with formatter.section(title):
            formatter.write_dl(rows)


class PanelledGroup(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        panels: Panels = defaultdict(list)
        width = max(map(len, self.commands))
        for name, command in self.commands.items():
            panel = getattr(command, "rich_help_panel", None) or "Commands"
            panels[panel].append((name.ljust(width), command.help or ""))
        _write(panels, formatter)


def _without_types(term: str) -> str:
    """Typer shows Python's, as in `LOG <list[Path]>` and `--seed <int>`."""
    if not term.startswith("-"):
        return term.partition(" <")[0]
    return re.sub(r"<(\w+).*>", lambda found: PLACEHOLDERS.get(found[1], "TEXT"), term)


class PanelledCommand(TyperCommand):
    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        pieces = super().collect_usage_pieces(ctx)
        return [re.sub("[{}]", "", piece).replace("......", "...") for piece in pieces]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        panels: Panels = defaultdict(list)
        for parameter in self.get_params(ctx):
            if row := parameter.get_help_record(ctx):
                usual = f"{parameter.param_type_name.title()}s"
                panel = getattr(parameter, "rich_help_panel", None) or usual
                panels[panel].append((_without_types(row[0]), row[1]))
        _write(panels, formatter)
