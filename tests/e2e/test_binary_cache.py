"""The cache of binaries, and `ktune compile`."""

import os
import shutil
import subprocess

import pytest
from conftest import BUILD
from simulation import COMPILE, SOURCE, variants
from small_kernels import EXHAUSTIVE, stage, sweep, verdicts, write

NO_COMPILER = {"KTUNE_NVRTC": "absent"}
FRESH = ("--db", ":memory:")


@pytest.fixture
def cached(gpu):
    """Four variants, each with code of its own."""
    gpu.env |= {"FAKE_NVRTC_LOG": str(gpu.folder / "compiled"), "KTUNE_CACHE": str(gpu.folder / "cache")}
    gpu.write("twice.cu", SOURCE + "__device__ int own = V;\n")
    gpu.write("t.json", variants(4))
    return gpu


def compilations(gpu):
    """Of the kernel, since the last call."""
    log = gpu.folder / "compiled"
    lines = log.read_text().splitlines() if log.exists() else []
    log.unlink(missing_ok=True)
    return sum(line.startswith("twice") for line in lines)


def entries(gpu):
    return sorted((gpu.folder / "cache").glob("[0-9a-f]*"))


def tune(gpu, *flags, **options):
    return gpu.json("tune", "t.json", *EXHAUSTIVE, *flags, **options)


@pytest.mark.parametrize("jobs", [1, 4])
def test_sizes_sweeps_and_plans_share_what_is_compiled(cached, jobs):
    sweeps = tune(cached, "--jobs", jobs, "--problem", "n=64", "--problem", "n=128")["sweeps"]
    assert compilations(cached) == 4
    assert [one["compiled"] for one in sweeps] == [4, 0] and sweeps[1]["cached"] >= 4
    assert tune(cached, *FRESH)["evaluations"] == 4
    cached.run("plan", "t.json", "--compile")
    assert compilations(cached) == 0


def test_the_cache_follows_the_source_wherever_it_moves(cached):
    tune(cached)
    (cached.folder / "elsewhere").mkdir()
    for name in ("t.json", "twice.cu", "factor.h"):
        shutil.copy(cached.folder / name, cached.folder / "elsewhere")
    compilations(cached)
    assert cached.json("tune", "elsewhere/t.json", *FRESH)["evaluations"] == 4
    assert compilations(cached) == 0


def with_stage(**keys):
    template = variants(4)
    template["stages"][0] |= keys
    return template


@pytest.mark.parametrize(
    "change",
    [
        lambda gpu: gpu.write("factor.h", "#define FACTOR 3\n"),
        lambda gpu: gpu.write("t.json", with_stage(options=["--use_fast_math"])),
        lambda gpu: gpu.write("t.json", with_stage(max_registers=64)),
        lambda gpu: gpu.env.update(FAKE_CUDA_CAPABILITY="90"),
        lambda gpu: gpu.env.update(
            KTUNE_NVRTC=str(shutil.copy(gpu.env["KTUNE_NVRTC"], gpu.folder / "libnvrtc.so.12"))
        ),
    ],
    ids=["header", "option", "registers", "architecture", "compiler"],
)
def test_whatever_could_change_the_code_compiles_it_anew(cached, change):
    tune(cached)
    compilations(cached)
    change(cached)
    tune(cached, *FRESH)
    assert compilations(cached) == 4


@pytest.mark.parametrize(
    ("code", "count"),
    [
        ("// V is only a comment\nint main() { return V; }", 1),
        ("#if V > 1\n__device__ int large;\n#endif", 2),
        ("#if V > 1\n__device__ int large = V;\n#endif", 3),
        ("#define ALIAS V\n#if ALIAS\n__device__ int some;\n#endif", 4),
        ("#undef __NVCC__\n#if __NVCC__\n#else\n__device__ int some = SIZE;\n#endif", 4),
    ],
)
def test_only_the_macros_that_the_code_uses_tell_binaries_apart(cached, code, count):
    cached.write("twice.cu", SOURCE + code + "\n")
    cached.write("t.json", with_stage(defines={"MODE": 0, "SIZE": "V"}))
    tune(cached, "--jobs", 1)
    assert compilations(cached) == count


def test_a_macro_of_the_size_costs_nothing_unless_the_code_uses_it(cached):
    cached.write("t.json", with_stage(defines={"MODE": 0, "LENGTH": "n"}))
    tune(cached, "--problem", "n=64", "--problem", "n=128")
    assert compilations(cached) == 4
    cached.write("twice.cu", SOURCE + "__device__ int own = V + LENGTH;\n")
    tune(cached, "--problem", "n=64", "--problem", "n=128")
    assert compilations(cached) == 8


def test_code_that_does_not_compile_is_tried_once_for_all_sizes(cached):
    cached.write("t.json", variants(2, modes=[0, COMPILE]))
    sweeps = tune(cached, "--problem", "n=64", "--problem", "n=128")["sweeps"]
    assert [sorted(trial["status"] for trial in one["trials"]) for one in sweeps] == [["compile", "ok"]] * 2
    assert compilations(cached) == 2
    tune(cached, "--retry")
    assert compilations(cached) == 1


def test_the_same_code_and_launch_is_measured_once(gpu):
    gpu.env["FAKE_CUDA_NOISE"] = "0.1"
    gpu.write("t.json", variants(6, "200 + 100 * (V % 2)"))
    result = tune(gpu)
    times = {trial["config"]["V"]: trial["time_ms"] for trial in result["trials"]}
    assert result["duplicates"] == 4
    assert times[0] == times[2] == times[4] != times[1] == times[3] == times[5]


def test_different_text_that_compiles_to_the_same_code_is_measured_once(gpu, nvrtc):
    del gpu.env["KTUNE_NVRTC"]
    gpu.write("twice.cu", SOURCE.replace("{}", "{ y[V - V] = 2 * x[0]; }"))
    gpu.write("t.json", variants(3, "200"))
    result = tune(gpu)
    assert (result["compiled"], result["duplicates"]) == (3, 2)


@pytest.mark.parametrize(
    "damage", [lambda data: b"", lambda data: data[:-1], lambda data: data[:40] + b"?" + data[41:]]
)
def test_a_damaged_entry_is_compiled_again(cached, damage):
    tune(cached)
    first, second, *_ = entries(cached)
    second.write_bytes(first.read_bytes())  # whole, but under another's name
    first.write_bytes(damage(first.read_bytes()))
    compilations(cached)
    assert {trial["status"] for trial in tune(cached, *FRESH)["trials"]} == {"ok"}
    assert compilations(cached) == 2


def test_sweeps_that_fill_a_small_cache_at_once_all_succeed_and_keep_to_its_limit(cached):
    cached.write("t.json", variants(60))
    foreign = cached.write("cache/notes.txt", "not ktune's")
    limit = {"KTUNE_CACHE_SIZE": "80K"}
    sweeps = [
        cached.start("tune", "t.json", "--strategy", "random", "--seed", seed, *FRESH, env=limit)
        for seed in range(3)
    ]
    for process in sweeps:
        out, errors = process.communicate()
        assert process.returncode == 0 and "60 configurations measured" in out and "warning" not in errors
    assert 8 <= len(entries(cached)) <= 20 + 3  # of 4 KiB each, and one that each sweep may have added since
    assert foreign.exists()


def test_the_entries_that_were_used_longest_ago_go_first(cached):
    cached.write("t.json", variants(8))
    tune(cached, "--where", "V < 7")
    for entry in entries(cached):
        os.utime(entry, (1, 1))
    tune(cached, "--where", "V == 2", *FRESH)
    tune(cached, "--where", "V == 7", *FRESH, env={"KTUNE_CACHE_SIZE": "16K"})
    compilations(cached)
    tune(cached, "--where", "V in (2, 7)", *FRESH)
    assert (len(entries(cached)), compilations(cached)) == (3, 0)


@pytest.mark.parametrize(
    ("setting", "complaint", "status"),
    [
        ({"KTUNE_CACHE": "t.json/cache"}, "cannot create the folder", 1),
        ({"KTUNE_CACHE_SIZE": "much"}, "KTUNE_CACHE_SIZE is 'much'", 2),
    ],
)
def test_a_cache_that_cannot_be_written_costs_a_sweep_one_warning_and_fails_compile(
    cached, setting, complaint, status
):
    done = cached.run("tune", "t.json", env=setting)
    assert done.stderr.count("compiled kernels are not cached") == 1 and complaint in done.stderr
    assert complaint in cached.run("compile", "t.json", env=setting, status=status).stderr


# ---- ktune compile ----


def compile_ahead(gpu, *flags, template="t.json", **options):
    """As on a node without a GPU. The test driver's device is an A100."""
    return gpu.json(
        "compile", template, "--device", "profile:a100", *flags, env={"LD_LIBRARY_PATH": ""}, **options
    )


def test_after_compiling_for_a_profile_a_node_without_a_compiler_only_measures(cached):
    cached.write("t.json", variants(4, modes=[0, COMPILE, 2, 0]) | {"problem": {"n": 2**18}})
    done = compile_ahead(cached)
    assert (done["configurations"], done["failed"], done["complete"]) == (4, 1, True)
    assert "this variant does not compile" in done["first_failure"]
    measured = cached.run("tune", "t.json", *EXHAUSTIVE, env=NO_COMPILER)
    assert "winner: V=0" in measured.stdout and "warning" not in measured.stderr
    assert "1 x compile" in measured.stdout and "1 x crash" in measured.stdout
    assert tune(cached)["reused"] == 4  # they are stored under the compiler that made them


@pytest.mark.parametrize("strategy", ["random", "exhaustive"])
def test_it_compiles_what_a_sweep_with_the_same_flags_tries(cached, strategy):
    cached.write("t.json", variants(500))
    flags = ("--strategy", strategy, "--seed", 5, "--max-evals", 20, "--jobs", 3)
    assert not compile_ahead(cached, *flags)["complete"]
    compilations(cached)
    assert cached.json("tune", "t.json", *flags)["evaluations"] == 20
    assert compilations(cached) == 0


def test_without_a_compiler_what_the_cache_lacks_is_an_error_and_nothing_is_stored_for_it(cached):
    compile_ahead(cached, "--where", "V < 2")
    done = cached.run("tune", "t.json", *EXHAUSTIVE, env=NO_COMPILER, status=1)
    assert "no CUDA compiler" in done.stderr and "Nor does the cache" in done.stderr
    assert {trial["status"] for trial in tune(cached)["trials"]} == {"ok"}


def test_an_application_starts_without_a_compiler(cached):
    cached.write("t.json", variants(50, "300 if V != 37 else 200"))
    tune(cached, env={"KTUNE_CACHE": ""})
    prepare = [BUILD / "tests/library/prepare", "t.json", "64"]
    run = {"env": cached.env | NO_COMPILER, "cwd": cached.folder, "capture_output": True, "text": True}
    assert "no CUDA compiler" in subprocess.run(prepare, check=False, **run).stdout
    assert compile_ahead(cached, "--max-evals", 1)["configurations"] == 2  # the winner and the default
    subprocess.run(prepare, check=True, **run)


def test_it_counts_what_it_compiles_to_check_the_source(cached):
    counts = [compile_ahead(cached, "--max-evals", 1) for _ in range(2)]
    assert [one["compiled"] for one in counts] == [1, 0] and [one["cached"] for one in counts] == [0, 1]


def test_it_fails_if_the_cache_is_too_small_to_keep_what_it_compiles(cached):
    done = cached.run("compile", "t.json", env={"KTUNE_CACHE_SIZE": "12K"}, status=1)
    assert "raise KTUNE_CACHE_SIZE" in done.stderr


def test_it_refuses_what_it_cannot_compile_for_or_into(cached):
    assert (
        "needs a template with stages" in cached.run("compile", "t.json", "--device", "none", status=2).stderr
    )
    assert "no cache to fill" in cached.run("compile", "t.json", env={"KTUNE_CACHE": ""}, status=2).stderr
    cached.write("twice.cu", '#error "broken"\n' + SOURCE)
    assert "the source does not compile" in cached.run("compile", "t.json", status=2).stderr


@pytest.mark.parametrize("drivers_cache", ["0", "1"])
def test_opencl_code_is_cached_too(ktune, drivers_cache):
    ktune.env["POCL_KERNEL_CACHE"] = drivers_cache
    write(ktune, "y[i] = x[i] + BUG - BUG;", "x[i]")
    assert ktune.json("compile", "t.json", "--jobs", 1)["compiled"] == 2
    result = sweep(ktune)
    assert (result["compiled"], result["evaluations"]) == (0, 2)


@pytest.mark.parametrize("n", [4096, 2**16])
def test_compiling_ahead_has_pocl_make_the_machine_code_of_every_block_shape(ktune, n):
    ktune.env["POCL_CACHE_DIR"] = str(ktune.folder / "pocl")
    stages = [stage("k", ["y", "x", "length"], block=["WIDE"], grid=["n // WIDE"])]
    write(ktune, "y[i] = x[i];", "x[i]", n=n, stages=stages, parameters={"BUG": [1], "WIDE": [32, 64]})
    ktune.run("compile", "t.json", "--jobs", 1)
    ahead = set((ktune.folder / "pocl").rglob("k.so"))
    assert sweep(ktune)["evaluations"] == len(ahead) == 2
    assert set((ktune.folder / "pocl").rglob("k.so")) == ahead


@pytest.mark.parametrize(
    "fault", ["while (((volatile __global float *)x)[0] == 0) {}", "if (!x[0]) y[1ul << 44] = 1;"]
)
def test_a_kernel_that_fails_only_on_the_zeros_of_its_rehearsal_is_correct(ktune, fault):
    write(ktune, f"{fault} y[i] = x[i];", "x[i]")
    assert set(verdicts(ktune.json("tune", "t.json", *EXHAUSTIVE, "--jobs", 2)).values()) == {"ok"}
