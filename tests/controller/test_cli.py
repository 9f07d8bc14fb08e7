"""What every command shares."""

import re
import subprocess
import sys

import pytest
from typer.main import get_command
from typer.testing import CliRunner

from controller.cli.app import app
from tests.commands import swingup, swingup_error

COMMANDS = get_command(app).commands


def test_the_help_lists_every_command_under_its_panel():
    text = swingup("-h").stdout
    assert all(f"\n  {name} " in text for name in COMMANDS)
    assert text.index("Start:") < text.index("  learn") < text.index("Rig:") < text.index("  sim ")


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_explains_all_its_options(name):
    text = CliRunner().invoke(app, [name, "--help"]).output
    options = [p for p in COMMANDS[name].params if p.param_type_name == "option"]
    assert "--json" in text and not re.search(r"<\w|{", text)
    assert all(option.opts[0] in text and option.help for option in options)


def test_it_tells_its_version():
    assert swingup("--version").stdout.startswith("swingup ")


@pytest.mark.parametrize("command", ["--help", "init", "ports", "keys", "firmware --lines"])
def test_the_quick_commands_load_no_compiler(command, tmp_path):
    timed = [sys.executable, "-X", "importtime", "-m", "controller", *command.split()]
    done = subprocess.run(timed, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert " typer\n" in done.stderr and " numba\n" not in done.stderr


def test_an_endpoint_without_its_scheme_is_pointed_out():
    assert "tcp://localhost:1" in swingup_error("calibrate", "cartpole", "--connect", "localhost:1")
