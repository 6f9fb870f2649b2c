"""The flags of `ktune init`, which say what it would otherwise guess."""

import json
import struct

import numpy
import pytest

GATHER = """
    #define ITEMS 2
    kernel void gather(global float *y, global const float *x, global const int *index, float gain, int n) {
        for (int k = 0; k < ITEMS; k++) {
            int i = get_global_id(0) * ITEMS + k;
            if (i < n) y[i] = gain * x[index[i]] + BIAS;
        }
    }
    kernel void plain(int n, global const int *index, global const float *x, global float *y, float gain) {
        int i = get_global_id(0);
        if (i < n) y[i] = gain * x[index[i]] + REFERENCE_BIAS;
    }
"""


@pytest.fixture
def gather(ktune):
    ktune.write("k.cl", GATHER)

    def run(*flags, status=0):
        done = ktune.run("init", "k.cl", "--entry", "gather", "--overwrite", *flags, status=status)
        return done.stderr if status else json.loads((ktune.folder / "k.json").read_text())

    return run


def test_flags_give_a_whole_template_with_nothing_guessed(ktune, gather):
    template = gather(
        *("--problem", "n=100,table=2**5", "--set", "BIAS=3", "--scalar", "gain=-1.5"),
        *("--parameter", "ITEMS=1,2,5,THREADS=8..32:x2", "--where", "ITEMS * THREADS <= 16"),
        *("--block", "THREADS", "--grid", "ceil_div(n, THREADS * ITEMS)"),
        *("--count", "y=n,x=table", "--count", "index=n", "--fill", "index=i * 3 % table,x=i"),
        *("--access", "y=inout", "--option=-cl-mad-enable"),
    )
    assert "description" not in template
    assert template["problem"] == {"n": 100, "table": 32}
    assert template["parameters"] == {
        "ITEMS": {"values": [1, 2, 5], "default": 2, "override": True},
        "THREADS": {"values": [8, 16, 32], "default": 8},
    }
    assert template["stages"][0]["options"] == ["-cl-mad-enable"]
    assert template["arguments"]["y"]["access"] == "inout"
    template["verify"] = {"y": {"expect": "3 - 1.5 * (i * 3 % 32)"}}
    trials = ktune.json("tune", ktune.write("k.json", template), "--jobs", 1)["trials"]
    assert [trial["status"] for trial in trials] == ["ok"] * 3


@pytest.mark.parametrize("bias, status", [(1, 0), (2, 1)])
def test_a_reference_kernel_gives_the_expected_outputs(ktune, gather, bias, status):
    gather("--reference", "plain", "--problem", "n=999", "--set", f"BIAS=1,REFERENCE_BIAS={bias}")
    done = ktune.run("tune", "k.json", "--max-evals", 1, "--jobs", 1, "--json", status=status)
    assert json.loads(done.stdout)["trials"][0]["status"] == ("wrong" if status else "ok")


def test_data_files_are_found_from_the_template(ktune):
    ktune.write("k.cl", "kernel void k(global int *y, global const int *x) { *y = *x + 1; }")
    for name, number in ("x", 41), ("y", 42):
        (ktune.folder / f"{name}.bin").write_bytes(struct.pack("i", number))
    ktune.write("out/keep", "")
    ktune.run("init", "k.cl", "--input", "x=x.bin", "--expect", "y=y.bin", "--block", 1, "-o", "out/k.json")
    assert ktune.json("tune", "out/k.json")["trials"][0]["status"] == "ok"


def test_several_files_and_a_template_entry_with_its_shared_memory(ktune, nvrtc):
    ktune.write("types.h", "typedef short item;")
    source = """template <class T, int A, int B> __global__ void k(T *y, item step, int n) {
        extern __shared__ char bytes[];
        if (blockIdx.x * A + threadIdx.x < n) y[blockIdx.x * A + threadIdx.x] = step * B + bytes[0];
    }"""
    ktune.run(
        *("init", ktune.write("k.cu", source), "--source", "types.h", "--entry", "k<TYPE, WIDE, 3>"),
        *("--parameter", "WIDE=[64, 96]", "--set", "TYPE=double", "--shared-bytes", "WIDE * 2"),
    )
    template = json.loads((ktune.folder / "k.json").read_text())
    assert template["stages"][0]["source"] == ["types.h", "k.cu"]
    assert [one["type"] for one in template["arguments"].values()] == ["TYPE", "int16", "int32"]
    flags = "--device", "profile:h100", "--compile", "--problem", "n=200", "--where", "WIDE == 96"
    stage = ktune.json("plan", "k.json", *flags)["stages"][0]
    assert (stage["block"], stage["grid"], stage["dynamic_shared_bytes"]) == ([96, 1, 1], [3, 1, 1], 192)


def test_a_given_size_or_block_replaces_what_the_host_derives_from_its_own(ktune):
    source = """
        __global__ void k(float *y, int n)
        { int i = blockIdx.x * blockDim.x + threadIdx.x; if (i < n) y[i] = 0; }
        int main() {
            int w = 30, h = 20;
            float *y;
            cudaMalloc(&y, 4 * w * h);
            k<<<(w * h + 63) / 64, 64>>>(y, w * h);
        }"""
    ktune.run("init", ktune.write("k.cu", source), "--problem", "n=1000", "--block", 100)
    template = json.loads((ktune.folder / "k.json").read_text())
    assert (template["problem"], template["arguments"]["y"]["count"]) == ({"n": 1000}, "n")
    assert ktune.json("plan", "k.json", "--device", "profile:h100")["stages"][0]["grid"] == [10, 1, 1]


@pytest.mark.parametrize(
    "flags, message",
    [
        (["--count", "indx=n"], "gather takes no buffer named 'indx'; did you mean 'index'?"),
        (["--count", "y=nn"], "the count of y, 'nn': 'nn' is no size"),
        (["--count", "y"], "is written name=value, not 'y'"),
        (["--scalar", "gian=1"], "did you mean 'gain'?"),
        (["--access", "y=both"], "unknown access 'both'"),
        (["--block", "1,2,3,4"], "the block has at most three axes"),
        (["--grid", "n +"], "the grid 'n +': "),
        (["--problem", "n=1.5"], "the size n must be a whole number"),
        (["--problem", "n=4", "--set", "n=5"], "n is given twice"),
        (["--parameter", "A=8..2:x2"], "--parameter: this range does not rise"),
        (["--parameter", "ITEMS=1,2", "--where", "ITEMS > 2"], "no configuration would be valid"),
        (["--block", "5000"], "no configuration would be valid"),
        (["--reference", "plan"], "did you mean 'plain'?"),
        (["--source", "absent.h"], "cannot read absent.h"),
        (["--input", "x=absent.bin"], "cannot read absent.bin"),
        (["--problem", "n=4..64:x2"], "the size n takes one default"),
        (["--scalar", "n=1.5"], "the template would be invalid: arguments.n"),
        (["--shared-bytes", "-1"], "the template would be invalid: stages[0]"),
        (["--parameter", "ITEMS=1,1"], "the template would be invalid: parameters.ITEMS"),
        (["-o", "absent/k.json"], "cannot write absent/k.json: there is no such folder"),
    ],
)
def test_a_wrong_flag_is_named_and_nothing_is_written(ktune, gather, flags, message):
    assert message in gather(*flags, status=2)
    assert not (ktune.folder / "k.json").exists()


SCALE = """kernel void k(global float *y, global const float *x, float gain, int n)
    { int i = get_global_id(0); if (i < n) y[i] = gain * x[i]; }\n"""


def written(ktune, *arguments):
    done = ktune.run("init", *arguments, "-o", "-")
    return json.loads(done.stdout), done.stderr


@pytest.mark.parametrize("head", ["", "#ifndef ITEMS\n#define ITEMS 2\n#endif\n"])
def test_a_reference_compiles_beside_a_kernel_whose_macros_are_parameters(ktune, head):
    ktune.write("k.cl", GATHER.replace("#define ITEMS 2", head))
    ktune.run(
        *("init", "k.cl", "--entry", "gather", "--reference", "plain", "--problem", "n=99"),
        *("--set", "BIAS=1,REFERENCE_BIAS=1", "--parameter", "ITEMS=1,2", "--block", 8),
    )
    assert [trial["status"] for trial in ktune.json("tune", "k.json")["trials"]] == ["ok", "ok"]


@pytest.mark.parametrize("name", ["k.cl", "own.h", "host.c", "x.bin"])
def test_the_template_never_replaces_one_of_its_inputs(ktune, name):
    files = {
        "k.cl": '#include "own.h"\n' + SCALE,
        "own.h": "// own\n",
        "host.c": "int main() {}\n",
        "x.bin": "1234",
    }
    for path, content in files.items():
        ktune.write(path, content)
    flags = "--launched-by", "host.c", "--input", "x=x.bin", "-o", name, "--overwrite"
    assert f"would replace {name}" in ktune.run("init", "k.cl", *flags, status=2).stderr
    assert (ktune.folder / name).read_text() == files[name]


def test_the_template_never_replaces_its_t1_file(ktune):
    ktune.write("old.json", {"ConfigurationSpace": {"TuningParameters": []}})
    assert "would replace" in ktune.run("init", "old.json", "-o", "old.json", "--overwrite", status=2).stderr
    assert "ConfigurationSpace" in (ktune.folder / "old.json").read_text()


def test_data_files_give_the_size_and_must_agree_with_it(ktune):
    ktune.write("k.cl", SCALE)
    numpy.save(ktune.folder / "x.npy", numpy.ones((25, 4), numpy.float32))
    numpy.full(100, 0.5, numpy.float32).tofile(ktune.folder / "y.bin")
    flags = "--input", "x=x.npy", "--expect", "y=y.bin"
    told = ktune.run("init", "k.cl", *flags, "--problem", "n=64", status=2).stderr
    assert "y.bin has 100 elements, and the count of y, n, is 64" in told
    ktune.run("init", "k.cl", *flags)
    assert ktune.json("tune", "k.json", "--max-evals", 1)["trials"][0]["status"] == "ok"


def test_a_given_size_replaces_the_numbers_that_the_host_writes_out(ktune):
    source = """__global__ void k(float *y, int n)
        { int i = blockIdx.x * blockDim.x + threadIdx.x; if (i < n) y[i] = 0; }
        int main() { float *y; cudaMalloc(&y, 4000); k<<<4, 256>>>(y, 1000); }"""
    template, _ = written(ktune, ktune.write("k.cu", source), "--problem", "n=5000")
    assert template["arguments"]["y"]["count"] == "n"
    assert template["stages"][0]["grid"] == ["ceil_div(n, block_size_x)"]
    assert template["parameters"]["block_size_x"]["default"] == 256


def test_a_name_that_nothing_uses_gets_a_warning(ktune):
    ktune.write("k.cl", SCALE)
    assert "uses N; did you mean 'n'?" in written(ktune, "k.cl", "--problem", "N=10")[1]
    assert "uses UNROLL" in written(ktune, "k.cl", "--parameter", "UNROLL=1,2")[1]
    assert (
        "warning"
        not in written(ktune, "k.cl", "--parameter", "T=8,16", "--block", "T", "--problem", "n=9")[1]
    )


def test_a_parameter_with_the_name_of_a_float_argument_is_its_value(ktune):
    ktune.run("init", ktune.write("k.cl", SCALE), "--parameter", "gain=1,2", "--block", 8, "--problem", "n=9")
    template = json.loads((ktune.folder / "k.json").read_text())
    assert template["arguments"]["gain"] == {"type": "float", "value": "gain"}
    template["verify"] = {"y": {"expect": "gain * x[i]"}}
    assert [trial["status"] for trial in ktune.json("tune", ktune.write("k.json", template))["trials"]] == [
        "ok"
    ] * 2


def test_an_image_is_refused_by_name(ktune):
    ktune.write("k.cl", "kernel void k(global float *y, read_only image2d_t picture) {}")
    assert "argument 2 of k is of the type image2d_t" in ktune.run("init", "k.cl", status=2).stderr
