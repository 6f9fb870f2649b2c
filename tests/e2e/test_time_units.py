"""Units of time in recordings, wherever a file states them."""

import pytest


def measured(value, unit="", name="time"):
    return {"measurements": [{"name": name, "value": value, "unit": unit}], "objectives": [name]}


def runs(*times, **more):
    return {"times": {"runtimes": times, **more}}


def t4(*results, **top):
    return {"results": [{"configuration": {"A": a}} | r for a, r in enumerate(results)], **top}


def run_import(ktune, document, status=0):
    ktune.write("t.json", {"ktune": 1, "name": "t", "parameters": {"A": [0, 1, 2]}})
    ktune.write("GPU.json", document)
    return ktune.run("db", "import", "GPU.json", "--template", "t.json", status=status).stderr


def stored_times(ktune):
    sweep = ktune.json("tune", "t.json", "--device", "replay:GPU.json", "--strategy", "exhaustive")
    return [t["time_ms"] for t in sorted(sweep["trials"], key=lambda t: t["config"]["A"])]


def winner_ms(ktune):
    return ktune.json("db", "list")["winners"][0]["time_ms"]


QUARTER_MILLISECOND = {
    "KTT's measurement": t4(measured(250, "Microseconds", "TotalDuration") | runs(250)),
    "an objective in a unit of time": t4(measured(250e3, "nsec", "latency") | runs(1)),
    "a measurement without a value": t4({"measurements": [{"name": "Time", "unit": "µs"}]} | runs(200, 300)),
    "a list of values": t4(measured([200, 300], "usec")),
    "a value in a string": t4(measured("250", "micro seconds")),
    "a unit in the value": t4(measured("2.5e-4 s")),
    "in the times": t4(runs(250, unit="us")),
    "in the result": t4(runs(250) | {"time_unit": "us"}),
    "in the metadata": t4(runs(250), metadata={"timeUnit": "Microseconds"}),
    "misspelt in the metadata": t4(runs(0.25), metadata={"timeunit": "miliseconds"}),
    "among the metadata's units": t4(runs(250), metadata={"units": {"energy": "J", "time": "us"}}),
    "in the environment": t4(runs(250), metadata={"environment": {"timeunit": "us"}}),
    "at the top": t4(measured(250), TimeUnit="us"),
    "under General": t4(measured(250), General={"TimeUnit": "Microseconds"}),
    "the nearest counts": t4(measured(250, "us") | runs(1, unit="s"), metadata={"timeunit": "ns"}),
    "in a cache": {"timeunit": "us", "cache": {"0": {"A": 0, "time": 250}}},
    "a cache's default": {"cache": {"0": {"A": 0, "time": 0.25}}},
}


@pytest.mark.parametrize("place", QUARTER_MILLISECOND)
def test_a_unit_counts_wherever_it_stands(ktune, place):
    assert "warning" not in run_import(ktune, QUARTER_MILLISECOND[place])
    assert winner_ms(ktune) == pytest.approx(0.25)


def test_each_result_has_its_own_unit_or_else_the_files(ktune):
    document = t4(measured(2, "s"), measured(500), measured(3, "ms"), metadata={"timeunit": "us"})
    ktune.write("t.json", {"ktune": 1, "name": "t", "parameters": {"A": [0, 1, 2]}})
    ktune.write("GPU.json", document)
    assert stored_times(ktune) == pytest.approx([2000, 0.5, 3])


def test_repeats_are_compared_in_one_unit(ktune):
    again = {"configuration": {"A": 0}}
    run_import(ktune, t4(measured(3, "ms"), measured(500) | again, measured(1, "s") | again, timeunit="us"))
    assert winner_ms(ktune) == pytest.approx(0.5)


@pytest.mark.parametrize("unit", ["millijoules", "sectors", "GB/s"])
def test_another_quantity_is_not_taken_for_time_and_a_missing_unit_is_named(ktune, unit):
    errors = run_import(ktune, t4(measured(7, unit, "cost") | runs(250)))
    assert "tuned for cost" in errors and "states no unit of time" in errors
    assert winner_ms(ktune) == 250


@pytest.mark.parametrize(
    ("document", "message"),
    [
        (t4(measured(1, "milliwatts")), "unknown unit of time 'milliwatts'"),
        (t4(measured("1,5")), "must be a number"),
        (t4(runs(1), metadata={"timeunit": 1000}), "expected a unit of time"),
    ],
)
def test_a_unit_that_cannot_be_read_is_refused(ktune, document, message):
    assert message in run_import(ktune, document, status=2)
