"""`ktune explain` and `ktune check`, as a user runs them. No kernel runs."""

import json
import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
KTUNE = Path(os.environ.get("KTUNE_BUILD", ROOT / "build")).resolve() / "ktune"
DATA = ROOT / "tests/data"


def run(*arguments, status):
    done = subprocess.run([KTUNE, *arguments], capture_output=True, text=True, timeout=120, check=False)
    assert done.returncode == status, done.stderr
    return done


def answer(*arguments, status):
    return json.loads(run(*arguments, "--json", status=status).stdout)


def write_template(folder, **keys):
    path = folder / "template.json"
    path.write_text(json.dumps({"ktune": 1, "name": "test", **keys}))
    return path


@pytest.fixture
def small(tmp_path):
    return write_template(
        tmp_path,
        parameters={"A": [1, 2, 4, 8], "B": [1, 2, 4]},
        constraints={"small": "A * B <= 8", "wide": "B >= 2", "idle": "A * B <= 16"},
    )


def test_an_empty_space_gives_its_minimal_conflict_and_the_mends():
    found = answer("explain", DATA / "conflict.json", status=1)
    assert found["satisfiable"] is False
    assert found["conflict"] == ["enough_threads", "deep_tiles", "staging_fits"]
    assert [(mend["needed"], mend["limit"]) for mend in found["mends"]] == [
        (256, 512),
        (6, 12),
        (98304, 49152),
    ]
    assert "staging_fits needs 98,304" in run("explain", DATA / "conflict.json", status=1).stdout


def test_values_that_are_never_valid_are_listed(small):
    assert answer("explain", small, status=0)["excluded"] == [
        {"parameter": "A", "values": [8], "conflict": ["small", "wide"], "by_device": False},
        {"parameter": "B", "values": [1], "conflict": ["wide"], "by_device": False},
    ]


def test_one_value_is_explained(small):
    assert answer("explain", small, "--value", "A=8", status=1)["conflict"] == ["small", "wide"]
    assert answer("explain", small, "--value", "A=4", status=0)["nearest"] == {"A": 4, "B": 2}


def test_a_configuration_gives_what_it_breaks_and_the_nearest_valid_one(small):
    found = answer("explain", small, "--config", "A=8,B=2", status=1)
    assert found["broken"] == [{"constraint": "small", "text": "A * B is 16, which is not <= 8"}]
    assert found["nearest"] == {"A": 4, "B": 2}
    assert "is valid" in run("explain", small, "--config", "A=4,B=2", status=0).stdout


@pytest.mark.parametrize(
    ("pairs", "message"), [("C=1", "'C'"), ("A=3", "[1, 2, 4, 8]"), ("A=1,A=2", "twice")]
)
def test_a_wrong_name_or_value_is_bad_usage(small, pairs, message):
    assert message in run("explain", small, "--config", pairs, status=2).stderr


def test_counterexamples_really_break_their_claims():
    claims = answer("check", DATA / "claims.json", status=1)["claims"]
    assert claims["rounding_up_covers"] == {"holds": True, "counterexample": None}
    down, index = (claims[name]["counterexample"] for name in ("rounding_down_covers", "index_fits_int32"))
    assert down["n"] % (down["BLOCK"] * down["PER_THREAD"]) != 0
    assert index["n"] + -index["n"] % (index["BLOCK"] * index["PER_THREAD"]) >= 2**31


def test_a_given_size_is_the_only_one_checked():
    assert "refuted" not in run("check", DATA / "claims.json", "--problem", "n=4096", status=0).stdout


def test_an_undecided_claim_is_unknown_and_fails(tmp_path):
    sizes = {name: {"default": 3, "max": 10**6} for name in "xyz"}
    path = write_template(
        tmp_path, problem=sizes, parameters={"A": [1]}, claims={"c": "x*x*x + y*y*y != z*z*z"}
    )
    assert answer("check", path, "--timeout", "0.3s", status=1)["claims"]["c"]["holds"] is None


def test_a_constraint_that_never_binds_is_named(small):
    assert answer("check", small, status=0)["never_bind"] == ["idle"]


def test_a_size_without_a_configuration_is_reported():
    found = answer("check", DATA / "tiling.json", status=0)
    assert found["every_size_served"] is False
    sizes = ",".join(f"{name}={size}" for name, size in found["unserved"]["sizes"].items())
    assert answer("explain", DATA / "tiling.json", "--problem", sizes, status=1)["satisfiable"] is False


@pytest.mark.parametrize("device", ["profile:h100", "opencl:0"])
@pytest.mark.parametrize("kernel", sorted(path.stem for path in (ROOT / "kernels/library").glob("*.json")))
def test_the_claims_of_the_built_ins_are_proved(kernel, device):
    claims = answer("check", kernel, "--device", device, status=0)["claims"]
    assert claims
    assert all(claim["holds"] for claim in claims.values())
