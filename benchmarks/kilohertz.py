"""Missed ticks of the `cartpole` preset at 1 kHz, with the live page open in Chromium."""

import argparse
import os
import re
import shutil
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from selenium import webdriver

from benchmarks.daemon_tools import daemon, workshop
from controller.daemon.client import ask
from controller.daemon.realtime import PRIORITY
from sim.rigfile import PRESETS
from sim.serve import simulator


def prioritise(pid: int) -> None:
    """A real board isn't slowed by the browser, so the simulated one shouldn't be either."""
    for thread in Path(f"/proc/{pid}/task").iterdir():
        with suppress(PermissionError):
            os.sched_setscheduler(int(thread.name), os.SCHED_FIFO, os.sched_param(PRIORITY))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=60.0)
    seconds = parser.parse_args().seconds

    settings = webdriver.ChromeOptions()
    for flag in ("headless=new", "no-sandbox", "disable-background-networking"):
        settings.add_argument(f"--{flag}")
    settings.add_argument("--window-size=1280,900")
    service = webdriver.ChromeService(shutil.which("chromedriver") or sys.exit("No chromedriver."))
    with tempfile.NamedTemporaryFile("w", suffix=".toml") as rig:
        rig.write(
            re.sub(r"(?m)^(tick_s|delay_s) = \S+", r"\1 = 0.001", PRESETS["cartpole"].read_text())
        )
        rig.flush()
        with (
            workshop(rig.name) as (folder, _),
            webdriver.Chrome(settings, service) as browser,
            simulator(rig.name) as address,
            daemon(rig.name, folder, address, "--page", "--no-arm"),
        ):
            prioritise(address.pid)
            browser.get(ask(None, "status")["page"])
            before, start = ask(None, "arm")["timing"]["ticks"], time.monotonic()
            time.sleep(seconds)
            status, elapsed_s = ask(None, "status"), time.monotonic() - start
            shown = browser.find_element("id", "state").text
    timing = status["timing"]
    answered = timing["ticks"] - before
    print(f"{status['state']}; the page shows {shown}; real-time priority: {status['realtime']}")
    print(f"{answered:,} ticks answered in {elapsed_s:.2f} s; fault: {status['fault']}")
    print(f"missed: {timing['missed']} ({timing['missed'] / (answered + timing['missed']):.3%})")
    print("latency: {median_us} µs median, {p99_us} µs p99, {max_us} µs at worst".format(**timing))


if __name__ == "__main__":
    main()
