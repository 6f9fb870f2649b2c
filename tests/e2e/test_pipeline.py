"""How a sweep overlaps its work, when it gives up on a configuration, and what it says of its time."""

import signal
import time
from pathlib import Path

import pytest
from simulation import HANG, SOURCE, variants
from small_kernels import EXHAUSTIVE, verdicts, write
from test_tune import descendants, wait_until


def with_compile_times(gpu, template, milliseconds):
    template["stages"][0]["defines"]["COMPILE_MS"] = milliseconds
    gpu.write("twice.cu", SOURCE + "__device__ int own[] = {V, COMPILE_MS};\n")
    gpu.write("t.json", template)


def order(result):
    return [trial["config"]["V"] for trial in result["trials"]]


@pytest.mark.parametrize("strategy", ["exhaustive", "auto"])
def test_a_compilation_that_never_ends_holds_up_no_other_and_ends_with_the_budget(gpu, strategy):
    template = variants(30)
    template["parameters"]["V"]["default"] = 1
    with_compile_times(gpu, template, "3600000 if V == 0 else 0")
    command = ("tune", "t.json", "--strategy", strategy, "--jobs", 2, "--compile-timeout", "1h")
    with gpu.start(*command, "--time", "1h") as process:
        wait_until(lambda: gpu.db.exists() and gpu.json("db", "list")["measurements"] == 29)
        process.kill()
    result = gpu.json(*command, "--time", "1s", "--db", ":memory:")
    assert result["ended"] == "time" and 0 not in order(result)


def test_the_first_configurations_compile_while_the_source_is_checked(gpu):
    with_compile_times(gpu, variants(4), "3600000")
    log = gpu.folder / "compiled"
    with gpu.start("tune", "t.json", *EXHAUSTIVE, "--jobs", 4, env={"FAKE_NVRTC_LOG": str(log)}) as process:
        wait_until(lambda: log.exists() and len(log.read_text().splitlines()) == 4)
        process.send_signal(signal.SIGINT)
        assert process.wait() == 130
        wait_until(lambda: not descendants(process))


def test_with_one_job_a_seed_repeats_a_sweep_whatever_the_compiler_takes(gpu):
    runs = []
    for compile_ms in ("0", "V % 7 * 5"):
        with_compile_times(gpu, variants(300, "200 + (V - 170) ** 2 / 10"), compile_ms)
        flags = ("--jobs", 1, "--seed", 3, "--max-evals", 25, "--db", ":memory:")
        runs.append(order(gpu.json("tune", "t.json", *flags)))
    assert runs[0] == runs[1] and len(set(runs[0])) == 25


def test_many_jobs_keep_to_the_budget_and_find_the_best(gpu):
    gpu.write("t.json", variants(1000, "200 + abs(V - 617)"))
    result = gpu.json("tune", "t.json", "--jobs", 8, "--max-evals", 70)
    assert len(set(order(result))) == result["evaluations"] == 70
    assert abs(result["best"]["config"]["V"] - 617) <= 10


def test_the_default_is_the_baseline_although_others_compile_sooner(gpu):
    template = variants(3, modes=[0, 4, 4])
    del template["verify"]
    with_compile_times(gpu, template, "0 if V else 300")
    result = gpu.json("tune", "t.json", *EXHAUSTIVE, "--jobs", 3, env={"KTUNE_CACHE": ""})
    assert {v: found[:5] for v, found in verdicts(result, "V").items()} == {0: "ok", 1: "wrong", 2: "wrong"}


def is_stopped(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "T"
    except OSError:
        return False


def test_on_a_cpu_the_compilers_stand_still_during_a_timing_and_end_with_the_tuner(ktune):
    slow = "for (volatile int k = 0; k < 3000000 + V; k++) {} y[i] = x[i];"
    write(ktune, slow, "x[i]", n=64, parameters={"BUG": [0], "V": "range(40)"})
    with ktune.start("tune", "t.json", *EXHAUSTIVE, "--jobs", 2, env={"POCL_KERNEL_CACHE": "0"}) as process:
        wait_until(lambda: any(map(is_stopped, descendants(process))))
        process.kill()
        wait_until(lambda: not descendants(process))


def test_the_time_limit_follows_the_best_time_unless_one_is_given(gpu):
    gpu.write("t.json", variants(2, modes=[0, HANG]))
    flags = ("tune", "t.json", *EXHAUSTIVE, "--jobs", 1)
    assert verdicts(gpu.json(*flags), "V")[1] == "timeout: running took more than 2 s"
    assert gpu.json(*flags)["evaluations"] == 0
    assert verdicts(gpu.json(*flags, "--timeout", "2.5s"), "V") == {
        1: "timeout: running took more than 2.5 s"
    }


def test_a_clear_loser_runs_once(gpu):
    gpu.env["FAKE_CUDA_STATE"] = str(gpu.folder / "state")
    gpu.write("t.json", variants(21, "10000 if V == 0 else 40000 + V"))
    counts = []
    for budget in (1, 21):
        gpu.run("tune", "t.json", *EXHAUSTIVE, "--max-evals", budget)
        counts.append(int.from_bytes((gpu.folder / "state").read_bytes()[:8], "little"))
    assert counts[1] - counts[0] == 20


def test_a_trial_that_waits_for_its_commit_is_stored_while_the_next_one_hangs(gpu):
    gpu.write("t.json", variants(6, modes=[0, 0, 0, 0, 0, HANG]))
    with gpu.start("tune", "t.json", *EXHAUSTIVE, "--jobs", 1, "--timeout", "1h") as process:
        wait_until(lambda: gpu.db.exists() and gpu.json("db", "list")["measurements"] == 5)
        process.kill()


@pytest.mark.parametrize(("compile_ms", "microseconds", "most"), [(300, 200, "compile"), (0, 40000, "time")])
def test_a_sweep_says_where_its_time_went(gpu, compile_ms, microseconds, most):
    with_compile_times(gpu, variants(8, f"{microseconds} + V"), str(compile_ms))
    start = time.monotonic()
    result = gpu.json("tune", "t.json", *EXHAUSTIVE, "--jobs", 1, env={"FAKE_CUDA_SLEEP": "1"})
    spent = result["time_spent"]
    assert list(spent) == ["compile", "verify", "time", "search", "waiting"]
    assert sum(spent.values()) == pytest.approx(result["seconds"], abs=0.05)
    assert result["seconds"] < time.monotonic() - start
    assert max(spent, key=spent.get) == most
    assert (result["device_busy"] > 0.5) == (most == "time")
