"""Recorded searches, in T4 and as Kernel Tuner caches: replaying them and importing them."""

import gzip
import json
import math
import re

import pytest

SPACE = {"ktune": 1, "name": "recorded", "parameters": {"A": [1, 2, 4], "B": ["row", "col"]}}
# By configuration: a time in milliseconds, or a failure in ktune's words.
RESULTS = {
    (1, "row"): 3.0,
    (1, "col"): "compile",
    (2, "row"): 0.25,
    (2, "col"): "crash",
    (4, "row"): 1.5,
    (4, "col"): 2.0,
}
WINNER = {"A": 2, "B": "row"}


def t4(results=RESULTS, scale=1, unit="", **metadata):
    words = {"crash": "runtime", "wrong": "correctness"}
    records = [
        {
            "configuration": {"A": a, "B": b},
            "invalidity": words.get(outcome, outcome) if isinstance(outcome, str) else "correct",
            "measurements": [
                {
                    "name": "time",
                    "value": outcome if isinstance(outcome, str) else outcome * scale,
                    "unit": unit,
                }
            ],
        }
        for (a, b), outcome in results.items()
    ]
    return json.dumps({"results": records, "metadata": metadata}, indent=1)


def cache(results=RESULTS, **header):
    words = {"compile": "CompilationFailedConfig", "crash": "RuntimeFailedConfig"}
    entries = {
        f"{a},{b}": {"A": a, "B": b, "time": words.get(outcome, outcome), "GB/s": math.nan}
        for (a, b), outcome in results.items()
    }
    return json.dumps({**header, "cache": entries})


def ktt():
    words = {"compile": "CompilationFailed", "crash": "ComputationFailed"}
    records = [
        {
            "Configuration": [{"Name": "A", "Value": a}, {"Name": "B", "Value": b}],
            "Status": words.get(outcome, "Ok"),
            "TotalDuration": 0 if outcome in words else outcome * 1e3,
        }
        for (a, b), outcome in RESULTS.items()
    ]
    return json.dumps({"Metadata": {"TimeUnit": "Microseconds"}, "Results": records})


FORMS = {
    "t4": t4().encode(),
    "t4 gzipped": gzip.compress(t4().encode()),
    "t4 in seconds": t4(scale=1e-3, timeunit="seconds").encode(),
    "t4 with a unit per result": t4(scale=1e3, unit="us").encode(),
    "t4 from Windows": t4().replace("\n", "\r\n").encode("utf-16"),
    "t4 with values as strings": re.sub(r'"A": (.)', r'"A": "\1"', t4()).encode(),
    "t4 that calls an error correct": t4()
    .replace('y": "compile"', 'y": "correct"')
    .replace('"compile"', '"CompilationFailedConfig"')
    .encode(),
    "t4 cut after its results": t4().split("data")[0].encode(),
    "t4 with capitals": t4().replace('"correct"', '"Correct"').encode(),
    "ktt": ktt().encode(),
    "ktt with times as strings": re.sub(r'(Duration": )([0-9.]+)', r'\1"\2"', ktt()).encode(),
    "ktt with no time for a failure": ktt().replace('Duration": 0', 'Duration": null').encode(),
    "cache with times as strings": re.sub(r'("time": )([0-9.]+)', r'\1"\2"', cache()).encode(),
    "cache with errors under their own key": cache().replace('"time": "', '"__error__": "').encode(),
    "cache with errors under the objective": cache().replace('"time": "', '"GFLOP/s": "').encode(),
    "cache resumed while empty": cache().replace('"cache": {', '"cache": {,').encode(),
    "cache": cache().encode(),
    "cache gzipped": gzip.compress(cache().encode()),
    "cache with a byte-order mark": cache().encode("utf-8-sig"),
    "cache left open": cache()[:-2].encode() + b",\n",
    "cache cut inside a result": cache()[:-2].encode() + b', "8,row": {"A": 8, "B',
}


@pytest.fixture(autouse=True)
def space(ktune):
    ktune.write("space.json", SPACE)


def replay(ktune, *arguments, **options):
    return ktune.json("tune", "space.json", "--device", "replay:Model.v2.json", *arguments, **options)


def outcomes(sweep):
    return {(t["config"]["A"], t["config"]["B"]): t["time_ms"] or t["status"] for t in sweep["trials"]}


def import_file(ktune, *arguments):
    return ktune.json("db", "import", "Model.v2.json", "--template", "space.json", *arguments)


@pytest.mark.parametrize("form", FORMS)
def test_a_replay_gives_the_files_own_results(ktune, form):
    (ktune.folder / "Model.v2.json").write_bytes(FORMS[form])
    sweep = replay(ktune, "--strategy", "exhaustive")
    assert outcomes(sweep) == pytest.approx(RESULTS)
    assert (sweep["best"]["config"], sweep["finalists"], sweep["device_name"]) == (WINNER, 0, "Model")


@pytest.mark.parametrize("content", [t4(device="GPU 9"), cache(device_name="GPU 9")], ids=["t4", "cache"])
def test_an_import_is_the_named_devices_measurements_and_a_second_adds_nothing(ktune, content):
    ktune.write("Model.v2.json", content)
    assert [import_file(ktune)["added"] for _ in range(2)] == [6, 0]
    listing = ktune.json("db", "list")
    (winner,) = listing["winners"]
    assert (listing["measurements"], winner["device_name"], winner["partial"]) == (6, "GPU 9", False)
    assert (winner["config"], winner["time_ms"]) == (WINNER, 0.25)
    assert replay(ktune, "--strategy", "exhaustive")["evaluations"] == 0


def test_a_replay_stores_only_what_the_search_asked_for(ktune):
    ktune.write("Model.v2.json", t4(dict.fromkeys(RESULTS, 1.0)))
    assert replay(ktune, "--max-evals", 2)["evaluations"] == 2
    assert ktune.json("db", "list")["measurements"] == 2


def test_a_seed_repeats_a_search(ktune):
    ktune.write("Model.v2.json", t4())
    orders = [
        list(outcomes(replay(ktune, "--strategy", "random", "--seed", seed, "--db", ":memory:")))
        for seed in (1, 1, 2)
    ]
    assert orders[0] == orders[1] != orders[2]


@pytest.mark.parametrize("time", [math.nan, 0, -1, None, math.inf])
@pytest.mark.parametrize("write", [t4, cache])
def test_an_implausible_time_never_wins(ktune, write, time):
    ktune.write("Model.v2.json", write(RESULTS | {(4, "row"): 777}).replace("777", json.dumps(time)))
    sweep = replay(ktune, "--strategy", "exhaustive")
    assert (outcomes(sweep)[4, "row"], sweep["best"]["config"]) == ("crash", WINNER)


def test_a_configuration_that_a_file_once_calls_wrong_never_wins(ktune):
    for results in (RESULTS, {(2, "row"): "wrong"}):
        ktune.write("Model.v2.json", t4(results))
        import_file(ktune)
    assert ktune.json("db", "list")["winners"][0]["config"] == {"A": 4, "B": "row"}


def test_what_the_recording_lacks_is_no_failure(ktune):
    ktune.write("Model.v2.json", t4({(4, "col"): 2.0, (8, "col"): 0.1}))
    assert outcomes(replay(ktune, "--strategy", "exhaustive")) == {(4, "col"): 2.0}
    assert ktune.json("db", "list")["measurements"] == 1


@pytest.mark.parametrize("size", ["callable", [64, "A * 2"], 1.5])
def test_a_problem_size_that_is_not_a_number_is_named(ktune, size):
    ktune.write("space.json", SPACE | {"problem": {"m": 1, "n": 1}})
    ktune.write("Model.v2.json", cache(problem_size=size))
    done = ktune.run("db", "import", "Model.v2.json", "--template", "space.json")
    assert "problem size is ignored" in done.stderr and "m=1, n=1" in done.stdout


@pytest.mark.parametrize("size", [[64, 32], [64.0, "32"]])
def test_a_caches_problem_size_is_the_size_of_its_results(ktune, size):
    ktune.write("space.json", SPACE | {"problem": {"m": 1, "n": 1}})
    ktune.write("Model.v2.json", cache(device_name="GPU 9", problem_size=size))
    assert replay(ktune, "--strategy", "exhaustive")["problem"] == {"m": 64, "n": 32}
    assert import_file(ktune)["problem"] == {"m": 64, "n": 32}
    assert import_file(ktune, "--problem", "n=7")["problem"] == {"m": 64, "n": 7}


def test_another_objective_is_named_and_time_decides(ktune):
    ktune.write("Model.v2.json", cache(objective="GB/s"))
    assert "GB/s" in ktune.run("db", "import", "Model.v2.json", "--template", "space.json").stderr
    assert ktune.json("db", "list")["winners"][0]["config"] == WINNER


@pytest.mark.parametrize("content", [t4(), cache(tune_params={"B": ["row", "col"]})], ids=["t4", "cache"])
def test_a_parameter_that_became_a_setting_selects_its_results(ktune, content):
    ktune.write("space.json", SPACE | {"settings": {"B": ["row", "col"]}, "parameters": {"A": [1, 2, 4]}})
    ktune.write("Model.v2.json", content)
    assert import_file(ktune, "--set", "B=col")["added"] == 3
    assert ktune.json("db", "list")["winners"][0]["time_ms"] == 2.0


def spoil_last(old, new):
    return new.join(t4().rsplit(old, 1)).encode()


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (spoil_last('"A": 4', '"A": 4, "C": 1'), "no parameter C"),
        (cache(tune_params={"C": [1, 2], "D": [1]}).encode(), "no parameter C"),
        (cache()[:-1].encode() + b', "tune_params": {"E": [1, 2]}}', "no parameter E"),
        (ktt().replace('"Name"', '"name"').encode(), 'needs a "Name"'),
        (spoil_last('"A": 4,', ""), "no value for A"),
        (spoil_last("2.0", '"fast"'), "must be a number"),
        (spoil_last("correct", "splendid"), "expected a time, or an outcome"),
        (t4(timeunit="fortnights").encode(), "fortnights"),
        (t4().encode() + b" junk", "unexpected text"),
        (gzip.compress(t4().encode())[:-20], "unexpected end of file"),
        (t4({(8, "row"): 1.0}).encode(), "no result for any configuration"),
        (json.dumps(SPACE).encode(), "has neither"),
        (b"", "start with '{'"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_faulty_file_is_named_and_imports_nothing(ktune, content, reason):
    (ktune.folder / "Model.v2.json").write_bytes(content)
    errors = ktune.run("db", "import", "Model.v2.json", "--template", "space.json", status=2).stderr
    assert "Model.v2.json" in errors and reason in errors
    assert ktune.json("db", "list")["measurements"] == 0


def test_an_import_that_fails_at_its_last_result_stores_none(ktune):
    ktune.write("space.json", SPACE | {"work": "4 - A"})
    ktune.write("Model.v2.json", t4())
    assert "work" in ktune.run("db", "import", "Model.v2.json", "--template", "space.json", status=2).stderr
    assert ktune.json("db", "list")["measurements"] == 0
