"""Files in any encoding or line ending give the same results as plain UTF-8, and are never run as code."""

import json
import subprocess

import pytest
import simulation
from conftest import BUILD, ROOT

FORMS = {
    "a byte-order mark": lambda text: text.encode("utf-8-sig"),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "UTF-16 from Windows": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "big-endian UTF-16 without a mark": lambda text: text.encode("utf-16-be"),
}
T1 = {
    "General": {"BenchmarkName": "größe"},
    "ConfigurationSpace": {
        "TuningParameters": [{"Name": "A", "Type": "float", "Values": "[0.5, 1.5, 2.5]", "Default": 0.5}],
        "Conditions": [{"Expression": "A < 2.25"}],
    },
}
CACHE = {"device_name": "Gerät", "cache": {"a": {"A": 0.5, "time": 2.5}, "b": {"A": 1.5, "time": 1.25}}}


def pretty(value):
    return json.dumps(value, indent=1, ensure_ascii=False) + "\n"


def commented(value):
    body = pretty(value).replace("{\n", '{ // a "note {\n').replace(": {", ": /* ]} **/ {")
    return "/* mine */\n" + body.replace("\n}", ",\n}").replace("\n }", ",\n }") + "// the end"


def save(folder, files, encode=str.encode):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(encode(content))


@pytest.fixture
def gpu(ktune):
    ktune.env.update(simulation.environment(BUILD))
    return ktune


def kernel_files(as_json=pretty):
    template = simulation.variants(2) | {"name": "verdoppeln ×2"}
    sources = {"twice.cu": "// für alle\n" + simulation.SOURCE, "factor.h": "#define FACTOR \\\n 2\n"}
    return {"t.json": as_json(template), "sizes": "# Größen\nn=64\n", **sources}


def test_a_kernel_in_any_form_and_folder_finds_the_results_of_the_plain_file(gpu):
    save(gpu.folder, kernel_files())
    winner = gpu.json("tune", "t.json", "--strategy", "exhaustive", "--tag", "früh 日本")["best"]["config"]
    forms = {name: (kernel_files(), encode) for name, encode in FORMS.items()}
    for name, (files, encode) in (forms | {"comments": (kernel_files(commented), str.encode)}).items():
        folder = gpu.folder / f"Müller's {name}"
        save(folder, files, encode)
        best = gpu.json("best", folder / "t.json", "--problem", f"@{folder}/sizes", "--tag", "früh 日本")
        assert (best["origin"], best["config"], best["kernel"]) == ("exact", winner, "verdoppeln ×2"), name


def replay(ktune, **options):
    sweep = ktune.json("tune", "ein T1.json", "--device", "replay:die Läufe.json", **options)
    return sweep["kernel"], sweep["device_name"], sweep["valid"], sweep["best"]["time_ms"]


@pytest.mark.parametrize("as_json", [pretty, commented])
@pytest.mark.parametrize("form", FORMS)
def test_t1_files_and_recordings_read_alike_in_any_form(ktune, form, as_json):
    save(ktune.folder, {"ein T1.json": as_json(T1), "die Läufe.json": as_json(CACHE)}, FORMS[form])
    assert replay(ktune) == ("größe", "Gerät", 2, 1.25)


@pytest.mark.parametrize("padding", ["", " "])
def test_a_long_recording_in_utf16_may_split_characters_and_end_inside_one(ktune, padding):
    # With one of the two paddings, every boundary between reads falls inside a surrogate pair.
    recording = padding + json.dumps({"note": "😀" * 50_000} | CACHE, ensure_ascii=False)
    save(ktune.folder, {"ein T1.json": pretty(T1)})
    save(ktune.folder, {"die Läufe.json": recording[:-1]}, lambda text: text.encode("utf-16")[:-1])
    assert replay(ktune) == ("größe", "Gerät", 2, 1.25)


def test_a_locale_with_decimal_commas_changes_nothing(ktune):
    # localedef fails over the categories that the file leaves out, and writes the locale all the same.
    command = ["localedef", "-c", "-i", ROOT / "tests/library/comma.locale", ktune.folder / "comma"]
    subprocess.run(command, capture_output=True, check=False)
    comma = {"LOCPATH": str(ktune.folder), "LC_NUMERIC": "comma", "LC_ALL": ""}
    assert subprocess.check_output(["locale", "decimal_point"], env=ktune.env | comma) == b",\n"
    save(ktune.folder, {"ein T1.json": pretty(T1), "die Läufe.json": pretty(CACHE)})
    assert replay(ktune, env=comma) == ("größe", "Gerät", 2, 1.25)
    assert "1.25 ms  A=1.5" in ktune.run("db", "list", env=comma).stdout


@pytest.mark.parametrize("encode", [*FORMS.values(), lambda text: ("{" + "x\0\0\n" + text).encode()])
def test_a_miss_log_reads_alike_in_any_form_and_past_zero_bytes(ktune, encode):
    save(ktune.folder, {"ein T1.json": pretty(T1), "runs.json": pretty(CACHE)})
    miss = {"template": "ein T1.json", "backend": "replay", "device": "Gerät", "problem": {}, "count": 1}
    line = json.dumps(miss | {"settings": "", "where": "", "tag": ""}, ensure_ascii=False)
    save(ktune.folder, {"log": line + "\n"}, encode)
    sweeps = ktune.json("tune", "--misses", "log", "--device", "replay:runs.json")["sweeps"]
    assert [sweep["best"]["time_ms"] for sweep in sweeps] == [1.25]


def test_names_outside_ascii_and_folders_with_spaces_reach_a_real_compiler(ktune):
    template = {
        "ktune": 1,
        "name": "füllen",
        "problem": {"länge": 8},
        "parameters": {"größe": [3], "幅": ["ä"]},
        "derived": {"α": "größe * 2"},
        "arguments": {"y": {"type": "int", "count": "länge", "access": "out"}},
        "stages": [
            {
                "source": "mein Kern ü.cl",
                "entry": "k",
                "arguments": ["y"],
                "options": ["-I", "meine Köpfe"],
                "block": 1,
                "grid": "länge",
            }
        ],
        "verify": {"y": {"expect": "α + 1"}},
    }
    source = "#include <zwei.h>\n__kernel void k(__global int *y)\n"
    source += "{ int ä = 1; y[get_global_id(0)] = größe * größeä + 幅; }"
    files = {"t.json": pretty(template), "mein Kern ü.cl": source, "meine Köpfe/zwei.h": "#define größeä 2"}
    save(ktune.folder, files)
    sweep = ktune.json("tune", "t.json", "--device", "opencl:0", "--problem", "länge=4")
    assert (sweep["best"]["config"], sweep["problem"]) == ({"größe": 3, "幅": "ä"}, {"länge": 4})


def test_a_name_outside_ascii_reaches_nvrtc_as_an_escape(ktune, nvrtc):
    stage = {"source": "k.cu", "entry": "k", "block": 1, "grid": 1}
    ktune.write("t.json", {"ktune": 1, "name": "k", "parameters": {"幅": [3]}, "stages": [stage]})
    ktune.write("k.cu", 'static_assert(\\u5e45 == 3, ""); extern "C" __global__ void k() {}')
    assert ktune.json("plan", "t.json", "--device", "profile:h100", "--compile")["compiled"] == 1


@pytest.mark.parametrize(
    ("keys", "place", "cause"),
    [
        ('"parameters": {"A": [1],\n"A": [2]}', "3:6: parameters.A", "'A' is given twice"),
        ('"parameters": {"A": [1, 2, 1.0]}', "2:21: parameters.A", "1.0 is given twice"),
        ('"problem": {"A": 1}, "parameters": {"A": [1]}', "parameters.A", "already the name of a problem"),
        ('"parameters": {}, "derived": {"a": "b", "b": "a"}', "derived.a", "none can depend on itself"),
        ('"parameters": {}, "problem": {"m": "n", "n": "m"}', "problem.m", "none can depend on itself"),
        ('"parameters": {}, "problem": {"m": "m"}', "problem.m", "none can depend on itself"),
        ('"parameters": {"A": "[B]", "B": "[A]"}', "parameters.A", "narrow them with a constraint"),
        ('"parameters": {"A": [1]}, "constraints": {"c": "A\u00a0> 0"}', "c, column 2", "U+00A0"),
        ('"parameters": {"A": [1]}, "constraints": {"c": "A ≤ 2"}', "c, column 3", "U+2264"),
        ('"parameters": {"u\u0308": [1]}', "2:22", "cannot be a name"),
        ('"parameters": {"A": ["\\u0000"]}', "2:23", "cannot hold the character"),
        ('"parameters": {"A": ["gr\udcf6ber"]}', "parameters.A[0]", "0xf6 is not UTF-8"),
    ],
)
def test_a_mistake_in_a_template_is_named_with_its_place(ktune, keys, place, cause):
    (ktune.folder / "t.json").write_text(f'{{"ktune": 1, "name": "k",\n{keys}}}', "utf-8", "surrogateescape")
    message = ktune.run("space", "t.json", status=2).stderr
    assert "t.json:" in message and place in message and cause in message


def test_text_that_looks_like_sql_is_stored_as_it_is(ktune):
    odd = "x'); DROP TABLE measurement; -- \"%s\\"
    ktune.write("t.json", {"ktune": 1, "name": odd, "parameters": {"A": [odd, "a,b=c"]}})
    ktune.write("runs.json", {"device_name": odd, "cache": {"1": {"A": odd, "time": 1.5}}})
    ktune.run("db", "import", "runs.json", "--template", "t.json", "--tag", odd)
    (winner,) = ktune.json("db", "list")["winners"]
    assert [winner["kernel"], winner["device_name"], winner["tag"], winner["config"]["A"]] == [odd] * 4


@pytest.mark.parametrize("value", ["1 /* open", "1 \\", "1 \\\f", "1 ??/", "1\n#define V 7"])
def test_a_value_that_would_inject_code_after_its_macro_is_refused(gpu, value):
    simulation.write_sources(gpu.folder)
    gpu.write("t.json", simulation.variants(1) | {"settings": {"S": "1"}})
    assert "S must fit on one line" in gpu.run("tune", "t.json", "--set", f"S={value}", status=2).stderr
