"""Private endpoints, and CURVE. Every socket here is on this machine."""

import stat
from contextlib import closing, contextmanager

import pytest
import zmq

from hardware import keys, sockets
from hardware.connect import connect
from hardware.errors import SwingupError
from hardware.sockets import bound_socket, connected_socket, is_local
from tests.commands import swingup_error, swingup_json
from tests.hardware.boards import rig_with, simulated


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """machine(name) switches to that machine's settings, and returns its public key."""

    def become(name):
        monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / name))
        return keys.own_keys().public

    return become


def test_only_loopback_and_ipc_count_as_local():
    hosts = {"127.0.0.1": True, "localhost": True, "[::1]": True, "127.0.0.1.example": False}
    hosts |= {"*": False, "0.0.0.0": False, "eth0": False, "[::]": False}
    assert {host: is_local(f"tcp://{host}:1") for host in hosts} == hosts
    assert is_local("ipc://rig")
    for endpoint in ("udp://127.0.0.1:1", "tcp://127.0.0.1:0;localhost:1", "ipc://@abstract"):
        with pytest.raises(SwingupError, match="not an endpoint"):
            is_local(endpoint)


@pytest.mark.parametrize("has_keys", [False, True])
def test_beyond_this_machine_both_ends_need_a_trusted_key(has_keys, monkeypatch):
    if has_keys:
        keys.own_keys()
    with bound_socket(zmq.PULL, "tcp://127.0.0.1:*") as ours:
        endpoint = ours.last_endpoint.decode()
        monkeypatch.setattr(sockets, "is_local", lambda endpoint: False)
        for opened in (bound_socket, connected_socket):
            with pytest.raises(SwingupError, match="swingup keys"), opened(zmq.PUSH, endpoint):
                pass


@contextmanager
def rig_that_trusts(machine, name):
    friend = machine(name)
    own = machine("rig")
    keys.trust("127.0.0.1", friend)
    with simulated(rig_with(), bind="tcp://127.0.0.1:*") as address:
        yield address, own


def test_machines_that_trust_each_other_connect(machine):
    with rig_that_trusts(machine, "desk") as (address, rig_key):
        machine("desk")
        keys.trust("127.0.0.1", rig_key)
        with closing(connect(rig_with().spec, address)) as rig:
            rig.arm()
            assert rig.read().armed


@pytest.mark.parametrize("who", ["stranger", "keyless", "deceived"])
def test_each_side_refuses_an_unknown_other(who, machine):
    with rig_that_trusts(machine, "deceived") as (address, rig_key):
        other_key = machine("other")
        machine(who)
        if who != "keyless":
            keys.trust("127.0.0.1", rig_key if who == "stranger" else other_key)
        with pytest.raises(SwingupError, match="No board answered"):
            connect(rig_with().spec, address, timeout_s=0.5)


def test_the_command_makes_keys_once_and_keeps_the_secret_private():
    first = swingup_json("keys")
    again = swingup_json("keys", "--trust", "Bench=" + "AB" * 32)
    assert again["public"] == first["public"] and again["trusted"] == {"bench": "ab" * 32}
    assert keys.own_keys().secret not in str(again)
    assert stat.S_IMODE(keys.keys_path().stat().st_mode) == 0o600
    assert "64 hexadecimal digits" in swingup_error("keys", "--trust", "bench=short")
    assert swingup_json("keys", "--forget", "bench")["trusted"] == {}


def test_an_ipc_endpoint_is_private_and_never_taken_from_its_owner(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "notes").write_text("mine")
    with bound_socket(zmq.PULL, "ipc://rig"):
        for endpoint, message in (("ipc://rig", "in use"), ("ipc://notes", "not a socket")):
            with pytest.raises(SwingupError, match=message), bound_socket(zmq.PULL, endpoint):
                pass
        assert stat.S_IMODE((tmp_path / "rig").stat().st_mode) == 0o600
    assert [path.name for path in tmp_path.iterdir()] == ["notes"]
