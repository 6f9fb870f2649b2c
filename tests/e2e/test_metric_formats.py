"""Metrics into and out of T4 files, Kernel Tuner's caches, CSV and headers, and from a replayed recording."""

import csv
import json
import re
import subprocess

import pytest
import trade_offs
from trade_offs import RESULTS, TEMPLATE, best

FIRST_COLUMNS = (
    "kernel,settings,backend,device_name,problem,tag,timing,V,status,time_ms,low_ms,high_ms,samples,work,winner,"
    "registers,shared_bytes,spill_bytes,date,host,driver,compiler,version,rule,data,message"
)


def export(ktune, kind, *flags):
    return ktune.run("db", "export", "--format", kind, *flags).stdout


def measurements(ktune, *flags):
    """By V, and then by name: the value and the unit."""
    return {
        result["configuration"]["V"]: {
            one["name"]: (one["value"], one["unit"]) for one in result["measurements"]
        }
        for result in json.loads(export(ktune, "t4", *flags))["results"]
    }


def load(ktune, content, *flags):
    ktune.write("t.json", TEMPLATE)
    return ktune.run("db", "import", ktune.write("in.json", content), "--template", "t.json", *flags)


def test_a_caches_metrics_come_out_again_but_not_its_parameters_or_overheads(ktune):
    figures = {"time": 2, "nvml_energy": 0.5, "nvml_power": 250, "GFLOP/s": 12.5, "error": 0}
    noise = {
        "V": 1,
        "fixed": 7,
        "compile_time": 9,
        "times": [2],
        "power_readings": [[0, 1]],
        "timestamp": "now",
    }
    cache = {
        "1,7": figures | noise,
        "0,7": {"V": 0, "fixed": 7, "time": "RuntimeFailedConfig", "nvml_power": 1},
    }
    load(ktune, {"cache": cache, "tune_params": {"V": [0, 1], "fixed": [7]}, "objective": "time"})
    plain = {name: (figure, "") for name, figure in figures.items()}
    assert measurements(ktune) == {1: plain | {"time": (2, "ms"), "energy": (0.5, "J")}, 0: {}}
    entry = json.loads(export(ktune, "cache", "--template", "t.json"))["cache"]["1"]
    assert entry.items() >= (figures | {"energy": 0.5, "rate": 500, "per_joule": 2000, "product": 1}).items()


def test_units_of_t4_are_kept_and_those_of_energy_are_converted(ktune):
    def result(v, *others):
        named = [("time", 1 + v, "ms"), *others]
        listed = [dict(zip(("name", "value", "unit"), one, strict=True)) for one in named]
        return {"configuration": {"V": v}, "measurements": listed}

    results = [
        result(0, ("Energy", 250, "mJ"), ("power", [1, 3], "W"), ("note", "warm", ""), ("a\nb", 1, "")),
        result(1, ("ps_energy", 9, "J"), ("energy", "500 uJ", ""), ("error", -3.5, "")),
        result(2, ("energy", 2, "BTU")),
    ]
    load(ktune, {"results": results})
    assert measurements(ktune) == {
        0: {"time": (1, "ms"), "energy": (0.25, "J"), "power": (2, "W")},
        1: {"time": (2, "ms"), "energy": (5e-4, "J"), "ps_energy": (9, "J"), "error": (-3.5, "")},
        2: {"time": (3, "ms"), "energy": (2, "BTU")},
    }
    rows = list(csv.DictReader(export(ktune, "csv").splitlines()))
    assert [(row["energy_j"], row["error"]) for row in rows] == [("0.25", ""), ("0.0005", ""), ("", "")]


def test_ktts_energy_is_that_of_all_its_kernels(ktune):
    launches = [{"EnergyConsumption": 0.25}, {"EnergyConsumption": 0.5}]
    result = {"Configuration": [{"Name": "V", "Value": 1}], "Status": "Ok", "TotalDuration": 2}
    load(
        ktune,
        {"Metadata": {"TimeUnit": "Milliseconds"}, "Results": [result | {"ComputationResults": launches}]},
    )
    assert measurements(ktune)[1]["energy"] == (0.75, "J")


@pytest.mark.parametrize("kind", ["t4", "cache"])
def test_an_export_is_imported_with_the_same_metrics(ktune, kind):
    trade_offs.store(ktune)
    before = measurements(ktune, "--template", "t.json")
    assert before[2]["per_joule"] == (1000 / 0.3, "")
    load(ktune, export(ktune, kind, "--template", "t.json"), "--db", "other.db")
    assert measurements(ktune, "--db", "other.db") == before


def test_an_import_adds_the_energies_of_results_that_had_none_and_only_once(ktune):
    trade_offs.store(ktune, results={v: one[:1] for v, one in RESULTS.items()})
    for _ in range(2):
        trade_offs.store(ktune)
        assert ktune.json("db", "list")["measurements"] == 2 * len(RESULTS)
    assert best(ktune, "--objective", "energy") == 2


def test_csv_has_its_metrics_after_all_other_columns(ktune):
    trade_offs.store(ktune, results={3: RESULTS[3], 0: (1,)})
    heading, full, bare = export(ktune, "csv", "--template", "t.json").splitlines()
    assert heading == f"{FIRST_COLUMNS},energy_j,error,rate,per_joule,product,nvml_energy"
    assert [float(cell) for cell in full.split(",")[-6:]] == [0.6, 0, 250, 1000 / 0.6, 2.4, 0.6]
    assert bare.split(",")[-6:] == ["", "", "1000.0", "", "", ""]


def test_a_replay_serves_the_recorded_energies_or_says_that_there_are_none(ktune):
    ktune.write("t.json", TEMPLATE)
    ktune.write("r.json", trade_offs.t4())
    sweep = ("tune", "t.json", "--device", "replay:r.json", "--strategy", "exhaustive")
    winner = ktune.json(*sweep, "--objective", "energy", "--require", "error < 5e-4")["best"]
    assert (winner["config"], winner["metrics"]["energy_j"], winner["metrics"]["error"]) == (
        {"V": 1},
        0.5,
        1e-4,
    )
    ktune.write("r.json", trade_offs.t4({0: (1, 5)}, energy="watts"))
    for name in ("energy", "error"):
        done = ktune.run(*sweep, "--objective", name, "--db", "other.db", status=2)
        assert f"r.json records no {name}" in done.stderr


def test_a_header_holds_the_winners_of_a_goal(ktune):
    trade_offs.store(ktune)

    def winners(*flags):
        return re.findall(r'\{"V", (\d)', export(ktune, "header", *flags))

    assert winners() == ["0"]
    assert winners("--objective", "energy", "--require", "error < 5e-4") == ["1"]
    assert winners("--objective=-per_joule", "--template", "t.json") == ["2"]
    empty = ktune.run("db", "export", "--require", "error < 0")
    assert "no stored result of trade on Alpha suits" in empty.stderr
    assert '{"V"' not in empty.stdout
    assert "give it with --template" in ktune.run("db", "export", "--objective", "rate", status=2).stderr
    assert (
        "--format header"
        in ktune.run("db", "export", "--format", "t4", "--objective", "error", status=2).stderr
    )
    ktune.run("db", "export", "--require", "'*/ /*' != '??/'", "-o", "winners.h")
    subprocess.run(
        ["cc", "-std=c99", "-Wall", "-Werror", "-fsyntax-only", ktune.folder / "winners.h"], check=True
    )
