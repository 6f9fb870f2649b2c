"""Objectives and requirements in sweeps and lookups, and the metrics of a template."""

import json
import subprocess

import pytest
import simulation
import trade_offs
from conftest import BUILD
from trade_offs import best, look_up

WINNERS = {
    (): 0,
    ("--objective", "time"): 0,
    ("--objective", "energy"): 2,
    ("--objective", "error"): 3,
    ("--objective", "product", "--where", "V > 0"): 2,
    ("--objective=-per_joule",): 2,
    ("--require", "error < 5e-3"): 1,
    ("--require", "error < 5e-3", "--require", "energy < 0.4"): 2,
    ("--objective", "energy", "--require", "error < 5e-4"): 1,
}


def view(ktune, size, *goals, **variables):
    command = [BUILD / "tests/library/look_up_goal", "t.json", "V", str(size), *goals]
    printed = subprocess.check_output(command, env=ktune.env | variables, cwd=ktune.folder, text=True)
    return printed.splitlines()


def test_each_goal_has_its_own_winner_in_a_database_a_snapshot_and_a_synced_copy(ktune):
    trade_offs.store(ktune)
    ktune.run("db", "export", "--format", "snapshot", "-o", "s.db")
    ktune.run("db", "sync", "shared/")
    ktune.run("db", "sync", "shared/", "--db", "copy.db")
    for path in (ktune.db, "s.db", "copy.db"):
        assert {flags: best(ktune, *flags, "--db", path) for flags in WINNERS} == WINNERS
        ktune.run("db", "check", "--db", path)
        assert "`ktune best` with --objective" in ktune.run("db", "list", "--db", path).stdout


def test_a_view_replaces_its_parents_objective_and_adds_to_its_requirement(ktune):
    trade_offs.store(ktune)
    goals = ["energy", "", "", "error < 5e-4", "error", "", "time", "", "", "time_ms < 1.5", "speed", ""]
    *found, unmet, unknown = view(ktune, 1000, *goals)
    assert found == ["exact 2", "exact 1", "exact 3", "exact 1"]
    assert unmet.startswith('not tuned: no stored result of trade is known to meet "(error < 5e-4) and (time')
    assert "the objective, column 1: unknown name 'speed'" in unknown


def test_another_size_never_answers_with_what_is_known_to_miss_the_requirement_here(ktune):
    trade_offs.store(ktune)
    trade_offs.store(ktune, "--problem", "n=2000", results={1: (2, 0.5, 0.1)})
    found = look_up(ktune, "--problem", "n=2000", "--require", "error < 5e-4")
    assert (found["origin"], found["config"]) == ("nearest", {"V": 3})


def test_only_a_measurement_meets_a_requirement_but_an_objective_falls_back_to_the_model(ktune):
    trade_offs.store(ktune, results={0: (1,), 1: (2,)})
    refused = ktune.run("best", "t.json", "--require", "error < 1", status=1)
    assert 'no stored result of trade is known to meet "error < 1"' in refused.stderr
    guessed = ktune.run("best", "t.json", "--objective", "energy", "--json")
    assert json.loads(guessed.stdout)["origin"] == "model"
    assert "no stored result has a value for energy" in guessed.stderr
    assert "--objective" not in ktune.run("db", "list").stdout


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"metrics": {"a": "b * 2", "b": "time_ms"}}, "metrics.a, column 1: 'b' is not defined yet"),
        ({"metrics": {"a": "time_mss"}}, "unknown name 'time_mss'; did you mean 'time_ms'"),
        ({"metrics": {"energy_j": "1"}}, "'energy_j' is measured by a sweep"),
        ({"metrics": {"V": "1"}}, "metrics.V"),
        ({"constraints": {"quick": "time_ms < 1"}}, "only metrics, objectives and requirements can use"),
    ],
)
def test_a_wrong_metric_is_named_with_its_place(ktune, change, message):
    path = ktune.write("t.json", trade_offs.TEMPLATE | change)
    assert message in ktune.run("space", path, status=2).stderr


def write_variants(gpu):
    """V takes 200 + 100 * V us, and needs less memory the slower it is."""
    metrics = {"kilobytes": "n / 2**V", "calls": "1000 / time_ms", "both": "kilobytes * time_ms"}
    gpu.write("t.json", simulation.variants(4) | {"metrics": metrics})


def tune(gpu, *flags, **options):
    return gpu.json("tune", "t.json", "--strategy", "exhaustive", "--jobs", 1, *flags, **options)


def test_a_sweep_for_a_templates_metric_reuses_results_and_leaves_the_fastest_its_place(gpu):
    write_variants(gpu)
    fastest = tune(gpu)
    assert fastest["best"]["metrics"] == pytest.approx({"kilobytes": 64, "calls": 5000, "both": 12.8})
    frugal = tune(gpu, "--objective", "kilobytes", "--require", "calls > 2400")
    assert (frugal["best"]["config"], frugal["trials"]) == ({"V": 2}, [])
    assert [best(gpu), best(gpu, "--objective", "both"), best(gpu, "--require", "kilobytes < 64")] == [
        0,
        3,
        1,
    ]
    unmet = gpu.run("tune", "t.json", "--require", "time_ms < 0.1", status=1).stderr
    assert "none of the 4 correct configurations meets time_ms < 0.1; the lowest time_ms is 0.2" in unmet


def test_a_miss_is_tuned_for_the_goal_of_its_view(gpu):
    write_variants(gpu)
    log = str(gpu.folder / "misses")
    goals = ["kilobytes", "", "", "time_ms < 0.35"]
    assert [line.split()[0] for line in view(gpu, 64, *goals, KTUNE_MISS_LOG=log)] == ["model", "not"]
    lines = [json.loads(line) for line in (gpu.folder / "misses").read_text().splitlines()]
    assert {(line["objective"], line.get("require")) for line in lines} == {
        ("kilobytes", None),
        ("kilobytes", "time_ms < 0.35"),
    }
    plain = {key: value for key, value in lines[0].items() if key not in ("objective", "require")}
    gpu.write("misses", "\n".join(map(json.dumps, [plain | {"objective": "gone"}, plain, *lines])))
    done = gpu.run("tune", "--misses", log, "--strategy", "exhaustive", "--jobs", 1, "--json", status=1)
    assert "a miss is skipped: the objective, column 1: unknown name 'gone'" in done.stderr
    assert sorted(sweep["best"]["config"]["V"] for sweep in json.loads(done.stdout)["sweeps"]) == [0, 1, 3]
    assert view(gpu, 64, *goals) == ["exact 3", "exact 1"]
    assert "--objective" in gpu.run("tune", "--misses", log, "--objective", "both", status=2).stderr


def test_what_a_template_gains_with_an_implied_value_keeps_the_earlier_results(ktune):
    trade_offs.store(ktune)
    grown = trade_offs.TEMPLATE | {
        "problem": {"n": 1000, "batch": {"default": 1, "implied": 1}},
        "settings": {"MODE": {"values": ["plain", "fused"], "implied": "plain"}},
        "parameters": trade_offs.TEMPLATE["parameters"] | {"W": {"values": [8, 1], "implied": 1}},
        "metrics": {"all": "batch * W * len(MODE) * time_ms"},
    }
    ktune.write("t.json", grown)
    found = look_up(ktune, "--objective", "energy")
    assert (found["origin"], found["config"]) == ("exact", {"V": 2, "W": 1})
    assert look_up(ktune, "--problem", "batch=2")["origin"] == "nearest"
    assert look_up(ktune, "--set", "MODE=fused")["origin"] == "model"
    exported = json.loads(ktune.run("db", "export", "--format", "t4", "--template", "t.json").stdout)
    assert {"name": "all", "value": 5, "unit": ""} in exported["results"][0]["measurements"]


@pytest.mark.parametrize(
    ("flag", "text", "words"),
    [
        ("--objective", "error < 1e-5", "is a condition"),
        ("--require", "1e-5", "is a number"),
        ("--require", "error", "is a number"),
    ],
)
def test_an_objective_and_a_requirement_that_are_mixed_up_are_refused(ktune, flag, text, words):
    trade_offs.store(ktune)
    done = ktune.run("best", "t.json", flag, text, status=None)
    assert done.returncode and words in done.stderr
