"""The `sh` and `python` blocks of each page run as written, in order, in an empty folder.

The README's steps for a real rig run on a simulated serial port. Other commands are only parsed.
"""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from typer.main import get_command

from controller.cli.app import app
from sim.serve import simulator
from tests.commands import swingup, swingup_json

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
COMMANDS = get_command(app).commands


def blocks(page):
    found = re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)
    # `make` sets up a checkout, which is how these tests came to be running.
    return [(language, code) for language, code in found if not code.startswith("make ")]


def prompted(text):
    """The arguments of each `$ swingup` line."""
    lines = re.findall(r"^\w*\$ swingup (.*)", text.replace("\\\n", " "), re.MULTILINE)
    return [shlex.split(line.removesuffix("&"), comments=True) for line in lines]


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda p: p.name)
def test_the_commands_run(page, tmp_path):
    python = shlex.quote(sys.executable)
    (launcher := tmp_path / "bin" / "swingup").parent.mkdir()
    launcher.write_text(f'#!/bin/sh\nexec {python} -m controller "$@"\n')
    launcher.chmod(0o755)
    script = ["trap 'kill $(jobs -p) 2>/dev/null || true' EXIT"]
    for language, code in blocks(page):
        script.append(code if language == "sh" else f"{python} -c {shlex.quote(code)}")
    environment = {
        "PATH": f"{launcher.parent}{os.pathsep}{os.environ['PATH']}",
        "PYTHONPATH": str(ROOT),
    }
    done = subprocess.run(
        ["bash", "-ec", "\n".join(script)],
        cwd=tmp_path,
        env=os.environ | environment,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr


def test_the_steps_for_a_real_rig_lead_to_a_balancing_pole(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    block = next(part for part in PAGES[0].read_text().split("```") if "/dev/tty" in part)
    with simulator("cartpole", pty=True, lockstep=True, backwards=["motor"]) as port:
        *steps, run = prompted(re.sub(r"/dev/tty\w+", port, block))
        for step in steps:
            done = swingup(*step, cwd=tmp_path)
            assert done.returncode == 0, done.stderr
        assert swingup_json(*run, "--seconds", 6, cwd=tmp_path)["balanced"]


@pytest.mark.parametrize(
    "page", [p for p in PAGES if prompted(p.read_text())], ids=lambda p: p.name
)
def test_the_commands_that_need_a_rig_or_a_file_parse(page):
    for name, *arguments in prompted(page.read_text()):
        COMMANDS[name].make_context(name, arguments)


def test_commands_and_options_that_are_mentioned_exist():
    """In the pages' prose and tables, and in the program's own messages."""
    sources = [
        path for part in ("controller", "hardware", "sim") for path in (ROOT / part).rglob("*.py")
    ]
    options = {
        name: {flag for p in command.params for flag in (*p.opts, *p.secondary_opts)} | {"--help"}
        for name, command in COMMANDS.items()
    }
    anywhere = set().union(*options.values(), ["--version"])
    benchmarks_page = ROOT / "docs/performance.md"
    for path in sorted({*PAGES, *sources} - {benchmarks_page}):
        text = path.read_text()
        for prefix, name, rest in re.findall(r"(?<!`)`(swingup )?([a-z]+)( [^`\n]*)?`", text):
            if prefix or name in options:
                assert name in options, (path, name)
                assert options[name] >= set(re.findall(r" (--[\w-]+)", rest)), (path, name, rest)
        assert anywhere >= set(re.findall(r"`(--[\w-]+)", text)), path


@pytest.mark.parametrize("page", PAGES, ids=lambda p: p.name)
def test_the_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
