"""Kernel Tuner's interface: spaces, strategies and CUDA's options, with known times."""

import itertools
import json

import ktune
import numpy
import pytest
from ktune import kernel_tuner
from ktune.kernel_tuner import run_kernel, tune_kernel
from ktune.kernel_tuner.util import RuntimeFailedConfig

from .kernels import floats

PARAMETERS = {"a": list(range(20)), "b": list(range(20)), "form": ["x", "y"]}


def time_of(a, b, form):
    return 1 + (a - 4) ** 2 / 10 + (b - 15) ** 2 / 10 + (form == "x")


@pytest.fixture
def simulate(folder):
    records = {}
    for values in itertools.product(*PARAMETERS.values()):
        record = dict(zip(PARAMETERS, values, strict=True)) | {"time": time_of(*values), "compile_time": 1000}
        records[",".join(map(str, values))] = record | (
            {"time": "RuntimeFailedConfig"} if values[0] == 19 else {}
        )
    (folder / "c.json").write_text(json.dumps({"tune_params_keys": list(PARAMETERS), "cache": records}))
    return lambda **options: tune_kernel(
        "k", "k;", 1, [], PARAMETERS, cache="c", simulation_mode=True, quiet=True, **options
    )


@pytest.mark.parametrize(
    "restrictions",
    [
        "a * b == 12 and form != 'x'",
        ["12 / a == b", "form in ('y',)"],
        [lambda p: p["a"] * p["b"] == 12, "p['form'] == 'y'"],
        lambda p: str(p["a"] * p["b"]) + p["form"] == "12y",
        [lambda b, a: a * b == 12, lambda form: form == "y"],
        lambda a, b, form="y": a * b == 12 and form == "y",
        lambda *values: values[0] * values[1] == 12 and values[2] == "y",
    ],
)
def test_restrictions_hold_in_every_form(simulate, restrictions):
    results, _ = simulate(restrictions=restrictions)
    assert [(one["a"], one["b"], one["form"]) for one in results] == [
        (a, 12 // a, "y") for a in (1, 2, 3, 4, 6, 12)
    ]


@pytest.mark.parametrize(
    ("strategy", "options", "count"),
    [
        (None, {}, 800),
        ("brute_force", {"max_fevals": 7}, 7),
        ("random_sample", {}, 80),
        ("random_sample", {"fraction": 0.03}, 24),
        ("random_sample", {"time_limit": 4.5}, 5),
        ("genetic_algorithm", {}, 100),
        (kernel_tuner.strategies.pso, {"max_fevals": 12}, 12),
        ("AdaptiveTabuGreyWolf", {"time_limit": 9.5}, 10),
    ],
)
def test_a_strategy_keeps_to_its_budget(simulate, strategy, options, count):
    results, _ = simulate(strategy=strategy, strategy_options=options)
    assert len({(one["a"], one["b"], one["form"]) for one in results}) == len(results) == count


def test_a_guided_search_starts_at_x0_and_keeps_within_the_restrictions(simulate):
    options = {"strategy": "bayes_opt", "strategy_options": {"max_fevals": 40, "x0": [1, 2, "x"]}, "seed": 1}
    results, environment = simulate(restrictions=lambda p: hash(p["a"]) != 4, **options)
    assert environment["best_config"]["time"] == 1.1 and results[0]["time"] == time_of(1, 2, "x")


@pytest.mark.parametrize(("factor", "offset"), [(1, 0), (1e25, 0), (-1, 0), (-1, 10), (1, -10)])
def test_a_guided_search_finds_the_best_of_an_objective_of_any_sign_and_size(simulate, factor, offset):
    """A random search of that length has one chance in ten with each seed."""
    for seed in (1, 2, 3):
        _, environment = simulate(
            metrics={"figure": lambda p: factor * (abs(p["a"] - 15) + abs(p["b"] - 3) + 1) + offset},
            objective="figure",
            objective_higher_is_better=factor < 0,
            strategy="pso",
            strategy_options={"max_fevals": 40},
            seed=seed,
        )
        assert environment["best_config"]["figure"] == factor + offset


def test_options_of_another_algorithm_are_named_and_a_seed_repeats(simulate):
    with pytest.warns(ktune.TuningWarning, match="no effect: popsize"):
        simulate(strategy="pso", strategy_options={"popsize": 5, "max_fevals": 2})
    samples = [simulate(strategy="random_sample", seed=seed)[0] for seed in (1, 1, 2)]
    assert samples[0] == samples[1] != samples[2]


# ---- On the test-only driver, which imitates kernels by their names ----

TWICE = 'extern "C" __global__ void twice(float *y, const float *x, int n, int mode, float microseconds) {}'


def tune_twice(parameters, mode=0, microseconds=100, **options):
    arguments = [floats(64), floats(64), numpy.int32(64), numpy.int32(mode), numpy.float32(microseconds)]
    return tune_kernel("twice", TWICE, 64, arguments, parameters, quiet=True, **options)


def test_a_search_on_a_device_follows_the_objective_too():
    metrics = {"cost": "time * (1 + abs(a - 15) + abs(b - 3))"}
    options = {"strategy": "diff_evo", "strategy_options": {"max_fevals": 60}, "seed": 1}
    results, environment = tune_twice(
        {"a": range(40), "b": range(40)}, metrics=metrics, objective="cost", **options
    )
    assert len(results) == 60 and environment["best_config"]["cost"] <= 0.31
    assert sum(one["cost"] < 0.65 for one in results) >= 6  # at random, it is 2


@pytest.mark.parametrize("strategy", ["random_sample", "pso"])
def test_a_search_with_a_cache_goes_on_to_new_configurations_unless_it_has_a_seed(strategy, folder):
    def cached_after(**options):
        results, _ = tune_twice(
            {"a": range(1000)}, cache="c", strategy=strategy, strategy_options={"max_fevals": 5}, **options
        )
        assert len(results) == 5
        return len(json.loads((folder / "c.json").read_text())["cache"])

    assert cached_after(seed=1) == cached_after(seed=1) == 5 < cached_after()


def test_a_cached_time_that_is_no_number_is_a_failure_and_an_empty_file_is_a_new_cache(folder):
    records = {str(a): {"a": a, "time": time} for a, time in enumerate([None, float("nan"), 2.0])}
    (folder / "c.json").write_text(json.dumps({"tune_params_keys": ["a"], "cache": records}))
    results, _ = tune_twice({"a": range(3)}, cache="c", simulation_mode=True)
    assert [one["time"] for one in results] == ["RuntimeFailedConfig"] * 2 + [2.0]
    (folder / "c.json").write_text("")
    assert len(tune_twice({"a": range(3)}, cache="c")[0]) == 3


def test_a_simulation_names_a_block_that_its_cache_lacks(folder):
    cache = {"tune_params_keys": ["block_size_x"], "cache": {"16": {"block_size_x": 16, "time": 1}}}
    (folder / "c.json").write_text(json.dumps(cache))
    assert len(tune_twice({"block_size_x": [16, 2048]}, cache="c", simulation_mode=True)[0]) == 1
    with pytest.raises(ValueError, match="lacks block_size_x=64"):
        tune_twice({"block_size_x": [16, 64]}, cache="c", simulation_mode=True)


@pytest.mark.filterwarnings("ignore:no configuration works")
def test_a_crash_on_cuda_is_listed():
    results, _ = tune_twice({"block_size_x": [64]}, mode=2)
    assert (
        type(results[0]["time"]) is RuntimeFailedConfig and "ILLEGAL_ADDRESS" in results[0]["error_message"]
    )


def test_constant_and_shared_memory_reach_the_launch():
    table = floats(4)
    code = '__constant__ float table[4]; extern "C" __global__ void read_table(float *y) { *y = *table; }'
    (y,) = run_kernel("read_table", code, 32, [0 * table], {"block_size_x": 32}, cmem_args={"table": table})
    assert (y == table).all()
    table = floats(32)
    code = 'extern "C" __global__ void reverse_dynamic(float *y, int n) {}'
    smem = {"size": lambda p: 4 * p["words"]}
    parameters = {"block_size_x": [32], "words": [32, 1 << 20]}
    results, _ = tune_kernel(
        "reverse_dynamic",
        code,
        32,
        [table, numpy.int32(32)],
        parameters,
        smem_args=smem,
        answer=[table[::-1], None],
        quiet=True,
    )
    assert [str(one.get("__error__")) for one in results] == ["None", "InvalidConfig"]


def test_texture_references_templates_and_unroll_factors_compile():
    code = """
    texture<float, 2> image;
    texture<uchar1, 1, cudaReadModeNormalizedFloat> levels;
    template <class T, int STEP> __global__ void sample(T *y) {
        #pragma unroll loop_unroll_factor
        for (int i = 0; i < 8; i++) y[i] = tex2D(image, i * STEP, 0.f) + tex1Dfetch(levels, i);
    }"""
    textures = {
        "image": {"array": floats(8, 16), "address_mode": "border"},
        "levels": numpy.zeros(8, numpy.uint8),
    }
    parameters = {"step": [2], "loop_unroll_factor": [0, 4]}
    observers = [kernel_tuner.observers.RegisterObserver()]
    results, _ = tune_kernel(
        "sample<float, step>",
        code,
        1,
        [floats(8)],
        parameters,
        texmem_args=textures,
        observers=observers,
        quiet=True,
    )
    assert [type(one["time"]) for one in results] == [float, float] and results[0]["num_regs"] > 0
