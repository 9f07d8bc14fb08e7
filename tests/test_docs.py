"""The `sh` and `python` blocks of each page run as written, in order, in an empty folder."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page):
    found = re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)
    # `make` sets up a checkout, which is how these tests came to be running.
    return [(language, code) for language, code in found if not code.startswith("make ")]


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


@pytest.mark.parametrize("page", PAGES, ids=lambda p: p.name)
def test_the_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
