"""Plans from compiled code: the ranking, its words, stored plans and priors."""

import itertools

import numpy as np
import pytest
from conftest import BUILD

pytestmark = pytest.mark.usefixtures("nvrtc")

# A transpose. PAD=0 has bank conflicts, and STAGED=0 scatters its stores.
SOURCE = """\
extern "C" __global__ void flip(float *y, const float *x, int n) {
    __shared__ float tile[32][32 + PAD];
    int column = blockIdx.x * 32, row = blockIdx.y * 32, t = threadIdx.x;
    for (int r = threadIdx.y; r < 32; r += ROWS) {
        float own = x[(row + r) * n + column + t];
        if (STAGED) tile[r][t] = own;
        else y[(column + t) * n + row + r] = own;
    }
    __syncthreads();
    for (int r = threadIdx.y; STAGED && r < 32; r += ROWS)
        y[(column + r) * n + row + t] = tile[t][r];
}
"""
PARAMETERS = {"ROWS": [1, 2, 4, 8], "PAD": [0, 1], "STAGED": [0, 1]}
TEMPLATE = {
    "ktune": 1,
    "name": "flip",
    "problem": {"n": 2048},
    "parameters": {name: {"values": values, "default": values[0]} for name, values in PARAMETERS.items()},
    "arguments": {
        "y": {"type": "float", "count": "n * n", "access": "out"},
        "x": {"type": "float", "count": "n * n", "access": "in"},
        "n": {"type": "int32", "value": "n"},
    },
    "stages": [
        {
            "source": "flip.cu",
            "entry": "flip",
            "arguments": ["y", "x", "n"],
            "block": [32, "ROWS"],
            "grid": ["n // 32", "n // 32"],
        }
    ],
    "verify": {"y": {"expect": "x[i % n * n + i // n]"}},
}
CONFIGS = [dict(zip(PARAMETERS, values, strict=True)) for values in itertools.product(*PARAMETERS.values())]
H100 = ("--device", "profile:h100")


@pytest.fixture(scope="session")
def binary_cache(tmp_path_factory):
    return tmp_path_factory.mktemp("binaries")


@pytest.fixture
def flip(ktune, binary_cache):
    ktune.env["KTUNE_CACHE"] = str(binary_cache)
    ktune.write("flip.cu", SOURCE)
    ktune.write("flip.json", TEMPLATE)
    return ktune


def plan(ktune, *flags):
    return ktune.json("plan", "flip.json", *H100, "--compile", *flags)


def test_the_ranking_has_every_configuration_and_the_sound_ones_first(flip):
    result = plan(flip, "--time", "60s")
    ranking = result["ranking"]
    times = [entry["predicted_ms"] for entry in ranking]
    assert (
        result["analysed"] and not result["has_cost"] and result["compiled"] == len(ranking) == len(CONFIGS)
    )
    assert times == sorted(times) and result["predicted_ms"] == pytest.approx(times[0])
    assert result["config"] == ranking[0]["config"]
    assert all(entry["config"]["PAD"] == entry["config"]["STAGED"] == 1 for entry in ranking[:3])
    assert len(plan(flip, "--max-evals", 5)["ranking"]) == 5


@pytest.mark.parametrize(
    ("where", "words"),
    [
        ("STAGED and not PAD", "32-way bank conflict at line 11"),
        ("not STAGED", "uncoalesced access at line 7"),
    ],
)
def test_the_bound_is_given_in_words_with_its_line(flip, where, words):
    flags = ("--where", f"ROWS == 8 and {where}")
    assert words in plan(flip, *flags)["stages"][0]["bound"]
    assert words in flip.run("plan", "flip.json", *H100, "--compile", *flags).stdout


def test_the_ranking_is_by_time_over_work(flip):
    flip.write("flip.json", TEMPLATE | {"work": "1 if STAGED else 100"})
    ranking = plan(flip, "--where", "ROWS == 8 and PAD")["ranking"]
    assert [entry["config"]["STAGED"] for entry in ranking] == [0, 1]
    assert ranking[0]["predicted_ms"] > ranking[1]["predicted_ms"]


def test_a_configuration_that_always_traps_is_no_choice(flip):
    flip.write("flip.cu", SOURCE.replace("    int column", "    if (ROWS == 8) __trap();\n    int column"))
    assert [
        entry["config"]["ROWS"] for entry in plan(flip, "--where", "ROWS > 2 and PAD and STAGED")["ranking"]
    ] == [4]


def test_addresses_follow_the_data_in_a_file(flip):
    flip.write(
        "flip.cu",
        SOURCE.replace("int n)", "int n, const int *at)").replace("+ column + t]", "+ column + at[t]]"),
    )
    arguments = TEMPLATE["arguments"] | {
        "at": {"type": "int32", "count": 32, "access": "in", "fill": {"file": "near.npy"}}
    }
    flip.write(
        "flip.json",
        TEMPLATE
        | {"arguments": arguments, "stages": [TEMPLATE["stages"][0] | {"arguments": list(arguments)}]},
    )
    np.save(flip.folder / "near.npy", np.arange(32, dtype=np.int32))
    np.save(flip.folder / "far.npy", np.arange(32, dtype=np.int32) * 32)
    flags = ("--where", "ROWS == 8 and PAD and STAGED")
    assert "uncoalesced" not in plan(flip, *flags)["stages"][0]["bound"]
    assert "uncoalesced access at line 5" in plan(flip, *flags, "--input", "at=far.npy")["stages"][0]["bound"]
    (flip.folder / "near.npy").unlink()
    assert not plan(flip, *flags)["analysed"]


def test_a_node_without_a_compiler_plans_from_what_the_cache_has(flip):
    flip.env["KTUNE_CACHE"] = str(flip.folder / "cache")
    flip.run("compile", "flip.json", *H100, "--where", "ROWS == 1")
    flip.env |= {"KTUNE_NVRTC": "absent", "KTUNE_NVCC": "absent"}
    assert len(plan(flip, "--where", "ROWS == 1")["ranking"]) == 4


def test_a_size_that_no_memory_here_holds_is_analysed(flip):
    small, large = (
        plan(flip, "--max-evals", 1, "--problem", f"n={n}")["predicted_ms"] for n in (8192, 32768)
    )
    assert large == pytest.approx(16 * small, rel=0.1)


def test_an_unknown_instruction_is_named_and_the_resources_still_count(flip):
    flip.write("flip.cu", SOURCE.replace("__syncthreads();", '__syncthreads(); asm volatile("pmevent 3;");'))
    done = flip.run("plan", "flip.json", *H100, "--compile")
    assert "does not know the instruction pmevent" in done.stderr
    assert "(compiled)" in done.stdout and "bound by" not in done.stdout


@pytest.mark.parametrize("flag", ["--store", "--time=5s", "--jobs=2"])
def test_flags_of_compiling_need_it(flip, flag):
    assert "needs --compile" in flip.run("plan", "flip.json", *H100, flag, status=2).stderr


def test_a_stored_plan_answers_lookups_as_a_models_also_after_a_sync_and_from_a_snapshot(flip):
    before = flip.json("best", "flip.json", *H100)["config"]
    chosen = plan(flip, "--store")["config"]
    assert chosen != before
    flip.run("db", "check")
    assert "n=2048  a plan from the compiled code" in flip.run("db", "list").stdout
    flip.run("db", "sync", "other.db")
    flip.run("db", "export", "--format", "snapshot", "-o", "snapshot.db")
    for flags in ([], ["--problem", "n=4096"], ["--db", "other.db"], ["--db", "snapshot.db"]):
        answer = flip.json("best", "flip.json", *H100, *flags)
        assert (answer["config"], answer["origin"]) == (chosen, "model")
    assert "has not been measured" in flip.run("best", "flip.json", *H100, "--why").stdout
    assert flip.json("best", "flip.json", *H100, "--where", f"ROWS != {chosen['ROWS']}")["config"]["PAD"] == 1
    assert flip.json("best", "flip.json", "--device", "profile:t4")["config"]["PAD"] == 0
    flip.run("db", "prune", "--kernel", "flip")
    assert flip.json("best", "flip.json", *H100)["config"] == before


def test_a_stored_plan_ends_with_its_source(flip):
    chosen = plan(flip, "--store")["config"]
    flip.write("flip.cu", SOURCE + "// edited\n")
    assert flip.json("best", "flip.json", *H100)["config"] != chosen


def replay(ktune, time_of, evaluations, *flags):
    cache = {str(i): config | {"time": time_of(config)} for i, config in enumerate(CONFIGS)}
    ktune.write("RTX_3090.json", {"cache": cache})
    ktune.db.unlink(missing_ok=True)
    return ktune.run(
        "tune", "flip.json", "--device", "replay:RTX_3090.json", "--max-evals", evaluations, *flags
    )


def as_on_a_gpu(config):
    return (1 if config["STAGED"] and config["PAD"] else 3) + 1 / config["ROWS"]


def test_a_replay_with_sources_starts_from_the_analysis(flip):
    for seed in range(3):
        done = replay(flip, as_on_a_gpu, 2, "--seed", seed)
        assert "for NVIDIA GeForce RTX 3090" in done.stderr
        best = flip.json("best", "flip.json", "--device", "replay:RTX_3090.json")["config"]
        assert best["PAD"] == best["STAGED"] == 1
    assert "for Tesla T4" in replay(flip, as_on_a_gpu, 2, "--profile", "t4").stderr
    assert "analys" not in replay(flip, as_on_a_gpu, 2, "--no-analysis").stderr


def test_the_search_recovers_where_the_analysis_is_wrong(flip):
    replay(flip, lambda config: 1 + 2 * config["STAGED"] + config["PAD"] + (config["ROWS"] != 2), 10)
    best = flip.json("best", "flip.json", "--device", "replay:RTX_3090.json")["config"]
    assert best == {"ROWS": 2, "PAD": 0, "STAGED": 0}


def test_a_replay_goes_on_where_its_source_cannot_be_analysed(flip):
    flip.env["KTUNE_NVCC"] = "absent"
    flip.write("flip.cu", "#error broken\n" + SOURCE)
    done = replay(flip, as_on_a_gpu, 4)
    assert "does without an analysis" in done.stderr and "broken" in done.stderr


def test_a_cuda_sweep_runs_the_compilers_output_and_its_measurement_replaces_the_plan(flip):
    flip.env |= {"LD_LIBRARY_PATH": str(BUILD / "tests/backend/fake"), "KTUNE_DEVICE": "cuda:0"}
    flip.write("flip.cu", SOURCE.replace("= tile[t][r]", "= ROWS == 2 ? tile[r][t] : tile[t][r]"))
    flip.run("plan", "flip.json", "--problem", "n=64", "--compile", "--store")
    done = flip.run("tune", "flip.json", "--problem", "n=64", "--max-evals", 3)
    assert "starts from an analysis of 16" in done.stderr
    sweep = flip.json("tune", "flip.json", "--problem", "n=64", "--strategy", "exhaustive", "--tag", "all")
    wrong = [trial["config"] for trial in sweep["trials"] if trial["status"] != "ok"]
    assert len(sweep["trials"]) == 16
    assert sorted(wrong, key=str) == [{"ROWS": 2, "PAD": pad, "STAGED": 1} for pad in (0, 1)]
    assert flip.json("best", "flip.json", "--problem", "n=64")["origin"] == "exact"
