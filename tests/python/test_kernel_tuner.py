"""Kernel Tuner's interface: scripts that really run, on PoCL."""

import json
import subprocess

import ktune
import numpy
import pytest
from ktune import kernel_tuner
from ktune.kernel_tuner import run_kernel, tune_kernel
from ktune.kernel_tuner.accuracy import AccuracyObserver, TunablePrecision
from ktune.kernel_tuner.file_utils import store_metadata_file, store_output_file
from ktune.kernel_tuner.kernelbuilder import PythonKernel
from ktune.kernel_tuner.util import CompilationFailedConfig, InvalidConfig, RuntimeFailedConfig

from .conftest import BUILD, DATA
from .kernels import floats

N = 256
TWICE = (DATA / "faults.cl").read_text()
LAUNCH = """
__kernel void launch(__global int *seen) {
    if (get_global_id(0) + get_global_id(1) + get_global_id(2) == 0)
        for (int axis = 0; axis < 3; axis++) {
            seen[axis] = get_num_groups(axis);
            seen[3 + axis] = get_local_size(axis);
        }
}"""


def arguments():
    return [floats(N, seed=1), floats(N), numpy.int32(N)]


def tune_twice(parameters, **options):
    return tune_kernel(
        "twice", options.pop("source", TWICE), N, arguments(), parameters, **{"quiet": True} | options
    )


def test_results_have_kernel_tuners_form_and_order(capsys):
    metrics = {"per_ms": f"{N} / time", "GB/s": lambda p: p["per_ms"] * 8e-6}
    parameters = {"block_size_x": numpy.array([64, 32, 1 << 20]), "label": ["a b", (1, 2)]}
    results, environment = tune_twice(
        parameters, metrics=metrics, objective="GB/s", iterations=3, quiet=False
    )
    assert [(one["block_size_x"], one["label"]) for one in results] == [
        (64, "a b"),
        (64, (1, 2)),
        (32, "a b"),
        (32, (1, 2)),
    ]
    for one in results:
        assert len(one["times"]) == 3 and one["time"] == pytest.approx(numpy.mean(one["times"]))
        assert one["GB/s"] == pytest.approx(N / one["time"] * 8e-6)
        assert {"compile_time", "benchmark_time", "verification_time", "timestamp"} <= one.keys()
    assert environment["best_config"] is max(results, key=lambda one: one["GB/s"])
    printed = capsys.readouterr().out
    assert (
        printed.startswith(f"Using: {environment['device_name']}\n")
        and "block_size_x=32, label=a b, time=" in printed
    )
    json.dumps([results, environment])


def test_a_failure_takes_the_place_of_a_time_and_the_sweep_goes_on(folder):
    parameters = {"MODE": [0, 2, 1, 4, 6, 7], "block_size_x": [64]}
    results, environment = tune_twice(parameters, answer=[2 * floats(N), None, None])
    kinds = [
        float,
        RuntimeFailedConfig,
        CompilationFailedConfig,
        RuntimeFailedConfig,
        RuntimeFailedConfig,
        float,
    ]
    assert [type(one["time"]) for one in results] == kinds and len(results[0]["times"]) == 7
    assert (
        "kernel_source:8" in results[2]["error_message"]
        and "wrong: arguments[0][0] is 0" in results[3]["error_message"]
    )
    assert min(results, key=lambda one: one["time"]) is environment["best_config"]
    store_output_file("out", results, parameters)
    store_metadata_file("machine")
    stored = [one["invalidity"] for one in json.loads((folder / "out.json").read_text())["results"]]
    assert stored == ["correct", "runtime", "compile", "correctness", "correctness", "correct"]
    assert (
        "opencl:0"
        in json.loads((folder / "machine.json").read_text())["metadata"]["environment"]["device_query"]
    )
    command = [
        BUILD / "ktune",
        "db",
        "import",
        "out.json",
        "--template",
        "-",
        "--device",
        "opencl:0",
        "--json",
    ]
    template = json.dumps({"ktune": 1, "name": "twice", "parameters": parameters})
    assert json.loads(subprocess.check_output(command, input=template, text=True))["added"] == 6


def test_without_an_answer_nothing_is_compared():
    results, _ = tune_twice({"MODE": [0, 4]})
    assert [type(one["time"]) for one in results] == [float, float]


def test_an_array_without_an_answer_may_be_written_and_is_fresh_for_each_verification():
    code = "__kernel void k(__global int *y, __global int *count) { y[0] = count[0]++ + 0 * V; }"
    values = [numpy.zeros(1, numpy.int32), numpy.full(1, 5, numpy.int32)]
    results, _ = tune_kernel(
        "k", code, 1, values, {"V": [1, 2], "block_size_x": [1]}, answer=[values[1], None], quiet=True
    )
    assert [type(one["time"]) for one in results] == [float, float] and values[1] == 5


def test_a_verify_function_gets_the_answer_the_outputs_and_atol():
    def verify(answer, outputs, atol=None):
        assert (answer[1:], outputs[1:], atol) == ([None, None], [None, None], 0.5)
        return numpy.isclose(answer[0], outputs[0].sum(), atol=atol)

    results, _ = tune_twice(
        {"MODE": [0, 4]}, answer=[2 * floats(N).sum(), None, None], verify=verify, atol=0.5
    )
    assert [type(one["time"]) for one in results] == [float, RuntimeFailedConfig]


@pytest.mark.parametrize("convert", [list, lambda answer: answer.astype(float)])
def test_an_answer_may_be_wider_than_its_output(convert):
    results, _ = tune_twice({"MODE": [0, 4]}, answer=[convert(2 * floats(N)), None, None])
    assert [type(one["time"]) for one in results] == [float, RuntimeFailedConfig]


def test_a_sweep_without_a_correct_configuration_warns_even_if_it_is_quiet():
    with pytest.warns(ktune.TuningWarning, match="no configuration works; the first: wrong"):
        assert "best_config" not in tune_twice({"MODE": [4]}, answer=[2 * floats(N), None, None])[1]


def test_parameters_reach_defines_and_pragmas_as_text():
    code = """
    #define PASTE(a, b) a##b
    __kernel void paste(__global double *y) {
        #pragma unroll loop_unroll_factor*2
        for (int i = 0; i < 2; i++) y[i] = i ? TENTH : TENS;
    }"""
    params = {"block_size_x": 1, "t": 4, "f": numpy.float32(0.1), "loop_unroll_factor": 1}
    defines = {"TENS": "PASTE(t, 0)", "TENTH": "f", "loop_unroll_factor": "loop_unroll_factor"}
    assert run_kernel("paste", code, 1, [numpy.zeros(2)], params, defines=defines)[0].tolist() == [40, 0.1]


@pytest.mark.filterwarnings("ignore:no configuration works")
def test_an_answer_is_compared_within_atol_whatever_the_order_of_its_axes():
    y, x = numpy.zeros((16, 16), numpy.float32, order="F"), numpy.asfortranarray(floats(16, 16))
    for atol, kind in ((0.02, float), (0.005, RuntimeFailedConfig)):
        results, _ = tune_kernel(
            "twice",
            TWICE,
            N,
            [y, x, numpy.int32(N)],
            {},
            answer=[2 * floats(16, 16) + 0.01, None, None],
            atol=atol,
            quiet=True,
        )
        assert type(results[0]["time"]) is kind


@pytest.mark.parametrize(
    ("size", "options", "launch"),
    [
        (100, {}, [13, 1, 1, 8, 2, 1]),
        ((100, numpy.int32(9), 3), {}, [13, 5, 3, 8, 2, 1]),
        (("tile * 10", 9), {"grid_div_x": [], "grid_div_y": ["block_size_y", "tile"]}, [30, 2, 1, 8, 2, 1]),
        (
            lambda p: (100, p["tile"]),
            {"grid_div_x": ["block_size_x / tile"], "grid_div_y": lambda p: 1},
            [50, 3, 1, 8, 2, 1],
        ),
        ((10, 9), {"block_size_names": ["tile"], "grid_div_y": 4}, [4, 3, 1, 3, 2, 1]),
    ],
)
def test_the_grid_follows_the_problem_size_and_its_divisors(size, options, launch):
    params = {"block_size_x": 8, "block_size_y": 2, "tile": 3}
    assert (
        run_kernel("launch", LAUNCH, size, [numpy.zeros(6, numpy.int32)], params, **options)[0].tolist()
        == launch
    )


def test_each_configuration_gets_its_own_computed_grid_and_generated_code(monkeypatch):
    monkeypatch.setitem(
        kernel_tuner._measure._BATCH_ROWS_AND_BYTES, "exhaustive", (100, 2 * len(LAUNCH) + 50)
    )
    seen = set()

    def generate(params):
        return LAUNCH.replace("get_local_size(axis)", str(params["V"] * 11))

    def verify(answer, outputs):
        seen.add((outputs[0][0], outputs[0][3]))
        return True

    parameters = {"V": [1, 2, 3], "block_size_x": [1]}
    results, _ = tune_kernel(
        "launch",
        generate,
        lambda p: p["V"] ** 2,
        [numpy.zeros(6, numpy.int32)],
        parameters,
        verify=verify,
        quiet=True,
    )
    assert seen == {(1, 11), (4, 22), (9, 33)} and len(results) == 3


def test_macros_options_files_and_unroll_factors_reach_the_source(folder):
    (folder / "kernels").mkdir()
    (folder / "kernels" / "beside.h").write_text("#define BESIDE 9\n")
    (folder / "kernels" / "k.cl").write_text("""#include "beside.h"
#ifndef T
#define T -1
#endif
#ifndef grid_size_x
#define grid_size_x -1
#define kernel_tuner -1
#define loop_unroll_factor_i 1
#endif
__kernel void k(__global int *y) {
    int all[] = {T, grid_size_x, kernel_tuner, OPTION, BESIDE};
    #pragma unroll loop_unroll_factor_i
    for (int i = 0; i < 5; i++) y[i] = all[i];
}""")

    def run(**options):
        params = {"block_size_x": 2, "T": 4, "loop_unroll_factor_i": 0}
        y = numpy.zeros(5, numpy.int32)
        return run_kernel("k", "kernels/k.cl", 6, [y], params, compiler_options=["-DOPTION=7"], **options)[
            0
        ].tolist()

    assert run() == [4, 3, 1, 7, 9]
    assert run(defines={}) == [-1, -1, -1, 7, 9]
    assert (
        run(defines={"T": lambda p: str(p["T"] + 1)})[0] == 5
        and run(defines={"T": "(T * block_size_x)"})[0] == 8
    )


def test_run_kernel_returns_copies_and_survives_a_crash():
    given = arguments()
    y, x, n = run_kernel("twice", TWICE, N, given, {"block_size_x": 64})
    assert (y == 2 * x).all() and n == N and (given[0] == floats(N, seed=1)).all()
    for mode, kind, message in (
        (2, ktune.DeviceError, "worker died"),
        (1, ktune.TemplateError, "does not compile"),
    ):
        with pytest.raises(kind, match=message):
            run_kernel("twice", TWICE, N, given, {"block_size_x": 64, "MODE": mode})


def test_a_block_that_the_kernel_forbids_is_listed_as_invalid():
    source = TWICE.replace("__kernel", "__kernel __attribute__((reqd_work_group_size(32, 1, 1)))")
    results, _ = tune_twice({"block_size_x": [16, 32]}, source=source)
    assert [type(one["time"]) for one in results] == [InvalidConfig, float]


def test_a_cache_is_written_resumed_and_simulated(folder):
    parameters = {"MODE": [0, 1, 7], "block_size_x": [64]}
    first, _ = tune_twice(parameters, cache="c", strategy_options={"max_fevals": 2})
    path = folder / "c.json"
    assert len(json.loads(path.read_text())["cache"]) == 2
    path.write_text(path.read_text().rstrip("}\n") + "},")  # as Kernel Tuner leaves it when it is killed
    resumed, _ = tune_twice(parameters, cache="c")
    assert len(resumed) == 3 and all(one in resumed for one in first)
    simulated, environment = tune_twice(parameters, source="not compiled;", cache=path, simulation_mode=True)
    assert (
        simulated == resumed
        and environment["simulation"]
        and type(simulated[1]["time"]) is CompilationFailedConfig
    )
    with pytest.raises(ValueError, match="has the tune_params_keys"):
        tune_twice({"block_size_x": [64]}, cache="c")


def test_precision_is_tuned_with_its_error_observed():
    source = TWICE.replace("float *", "real *").replace("2.0f * x", "(real)2 * x")
    x = numpy.random.default_rng(0).uniform(1, 2, N)
    values = [TunablePrecision("real", 0 * x), TunablePrecision("real", x), numpy.int32(N)]
    observers = [AccuracyObserver("max", "worst")]
    results, _ = tune_kernel(
        "twice",
        source,
        N,
        values,
        {"real": ["float", "double"]},
        answer=[2 * x, None, None],
        observers=observers,
        quiet=True,
    )
    assert [one["worst"] for one in results] == [numpy.abs(2 * x - 2 * x.astype("f")).max(), 0]


def test_a_python_kernel_returns_its_outputs():
    twice = PythonKernel("twice", TWICE, N, arguments(), {"block_size_x": 64}, outputs=[True, False, False])
    (y,) = twice(floats(N), floats(N, seed=5), N)
    assert (y == 2 * floats(N, seed=5)).all()


@pytest.mark.parametrize(
    ("options", "kind", "message"),
    [
        ({"lang": "C"}, kernel_tuner.UnsupportedError, "lang: .* not C"),
        ({"cmem_args": {"table": floats(4)}}, kernel_tuner.UnsupportedError, "cmem_args is for CUDA"),
        (
            {"observers": [kernel_tuner.observers.NVMLObserver(["power"])]},
            kernel_tuner.UnsupportedError,
            "NVMLObserver",
        ),
        ({"strategy": json}, kernel_tuner.UnsupportedError, "strategy: .*custom"),
        ({"strategy": "nsga2"}, kernel_tuner.UnsupportedError, "strategy: 'nsga2'"),
        ({"objective": ["time", "energy"]}, kernel_tuner.UnsupportedError, "objective"),
        ({"objective": "energy"}, ValueError, "objective: a result has no 'energy'"),
        ({"restrictions": ["tile > 1"]}, ValueError, "restrictions: 'tile > 1' uses tile"),
        ({"restrictions": ["block_size_x > 64"]}, ValueError, "no configuration meets"),
        ({"answer": [numpy.zeros(N - 1), None, None]}, TypeError, r"answer\[0\] is 255 of float64"),
        ({"answer": [None]}, TypeError, "answer has 1 items"),
        ({"simulation_mode": True}, ValueError, "simulation_mode needs a cache"),
        ({"platform": 9}, ktune.DeviceError, "no OpenCL platform 9"),
        ({"source": TWICE.replace("int i", "innt i")}, ktune.TemplateError, "kernel_source:4.*innt"),
    ],
)
def test_what_cannot_be_honoured_is_named(options, kind, message):
    with pytest.raises(kind, match=message):
        tune_twice({"block_size_x": [64]}, **options)
