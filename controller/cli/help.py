"""Help as plain text, sorted into panels. Typer's own panels take twice as long to load."""

from collections import defaultdict
from typing import Any

from typer.core import TyperCommand, TyperGroup

Panels = defaultdict[str, list[tuple[str, str]]]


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


class PanelledCommand(TyperCommand):
    def format_options(self, ctx: Any, formatter: Any) -> None:
        panels: Panels = defaultdict(list)
        for parameter in self.get_params(ctx):
            if row := parameter.get_help_record(ctx):
                usual = f"{parameter.param_type_name.title()}s"
                panels[getattr(parameter, "rich_help_panel", None) or usual].append(row)
        _write(panels, formatter)
