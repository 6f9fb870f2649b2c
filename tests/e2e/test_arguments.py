"""A template's arguments against the kernel's, and its data files, on the test-only CUDA driver."""

import json
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from conftest import BUILD
from simulation import environment, variants, write_sources

SIGNATURE = "float *y, const float *x, int n, int mode, float microseconds"


@pytest.fixture
def gpu(ktune):
    ktune.env.update(environment(BUILD))
    write_sources(ktune.folder)
    return ktune


def with_kernel(gpu, signature=SIGNATURE, before=""):
    gpu.write("twice.cu", f'{before}\nextern "C" __global__ void twice({signature}) {{}}\n')
    return variants(1)


def refused(gpu, template, *flags):
    errors = gpu.run("tune", gpu.write("t.json", template), *flags, status=2).stderr
    assert gpu.json("db", "list")["measurements"] == 0
    return errors


def outcome(gpu, template, *flags):
    sweep = gpu.json("tune", gpu.write("t.json", template), *flags, status=None)
    return [trial["status"] for trial in sweep["trials"]]


@pytest.mark.parametrize(
    "old, new, message",
    [
        (", int mode", "", "takes 4 arguments (float *y, const float *x, int32 n, float microseconds)"),
        (
            "int n",
            "float n",
            "argument 3 ('length'): the kernel takes `float n`, and the stage passes a scalar",
        ),
        ("int n", "size_t n", "`uint64 n`"),
        ("int n", "int *n", "a pointer needs a buffer"),
        ("const float *x", "long long x", "a scalar needs"),
        (
            "const float *x",
            "const real *x",
            '`const double *x`, and the stage passes an "in" buffer of float',
        ),
        ("const float *x", "const Mixed *x", '"reinterpret": true'),
        ("float *y", "float const *y", "the kernel cannot write it"),
    ],
)
def test_a_mismatch_stops_the_sweep_before_any_launch(gpu, old, new, message):
    before = "typedef double real; struct Mixed { float a; int b; };"
    gpu.env["FAKE_CUDA_FAIL"] = "cuLaunchKernel=719"
    assert message in refused(gpu, with_kernel(gpu, SIGNATURE.replace(old, new), before))


@pytest.mark.parametrize(
    "before, first_three",
    [
        ("#include <stdint.h>\ntypedef float *out;", "out const y, const float4 *x, uint32_t n"),
        ("struct Pair { float a, b; };", "float *const y, const Pair x[], unsigned n"),
        ("#include <unread.h>", "pointer_t y, const void *x, count_t n"),
        ("#include <unread.h>", "ALL_THE_OTHERS"),
        ("#if __CUDA_ARCH__ < 900\n#define T half\n#else\n#define T float\n#endif", "T *y, T *x, int n"),
        ("", "float *y,\n#ifdef __SOMETHING__\nfloat *x,\n#endif\nint n"),
        (
            "namespace a { typedef float T; } namespace b { typedef int T; } using namespace a;",
            "T *y, T *x, int n",
        ),
    ],
)
def test_what_is_right_or_cannot_be_told_is_let_through(gpu, before, first_three):
    template = with_kernel(gpu, f"{first_three}, int mode, float microseconds", before)
    assert outcome(gpu, template) == ["ok"]


def test_a_macro_from_the_options_is_no_ground_for_an_alarm(gpu):
    template = with_kernel(gpu, SIGNATURE.replace("float *", "T *"), "#ifndef T\n#define T double\n#endif")
    assert "double" in refused(gpu, template)
    template["stages"][0]["options"] = ["-DT=float"]
    assert outcome(gpu, template) == ["ok"]


def test_reinterpret_allows_another_type(gpu):
    template = with_kernel(gpu, SIGNATURE.replace("float *y", "int *y"))
    template["arguments"]["y"]["reinterpret"] = True
    assert outcome(gpu, template) == ["ok"]


def test_a_struct_is_compared_field_by_field(gpu):
    template = with_kernel(gpu, SIGNATURE.replace("float *x", "S *x"), "struct S { float a; double b; };")
    template["structs"] = {"S": {"a": "float", "b": {"type": "double", "align": 4}}}
    template["arguments"]["x"]["type"] = "S"
    del template["verify"]
    assert "its field b, double at byte 4, is not in the kernel's struct" in refused(gpu, template)


@pytest.mark.parametrize(
    "fields, size",
    [
        ({"a": "char", "b": "float3"}, 16),
        ({"a": "bool", "b": "double4", "c": "short"}, 64),
        ({"a": "char", "b": {"type": "double", "align": 1}}, 9),
        ({"a": "bfloat16", "b": {"type": "Inner", "count": 2}}, 20),
    ],
)
def test_a_struct_has_the_size_that_cuda_gives_it(gpu, fields, size):
    template = with_kernel(gpu, SIGNATURE.replace("float *x", "void *x"))
    template["structs"] = {"Inner": {"i": "int", "c": "char"}, "S": fields}
    template["arguments"]["x"].update(type="S", count=1)
    assert f"the buffer has {size} " in refused(gpu, template, "--input", "x=twice.cu")


@pytest.mark.parametrize(
    "change, message",
    [
        ({"type": "Piar"}, "did you mean 'Pair'?"),
        ({"value": {"first": 1}}, "the field 'second' has no value"),
        ({"value": {"first": 1, "secnd": 2}}, "did you mean 'second'?"),
        ({"value": {"first": 1, "second": [1, 2, 3]}}, "the list has 3 values, and the type has 2"),
        ({"type": "Large", "value": 0}, "at most 256 can be passed by value"),
    ],
)
def test_a_slip_in_a_struct_value_is_named(gpu, change, message):
    template = variants(1)
    template["structs"] = {
        "Pair": {"first": "int", "second": "int2"},
        "Large": {"a": {"type": "int", "count": 65}},
    }
    template["arguments"]["pair"] = {"type": "Pair", "value": 0, **change}
    assert message in refused(gpu, template)


def test_a_t1_file_may_leave_the_access_of_a_const_pointer_unsaid(gpu):
    vectors = [{"Name": name, "Type": "float", "MemoryType": "Vector", "Size": 64} for name in "yx"]
    scalars = [
        {"Name": name, "Type": kind, "MemoryType": "Scalar", "FillValue": value}
        for name, kind, value in [("n", "int32", 64), ("mode", "int32", 0), ("time", "float", 200)]
    ]
    kernel = {"Language": "CUDA", "KernelName": "twice", "KernelFile": "twice.cu", "GlobalSizeType": "CUDA"}
    kernel |= {"GlobalSize": {"X": "1"}, "LocalSize": {"X": "64"}, "Arguments": vectors + scalars}
    space = {"TuningParameters": [{"Name": "V", "Type": "int", "Values": "[1]"}]}
    assert outcome(gpu, {"ConfigurationSpace": space, "KernelSpecification": kernel}) == ["ok"]


def test_local_memory_and_a_buffer_are_told_apart_on_opencl(ktune):
    ktune.write("k.cl", "kernel void twice(global float *y, local float *x, int n, int m, float t) {}")
    template = variants(1)
    template["stages"][0]["source"] = "k.cl"
    assert "argument 2 ('x'): the kernel takes `__local float *x`" in refused(ktune, template)


def test_a_misspelt_entry_is_the_templates_fault_in_tune_and_plan(gpu):
    template = variants(3)
    template["stages"][0]["entry"] = "twise"
    assert "did you mean 'twice'?" in refused(gpu, template)
    assert "did you mean 'twice'?" in gpu.run("plan", "t.json", "--compile", status=2).stderr


def test_a_template_without_arguments_can_still_be_planned(gpu):
    template = variants(1)
    del template["arguments"], template["verify"], template["stages"][0]["arguments"]
    plan = gpu.json("plan", gpu.write("t.json", template), "--device", "profile:h100", "--compile")
    assert plan["config"] == {"V": 0}
    assert "the kernel takes 5 arguments" in refused(gpu, template)


def test_a_grid_of_threads_is_warned_of(gpu):
    template = variants(1)
    assert "counts blocks" not in gpu.run("tune", gpu.write("t.json", template)).stderr
    template["stages"][0]["grid"] = ["n"]
    assert "counts blocks" in gpu.run("tune", gpu.write("t.json", template)).stderr


def save(gpu, name, array, version=(1, 0)):
    with open(gpu.folder / name, "wb") as file:
        np.lib.format.write_array(file, array, version)
    return name


@pytest.mark.parametrize(
    "dtype, order, version", [("<f4", "C", (1, 0)), (">f4", "C", (2, 0)), ("<f4", "F", (3, 0))]
)
def test_an_npy_file_is_read_in_row_major_order(gpu, dtype, order, version):
    template = variants(1)
    array = np.array(np.arange(64).reshape(2, 4, 8), dtype, order=order)
    template["arguments"]["x"]["fill"] = {"file": save(gpu, "x.npy", array, version)}
    template["verify"]["y"] = {"expect": "2 * i"}
    assert outcome(gpu, template) == ["ok"]


def test_a_structured_array_fills_a_struct_by_name(gpu):
    template = with_kernel(gpu, SIGNATURE)
    template["structs"] = {"S": {"a": "float", "b": {"type": "float", "count": 3}}}
    array = np.zeros(16, np.dtype([("unused", "i1"), ("b", "f4", (3,)), ("a", "f4")], align=True))
    array["a"], array["b"] = np.arange(0, 64, 4), np.arange(64).reshape(16, 4)[:, 1:]
    template["arguments"]["x"].update(type="S", count="n // 4", fill={"file": save(gpu, "x.npy", array)})
    template["verify"]["y"] = {"expect": "2 * i"}
    assert outcome(gpu, template) == ["ok"]


@pytest.mark.parametrize(
    "array, damage, message",
    [
        (np.zeros(64), None, "the array holds double, and the buffer holds float"),
        (np.zeros(63, "f4"), None, "the array has 63 numbers, and the buffer has 64"),
        (np.zeros(64, "U1"), None, "dtype '<U1'"),
        (np.zeros(64, "f4"), lambda data: data[:-1], "announces 256 bytes of data, and the file has 255"),
        (np.zeros(64, "f4"), lambda data: data[:40], "cut short"),
        (np.zeros(64, "f4"), lambda data: data.replace(b"NUMPY\x01", b"NUMPY\x04"), "version 4"),
        (np.zeros(64, "f4"), lambda data: b"PK" + data, ".npz archive"),
    ],
)
def test_a_bad_npy_file_is_named_with_its_fault(gpu, array, damage, message):
    path = gpu.folder / save(gpu, "x.npy", array)
    if damage:
        path.write_bytes(damage(path.read_bytes()))
    errors = refused(gpu, variants(1), "--input", "x=x.npy")
    assert "x.npy" in errors and message in errors


def test_files_from_flags_are_used_and_keep_their_results_apart(gpu):
    x = np.arange(64, dtype="f4")
    x.tofile(gpu.folder / "x.bin")
    flags = "--input", "x=x.bin", "--expect", "y=y.npy"
    assert outcome(gpu, variants(1)) == ["ok"]
    save(gpu, "y.npy", 2 * x)
    assert outcome(gpu, variants(1), *flags) == ["ok"]
    assert outcome(gpu, variants(1), *flags) == []
    assert gpu.json("best", "t.json")["origin"] == "exact"
    (x + 1).tofile(gpu.folder / "x.bin")
    assert outcome(gpu, variants(1), *flags) == ["wrong"]
    with closing(sqlite3.connect(gpu.db)) as db:
        assert db.execute("SELECT count(DISTINCT data), count(DISTINCT rule) FROM series").fetchone() == (
            3,
            1,
        )


def test_a_mistaken_expect_does_not_hide_the_winner(gpu):
    x = np.arange(64, dtype="f4")
    given = "--input", "x=" + save(gpu, "x.npy", x)
    assert outcome(gpu, variants(2), *given, "--expect", "y=" + save(gpu, "y.npy", 2 * x)) == ["ok"] * 2
    assert outcome(gpu, variants(2), *given, "--expect", "y=x.npy") == ["wrong"] * 2
    best = gpu.json("best", "t.json")
    assert (best["origin"], best["config"]) == ("exact", {"V": 0})
    exported = gpu.run("db", "export", "--format", "t4", "--template", "t.json").stdout
    assert [result["invalidity"] for result in json.loads(exported)["results"]] == ["correct"] * 2


@pytest.mark.parametrize(
    "flags, message",
    [
        (["--input", "x"], "given as NAME=FILE"),
        (["--input", "mode=a"], "unknown buffer 'mode'"),
        (["--expect", "x=a"], "unknown output 'x'"),
        (["--input", "x=a", "--input", "x=b"], "given for x twice"),
        (["--input", "x=absent.npy"], "cannot read absent.npy"),
    ],
)
def test_a_bad_data_flag_is_refused(gpu, flags, message):
    assert message in refused(gpu, variants(1), *flags)
