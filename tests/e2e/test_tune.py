"""Sweeps: on PoCL where a kernel must really run, else on the test-only CUDA driver."""

import contextlib
import json
import os
import resource
import shutil
import signal
import sqlite3
import struct
import subprocess
import time
from pathlib import Path

import pytest
from conftest import DATA
from simulation import COMPILE, CRASH, HANG, ZEROS, variants

EXHAUSTIVE = ("--strategy", "exhaustive")


@pytest.fixture
def cpu(ktune):
    ktune.env["KTUNE_DEVICE"] = "opencl:0"
    return ktune


def tune(ktune, template, *arguments, **options):
    return ktune.json("tune", ktune.write("t.json", template), *EXHAUSTIVE, *arguments, **options)


def statuses(sweep, parameter="V"):
    return {trial["config"][parameter]: trial["status"] for trial in sweep["trials"]}


def counts(sweep):
    return sweep["evaluations"], sweep["reused"]


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.002)


def descendants(process):
    """The live processes in the session that `process` leads or led, other than itself."""
    found = []
    for path in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError, IndexError):
            state, _, _, session = path.read_text().rpartition(")")[2].split()[:4] or [0] * 4
            if session == str(process.pid) and state != "Z":
                found.append(int(path.parent.name))
    return [pid for pid in found if pid != process.pid]


def is_worker(pid):
    with contextlib.suppress(OSError):
        return b"--worker" in Path(f"/proc/{pid}/cmdline").read_bytes()
    return False


def kill_workers(process):
    # Not every child is one: a sanitizer starts its own at exit, and waits for it for ever.
    workers = list(filter(is_worker, descendants(process)))
    for worker in workers:
        with contextlib.suppress(ProcessLookupError):
            os.kill(worker, signal.SIGKILL)
    return len(workers)


@contextlib.contextmanager
def running(ktune, *arguments):
    with ktune.start("tune", *arguments, *EXHAUSTIVE, "--json") as process:
        try:
            yield process
        finally:
            process.kill()
            kill_workers(process)


@contextlib.contextmanager
def caught_in_a_commit(ktune, *arguments):
    """Starts a sweep that cannot commit its first trial until the function that comes with it is called."""
    with contextlib.closing(sqlite3.connect(ktune.db, isolation_level=None)) as reader:
        reader.executescript("BEGIN; SELECT count(*) FROM measurement")
        with running(ktune, *arguments) as process:
            wait_until(Path(f"{ktune.db}-journal").exists)
            yield process, reader.close


def measurements(ktune):
    listing = ktune.run("db", "list", "--json", status=None).stdout
    return json.loads(listing)["measurements"] if listing else None


def is_whole(path):
    with contextlib.closing(sqlite3.connect(path)) as db:
        return db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def test_saxpy_is_measured_once_and_a_lookup_gives_its_winner(cpu):
    command = ("tune", DATA / "saxpy.json", *EXHAUSTIVE, "--problem", "n=10007")
    first, again = cpu.json(*command), cpu.json(*command)
    assert [trial["status"] for trial in first["trials"]] == ["ok"] * 32
    assert first["trials"][0]["config"] == first["default"]["config"]
    assert first["default"]["config"]["BLOCK"] == 256
    assert [(r["parameter"], r["values"], r["by_device"]) for r in first["excluded"]] == [
        ("BLOCK", [8192], True)
    ]
    low, high = first["best"]["interval_ms"]
    assert 0 < low <= first["best"]["time_ms"] <= high
    assert (counts(again), again["finalists"], again["best"]) == ((0, 32), 0, first["best"])
    best, config = cpu.json("best", DATA / "saxpy.json", "--problem", "n=10007"), first["best"]["config"]
    assert (best["config"], best["origin"], best["partial"]) == (config, "exact", False)
    assert best["stages"][0]["block"][0] == config["BLOCK"]
    assert best["stages"][0]["grid"][0] == -(-10007 // (config["BLOCK"] * config["PER_THREAD"]))


def test_each_fault_gets_its_status_and_no_process_is_left(cpu):
    with running(cpu, DATA / "faults.json", "--timeout", "3s") as process:
        out, errors = process.communicate()
        assert process.returncode == 0, errors
        wait_until(lambda: not descendants(process))
    sweep = json.loads(out)
    expected = ["ok", "compile", "crash", "timeout", "wrong", "wrong", "wrong", "ok"]
    assert statuses(sweep, "MODE") == dict(enumerate(expected))
    assert sweep["best"]["config"]["MODE"] in (0, 7)
    messages = "".join(trial.get("message", "") for trial in sweep["trials"])
    assert "y[32768] is unwritten" in messages and "wrote y[65536]" in messages


@pytest.mark.parametrize(("cause", "status", "saved"), [(signal.SIGKILL, -9, 3), (signal.SIGINT, 130, 4)])
def test_the_same_command_goes_on_after_a_signal_in_mid_commit(gpu, cause, status, saved):
    tune(gpu, variants(12), "--max-evals", 3)
    with caught_in_a_commit(gpu, "t.json") as (process, release):
        process.send_signal(cause)
        if cause == signal.SIGKILL:
            process.wait()
        release()
        process.communicate()
    assert (process.returncode, measurements(gpu), is_whole(gpu.db)) == (status, saved, True)
    assert counts(tune(gpu, variants(12))) == (12 - saved, saved)
    assert not gpu.json("best", "t.json")["partial"]


@pytest.mark.parametrize("cause", [signal.SIGKILL, signal.SIGINT, signal.SIGTERM])
def test_a_signal_in_an_endless_kernel_leaves_no_worker_and_a_partial_winner(gpu, cause):
    template = gpu.write("t.json", variants(3, "300 - 100 * V", modes=[0, 0, HANG]))
    with running(gpu, template, "--timeout", "1h", "--jobs", 1) as process:
        wait_until(lambda: measurements(gpu) == 2)
        time.sleep(0.2)  # for the worker to reach the kernel
        assert descendants(process)
        process.send_signal(cause)
        out, _ = process.communicate()
        wait_until(lambda: not descendants(process))
    best = gpu.json("best", template)
    assert (measurements(gpu), best["origin"], best["partial"], best["config"]) == (
        2,
        "exact",
        True,
        {"V": 1},
    )
    if cause != signal.SIGKILL:
        assert (process.returncode, json.loads(out)["ended"]) == (130, "cut short")


def test_workers_killed_from_outside_are_replaced(gpu):
    tune(gpu, variants(12), "--max-evals", 3)
    with caught_in_a_commit(gpu, "t.json") as (process, release):
        assert kill_workers(process)
        release()
        out, errors = process.communicate()
    assert process.returncode == 0, errors
    assert statuses(json.loads(out)) == dict.fromkeys(range(3, 12), "ok")


def test_a_configuration_whose_workers_are_always_killed_is_not_blamed(gpu):
    with running(gpu, gpu.write("t.json", variants(2, modes=[0, HANG])), "--timeout", "1h") as process:
        wait_until(lambda: measurements(gpu) == 1)
        wait_until(lambda: not kill_workers(process) and process.poll() is not None)
        out, errors = process.communicate()
    assert statuses(json.loads(out)) == {0: "ok"}
    assert "nothing is stored" in errors
    assert measurements(gpu) == 1


@pytest.mark.parametrize("edited", ["twice.cu", "factor.h"])
def test_an_edited_source_or_header_is_measured_afresh(gpu, edited):
    tune(gpu, variants(3))
    gpu.write(edited, (gpu.folder / edited).read_text() + "#define EDITED 1\n")
    assert gpu.json("best", "t.json")["origin"] == "stale"
    assert counts(tune(gpu, variants(3))) == (3, 0)


def test_a_widened_space_and_a_moved_folder_reuse_what_is_known(gpu):
    tune(gpu, variants(3))
    assert statuses(tune(gpu, variants(5))) == {3: "ok", 4: "ok"}
    (gpu.folder / "elsewhere").mkdir()
    for name in ("t.json", "twice.cu", "factor.h"):
        shutil.move(gpu.folder / name, gpu.folder / "elsewhere")
    assert counts(gpu.json("tune", "elsewhere/t.json", *EXHAUSTIVE)) == (0, 5)


def test_a_changed_rule_checks_again(gpu):
    template = variants(2, "300 - 100 * V", modes=[0, ZEROS])
    template["verify"]["y"]["atol"] = 10
    assert tune(gpu, template)["best"]["config"] == {"V": 1}
    del template["verify"]["y"]["atol"]
    assert statuses(tune(gpu, template)) == {0: "ok", 1: "wrong"}
    assert gpu.json("best", "t.json")["config"] == {"V": 0}


def test_only_a_longer_timeout_tries_a_hang_again(gpu):
    template = variants(3, modes=[0, HANG, CRASH])
    tune(gpu, template, "--where", "V != 1")
    assert statuses(tune(gpu, template, "--timeout", "700ms")) == {1: "timeout"}
    assert counts(tune(gpu, template, "--timeout", "700ms")) == (0, 3)
    assert statuses(tune(gpu, template, "--timeout", "800ms")) == {1: "timeout"}


def test_retry_takes_the_failures_before_anything_new(gpu):
    template = variants(50, modes=[0, COMPILE, CRASH, ZEROS] + [0] * 46)
    tune(gpu, template, "--max-evals", 4)
    sweep = gpu.json("tune", "t.json", "--max-evals", 4, "--retry")
    assert statuses(sweep) == {1: "compile", 2: "crash", 3: "wrong"}


@pytest.mark.parametrize(
    "strategy", [(), ("--strategy", "random"), EXHAUSTIVE], ids=["default", "random", "all"]
)
def test_max_evals_is_exact_and_counts_what_is_known(gpu, strategy):
    command = ("tune", gpu.write("t.json", variants(20)), *strategy, "--jobs", 3, "--max-evals")
    sweeps = [gpu.json(*command, limit) for limit in (7, 7, 9, 1000)]
    assert [counts(sweep) for sweep in sweeps] == [(7, 0), (0, 7), (2, 7), (11, 9)]
    assert [sweep["ended"] for sweep in sweeps] == ["evaluations"] * 3 + ["exhausted"]
    assert sorted(variant for sweep in sweeps for variant in statuses(sweep)) == list(range(20))
    assert measurements(gpu) == 20


def test_a_time_limit_ends_the_sweep_with_a_winner(gpu):
    sweep = tune(gpu, variants(50), "--time", "0.001ms", "--jobs", 1)
    assert (sweep["ended"], sweep["evaluations"], sweep["best"]["config"]) == ("time", 1, {"V": 0})


def test_compiling_has_a_time_limit_of_its_own(cpu):
    command = ("tune", DATA / "faults.json", "--where", "MODE == 0", "--jobs", 1)
    uncached = {"POCL_CACHE_DIR": str(cpu.folder / "pocl")}
    (trial,) = cpu.json(*command, "--compile-timeout", "1ms", status=1, env=uncached)["trials"]
    assert trial["status"] == "timeout" and "compiling" in trial["message"]
    assert statuses(cpu.json(*command), "MODE") == {0: "ok"}


def unverified(modes):
    template = variants(len(modes), modes=modes)
    del template["verify"]
    return template


def test_without_a_rule_outputs_are_compared_with_the_defaults(gpu):
    template = unverified([ZEROS, 0, 0])
    template["parameters"]["V"]["default"] = 2
    done = gpu.run("tune", gpu.write("t.json", template), *EXHAUSTIVE, "--json")
    assert statuses(json.loads(done.stdout)) == {0: "wrong", 1: "ok", 2: "ok"}
    assert "default configuration" in done.stderr and "CONSTANT" not in done.stderr


def test_a_default_that_where_hides_still_sets_the_standard(gpu):
    template = unverified([0, ZEROS, 0])
    assert statuses(tune(gpu, template, "--where", "V > 0")) == {1: "wrong", 2: "ok"}
    assert statuses(tune(gpu, template)) == {0: "ok"}


def test_a_default_with_constant_outputs_is_reported_loudly(gpu):
    assert "ARE CONSTANT" in gpu.run("tune", gpu.write("t.json", unverified([ZEROS]))).stderr


def test_a_sweep_without_a_correct_configuration_fails(gpu):
    sweep = tune(gpu, variants(2, modes=[ZEROS, ZEROS]), status=1)
    assert (sweep["best"], statuses(sweep)) == (None, {0: "wrong", 1: "wrong"})
    assert gpu.json("db", "list")["winners"] == []


def test_the_summary_names_the_one_that_does_not_compile(gpu):
    template = gpu.write("t.json", variants(38, modes=[0] * 30 + [COMPILE] + [0] * 7))
    summary = gpu.run("tune", template, *EXHAUSTIVE).stdout
    assert "38 configurations measured" in summary
    (line,) = (line for line in summary.splitlines() if "1 x compile" in line)
    assert "V=30" in line and "this variant does not compile" in line


def test_an_empty_space_names_its_minimal_conflict(gpu):
    template = variants(2) | {"constraints": {"harmless": "V < 9", "large": "bx * by >= 2048"}}
    template["parameters"] |= {"bx": [16, 32, 64], "by": [16, 32, 64]}
    template["stages"][0]["block"] = ["bx", "by"]
    conflict = tune(gpu, template, status=1)["conflict"]
    assert len(conflict) == 2 and "large" in conflict and any(name.startswith("device.") for name in conflict)
    assert "bx * by >= 2048" in gpu.run("tune", "t.json", status=1).stdout


def test_an_empty_space_names_its_conflict_even_where_nothing_could_run(ktune):
    sweep = ktune.json("tune", DATA / "conflict.json", status=1)
    assert sweep["conflict"] == ["enough_threads", "deep_tiles", "staging_fits"]
    assert "no stages" in ktune.run("tune", DATA / "claims.json", status=2).stderr
    assert not ktune.db.exists()


def test_a_reference_that_writes_nothing_is_an_error_and_crowns_nobody(gpu):
    # The simulated device does not know these kernels, and so runs them as doing nothing.
    assert (
        "the reference failed: it never writes result"
        in gpu.run("tune", "dot", "--problem", "n=64", status=2).stderr
    )
    assert gpu.json("db", "list")["measurements"] == 0
    assert "UNCHANGED" in gpu.run("tune", "gemm", "--problem", "m=8,n=8,k=8", "--max-evals", 1).stderr


def test_a_winner_is_stale_once_its_verification_changes(gpu):
    template = variants(2)
    tune(gpu, template)
    assert gpu.json("best", "t.json")["origin"] == "exact"
    next(iter(template["verify"].values()))["rtol"] = 0.5
    gpu.write("t.json", template)
    best = gpu.json("best", "t.json", "--why")
    assert (best["origin"], "another rule" in best["why"]) == ("stale", True)


def test_a_sweep_that_stopped_by_itself_on_a_drifting_device_is_not_taken_up_again(gpu):
    template = variants(150, "200 + abs(V - 70)")
    gpu.env.update(FAKE_CUDA_NOISE="0.05", FAKE_CUDA_DRIFT="0.2", FAKE_CUDA_DRIFT_LAUNCHES="1000")
    first = gpu.json("tune", gpu.write("t.json", template))
    assert first["ended"] == "converged"
    again = gpu.json("tune", "t.json")
    assert (again["evaluations"], again["best"]["config"]) == (0, first["best"]["config"])


def test_results_rank_by_time_over_work(gpu):
    sweep = tune(gpu, variants(3, "[200, 300, 900][V]") | {"work": "2 ** V"})
    assert (sweep["best"]["config"], sweep["best"]["work"]) == ({"V": 1}, 2)
    assert sweep["speedup"] == pytest.approx(200 / 150, rel=0.02)
    assert gpu.json("best", "t.json")["config"] == {"V": 1}


PIPELINE = """
#define I get_global_id(0)
__kernel void negate(__global int *x) { x[I] *= -1; }
__kernel void add(__global int *sum, __global const int *x) { sum[I] += FACTOR * x[I]; }
__kernel void unpack(__global int *y, __global const int *sum) { y[I] = -sum[I]; }
"""


def test_stages_run_in_order_over_scratch_and_data_from_files(cpu):
    """y = 2x, in one pass or two. The setup stage changes x in place, and PASSES = 3 forgets to clear."""

    def stage(entry, *arguments, **more):
        shape = {"block": [8], "grid": [2], "defines": {"FACTOR": "2 if passes == 1 else 1"}}
        return {"source": "p.cl", "entry": entry, "arguments": arguments, **shape, **more}

    def buffer(access, **more):
        return {"type": "int32", "count": 16, "access": access, **more}

    cpu.write("p.cl", PIPELINE)
    (cpu.folder / "x.bin").write_bytes(struct.pack("16i", *range(16)))
    (cpu.folder / "y.bin").write_bytes(struct.pack("16i", *range(0, 32, 2)))
    template = {
        "ktune": 1,
        "name": "pipeline",
        "parameters": {"PASSES": {"values": [1, 2, 3], "default": 1}},
        "derived": {"passes": "PASSES"},
        "arguments": {
            "y": buffer("out"),
            "x": buffer("in", fill={"file": "x.bin"}),
            "sum": buffer("scratch"),
        },
        "stages": [
            stage("negate", "x", role="setup"),
            stage("add", "sum", "x", clear=["sum"], when="PASSES < 3"),
            stage("add", "sum", "x", when="PASSES > 1"),
            stage("unpack", "y", "sum", role="check"),
        ],
        "verify": {"y": {"file": "y.bin"}},
    }
    assert statuses(tune(cpu, template, "--jobs", 1), "PASSES") == {1: "ok", 2: "ok", 3: "wrong"}
    (cpu.folder / "x.bin").write_bytes(struct.pack("16i", *range(1, 17)))
    assert statuses(tune(cpu, template, "--max-evals", 1, status=1), "PASSES") == {1: "wrong"}


def test_only_stages_that_run_are_timed(gpu):
    template = variants(1, 200)
    stage = template["stages"][0]
    template["stages"] = [
        stage | {"role": "setup"},
        stage,
        stage | {"when": "V > 0"},
        stage,
        stage | {"role": "check"},
    ]
    assert tune(gpu, template)["best"]["time_ms"] == pytest.approx(0.4, rel=0.02)


def test_a_data_file_of_the_wrong_length_is_bad_input(gpu):
    template = variants(2)
    template["arguments"]["x"]["fill"] = {"file": gpu.write("x.bin", "abcd").name}
    assert "has 4 bytes" in gpu.run("tune", gpu.write("t.json", template), status=2).stderr


@pytest.mark.parametrize(
    "arguments", [["y", "x", "length", "mode"], ["y", "length", "x", "mode", "microseconds"]]
)
def test_arguments_that_do_not_match_the_kernel_are_the_templates_fault(gpu, arguments):
    template = variants(2)
    template["stages"][0]["arguments"] = arguments
    errors = gpu.run("tune", gpu.write("t.json", template), status=2).stderr
    assert "t.json" in errors and "argument" in errors
    assert measurements(gpu) == 0


def test_a_restricted_sweep_never_displaces_the_overall_winner(gpu):
    template = variants(6, "200 + 10 * V")
    tune(gpu, template, "--where", "V < 3")
    restricted = tune(gpu, template, "--where", "V >= 3")
    assert restricted["best"]["config"] == {"V": 3} and restricted["finalists"]
    assert gpu.json("best", "t.json")["config"] == {"V": 0}
    assert gpu.json("best", "t.json", "--where", "V >= 3")["config"] == {"V": 3}


@pytest.mark.parametrize("flags", [("--tag", "banded"), ("--cold-cache",)])
def test_tags_and_timing_modes_are_kept_apart(gpu, flags):
    tune(gpu, variants(2))
    assert counts(tune(gpu, variants(2), "--where", "V == 1", *flags)) == (1, 0)
    assert gpu.json("best", "t.json")["config"] == {"V": 0}
    best = gpu.json("best", "t.json", *flags)
    assert (best["config"], best["time_ms"]) == ({"V": 1}, pytest.approx(0.3, rel=0.02))
    assert len({(winner["tag"], winner["timing"]) for winner in gpu.json("db", "list")["winners"]}) == 2


def test_each_size_has_its_own_winner_and_starts_from_the_last(gpu):
    template = variants(8, "100 if V == (6 if n < 200 else 3) else 200")
    sweeps = tune(gpu, template, "--problem", "n=2**4..2**8:x4")["sweeps"]
    assert [(s["problem"]["n"], s["best"]["config"]["V"]) for s in sweeps] == [(16, 6), (64, 6), (256, 3)]
    assert list(statuses(sweeps[2]))[:2] == [0, 6]
    assert [gpu.json("best", "t.json", "--problem", f"n={n}")["config"]["V"] for n in (64, 256)] == [6, 3]


def test_a_size_without_a_winner_does_not_stop_the_next(gpu):
    template = variants(1) | {"constraints": {"even": "n % 2 == 0"}}
    sweeps = tune(gpu, template, "--problem", "n=3", "--problem", "n=4", status=1)["sweeps"]
    assert [(sweep["conflict"], bool(sweep["best"])) for sweep in sweeps] == [(["even"], False), ([], True)]


def test_several_devices_are_tuned_in_one_command(gpu):
    devices = ["cuda:0"]
    for fastest in (1, 2):
        cache = {str(v): {"V": v, "time": 1 + (v != fastest)} for v in range(3)}
        devices.append(f"replay:{gpu.write(f'gpu{fastest}.json', {'cache': cache})}")
    sweeps = tune(gpu, variants(3), *(f"--device={device}" for device in devices))["sweeps"]
    assert [(s["device"], s["best"]["config"]["V"]) for s in sweeps] == list(
        zip(devices, range(3), strict=True)
    )
    assert measurements(gpu) == 9


def test_identical_devices_divide_the_sizes_between_them(ktune):
    recording = {"device_name": "Twin", "cache": {"0": {"V": 0, "time": 1}}}
    devices = [f"--device=replay:{ktune.write(name, recording).name}" for name in "ab"]
    sweeps = tune(ktune, variants(1), *devices, "--problem", "n=1..3:+1")["sweeps"]
    assert [(s["device"][-1], s["problem"]["n"]) for s in sweeps] == [("a", 1), ("a", 3), ("b", 2)]
    assert measurements(ktune) == 3


def test_logged_misses_are_tuned_the_most_frequent_first(gpu):
    template = gpu.write("t.json", variants(2))
    miss = {"template": str(template), "settings": "", "where": "", "tag": "", "backend": "cuda"}
    miss["device"] = gpu.json("best", template)["device_name"]
    lines = [miss | {"problem": {"n": n}, "count": count} for n, count in [(8, 3), (16, 2), (16, 2)]]
    lines.append(lines[0] | {"device": "another", "problem": {"n": 32}})
    log = gpu.write("misses", "\n".join(map(json.dumps, lines)) + '\n{"torn')
    assert [sweep["problem"]["n"] for sweep in gpu.json("tune", "--misses", log)["sweeps"]] == [16, 8]
    assert gpu.json("best", template, "--problem", "n=8")["origin"] == "exact"


def run_with_room(ktune, room, *arguments):
    """No file may grow beyond `room` bytes, which is how a full disk looks from inside."""
    return subprocess.run(
        ktune.command(*arguments),
        env=ktune.env,
        cwd=ktune.folder,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
        capture_output=True,
        text=True,
        check=False,
    )


def test_a_full_disk_ends_the_sweep_and_leaves_the_database_whole(gpu):
    template = variants(120, "200 + V")
    tune(gpu, template, "--max-evals", 2)
    done = run_with_room(gpu, gpu.db.stat().st_size, "tune", "t.json", *EXHAUSTIVE)
    assert done.returncode == 1 and str(gpu.db) in done.stderr
    assert is_whole(gpu.db)
    sweep = tune(gpu, template)
    assert set(statuses(sweep).values()) == {"ok"} and sum(counts(sweep)) == 120


def test_a_compiler_without_disk_space_blames_no_configuration(cpu):
    cpu.env["POCL_CACHE_DIR"] = str(cpu.folder / "pocl")
    done = run_with_room(cpu, 200, "tune", DATA / "saxpy.json", "--db", ":memory:", "--jobs", 1, "--json")
    assert done.returncode == 1 and "the machine is at fault" in done.stderr
    assert done.stdout == ""
