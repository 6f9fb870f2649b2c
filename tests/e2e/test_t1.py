"""Whole T1 files, in KTT's dialect and in Kernel Tuner's."""

import copy
import json
import struct

import pytest
import simulation
from conftest import BUILD

N = 256


def parameter(name, values, **more):
    return {"Name": name, "Type": "int", "Values": values, **more}


def vector(name, access, size=N, **more):
    return {"Name": name, "Type": "float", "MemoryType": "Vector", "AccessType": access, "Size": size, **more}


def scalar(name, kind, value):
    return {"Name": name, "Type": kind, "MemoryType": "Scalar", "FillValue": value}


def changed(document, kernel=None, **top):
    result = copy.deepcopy(document) | top
    result["KernelSpecification"] |= kernel or {}
    return result


# Variant 1 is off by less than the threshold, and variant 2 by more.
KTT_SOURCE = """
__kernel void blend(__global const float *a, __global const float *b, __global const float *noise,
                    __global const int *dice, __global float *y, float shift, int n,
                    __local float *staged, __local char *extra)
{
    int i = get_global_id(0), lane = get_local_id(0);
    staged[lane] = a[i] + b[i];
    extra[lane] = noise[i] >= 0 && noise[i] < 40 && dice[i] >= 0 && dice[i] < 6;
    if (extra[lane] && get_global_size(0) == n)
        y[i] += staged[lane] + shift + OFFSET + (VARIANT == 1 ? 0.05f : VARIANT == 2 ? 0.2f : 0);
}
"""
KTT = {
    "ConfigurationSpace": {
        "TuningParameters": [parameter("GROUP", "[16]"), parameter("VARIANT", "range(3)")]
    },
    "Search": {"Name": "Deterministic"},
    "KernelSpecification": {
        "Language": "OpenCL",
        "KernelName": "blend",
        "KernelFile": "blend.opencl",
        "CompilerOptions": ["", "-cl-mad-enable -DOFFSET=100", "-std=c++11"],
        "GlobalSize": {"X": str(N)},
        "LocalSize": {"X": "GROUP"},
        "SharedMemory": 16,
        "Arguments": [
            vector("a", "ReadOnly", FillType="Generator", DataSource="i if i % 2 else 2 * i"),
            vector("b", "ReadOnly", None, FillType="BinaryRaw", DataSource="b.bin"),
            vector(None, None, FillType="Random", FillValue=40.0),
            vector("GROUP", "ReadOnly", Type="int32", FillType="Random", FillValue=6),
            vector("y", "ReadWrite", FillType="Constant", FillValue=7.0),
            scalar("shift", "float", 0.5),
            scalar("n", "int32", float(N)),
            {"Type": "float", "MemoryType": "Local", "Size": "GROUP"},
        ],
        "ReferenceArguments": [
            {
                "Name": "expected",
                "TargetName": "y",
                "FillType": "Generator",
                "DataSource": "(i if i % 2 else 2 * i) - i + 107.5",
                "ValidationMethod": "SideBySideComparison",
                "ValidationThreshold": 0.1,
            }
        ],
    },
}

KERNEL_TUNER_SOURCE = """
#ifndef kernel_tuner
#define block_size_x 1
#endif
__kernel void smooth(__global float *y, __global const float *x, __global char *unused, int n)
{
    int first = get_global_id(0) * tile, sound = get_num_groups(0) == grid_size_x && block_size_y == 1;
    for (int i = first; i < first + tile && i < n; i++)
        y[i] = sound * (x[i] + x[i + width - 1]);
}
"""
KERNEL_TUNER = {
    "General": {"BenchmarkName": "smoothing"},
    "BenchmarkConfig": {"dataSize": 100, "MAX_TILE": 2, "SMALLEST": 8},
    "ConfigurationSpace": {
        "TuningParameters": [
            parameter("block_size_x", "[SMALLEST]"),
            parameter("tile", "[i for i in range(1, 5)]", Default=2),
            parameter("width", "[3]"),
        ],
        "Conditions": [{"Expression": "tile <= MAX_TILE", "Parameters": ["tile"]}] * 2,
    },
    "KernelSpecification": {
        "Language": "OpenCL",
        "KernelName": "smooth",
        "KernelFile": "smooth.cl",
        "GlobalSize": {"X": "1"},
        "LocalSize": {"X": "block_size_x", "Y": "block_size_y"},
        "ProblemSize": [100],
        "GridDivX": ["block_size_x", "tile"],
        "Stream": None,
        "Arguments": [
            vector("y", "WriteOnly", "ProblemSize[0]", FillType="Constant", FillValue=0.0, Output=1),
            vector("x", "ReadOnly", "ProblemSize[0] + max(width) - 1", FillType="Generator", DataSource="i"),
            vector("unused", "ReadOnly", 1),
            scalar("n", "int32", "dataSize"),
        ],
        "ReferenceArguments": [{"TargetName": "y", "FillType": "BinaryRaw", "DataSource": "y.bin"}],
    },
}

# For the test-only driver, whose `twice` takes its fault and its duration from its last two arguments.
CUDA = {
    "ConfigurationSpace": {"TuningParameters": [parameter("V", "list(range(10))")]},
    "KernelSpecification": {
        "Language": "CUDA",
        "KernelName": "twice",
        "KernelFile": "twice.cu",
        "GlobalSize": {"X": "4"},
        "LocalSize": {"X": "64"},
        "Arguments": [
            vector("y", "WriteOnly", FillValue=0),
            vector("x", "ReadOnly", FillType="Generator", DataSource="i + 1"),
            scalar("n", "int32", N),
            scalar("mode", "int32", 0),
            scalar("microseconds", "float", "100 + 50 * V"),
        ],
    },
}


def floats(values):
    return struct.pack(f"{len(values)}f", *values)


def statuses(sweep, name):
    return {trial["config"][name]: trial["status"] for trial in sweep["trials"]}


def test_a_ktt_file_tunes_with_its_fills_options_and_reference(ktune):
    ktune.write("in/blend.opencl", KTT_SOURCE)
    (ktune.folder / "in/b.bin").write_bytes(floats([-i for i in range(N)]))
    sweep = ktune.json("tune", ktune.write("in/blend.json", KTT))
    assert statuses(sweep, "VARIANT") == {0: "ok", 1: "ok", 2: "wrong"}


def test_a_kernel_tuner_file_tunes_with_its_grid_constants_and_macros(ktune):
    ktune.write("kernels/smooth.cl", KERNEL_TUNER_SOURCE)
    ktune.write("kernels/t1/smooth.json", KERNEL_TUNER)
    (ktune.folder / "kernels/t1/y.bin").write_bytes(floats([2 * i + 2 for i in range(100)]))
    sweep = ktune.json("tune", "kernels/t1/smooth.json", "--jobs", 1)
    assert list(statuses(sweep, "tile").items()) == [(2, "ok"), (1, "ok")]
    assert (sweep["kernel"], sweep["problem"]) == ("smoothing", {"problem_size_x": 100})


def own_value_files(ktune, lines):
    ktune.write("own.h", "#ifndef OWN_H\n#define OWN_H\n#define V 7\n#endif\n")
    ktune.write("own.cl", lines + "\n__kernel void own(__global float *y) { y[get_global_id(0)] = V; }")
    kernel = {
        "Language": "OpenCL",
        "KernelName": "own",
        "KernelFile": "own.cl",
        "GlobalSize": {"X": str(N)},
        "Arguments": [vector("y", "WriteOnly")],
        "ReferenceArguments": [{"TargetName": "y", "FillValue": 2}],
    }
    space = {"TuningParameters": [parameter("UNUSED", "[0]"), parameter("V", "[2, 3]")]}
    return ktune.write("k.json", changed(CUDA, kernel, ConfigurationSpace=space))


@pytest.mark.parametrize(
    ("lines", "overrides"),
    [
        ("#define V 7", True),
        ('#include "own.h"', True),
        ("#ifndef V_MAX\n#undef V\n#define V 7\n#endif", True),
        ("__constant int V = 7;", True),
        ("#ifndef V\n#define V 7\n#endif", False),
        ("#if !defined(kernel_tuner)\n#if 1\n#endif\n#define V 7\n#endif", False),
        ("#ifndef kernel_tuner\n__constant int V = 7;\n#endif", False),
        ("/*\n#define V 7\n*/", False),
    ],
)
def test_a_parameter_replaces_the_sources_own_value(ktune, lines, overrides):
    done = ktune.run("init", own_value_files(ktune, lines), "-o", "t.json")
    assert ("the source defines V too" in done.stderr) == overrides
    parameters = json.loads((ktune.folder / "t.json").read_text())["parameters"]
    assert [p.get("override", False) for p in parameters.values()] == [False, overrides]
    assert statuses(ktune.json("tune", "k.json"), "V") == {2: "ok", 3: "wrong"}
    assert ktune.json("tune", "t.json")["reused"] == 2


def test_a_cuda_constant_is_replaced_too(ktune, nvrtc):
    ktune.write(
        "twice.cu",
        """constexpr int ONE = 1, V = ONE;
        __global__ void twice(float *y)
        { __shared__ float s[V * 64]; s[threadIdx.x] = *y; __syncthreads(); *y = s[int(y[1])]; }""",
    )
    stage = launch(ktune, {"Arguments": [vector("y", "ReadWrite")]}, "--compile")
    assert stage["shared_bytes"] == 4 * 64 * 4


def test_an_argument_or_a_constant_of_host_code_is_not_the_sources_own_value(ktune):
    ktune.write(
        "twice.cu",
        """__device__ int half_of(int V) { return V / 2; }
        __global__ void twice(float *y) { *y = half_of(4); }
        int main() { const int V = 3; return V; }""",
    )
    assert '"override"' not in ktune.run("init", ktune.write("k.json", CUDA), "-o", "-").stdout


def launch(ktune, kernel, *arguments):
    ktune.write("k.json", changed(CUDA, kernel))
    (stage,) = ktune.json("plan", "k.json", "--device", "profile:h100", "--where", "V == 4", *arguments)[
        "stages"
    ]
    return stage


@pytest.mark.parametrize(
    ("kernel", "grid"),
    [
        ({"GlobalSize": {"X": "1000", "Y": "V"}}, [1000, 4, 1]),
        ({"GlobalSize": {"X": "1000", "Y": "V"}, "GlobalSizeType": "OpenCL"}, [16, 4, 1]),
        ({"GlobalSize": {"X": "1000"}, "Language": "OpenCL"}, [16, 1, 1]),
        ({"GlobalSize": {"X": "1001 / V"}, "Language": "OpenCL", "GlobalSizeType": "CUDA"}, [250, 1, 1]),
        ({"ProblemSize": [1000, 30, 2], "GridDivY": ["V", "1 + 1"]}, [16, 4, 2]),
        ({"ProblemSize": 1000, "GridDivX": ["V"], "GridDivY": ["block_size_y"]}, [250, 1, 1]),
        ({"ProblemSize": ["100 * V", 7], "GridDivX": [3]}, [134, 7, 1]),
        ({"ProblemSize": [640, 9], "GlobalSize": {"X": "ProblemSize[1]"}}, [9, 1, 1]),
    ],
)
def test_the_grid_follows_the_dialect(ktune, kernel, grid):
    assert launch(ktune, kernel)["grid"] == grid


def test_a_problem_size_can_be_changed(ktune):
    stage = launch(ktune, {"ProblemSize": [1000], "GridDivX": ["V"]}, "--problem", "problem_size_x=40")
    assert stage["grid"] == [10, 1, 1]


def test_local_arguments_are_dynamic_shared_memory_on_cuda(ktune):
    local = {"Type": "float16", "MemoryType": "Local", "Size": "V"}
    assert launch(ktune, {"SharedMemory": 100, "Arguments": [local]})["dynamic_shared_bytes"] == 100 + 4 * 64


@pytest.mark.parametrize("memory", [{"MemoryType": "Symbol"}, {"MemType": "Constant"}], ids=["ktt", "kt"])
def test_constant_memory_counts_against_the_devices(ktune, memory):
    ktune.write("k.json", changed(CUDA, {"Arguments": [vector("table", "ReadOnly", "4096 * V") | memory]}))
    assert ktune.json("space", "k.json", "--device", "profile:h100")["valid"] == 5


@pytest.fixture
def simulated(ktune):
    ktune.env |= simulation.environment(BUILD)
    simulation.write_sources(ktune.folder)
    return ktune


def budget(**limits):
    return [{"Type": kind, "BudgetValue": amount} for kind, amount in limits.items()]


@pytest.mark.parametrize(
    ("keys", "flags", "count"),
    [
        ({"Budget": budget(ConfigurationCount=2, TuningDuration=600)}, [], 2),
        ({"Budget": budget(ConfigurationCount=5, ConfigurationFraction=0.3)}, [], 3),
        ({"Budget": budget(TuningDuration=1e-9)}, ["--jobs", 1], 1),
        ({"Budget": budget(ConfigurationCount=1)}, ["--max-evals", 2], 2),
        ({"Search": {"Name": "pso", "Attributes": [{"Name": "max_fevals", "Value": "2"}]}}, [], 2),
        ({"Search": {"Name": "random_sample"}}, [], 1),
        ({"Budget": budget(ConfigurationCount=2)[0]}, [], 2),
        ({"Budget": {"ConfigurationFraction": 0.3, "TuningDuration": 600}}, [], 3),
        ({"Search": {"Name": "pso", "Attributes": {"Name": "max_fevals", "Value": 2}}}, [], 2),
        ({"Search": {"Attributes": {"popsize": 9, "max_fevals": 2}}}, [], 2),
        ({"Search": "random_sample", "Budget": {}}, [], 1),
        ({"Search": {}, "Budget": budget(ConfigurationCount=2)}, [], 2),
    ],
)
def test_a_budget_ends_the_sweep_unless_a_flag_replaces_it(simulated, keys, flags, count):
    simulated.write("k.json", changed(CUDA, **keys))
    assert simulated.json("tune", "k.json", *flags)["evaluations"] == count


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"Budget": 5}, "Budget: expected an object with the key 'Type'"),
        ({"Budget": {"Type": "ConfigurationCount"}}, "Budget: the key 'BudgetValue' is missing"),
        ({"Budget": {"ConfigurationCount": "many"}}, "Budget.ConfigurationCount: expected a number"),
        ({"Search": [1]}, "Search: expected an object with the key 'Name'"),
    ],
)
def test_a_faulty_budget_or_search_is_named(ktune, keys, message):
    assert message in ktune.run("space", ktune.write("k.json", changed(CUDA, **keys)), status=2).stderr


@pytest.mark.parametrize(("values", "count"), [("1, 2, 4", 3), ("(1, 2)", 2), ("4", 1), (4, 1), ([1, 2], 2)])
def test_values_need_no_brackets(ktune, values, count):
    ktune.write("k.json", {"ConfigurationSpace": {"TuningParameters": [parameter("V", values)]}})
    assert ktune.json("space", "k.json")["valid"] == count


def test_words_may_be_in_any_case(ktune):
    def converted(kernel):
        return ktune.run("init", ktune.write("k.json", changed(CUDA, kernel)), "-o", "-").stdout

    odd = vector("x", "readonly", Type="Float", MemoryType="VECTOR", FillType="random")
    plain = converted({"Arguments": [vector("x", "ReadOnly", FillType="Random")]})
    assert converted({"Language": "cuda", "Arguments": [odd]}) == plain
    assert '"fill": "random"' in plain


def test_one_item_may_stand_in_place_of_any_list(ktune):
    def converted(wrap):
        kernel = {
            "ProblemSize": 100,
            "GridDivX": wrap("V + 1"),
            "KernelTypeNames": wrap("float"),
            "CompilerOptions": wrap("-DA=1 -DB=2"),
            "Arguments": wrap(vector("y", "WriteOnly")),
            "ReferenceArguments": wrap({"TargetName": "y", "FillValue": 3}),
        }
        space = {"TuningParameters": wrap(parameter("V", "[1, 2]")), "Conditions": wrap({"Expression": "V"})}
        ktune.write("k.json", changed(CUDA, kernel, ConfigurationSpace=space))
        return json.loads(ktune.run("init", "k.json", "-o", "-").stdout)

    bare = converted(lambda item: item)
    assert bare == converted(lambda item: [item])
    assert (bare["stages"][0]["entry"], bare["verify"]["y"]["expect"]) == ("twice<float>", 3)


@pytest.mark.parametrize("name", ["nvml_gr_clock", "nvml_pwr_limit", "tegra_gr_clock"])
def test_a_clock_parameter_is_named_by_whatever_stores_results(simulated, name):
    space = {"TuningParameters": [parameter("V", "[1]"), parameter(name, "[600, 900]")]}
    simulated.write("k.json", changed(CUDA, ConfigurationSpace=space))
    simulated.write("GPU.json", {"cache": {str(c): {name: c, "time": 1 / c} for c in (600, 900)}})
    for command in [
        "init k.json -o t.json",
        "tune k.json --max-evals 1",
        "tune t.json --max-evals 1",
        "db import GPU.json --template k.json",
    ]:
        errors = simulated.run(*command.split()).stderr
        assert errors.count("a clock or a power limit") == errors.count(f"from {name};") == 1


def test_the_files_search_is_used_unless_a_flag_names_another(ktune):
    ktune.write("k.json", changed(CUDA, Search={"Name": "Deterministic"}))
    results = [{"configuration": {"V": str(v)}, "times": {"runtimes": [1 + v]}} for v in range(10)]
    ktune.write("GPU.json", {"results": results})
    command = ["tune", "k.json", "--device", "replay:GPU.json", "--db", ":memory:"]
    assert list(statuses(ktune.json(*command), "V")) == list(range(10))
    assert list(statuses(ktune.json(*command, "--strategy", "random"), "V")) != list(range(10))


def test_a_templates_unknown_strategy_is_named_with_its_place(ktune):
    ktune.write(
        "t.json", {"ktune": 1, "name": "t", "parameters": {"A": [1]}, "tuning": {"strategy": "randon"}}
    )
    errors = ktune.run("tune", "t.json", status=2).stderr
    assert "tuning.strategy" in errors and "'random'" in errors


def test_what_is_not_honoured_is_named(simulated):
    document = changed(
        CUDA,
        {
            "Profiling": True,
            "SharedMemroy": 64,
            "Device": {"DeviceId": 3},
            "CompilerOptions": ["-O3"],
            "ReferenceArguments": [
                {"TargetName": "y", "FillType": "Script", "DataSource": "y.py"}
                | {"ValidationMethod": "AbsoluteDifference"}
            ],
        },
        General={"OutputFile": "out"},
        Search={"Name": "MCMC", "Attributes": [{"Name": "popsize", "Value": 5}]},
    )
    document["KernelSpecification"]["Arguments"][1]["RandomSeed"] = 7
    document["ConfigurationSpace"]["TuningParameters"][0]["Default"] = 11
    errors = simulated.run("tune", simulated.write("k.json", document), "--max-evals", 1).stderr
    named = "Profiling 'SharedMemory' Device -O3 FillType ValidationMethod OutputFile MCMC popsize"
    for word in [*named.split(), "Arguments[1].RandomSeed", "TuningParameters[0].Default"]:
        assert word in errors


def one_argument(**keys):
    return {"Arguments": [vector("x", "ReadOnly") | keys]}


@pytest.mark.parametrize(
    ("kernel", "message"),
    [
        ({"KernelFile": "gone.cu"}, "KernelSpecification.KernelFile: the source gone.cu is missing"),
        ({"Language": "Metal"}, "KernelSpecification.Language: ktune runs Vulkan, HIP, CUDA and OpenCL"),
        ({"LocalSize": {"X": "2 * W"}}, "KernelSpecification.LocalSize.X, column 5: unknown name 'W'"),
        ({"LocalSize": {}}, "KernelSpecification.LocalSize: the key 'X' is missing"),
        (one_argument(Size="ProblemSize[0]"), "Arguments[0].Size, column 1: unknown name 'ProblemSize'"),
        (one_argument(Type="flaot"), "Arguments[0].Type: unknown type 'flaot'"),
        (one_argument(FillType="BinaryHDF", DataSource="x.h5"), "Arguments[0].FillType: ktune cannot fill"),
        ({"ReferenceArguments": [{"TargetName": "z"}]}, "TargetName: no Vector is named 'z'"),
    ],
)
def test_a_launch_that_cannot_run_stops_tuning_but_not_counting(simulated, kernel, message):
    simulated.write("k.json", changed(CUDA, kernel))
    assert simulated.json("space", "k.json")["valid"] == 10
    assert message in simulated.run("tune", "k.json", status=2).stderr


def test_an_error_in_the_space_has_its_line_in_the_t1_file(ktune):
    document = changed(CUDA)
    document["ConfigurationSpace"]["Conditions"] = [{"Expression": "V > 1"}, {"Expression": "V < limit"}]
    lines = ktune.write("k.json", document).read_text().splitlines()
    number, line = next((n, line) for n, line in enumerate(lines, 1) if "limit" in line)
    place = f"k.json:{number}:{line.index('limit') + 1}: ConfigurationSpace.Conditions[1].Expression"
    assert place in ktune.run("space", "k.json", status=2).stderr


def test_results_import_without_the_source_or_the_data_files(ktune):
    ktune.write("k.json", KERNEL_TUNER)
    entries = {str(t): {"block_size_x": 8, "tile": t, "width": 3, "time": 1 / t} for t in (1, 2)}
    ktune.write("GPU.json", json.dumps({"problem_size": [64], "cache": entries}))
    imported = ktune.json("db", "import", "GPU.json", "--template", "k.json")
    assert (imported["added"], imported["problem"]) == (2, {"problem_size_x": 64})


def with_data_files(**size):
    raw = {"FillType": "BinaryRaw", "DataSource": "x.bin"}
    document = changed(CUDA, {"ReferenceArguments": [{"TargetName": "y"} | raw | {"DataSource": "y.bin"}]})
    document["KernelSpecification"]["Arguments"][1] |= raw | size
    return document


TIMES = {"cache": {str(v): {"V": v, "time": 9 - v} for v in range(3)}}


@pytest.mark.parametrize(
    ("size", "present"), [({}, []), ({}, ["x.bin"]), ({}, ["y.bin"]), ({"Size": None}, [])]
)
def test_missing_data_files_stop_tuning_but_not_import_or_replay(simulated, size, present):
    simulated.write("k.json", with_data_files(**size))
    simulated.write("GPU.json", TIMES)
    for name in present:
        (simulated.folder / name).write_bytes(floats(range(N)))
    assert simulated.json("db", "import", "GPU.json", "--template", "k.json")["added"] == 3
    sweep = simulated.json("tune", "k.json", "--device", "replay:GPU.json", "--strategy", "exhaustive")
    assert (sweep["best"]["config"], sweep["reused"]) == ({"V": 2}, 3)
    assert ".bin" in simulated.run("tune", "k.json", status=2).stderr


def test_results_imported_without_data_files_serve_lookups_on_the_device(simulated):
    simulated.write("k.json", with_data_files())
    simulated.write("GPU.json", TIMES)
    simulated.run("init", "k.json", "-o", "t.json")
    errors = simulated.run("db", "import", "GPU.json", "--template", "t.json", "--device", "cuda:0").stderr
    assert "will not reuse" in errors and ".bin" in errors
    best = simulated.json("best", "k.json")
    assert (best["origin"], best["config"]) == ("exact", {"V": 2})


@pytest.mark.parametrize(
    ("results", "time_ms"),
    [
        ({"results": [{"configuration": {"V": 1}, "times": {"runtimes": [250]}}]}, 0.25),
        ({"results": [{"configuration": {"V": 1}, "times": {"runtimes": [250]}}], "timeunit": "ms"}, 250),
        ({"cache": {"1": {"V": 1, "time": 250}}}, 250),
    ],
)
def test_the_files_time_unit_is_that_of_results_which_state_none(ktune, results, time_ms):
    ktune.write("k.json", changed(CUDA, General={"TimeUnit": "Microseconds"}))
    errors = ktune.run("db", "import", ktune.write("GPU.json", results), "--template", "k.json").stderr
    assert ktune.json("db", "list")["winners"][0]["time_ms"] == time_ms
    assert ("TimeUnit of k.json" in errors) == (time_ms != 250)


@pytest.mark.parametrize(
    "option",
    [
        "-arch=sm_70",
        "--gpu-architecture compute_70 --gpu-code sm_70",
        "-arch compute_70 -code=sm_70,compute_70",
        "-gencode arch=compute_70,code=sm_70\t-gencode=arch=compute_70,code=compute_70",
        "--generate-code arch=compute_70,code=[compute_70,sm_70]",
        "-Xptxas -arch=sm_70",
        "--ptxas-options --gpu-name=sm_70",
    ],
)
def test_no_architecture_option_reaches_the_compiler(ktune, option):
    ktune.write("k.json", changed(CUDA, {"CompilerOptions": [f"-DA=1\n{option}", "-DB=2"]}))
    done = ktune.run("init", "k.json", "-o", "-")
    assert json.loads(done.stdout)["stages"][0]["options"] == ["-DA=1", "-DB=2"]
    assert "the device at hand" in done.stderr


def test_options_reach_nvrtc_in_the_form_that_it_takes(ktune):
    given = ["-Xptxas", "-O3 -O2 -D A=1", "-arch", "sm_70", "--maxrregcount 32 -I my headers", "-DB=a b "]
    ktune.write("k.json", changed(CUDA, {"CompilerOptions": given}))
    converted = json.loads(ktune.run("init", "k.json", "-o", "-").stdout)
    assert converted["stages"][0]["options"] == [
        "-Xptxas=-O3",
        "-DA=1",
        "--maxrregcount=32",
        "-Imy headers",
        "-DB=a b",
    ]


def test_a_converted_file_is_the_same_kernel_in_any_folder(simulated):
    (simulated.folder / "x.bin").write_bytes(floats(range(N)))
    document = changed(CUDA, Budget=budget(ConfigurationCount=2))
    document["KernelSpecification"]["Arguments"][1] |= {"FillType": "BinaryRaw", "DataSource": "x.bin"}
    simulated.run("tune", simulated.write("k.json", document).name)
    (simulated.folder / "elsewhere").mkdir()
    simulated.run("init", "k.json", "-o", "elsewhere/t.json")
    sweep = simulated.json("tune", "elsewhere/t.json")
    assert (sweep["evaluations"], sweep["reused"]) == (0, 2)


def test_a_templated_kernel_with_constant_memory_compiles_for_cuda(ktune, nvrtc):
    ktune.write(
        "twice.cu",
        """__constant__ float table[4];
        template <typename T, int K>
        __global__ void twice(T *y) { *y = table[K] * V * kernel_tuner * ONE; }""",
    )
    kernel = {
        "KernelTypeNames": ["float", "2"],
        "CompilerOptions": ["-std=c++17 -O3 -D ONE=1", "-Xptxas", "-O2"],
        "Arguments": [vector("y", "WriteOnly"), vector("table", "ReadOnly", 4, MemoryType="Symbol")],
    }
    assert launch(ktune, kernel, "--compile")["grid"] == [4, 1, 1]
