"""What a sweep prints through pipes: a short summary, each warning once, and the rest with --verbose."""

import json
import re
import signal

import pytest
from conftest import DATA, write_broken_reference
from simulation import COMPILE, CRASH, HANG, ZEROS, variants

HALF_WRITTEN = 5
TUNE = ("tune", "t.json", "--strategy", "exhaustive", "--jobs", 1)
SIZES = ("--problem", "n=64..256:x2")
FIGURES = re.compile(r"^\d+/\d+.*\n", re.MULTILINE)  # which only a slow machine gets to print


def test_the_summary_has_the_winner_its_gain_and_an_example_of_each_cause(gpu):
    modes = [0, ZEROS, COMPILE, ZEROS, HALF_WRITTEN, CRASH, ZEROS, COMPILE, 0]
    gpu.write("t.json", variants(9, "200 if V else 400", modes))
    done = gpu.run(*TUNE)
    assert FIGURES.sub("", done.stderr) == (
        "ktune: compiled with nvrtc 13.0\ntwice on Fake GPU at n=64: 9 of 9 configurations are valid\n"
    )
    expected = [
        "twice on Fake GPU at n=64",
        "  winner: V=8",
        r"  time: 0\.2\d* ms .*, (2\.0|1\.9)\d times as fast as the default",
        "  9 configurations measured and 0 reused; there are no more",
        "  2 of them had the same code and launch as another, and got its result",
        r"  took .*: compile \d+%, verify \d+%, time \d+%, search \d+%, waiting \d+%; the device was busy .*",
        r"  3 x wrong: V=1: y\[0\] is -?0, expected .*",
        "  2 x compile: V=2: .*this variant does not compile.*",
        "  1 x crash: V=5: .*",
        r"  1 x wrong: V=4: y\[32\] is unwritten, .*",
        "  a kernel that crashes .*",
    ]
    assert re.fullmatch("\n".join([*expected, ""]), done.stdout), done.stdout


def test_later_sizes_only_count_the_causes_that_were_shown(gpu):
    gpu.write("t.json", variants(4, modes=[0, ZEROS, ZEROS, CRASH]))
    summaries = gpu.run(*TUNE, *SIZES).stdout
    assert summaries.count("winner: V=0") == 3
    assert summaries.count("V=1") == summaries.count("V=3") == summaries.count("a kernel that crashes") == 1
    assert summaries.count("  1 x crash, 2 x wrong: causes shown above\n") == 2


def test_rare_causes_are_only_counted_and_hide_no_other_status(gpu):
    errors = "".join(f"#if V == {i + 1}\n#error {word}\n#endif\n" for i, word in enumerate("pqrstt"))
    gpu.write("twice.cu", errors + (gpu.folder / "twice.cu").read_text())
    gpu.write("t.json", variants(8, modes=[0] * 7 + [ZEROS]))

    def counts(*flags):
        return re.findall(
            r"^  (\d) x (\w+): (V=\d|other causes)", gpu.run(*TUNE, *flags).stdout, re.MULTILINE
        )

    common = [("2", "compile", "V=5"), ("1", "compile", "V=1"), ("1", "compile", "V=2")]
    assert counts() == [*common, ("1", "wrong", "V=7"), ("2", "compile", "other causes")]
    assert [example for _, _, example in counts("--verbose", "--tag", "v")] == [f"V={i}" for i in "512347"]


def test_a_winner_without_a_gain_says_why(gpu):
    gpu.write("t.json", variants(2, modes=[ZEROS, 0]))
    assert "; the default failed or was not run\n" in gpu.run(*TUNE).stdout


def test_a_repeated_sweep_without_a_winner_still_names_a_cause(gpu):
    gpu.write("t.json", variants(2, modes=[ZEROS, ZEROS]))
    assert "  2 x wrong: V=0: y[0] is" in gpu.run(*TUNE, status=1).stdout
    assert re.search(r"first stored failure is wrong: V=\d: y\[0\] is", gpu.run(*TUNE, status=1).stdout)


def test_verbose_adds_each_trial_and_what_the_device_rules_out_and_leaves_json_alone(gpu):
    template = variants(3, "200 if V else 400", [0, ZEROS, 0])
    template["parameters"]["THREADS"] = [64, 2048]
    template["stages"][0]["block"] = ["THREADS"]
    gpu.write("t.json", template)
    quiet, verbose = gpu.run(*TUNE, "--json"), gpu.run(*TUNE, "--json", "--tag", "v", "--verbose")
    for words in ("rules out THREADS = 2048", "\nok: V=2, THREADS=64: 0.2", "\nwrong: V=1", "final round"):
        assert words in verbose.stderr and words not in quiet.stderr
    assert json.loads(quiet.stdout).keys() == json.loads(verbose.stdout).keys()


@pytest.mark.parametrize("flags", [(), ("--verbose",)])
def test_a_warning_is_said_once_for_all_devices(ktune, flags):
    timed = {"invalidity": "correct", "measurements": [{"name": "time", "value": 1.0, "unit": "ms"}]}
    ktune.write("r.json", {"results": [{"configuration": {"A": 1}, **timed}]})
    ktune.write("s.json", {"results": [{"configuration": {"A": 2}, **timed}]})
    space = {"TuningParameters": [{"Name": "A", "Type": "int", "Values": "[1, 2]"}]}
    ktune.write("t.json", {"ConfigurationSpace": space, "General": {"OutputFile": "out"}})
    done = ktune.run(*TUNE, "--device", "replay:r.json", "--device", "replay:s.json", *flags)
    assert done.stdout.count("winner") == 2 and done.stderr.count("OutputFile") == 1


def write_misses(gpu, *misses):
    entry = {"backend": "cuda", "device": "Fake GPU", "settings": "", "where": "", "tag": "", "count": 1}
    gpu.write(
        "m.log", "".join(json.dumps(entry | {"template": t, "problem": {"n": n}}) + "\n" for t, n in misses)
    )


def test_a_warning_that_differs_only_in_its_numbers_is_counted(gpu):
    template = variants(1)
    template["stages"][0]["grid"] = ["n"]
    gpu.write("t.json", template)
    write_misses(gpu, *(("t.json", n) for n in (64, 128, 256)))
    quiet, verbose = (
        gpu.run("tune", "--misses", "m.log", "--db", ":memory:", *v) for v in ([], ["--verbose"])
    )
    assert quiet.stderr.count("counts blocks") == 1 and "2 similar warnings are left out" in quiet.stderr
    assert verbose.stderr.count("counts blocks") == 3 and "similar" not in verbose.stderr


def test_each_kernel_gets_its_own_warning(gpu):
    for name in "ab":
        gpu.write(f"{name}.json", variants(1) | {"name": name, "verify": {}})
    write_misses(gpu, *((f"{name}.json", n) for n in (64, 128) for name in "ab"))
    done = gpu.run("tune", "--misses", "m.log")
    assert done.stdout.count("winner") == 4 and done.stderr.count("gives nothing for y") == 2


def test_progress_reaches_a_pipe_even_while_a_kernel_hangs(gpu):
    gpu.write("t.json", variants(2, modes=[0, HANG]))
    with gpu.start(*TUNE, "--timeout", 60) as sweep:
        line = next(line for line in sweep.stderr if line.startswith("1/2"))
        sweep.send_signal(signal.SIGINT)
        summary = sweep.communicate()[0]
    assert re.fullmatch(r"1/2  best \S+ ms  up to \d+ s left\n", line)
    assert "1 configuration measured" in summary


def test_what_kernels_and_compilers_print_is_shown_only_with_verbose(ktune):
    greeting = (
        'if (i == 0)\n printf("greetings from %d%c!\\n", MODE, 0);\n#if MODE == 1\n#error "first fault"\n'
    )
    ktune.write("faults.cl", (DATA / "faults.cl").read_text().replace("#if MODE == 1\n", greeting))
    ktune.write("t.json", (DATA / "faults.json").read_text())
    sweep = (*TUNE, "--device", "opencl:0", "--where", "MODE in [0, 1, 4]", "--problem", "n=64")
    quiet, verbose = ktune.run(*sweep), ktune.run(*sweep, "--verbose", "--tag", "v")
    assert "1 x compile" in quiet.stdout and "first fault" in quiet.stdout
    for words in ("greetings", "errors generated", "this configuration does not compile"):
        assert words in verbose.stderr and words not in quiet.stdout + quiet.stderr
    assert re.search(r"printed with BLOCK=64, MODE=4:\ngreetings from 4 ?!\n", verbose.stderr)


def test_an_error_of_several_lines_is_printed_whole_and_once(ktune):
    write_broken_reference(ktune)
    done = ktune.run(*TUNE, *SIZES, "--device", "opencl:0", status=2)
    assert not done.stdout and done.stderr.count("first fault") == done.stderr.count("second fault") == 1


def test_outputs_without_expected_values_share_one_warning(ktune):
    ktune.write("k.cl", "kernel void k(global int *a, global int *b) { a[0] = b[0] = 1; }")
    ktune.run("init", "k.cl")
    told = ktune.run("tune", "k.json", "--max-evals", 1).stderr
    assert told.count("gives nothing") == 1 and "gives nothing for a, b," in told
