"""`ktune report`, and its page as Chromium shows it."""

import itertools
import json
import shlex
import sqlite3
import statistics

import pytest
import simulation
import trade_offs
from browser import Browser
from conftest import BUILD

TILES, MODES, FLAGS = [1, 2, 4, 8, 16], ["plain", "fused", "it's, odd"], [False, True]
TEMPLATE = {
    "ktune": 1,
    "name": "stencil",
    "problem": {"n": 1024},
    "parameters": {
        "FLAG": {"values": FLAGS, "default": False},
        "MODE": {"values": MODES, "default": "plain"},
        "TILE": {"values": TILES, "default": 1},
        "SCALE": [0.5],
    },
}
COSTED = {
    "arguments": {"y": {"type": "float", "count": "n", "access": "out"}},
    "stages": [
        {
            "source": "stencil.cl",
            "entry": "stencil",
            "arguments": ["y"],
            "block": [64],
            "grid": ["ceil_div(n, 64 * TILE)"],
            "cost": {"flops": 4e9, "global_bytes": "4e9 / TILE"},
        }
    ],
}
STAMP, MADE = "id, host, date, ktune_version", "randomblob(16), 'node', 0, ''"
HOSTILE = "</script><script>window.hacked=1</script><!--<img src=x onerror=window.hacked=1>{{nonce}}&amp;"


def stencil_time(config):
    """TILE matters most, then MODE. The best is 1 ms, and the default takes 12."""
    if config["TILE"] == 16 and config["FLAG"]:
        return "compile"
    tile = {1: 8, 2: 4, 4: 1, 8: 2, 16: 3}[config["TILE"]]
    return tile * {"plain": 1.5, "fused": 1, "it's, odd": 2}[config["MODE"]] * (1.04 if config["FLAG"] else 1)


CONFIGS = [
    {"FLAG": f, "MODE": m, "TILE": t, "SCALE": 0.5} for t, m, f in itertools.product(TILES, MODES, FLAGS)
]
TIMES = sorted(time for time in map(stencil_time, CONFIGS) if time != "compile")


def record(ktune, *flags, template=TEMPLATE, configs=CONFIGS, time=stencil_time, device="Alpha"):
    """Imports results as t.json's. `time` gives milliseconds, or T4's name for a failure."""

    def result(config):
        outcome = time(config)
        if isinstance(outcome, str):
            return {"configuration": config, "invalidity": outcome}
        measured = [{"name": "time", "value": outcome, "unit": "ms"}]
        return {"configuration": config, "invalidity": "correct", "measurements": measured}

    ktune.write("t.json", template)
    ktune.write("stencil.cl", "kernel void stencil(global float *y) {}")
    ktune.write("results.json", {"metadata": {"device": device}, "results": list(map(result, configs))})
    ktune.run("db", "import", "results.json", "--template", "t.json", *flags)


def execute(ktune, statement, *values):
    connection = sqlite3.connect(ktune.db)
    with connection:
        connection.execute(statement, values)
    connection.close()


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    started = Browser(tmp_path_factory.mktemp("chromium"))
    yield started
    started.close()


@pytest.fixture
def show(ktune, browser):
    """Writes and opens a page. Every page must stay silent, ask for nothing, and hold no broken number."""
    opened = []

    def check():
        assert browser.problems == []
        assert browser.requests == [opened[-1].as_uri()]
        markup = browser.evaluate("document.querySelector('main').innerHTML")
        assert not [word for word in ("NaN", "undefined", "Infinity", "[object") if word in markup]

    def open_page(*flags, env=None, **view):
        if opened:
            check()
        opened.append(ktune.folder / f"report {len(opened)}.html")
        ktune.run("report", "t.json", "-o", opened[-1], *flags, env=env)
        browser.open(opened[-1], **view)
        return browser

    yield open_page
    check()


def figures(page):
    return dict(zip(page.texts("#winner dt"), page.texts("#winner .figure"), strict=True))


def column(page, section, name):
    return [row[name] for row in page.rows(section)]


def test_each_section_shows_the_numbers_of_the_results(ktune, show):
    record(ktune)
    page = show()
    assert figures(page) == {
        "Winner": "1 ms",
        "Default": "12 ms",
        "Speed-up": "12.0×",
        "Configurations": "30",
    }
    assert page.text("#winner .config") == "FLAG=False, MODE=fused, TILE=4, SCALE=0.5"
    assert [list(row.values()) for row in page.rows("#winner")] == [
        ["TILE", "4", "1", "8.00×", "2.00×"],
        ["MODE", "fused", "plain", "+50.0%", "+50.0%"],
        ["FLAG", "False", "False", "", "+4.0%"],
    ]

    assert "The winner came at evaluation 15 of 30." in page.text("#progress")
    heights = page.each("#progress .curve", "node.getAttribute('d').match(/,[\\d.]+/g)")[0]
    assert len(set(heights)) == len([12, 8, 6, 4, 1.5, 1])

    spread = page.text("#spread p")
    assert "2 of 27 are within 5%" in spread
    assert f"median takes {statistics.median(TIMES):.2f}×" in spread and "slowest 16.6×" in spread
    assert sum(int(text.split()[0]) for text in page.texts("#spread rect title")) == 27

    assert page.texts("#effects figcaption strong") == ["TILE", "MODE", "FLAG"]
    assert "TILE=16: best 3 ms, median 4.5 ms, 3 configurations" in page.texts("#effects title")
    assert "Never varied: SCALE=0.5" in page.text("#effects")

    cells = page.texts("#heatmap .cell title")
    assert len(cells) == 15 and "TILE=8, MODE=it's, odd: 4 ms, 4.00×" in cells
    page.choose("#heatmap [aria-label=Up]", "FLAG")
    assert "TILE=16, FLAG=True: all failed" in page.texts("#heatmap .cell title")

    assert "does not say what the kernel costs" in page.text("#roofline")
    assert page.texts("#failures summary") == ["3 ×compiledid not compile"]
    assert "All have FLAG=True, TILE=16." in page.text("#failures")


def test_the_table_sorts_pages_and_filters_from_the_keyboard(ktune, show):
    record(ktune)
    page = show()
    assert column(page, "#trials", "time") == [f"{time:.4g} ms" for time in TIMES[:25]]
    page.activate("#trials", "Next")
    assert column(page, "#trials", "status") == ["ok"] * 2 + ["compile"] * 3

    page.activate("#trials", "TILE")
    assert column(page, "#trials", "TILE") == [str(tile) for tile in TILES for _ in range(6)][:25]
    page.activate("#trials", "time")
    page.press("Enter")
    assert page.texts("#trials [aria-sort=descending]") == ["time"]
    assert column(page, "#trials", "time")[:2] == ["16.64 ms", "16 ms"]

    for typed, count in [("TILE >= 8 FLAG=False", 6), ("compile", 3), ('MODE="it\'s, odd" time<4', 2)]:
        page.type("#trials input", typed)
        assert page.text("#trials .position") == f"1–{count} of {count}"
    page.type("#trials input", "TYLE=4")
    assert page.text("#trials [role=alert]") == "There is no column “TYLE”."


def test_the_page_is_readable_in_light_and_dark_and_fits_a_narrow_window(ktune, show):
    def luminance(colour):
        return statistics.mean(map(int, colour[4:-1].split(","))) / 255

    record(ktune)
    for scheme, width in [("light", 1280), ("dark", 380)]:
        page = show(scheme=scheme, width=width)
        card = luminance(page.each("#winner", "getComputedStyle(node).backgroundColor")[0])
        assert (card > 0.5) == (scheme == "light")
        inks = page.each("h2, td", "getComputedStyle(node).color")
        inks += page.each(".axis", "getComputedStyle(node).fill")
        assert min(abs(luminance(ink) - card) for ink in inks) > 0.5
        assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_the_winner_is_that_of_best_under_work_conditions_and_a_narrowed_template(ktune, show):
    template = {**TEMPLATE, "work": "TILE * TILE"}
    record(ktune, template=template)
    narrowed = {**template, "parameters": {**template["parameters"], "TILE": TILES[:4]}}
    for content, flags, tile in [
        (template, [], 16),
        (template, ["--where", "TILE < 8"], 4),
        (narrowed, [], 8),
    ]:
        ktune.write("t.json", content)
        best = ktune.json("best", "t.json", "--device", "replay:results.json", *flags)
        page = show(*flags)
        assert best["config"]["TILE"] == tile
        assert page.text("#winner .config") == ", ".join(f"{k}={v}" for k, v in best["config"].items())
        assert figures(page)["Winner"] == f"{best['time_ms']:g} ms"
    assert figures(page)["Speed-up"] == "384×"
    assert "Left out: 6 measurements" in page.text("#winner")


def test_a_final_round_decides_over_a_lower_single_time(ktune, show):
    record(ktune)
    verdict = "1.25 1.2 1.3 1 0 FLAG=True,MODE='fused',SCALE=0.5,TILE=4\n"
    execute(
        ktune, f"INSERT INTO round ({STAMP}, study, generation, members) VALUES ({MADE}, 1, 1, ?)", verdict
    )
    page = show()
    assert figures(page)["Winner"] == "1.25 ms"
    assert column(page, "#trials", "FLAG")[:2] == ["True", "False"]
    assert "Some times are below the winner's" in page.text("#winner")


def test_winners_are_compared_across_sizes_and_devices_and_each_study_opens(ktune, show):
    record(ktune)
    record(ktune, "--problem", "n=4096", time=lambda config: 40 / config["TILE"], configs=CONFIGS[::6])
    record(ktune, device="Beta", time=lambda config: 2 + config["TILE"], configs=CONFIGS[::6])
    summary = ktune.json("report", "t.json", "-o", "r.html", "--problem", "n=4096")
    assert (summary["studies"], summary["configurations"]) == (3, 40)
    assert (summary["device_name"], summary["problem"]) == ("Alpha", {"n": 4096})

    page = show("--device", "Alpha")
    assert [[row[name] for name in ("device", "n", "time", "TILE")] for row in page.rows("#winners")] == [
        ["Alpha", "1,024", "1 ms", "4"],
        ["Alpha", "4,096", "2.5 ms", "16"],
        ["Beta", "1,024", "3 ms", "1"],
    ]
    assert "Alpha at n=4096: 2.5 ms" in page.texts("#winners svg title")
    assert figures(page)["Winner"] == "1 ms"
    page.activate("#winners", "Beta")
    assert figures(page)["Winner"] == "3 ms"
    page.choose("#choice select", "Alpha at n=4096")
    assert figures(page)["Winner"] == "2.5 ms"


def test_of_very_many_studies_all_have_their_winner_and_the_chosen_one_is_there_in_full(ktune, show):
    record(ktune, template={**TEMPLATE, "settings": {"TYPE": {"default": "a,b"}}}, configs=CONFIGS[:1])
    sizes = ("--problem", "n=1..130:+1", "--max-evals", 1)
    ktune.run("tune", "t.json", "--device", "replay:results.json", *sizes)
    page = show("--problem", "n=1")
    assert page.text("#about") == "TYPE='a,b'"
    assert page.text("#choice option:checked") == "Alpha at n=1"
    assert len(page.texts("#choice option")) == 128
    assert page.text("#winners .position") == "1–25 of 131"
    assert set(column(page, "#winners", "time")) == {"12 ms"}


def test_results_of_the_present_version_come_before_newer_ones_of_another(ktune, show):
    record(ktune)
    record(ktune, template={**TEMPLATE, "work": 2}, time=lambda config: 0.5)
    ktune.write("t.json", TEMPLATE)
    page = show()
    assert figures(page)["Winner"] == "1 ms"
    assert sorted(column(page, "#winners", "measurements")) == ["30", "30, outdated"]


def test_the_roofline_uses_nominal_rates_then_calibrated_ones_and_says_when_there_are_none(ktune, show):
    record(ktune, "--device", "profile:mi250x", template={**TEMPLATE, **COSTED})
    record(ktune, template={**TEMPLATE, **COSTED})
    text = show("--device", "profile:mi250x").text("#roofline")
    assert "4,000 GFLOP/s and 1,000 GB/s, at 4 FLOP per byte" in text
    assert "61.1% of the roof, which here is memory bandwidth" in text and "nominal" in text

    device = "backend, model, architecture, compute_units, driver"
    values = f"SELECT {MADE}, {device}, 'gflops=5000,global_gbs=2000' FROM series WHERE model LIKE 'AMD%'"
    execute(ktune, f"INSERT INTO calibration ({STAMP}, {device}, rates) {values}")
    page = show("--device", "profile:mi250x")
    assert "80% of the roof, which here is arithmetic" in page.text("#roofline")
    assert "as calibrated" in page.text("#roofline")

    page.choose("#choice select", "Alpha at n=1024")
    assert "this device's rates are unknown" in page.text("#roofline")
    assert page.texts("#roofline .curve") == []


def test_a_sweep_is_reported_where_its_device_is_absent_with_failures_by_cause(ktune, show):
    modes = [0, simulation.COMPILE, simulation.ZEROS, 0, simulation.COMPILE, 0]
    template = simulation.variants(6, "800 - 100 * V", modes)
    template["parameters"]["UNITS"] = "[device.compute_units]"
    template["constraints"] = {"on_this_device": "device.compute_capability == 80"}
    simulation.write_sources(ktune.folder)
    ktune.write("t.json", template)
    node = simulation.environment(BUILD)
    tuned = ktune.json("tune", "t.json", "--strategy", "exhaustive", env=node)
    devices = ktune.json("devices", env=node)["devices"]
    ktune.write("node.json", next(device for device in devices if device["backend"] == "cuda"))

    login = {"KTUNE_DEVICE": "cuda:99"}
    for flags, env in [([], node), (["--device", "profile:node.json"], login), ([], login)]:
        page = show(*flags, env=env)
        assert page.text("#winner .config") == f"V=5, UNITS={tuned['best']['config']['UNITS']}"
        assert figures(page)["Winner"] == f"{tuned['best']['time_ms']:.4g} ms"
        assert figures(page)["Default"] == f"{tuned['default']['time_ms']:.4g} ms"
        assert page.text("#winner .launches").startswith("Winner: grid 1, block 64")
        assert ("No description of this device" in page.text("#winner")) == (env is login and not flags)
    compile_error, wrong = page.texts("#failures summary")
    assert compile_error.startswith("2 ×compile") and wrong.startswith("1 ×wrongy[")
    assert "this variant does not compile" in page.texts("#failures pre")[0]


def test_the_page_adds_up_where_the_time_of_the_sweeps_went(gpu, show):
    gpu.write("t.json", simulation.variants(6))
    sweeps = [gpu.json("tune", "t.json", "--max-evals", budget) for budget in (3, 6)]
    page = show()
    assert page.texts("#spent th") == ["compile", "verify", "time", "search", "waiting"]
    total, busy = page.texts("#spent strong")
    seconds = float(total.split()[0]) / (1000 if total.endswith("ms") else 1)
    assert 0.5 < seconds / sum(sweep["seconds"] for sweep in sweeps) < 1.01 and busy.endswith("%")
    record(gpu, "--db", "imported.db")
    assert show("--db", "imported.db").each("#spent", "node.hidden") == [True]


def test_failures_that_differ_only_in_numbers_share_a_cause(ktune, show):
    record(ktune, time=lambda config: "compile")
    log = "note: inlined\nk.cu(%d): error: 0x%x bytes of float%d"
    execute(ktune, "UPDATE measurement SET message = printf(?, serial, serial, iif(serial > 10, 3, 4))", log)
    page = show()
    assert page.texts("#failures summary") == [
        "20 ×compilek.cu(11): error: 0xb bytes of float3",
        "10 ×compilek.cu(1): error: 0x1 bytes of float4",
    ]
    assert "There is no winner: 30 configurations tried" in page.text("#winner")
    assert page.text("#trials .position") == "1–25 of 30"


def test_one_trial_a_failed_default_and_a_parameter_with_many_values_each_give_a_page(ktune, show):
    record(ktune, "--tag", "one", configs=[CONFIGS[7]])
    assert figures(show("--tag", "one")) == {
        "Winner": "6.24 ms",
        "Median": "6.24 ms",
        "Speed-up": "1.00×",
        "Configurations": "1",
    }

    template = {"ktune": 1, "name": "line", "parameters": {"X": {"values": "range(1500)", "default": 0}}}
    configs = [{"X": x} for x in range(1500)]
    record(
        ktune,
        template=template,
        configs=configs,
        time=lambda c: 1 + abs(c["X"] - 1400) if c["X"] else "runtime",
    )
    page = show()
    assert figures(page) == {"Winner": "1 ms", "Default": "failed", "Configurations": "1,500"}
    assert (page.rows("#trials")[0]["X"], page.rows("#trials")[0]["evaluation"]) == ("1400", "1,401")
    assert page.texts("#effects title")[0].startswith("X=0–93: best 1.308 s")
    assert "needs two parameters" in page.text("#heatmap")


def test_users_text_stays_text_under_a_strict_policy(ktune, show):
    template = {
        "ktune": 1,
        "name": "k",
        "description": HOSTILE,
        "parameters": {"A": [HOSTILE, "é"], "B": [1, 2]},
    }
    configs = [{"A": a, "B": b} for a in (HOSTILE, "é") for b in (1, 2)]
    tag = HOSTILE + "\udcff"
    times = {1: 1.0, 2: "compile"}
    record(
        ktune, "--tag", tag, template=template, configs=configs, time=lambda c: times[c["B"]], device=HOSTILE
    )
    log = HOSTILE.encode() + b" error \xc3\x28 \xe2\x80\xa8\x1b[31m"
    execute(ktune, "UPDATE measurement SET message = ? WHERE status != 0", log)
    page = show("--tag", tag)
    assert page.text("#about") == f"{HOSTILE} · tag {HOSTILE}\ufffd"
    assert page.text("#choice") == HOSTILE
    assert HOSTILE in column(page, "#trials", "A")
    assert page.texts("#failures pre") == [log.decode(errors="replace")]
    assert page.texts("img") == [] and page.evaluate("window.hacked") is None

    policy = page.each("meta[http-equiv]", "node.content")[0]
    assert policy.startswith("default-src 'none'; script-src 'nonce-") and "unsafe" not in policy


def test_without_results_the_error_says_what_the_database_does_have(ktune):
    ktune.write("t.json", TEMPLATE)
    error = ktune.run("report", "t.json", "-o", "r.html", status=2).stderr
    assert "has no results of stencil; `ktune tune`" in error
    assert not ktune.db.exists()

    record(ktune, "--tag", "banded")
    for flags in ([], ["--tag", "banded", "--problem", "n=7"], ["--tag", "banded", "--device", "Alfa"]):
        error = ktune.run("report", "t.json", "-o", "r.html", *flags, status=2).stderr
        assert "--device 'Alpha' --problem n=1024 --tag banded" in error
    assert not (ktune.folder / "r.html").exists()


def test_the_flags_that_the_error_offers_can_be_pasted_into_a_shell(ktune):
    record(ktune, "--tag", "it's banded")
    error = ktune.run("report", "t.json", "-o", "r.html", status=2).stderr
    ktune.run("report", "t.json", "-o", "r.html", *shlex.split(error.splitlines()[-1]))
    assert (ktune.folder / "r.html").exists()


def test_the_page_goes_to_standard_output_and_never_over_its_inputs(ktune):
    record(ktune)
    assert ktune.run("report", "t.json").stdout.startswith("<!DOCTYPE html>")
    assert "-o report.html" in ktune.run("report", "t.json", "--json", status=2).stderr
    for target, words in ((ktune.db, "is not overwritten"), ("t.json", "would replace")):
        assert words in ktune.run("report", "t.json", "-o", target, status=2).stderr
    assert json.loads((ktune.folder / "t.json").read_text()) == TEMPLATE


def front(page):
    return [row["V"] for row in page.rows("#pareto")]


def test_the_pareto_front_has_what_nothing_beats_in_time_and_in_the_chosen_metric(ktune, show):
    trade_offs.store(ktune)
    page = show()
    chooser = "#pareto select[aria-label=Metric]"
    assert page.texts(f"{chooser} option") == ["energy, J", "error", "per_joule", "product"]
    assert front(page) == ["0", "1", "2"]
    assert page.rows("#pareto")[1].items() >= {"time": "2 ms", "energy": "0.5", "error": "1e-4"}.items()
    assert page.texts("#pareto svg[role=img] .mark.main title")[2] == "V=2: 3 ms, energy 0.3"
    page.choose(chooser, "error")
    assert front(page) == ["0", "1", "3"]
    page.choose(chooser, "per_joule")
    assert front(page) == ["0", "1", "2"]
    page.choose("#pareto select[aria-label^=Which]", "lower is better")
    assert front(page) == ["0", "4"]
    page.type("#trials input", "error<5e-3 energy<0.55")
    assert [row["V"] for row in page.rows("#trials")] == ["1", "2"]


def test_a_study_with_only_times_has_no_pareto_front(ktune, show):
    trade_offs.store(ktune, results={0: (1,), 1: (2,)})
    assert show().each("#pareto, nav a[href='#pareto']", "node.offsetHeight") == [0, 0]


def test_the_page_explains_the_winner_of_its_goal(ktune, show):
    trade_offs.store(ktune)
    page = show("--objective", "energy", "--require", "error < 5e-4")
    assert page.text("#winner .config") == "V=1"
    assert figures(page).items() >= {"Winner": "2 ms", "Its energy": "0.5"}.items()
    (row,) = page.rows("#winner")
    assert (row["undoing only this"], row["best with another value"]) == ("does not qualify", "0.6")
    ranked = [(row["V"], row["qualifies"]) for row in page.rows("#trials")]
    assert ranked == [("1", "yes"), ("3", "yes"), ("0", "no"), ("2", "no"), ("4", "no")]
    assert "1 of 5 is within 5% of the fastest. The median takes 3.00" in page.text("#spread p")
    page = show("--require", "error < 0")
    assert "no correct configuration is known to meet error < 0" in page.text("#winner .notice")
    assert figures(page)["Fastest"] == "1 ms"
