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
        (
            "cart_mass_kg",
            "cart_mas_kg",
            "physics.cart_mas_kg: unknown key; the nearest is cart_mass",
        ),
        ("# units", "units", r"board.units: unknown key; move it under \[lines\]"),
        ("= false", "= false\ndead_zone = 0.1", "move it above the first table"),
        ("# baud", "baud", "line 48.*given twice"),
        ("limit = 0.30", "limit = 30", "axes.x.limit.* in metres"),
        ("limit = 0.30", "limit = 30 cm", "line 21.*number alone"),
        ("limit = 0.30", "limit = .3", "digit on each side"),
        ("14537", "14.537", "counts_per_m.*no separator"),
        ("2400", "600 * 4", "no arithmetic"),
        ('"cartpole"', "cartpole", "in quotes"),
        ('"cartpole"', "“cartpole”", "straight quotes"),
        ("[6, 7]", "[6 7]", "comma or a . is missing"),
        ("= false", "= False", "true or false"),
        ("enable_pin = 8", "enable_pin = 1", r": board.enable_pin: must be .* 2, not 1\.$"),
        ("0.786", "-0.786", "physics.cart_mass_kg"),
        ("0.786", "nan", "physics.cart_mass_kg"),
        ("0.786", "true", "physics.cart_mass_kg"),
        ("0.786", "0,786", "cart_mass_kg = 0,786.*with a point"),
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


def test_a_file_as_people_type_and_save_it_is_the_same_rig(tmp_path):
    text = CARTPOLE.replace('"cartpole"', '"Cart-Pole"').replace("[board]", "[Board]")
    text = text.replace("limit = ", "Limit\N{NO-BREAK SPACE}= ").replace("= 8 ", '= "D8" ')
    (path := tmp_path / "cartpole.toml").write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert load_rig(path).to_dict() == load_rig("CartPole").to_dict()


@pytest.mark.parametrize(("model", "pins"), [("uno", (18, 19)), ("Mega", (58, 59))])
def test_pins_may_be_named_as_on_the_board(model, pins):
    board = {"model": model, "pole_encoder_pins": ["A4", "a5"], "limit_switch_pins": "none"}
    settings = rig_from_dict(load_rig("cartpole").to_dict() | {"board": board}, "rig").board
    assert (settings.pole_encoder_pins, settings.limit_switch_pins) == (pins, ())


def test_a_forgotten_suffix_is_pointed_out(tmp_path):
    (tmp_path / "mine.toml").write_text(CARTPOLE)
    with pytest.raises(SwingupError, match=r"Did you mean .*mine\.toml"):
        load_rig(tmp_path / "mine")


@pytest.mark.parametrize(
    ("data", "named"),
    [(b"\xff\xfe", "UTF-8"), (b"#" * 2_000_000, "at most")],
    ids=["binary", "huge"],
)
def test_what_is_no_rig_file_is_refused(tmp_path, data, named):
    (path := tmp_path / "rig.toml").write_bytes(data)
    with pytest.raises(SwingupError, match=named):
        load_rig(path)
