import pytest

from hardware.errors import SwingupError
from sim.rigfile import PRESETS, load_rig, rig_from_dict
from tests.commands import swingup_error, swingup_json

CARTPOLE = PRESETS["cartpole"].read_text()


@pytest.mark.parametrize("name", PRESETS)
def test_presets_survive_being_stored(name):
    rig = load_rig(name)
    assert rig_from_dict(rig.to_dict(), name).model() == rig.model()


def test_init_writes_a_rig_file_and_never_overwrites(tmp_path):
    swingup_json("init", "pendulum", cwd=tmp_path)
    assert load_rig(tmp_path / "rig.toml").model() == load_rig("pendulum").model()
    assert "exists" in swingup_error("init", cwd=tmp_path)
    assert load_rig(tmp_path / "rig.toml").kind == "pendulum"


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ("cart_mass_kg", "cart_mas_kg", "physics.cart_mas_kg: unknown key"),
        ("0.786", "-0.786", "physics.cart_mass_kg"),
        ("0.786", "nan", "physics.cart_mass_kg"),
        ("0.786", "true", "physics.cart_mass_kg"),
        ("0.786", "0,786", "cart_mass_kg = 0,786"),
        ("tick_s = 0.01", "tick_s = 0", "tick_s"),
        ("delay_s = 0.01", "delay_s = 10", "delay_s"),
        ("limit = 0.30", "", "axes.x.limit"),
        ("[axes.theta]", "[axes.angle]", "axes.angle"),
        ("counts_per_turn = 2400", "", "axes.theta.counts_per_turn"),
        ("counts_per_turn", "counts_per_m", "axes.theta.counts_per_turn"),
        ("x_dot = 0.01", "v = 0.01", "noise.process.v"),
        ('"cartpole"', '"segway"', "segway"),
        ('"cartpole"', '"cartpole-stepper"', "stepper"),
        ("version = 1", "version = 2", "Upgrade"),
        pytest.param("version = 1", "a = " + "[" * 5000, "not valid TOML", id="deep"),
    ],
)
def test_a_mistake_is_named(tmp_path, old, new, named):
    assert old in CARTPOLE
    (path := tmp_path / "rig.toml").write_text(CARTPOLE.replace(old, new, 1))
    with pytest.raises(SwingupError, match=named):
        load_rig(path)


def test_a_file_saved_on_windows_is_the_same_rig(tmp_path):
    text = CARTPOLE.replace('"cartpole"', '"CartPole"')
    (path := tmp_path / "rig.toml").write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert load_rig(path).model() == load_rig("cartpole").model()


@pytest.mark.parametrize(
    ("data", "named"),
    [(b"\xff\xfe", "UTF-8"), (b"#" * 2_000_000, "at most")],
    ids=["binary", "huge"],
)
def test_what_is_no_rig_file_is_refused(tmp_path, data, named):
    (path := tmp_path / "rig.toml").write_bytes(data)
    with pytest.raises(SwingupError, match=named):
        load_rig(path)
