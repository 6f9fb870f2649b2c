"""Unmodified source files of a project, and the mistakes that a new user makes."""

import json
import shutil

import pytest
from conftest import DATA
from simulation import CRASH, variants


@pytest.fixture
def project(ktune):
    shutil.copytree(DATA / "own" / "project", ktune.folder, dirs_exist_ok=True)
    return ktune


def compile_for_h100(ktune, path, *flags, status=0):
    return ktune.run("plan", path, "--device", "profile:h100", "--compile", *flags, status=status)


def with_source(ktune, source, blocks=(32,), options=(), **keys):
    ktune.write("k.cu", source)
    stage = {"source": "k.cu", "entry": "k", "block": ["B"], "grid": [1], "options": options}
    template = {"ktune": 1, "name": "k", "parameters": {"B": blocks}, "stages": [stage], **keys}
    return ktune.write("k.json", template)


def test_a_file_with_a_launch_and_main_compiles_as_it_is(project, nvrtc):
    assert "warning" not in project.run("init", "blur.cu", "-Iinclude").stderr
    only_one = "--where", "BLOCK_X == 32 and BLOCK_Y == 8 and ITEMS == 1"
    done = compile_for_h100(project, "blur.json", "--set", "T=__half", *only_one, "--json")
    assert json.loads(done.stdout)["stages"][0]["shared_bytes"] == 8 * (32 + 2 * 3) * 4


def test_host_classes_variables_and_members_are_left_out(project, nvrtc):
    assert "warning" not in project.run("init", "squares.cu").stderr
    compile_for_h100(project, "squares.json", "--where", "block_size_x == 64")


def test_leaving_out_host_code_changes_nothing_that_the_device_sees(ktune, nvrtc):
    source = """
        #define BOTH __host__ __device__
        #define INLINE inline BOTH
        #define NAMED(n) width_##n
        typedef short only_in_the_template;
        enum { LOW = 1, HIGH };
        const int width_2 = 8, other(5);
        template <int N> struct Box { char bytes[N]; };
        struct Mixed { int (*callback)(int); Box<sizeof(long)> a; Box<sizeof(long)> b{}; void show() {} };
        template <class T> struct Rank { static const int is = 1; };
        template <> struct Rank<short> { static const int is = HIGH; };
        INLINE int one() { return 1; }
        MARK int two() { return 2; }
        #ifdef __CUDACC__
        __device__
        #endif
        int three() { return 3; }
        int main() { return 0; }
        __global__ void k() {
            static_assert(sizeof(Mixed) == 24 && Rank<TYPE>::is == 2 && WIDTH == 8 && other == 5, "");
            one(), two(), three();
        }
    """
    settings = {"TYPE": "only_in_the_template", "MARK": "__device__"}
    for width in "width_2", "NAMED(2)":
        compile_for_h100(ktune, with_source(ktune, source.replace("WIDTH", width), settings=settings))


def test_unmarked_functions_stay_where_an_option_gives_them_to_the_device(ktune, nvrtc):
    source = "int one() { return 1; }\n__global__ void k() { one(); }"
    compile_for_h100(ktune, with_source(ktune, source, options=["-default-device"]))


def test_an_error_after_host_code_is_told_once_with_its_line(ktune, nvrtc):
    source = "#include <vector>\nint main()\n{\n}\n__global__ void k() { missing(B); }\n"
    errors = compile_for_h100(ktune, with_source(ktune, source, blocks=[32, 64, 128]), status=2).stderr
    assert errors.count("k.cu(5): error") == 1 and "the source does not compile" in errors


def test_a_clamped_index_and_a_halo_get_enough_room(project):
    arguments = json.loads(project.run("init", "box.cl", "-o", "-").stdout)["arguments"]
    assert arguments["src"]["count"] == "width * height"
    assert eval(arguments["tile"]["count"], {"TILE_H": 3, "TILE_W": 5}) == 5 * 7


def test_sizes_that_the_source_defines_are_fixed(ktune):
    source = """
        #define image_width 640
        #define image_height 480
        __global__ void k(float *out) {
            int x = blockIdx.x * block_size_x + threadIdx.x, y = blockIdx.y * block_size_y + threadIdx.y;
            if (x < image_width && y < image_height) out[y * image_width + x] = 0;
        }
    """
    ktune.run("init", ktune.write("k.cu", source))
    template = json.loads((ktune.folder / "k.json").read_text())
    assert template["problem"]["image_height"] == {"default": 480, "min": 480, "max": 480}
    assert template["arguments"]["out"]["count"] == "image_width * image_height"
    where = "block_size_x == 32 and block_size_y == 8"
    assert ktune.json("plan", "k.json", "--device", "profile:h100", "--where", where)["stages"][0][
        "grid"
    ] == [20, 60, 1]


def test_the_next_command_can_be_pasted(project):
    assert 'ktune tune "my box.json"' in project.run("init", "box.cl", "-o", "my box.json").stderr


@pytest.mark.parametrize(
    "arguments, hint",
    [
        (["space", "box"], "did you mean 'box.json'?"),
        (["space", "box.json", "width=3"], "sizes follow --problem"),
        (["plan", "box.json", "--device", "profile:h100", "--compile"], "OpenCL is compiled only by"),
    ],
)
def test_a_mistake_comes_with_a_hint(project, arguments, hint):
    project.run("init", "box.cl")
    assert hint in project.run(*arguments, status=2).stderr


def test_a_crash_points_to_the_counts(gpu):
    done = gpu.run("tune", gpu.write("t.json", variants(2, modes=[0, CRASH])))
    assert 'check each "count"' in done.stdout


@pytest.mark.parametrize("stray, shown", [(float("nan"), "A=nan"), (None, "A=null"), (7, "A=7")])
def test_a_recorded_value_that_the_template_lacks_is_named(ktune, stray, shown):
    timed = {"invalidity": "correct", "measurements": [{"name": "time", "value": 1.0, "unit": "ms"}]}
    ktune.write("r.json", {"results": [{"configuration": {"A": a}, **timed} for a in (1, stray)]})
    ktune.write("t.json", {"ktune": 1, "name": "k", "parameters": {"A": [1, 2]}})
    assert f"such as {shown}" in ktune.run("db", "import", "r.json", "--template", "t.json").stderr
    assert f"such as {shown}" in ktune.run("tune", "t.json", "--device", "replay:r.json").stderr


def test_an_edit_to_host_code_keeps_the_results_and_one_to_the_kernel_does_not(gpu):
    source = (gpu.folder / "twice.cu").read_text()
    gpu.write("twice.cu", "int main() {}\n" + source)
    assert "this is the default" in gpu.run("tune", gpu.write("t.json", variants(1))).stdout
    gpu.write("twice.cu", "void greet() {}\n\nint main() { greet(); }\n" + source)
    assert gpu.json("best", "t.json")["origin"] == "exact"
    gpu.write("twice.cu", "int main() {}\n" + source.replace("{}", "{ return; }"))
    assert gpu.json("best", "t.json")["origin"] == "stale"


def test_a_kernel_may_be_defined_in_a_header(ktune):
    ktune.run("init", ktune.write("k.cuh", "#pragma once\n__global__ void k(float *y, int n) {}"))
    assert ktune.json("plan", "k.json", "--device", "profile:h100")["stages"][0]["entry"] == "k"
