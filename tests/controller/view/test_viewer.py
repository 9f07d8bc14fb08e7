"""The live page in Chromium, its server's guards, and telemetry."""

import functools
import http.client
import http.server
import json
import math
import os
import shutil
import signal
import threading
from contextlib import closing
from urllib.parse import urlsplit

import pytest
import zmq
from selenium import webdriver
from selenium.webdriver.common.keys import Keys

from controller.logs.feed import Kind
from controller.logs.layout import Layout
from controller.logs.writer import header_of
from controller.view.link import ViewerLink, ViewOptions
from controller.view.server import PageServer
from controller.view.viewer import without_nan
from hardware.errors import SwingupError
from hardware.folders import runtime_folder
from hardware.sockets import connected_socket
from sim.rigfile import load_rig
from sim.serve import simulator
from tests.daemons import daemon, wait_for

INKED = """const canvas = document.querySelector(arguments[0]);
const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
return data.filter((alpha, i) => i % 4 === 3 && alpha).length;"""


@pytest.fixture(scope="module")
def browser():
    if not (driver := shutil.which("chromedriver")):
        pytest.skip("needs the Debian packages chromium and chromium-driver")
    options = webdriver.ChromeOptions()
    for flag in ("headless=new", "no-sandbox", "disable-background-networking"):
        options.add_argument(f"--{flag}")
    options.add_argument("--window-size=1280,900")
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as browser:
        yield browser


@pytest.fixture(scope="module")
def watched(policy_file, tmp_path_factory):
    folder, endpoint = tmp_path_factory.mktemp("view"), f"ipc://{runtime_folder()}/telemetry"
    options = "--page", "--telemetry", endpoint
    with (
        simulator("cartpole", start="upright") as address,
        daemon("cartpole", policy_file("cartpole"), address, folder, *options) as running,
    ):
        running.url, running.endpoint = running.until(balanced=True)["page"], endpoint
        yield running


def complaints(browser):
    """The console, without Chromium's advice on how these tests read the canvas."""
    return [entry for entry in browser.get_log("browser") if "getImageData" not in entry["message"]]


def text_of(browser, selector):
    return browser.find_element("css selector", selector).text


def request(url, method, path, body=None, **headers):
    with closing(http.client.HTTPConnection(urlsplit(url).netloc, timeout=30)) as connection:
        connection.request(method, path, body, headers)
        return connection.getresponse().status


def test_the_page_shows_and_commands_the_rig(browser, watched):
    def shows(state):
        wait_for(lambda: text_of(browser, "#state") == state)

    browser.get(watched.url)
    shows("balancing")
    wait_for(lambda: browser.execute_script(INKED, "#drawing") > 3000)
    browser.find_element("id", "target").send_keys(Keys.ARROW_RIGHT)
    watched.until(target=0.01)
    browser.find_element("id", "knock").click()
    watched.until(falls=1)
    wait_for(lambda: "Pushed theta" in text_of(browser, "#journal"))
    browser.find_element("id", "stop").click()
    watched.until(armed=False)
    shows("stopped")
    browser.find_element("id", "arm").click()
    watched.until(armed=True)
    browser.find_element("tag name", "body").send_keys(Keys.ESCAPE)
    watched.until(armed=False)
    assert complaints(browser) == []
    browser.get("about:blank")


def test_another_sites_page_cannot_arm_even_knowing_the_address(browser, watched, tmp_path):
    watched.ask("stop")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as other:
        threading.Thread(target=other.serve_forever, args=(0.02,)).start()
        try:
            browser.get(f"http://127.0.0.1:{other.server_port}/")
            script = "fetch(arguments[0], {method: 'POST', mode: 'no-cors'}).finally(arguments[1])"
            browser.execute_async_script(script, watched.url + "arm")
        finally:
            other.shutdown()
    browser.get_log("browser")
    assert not watched.after_ticks(10)["armed"]


def test_requests_need_the_secret_the_host_and_the_origin(watched):
    url, (_, host, path, *_) = watched.url, urlsplit(watched.url)
    rebound = f"rebound.invalid:{urlsplit(url).port}"
    assert host.startswith("127.0.0.1:")
    assert request(url, "GET", path) == 200
    assert request(url, "POST", path + "stop", Origin=f"http://{host}") == 200
    assert request(url, "POST", path + "push", "[", Origin=f"http://{host}") == 400
    refused = [
        request(url, "GET", "/"),
        request(url, "GET", path + "arm"),
        request(url, "GET", path + "../server.py"),
        request(url, "GET", path + "events", Host=rebound),
        request(url, "POST", path + "arm"),
        request(url, "POST", "/guess/arm", Origin=f"http://{host}"),
        request(url, "POST", path + "load", Origin=f"http://{host}"),
        request(url, "POST", path + "arm", Host=rebound, Origin=f"http://{rebound}"),
    ]
    assert set(refused) == {403}
    assert not watched.ask()["armed"]


@pytest.mark.parametrize("plant", ["pendulum", "furuta", "other"])
def test_every_plant_is_drawn_and_a_fault_is_shown_as_text(browser, watched, plant):
    if plant == "other":
        names = {"states": ["<b>y", "v", "w"], "measured": ["<b>y"], "actions": ["a", "b"]}
        header = names | {"angles": [], "rig": {"name": "car", "tick_s": 0.02, "axes": {}}}
    else:
        header = header_of(load_rig(plant))
    layout = Layout.of(header)
    count = len(layout.record.unpack(bytes(layout.record.size))) - 2
    rows = [(k, k / 50, *[math.sin(k / 9) if k % 9 else math.nan] * count) for k in range(50)]
    records = b"".join(layout.record.pack(*row[:-3], 1e-5, True, False) for row in rows)
    fault = {"name": "sensor_jump", "message": "<i>Check the cable."}
    with PageServer(0, "absent", header) as server:
        for tick in layout.decode(records):
            server.ticks([without_nan(tick)])
        server.status(watched.ask() | {"state": "faulted", "fault": fault})
        browser.get(server.url)
        wait_for(lambda: browser.execute_script(INKED, "#drawing") > 1000)
        wait_for(lambda: browser.execute_script(INKED, "#plots canvas") > 500)
        assert "<i>Check the cable." in text_of(browser, "#fault")
        assert complaints(browser) == []
        browser.get("about:blank")
        server.shutdown()


def test_telemetry_is_a_topic_and_strict_json(watched):
    with connected_socket(zmq.SUB, watched.endpoint, rcvtimeo=30_000) as subscriber:
        subscriber.subscribe(b"tick")
        topic, payload = subscriber.recv_multipart()
    tick = json.loads(payload, parse_constant=pytest.fail)
    assert (topic, tick["timestamp"]) == (b"tick", tick["time"])
    assert list(tick["estimate"]) == ["x", "theta", "x_dot", "theta_dot"]


def test_a_viewer_that_cannot_start_says_why():
    link = ViewerLink(ViewOptions(telemetry="9872"), "absent", load_rig("cartpole"))
    with pytest.raises(SwingupError, match="not an endpoint"):
        link.wait_ready()
    link.pass_on(Kind.TICKS, b"")
    link.close()


def test_a_stuck_or_dead_viewer_does_not_hold_up_the_loop(watched):
    viewer = watched.helper("viewer")
    os.kill(viewer, signal.SIGSTOP)
    try:
        watched.after_ticks(20)
    finally:
        os.kill(viewer, signal.SIGKILL)
    assert watched.until(lambda status: status["warnings"])["warnings"] == ["The viewer died."]
    watched.after_ticks(20)


def test_a_stuck_viewer_loses_ticks_rather_than_queue_them():
    link = ViewerLink(ViewOptions(page=True), "absent", load_rig("cartpole"))
    link.wait_ready()
    os.kill(link._feed._process.pid, signal.SIGSTOP)
    for _ in range(10_000):
        link.pass_on(Kind.TICKS, bytes(1000))
    assert 0 < link._feed.backlog_bytes < 100_000
    link.close()
