"""Exports to T4, Kernel Tuner's cache and CSV."""

import csv
import io
import json
import shlex
import sqlite3

import pytest
import simulation
from conftest import BUILD

SPACE = {
    "ktune": 1,
    "name": "stencil",
    "problem": {"rows": 8, "columns": 8},
    "settings": {"TYPE": ["float", "double"]},
    "parameters": {"TILE": [4, 2, 1], "ORDER": ["row", "a,'b"], "FAST": [True], "SCALE": [0.5]},
    "constraints": {"small": "TILE < 4 or ORDER == 'row'"},
}
# A time in milliseconds, or a failure in T4's words. The valid (4, "row") is never measured.
RESULTS = {(1, "row"): 3.0, (1, "a,'b"): "compile", (2, "row"): "timeout", (2, "a,'b"): 0.25}


def config(tile, order):
    return {"TILE": tile, "ORDER": order, "FAST": True, "SCALE": 0.5}


def record(ktune, *flags, results=RESULTS, device="GPU 9"):
    records = [
        {"configuration": config(*key)}
        | ({"invalidity": outcome} if isinstance(outcome, str) else {"times": {"runtimes": [outcome]}})
        for key, outcome in results.items()
    ]
    ktune.write("in.json", {"metadata": {"device": device}, "results": records})
    ktune.run("db", "import", "in.json", "--template", "space.json", *flags)


def export(ktune, form, *flags):
    ktune.run("db", "export", "--format", form, "-o", f"out.{form}", *flags)
    return (ktune.folder / f"out.{form}").read_bytes().decode()


def rows(ktune, *flags):
    return list(csv.DictReader(io.StringIO(export(ktune, "csv", *flags), newline=""), strict=True))


def winner(ktune, *flags):
    (found,) = ktune.json("db", "list", *flags)["winners"]
    return {key: found[key] for key in ("device_name", "problem", "config", "time_ms")}


@pytest.fixture(autouse=True)
def space(ktune):
    ktune.write("space.json", SPACE)


@pytest.mark.parametrize("flags", [["t4"], ["cache"], ["cache", "--template", "space.json"]], ids=" ".join)
def test_an_export_imports_and_replays_to_the_same_winner(ktune, flags):
    record(ktune, "--problem", "rows=64,columns=32")
    export(ktune, *flags)
    file = f"out.{flags[0]}"
    assert ktune.json("db", "import", file, "--template", "space.json", "--db", "other.db")["added"] == 4
    assert winner(ktune, "--db", "other.db") == winner(ktune)
    ktune.run("tune", "space.json", "--device", f"replay:{file}", "--db", "third.db")
    assert winner(ktune, "--db", "third.db") == winner(ktune)


def test_t4_has_what_its_schema_requires(ktune):
    record(ktune, results=RESULTS | {(4, "row"): "correctness"})
    document = json.loads(export(ktune, "t4"))
    assert (document["schema_version"], document["metadata"]["timeunit"]) == ("1.0.0", "milliseconds")
    assert [(r["invalidity"], r["correctness"], r["times"]["runtimes"]) for r in document["results"]] == [
        ("correct", 1, [0.25]),
        ("correct", 1, [3.0]),
        ("compile", 0, []),
        ("timeout", 0, []),
        ("correctness", 0, []),
    ]
    assert document["results"][0]["configuration"] == config(2, "a,'b")


def test_a_cache_is_keyed_in_the_templates_order_and_has_every_valid_configuration(ktune):
    record(ktune, "--problem", "rows=64,columns=32")
    content = export(ktune, "cache", "--template", "space.json")
    cache = json.loads(content)
    assert content.strip().endswith("}\n}")
    assert (cache["problem_size"], cache["tune_params"]) == ([64, 32], SPACE["parameters"])
    assert cache["tune_params_keys"] == list(SPACE["parameters"])
    assert {key: entry["time"] for key, entry in cache["cache"].items()} == {
        "2,a,'b,True,0.5": 0.25,
        "1,row,True,0.5": 3.0,
        "1,a,'b,True,0.5": "CompilationFailedConfig",
        "2,row,True,0.5": "RuntimeFailedConfig",
        "4,row,True,0.5": "InvalidConfig",
    }


@pytest.mark.parametrize("form", ["t4", "cache"])
def test_the_winner_of_a_final_round_stays_the_winner(ktune, form):
    ktune.env |= simulation.environment(BUILD)
    simulation.write_sources(ktune.folder)
    ktune.write("twice.json", simulation.variants(3, "[200, 201, 900][V]"))
    verdict = ktune.json("tune", "twice.json")["best"]["config"]
    # A lucky sample of a configuration that the final round did not have.
    with sqlite3.connect(ktune.db) as db:
        db.execute("UPDATE measurement SET time_ms = 0.001 WHERE config = 'V=2'")
    assert "0.001" in export(ktune, form)
    ktune.run("db", "import", f"out.{form}", "--template", "twice.json", "--db", "other.db")
    assert winner(ktune, "--db", "other.db")["config"] == verdict


def test_several_studies_are_listed_as_the_flags_that_choose_them(ktune):
    variants = [[], ["--set", "TYPE=double"], ["--problem", "rows=1024"], ["--tag", "it's banded"]]
    for time, flags in enumerate(variants, 1):
        record(ktune, *flags, results={(1, "row"): time})
    record(ktune, results={(1, "row"): 5}, device="GPU 10")

    def time_of(*flags):
        return json.loads(export(ktune, "t4", *flags))["results"][0]["measurements"][0]["value"]

    choices = ktune.run("db", "export", "--format", "t4", status=2).stderr.splitlines()[1:]
    assert sorted(time_of(*shlex.split(line)) for line in choices) == [1, 2, 3, 4, 5]
    assert (time_of("--problem", "rows=2**10"), time_of("--device", "replay:in.json")) == (3, 5)
    assert len(rows(ktune)) == 5 and len(rows(ktune, "--device", "GPU 9", "--set", "TYPE=float")) == 3
    errors = ktune.run("db", "export", "--format", "csv", "--tag", "other", status=2).stderr
    assert "no results match" in errors and "GPU 10" in errors


def test_warm_results_are_exported_unless_cold_ones_are_asked_for(ktune):
    record(ktune)
    record(ktune, "--cold-cache")
    timings = [
        json.loads(export(ktune, "t4", *flags))["metadata"]["timing"] for flags in ([], ["--cold-cache"])
    ]
    assert timings == ["warm", "cold"]


def test_a_format_that_cannot_select_says_so(ktune):
    record(ktune)
    assert "whole database" in ktune.run("db", "export", "--tag", "x", status=2).stderr


def test_csv_has_a_row_for_each_measurement(ktune):
    record(ktune)
    assert [(r["TILE"], r["ORDER"], r["status"], r["time_ms"], r["winner"]) for r in rows(ktune)] == [
        ("1", "row", "ok", "3.0", "0"),
        ("1", "a,'b", "compile", "", "0"),
        ("2", "row", "timeout", "", "0"),
        ("2", "a,'b", "ok", "0.25", "1"),
    ]
    content = export(ktune, "csv")
    assert content.count("\r\n") == content.count("\n") == 5


def test_text_stays_text_in_csv(ktune):
    values = ["=1+1", "+x", "-x", "@x", " =x", 'say "x"', "é", -1]
    ktune.write("space.json", {"ktune": 1, "name": "=k()", "parameters": {"status": values}})
    records = [{"configuration": {"status": v}, "times": {"runtimes": [1]}} for v in values]
    ktune.write("in.json", {"results": records})
    ktune.run("db", "import", "in.json", "--template", "space.json", "--tag", "two\nlines")
    table = rows(ktune)
    assert [r["config.status"] for r in table] == ["'=1+1", "'+x", "'-x", "'@x", "' =x", 'say "x"', "é", "-1"]
    assert {(r["kernel"], r["tag"], r["status"]) for r in table} == {("'=k()", "two\nlines", "ok")}
