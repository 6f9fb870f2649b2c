"""`ktune init` and T1 files for shaders. What they give is tuned on lavapipe."""

import json
import subprocess

import pytest

# How a shader reaches init: as its source, or compiled with these options.
FORMS = pytest.mark.parametrize("options", [None, [], ["-O"]], ids=["source", "module", "stripped"])

PRODUCT = """
#extension GL_EXT_control_flow_attributes : enable
layout(constant_id = 3) const uint TILE = 8;
layout(local_size_x_id = 3, local_size_y_id = 3) in;
layout(binding = 2) buffer C { float c[]; };
layout(binding = 0) buffer A { float a[]; };
layout(binding = 1) buffer B { float b[]; };
layout(push_constant) uniform Shape { uint M, N, K; float alpha; } shape;
shared float staged[TILE][TILE];
void place(out uint row, out uint column) { row = gl_GlobalInvocationID.y; column = gl_GlobalInvocationID.x; }
void main() {
    uint row, column;
    place(row, column);
    uvec2 own = gl_LocalInvocationID.xy;
    float sum = 0;
    for (uint start = 0; start < shape.K; start += TILE) {
        staged[own.y][own.x] = 0;
        if (row < shape.M && start + own.x < shape.K)
            staged[own.y][own.x] = a[row * shape.K + start + own.x];
        barrier();
        [[unroll]] for (uint k = 0; k < TILE; k++)
            if (column < shape.N && start + k < shape.K)
                sum += staged[own.y][k] * b[(start + k) * shape.N + column];
        barrier();
    }
    if (row < shape.M && column < shape.N) c[row * shape.N + column] = shape.alpha * sum;
}"""


def shader(ktune, body, options=None):
    """Returns the file's name."""
    ktune.write("k.comp", f"#version 450\n{body}\n")
    if options is None:
        return "k.comp"
    subprocess.run(
        ["glslc", "--target-env=vulkan1.2", *options, "k.comp", "-o", "k.spv"], cwd=ktune.folder, check=True
    )
    (ktune.folder / "k.comp").unlink()
    return "k.spv"


def init(ktune, body, *flags, options=None):
    return json.loads(ktune.run("init", shader(ktune, body, options), "-o", "-", *flags).stdout)


def buffers(template):
    arguments = template["arguments"].values()
    return [(one["type"], one["count"], one["access"]) for one in arguments if "count" in one]


def assert_tunes(ktune, template, expected, *sizes, count=2):
    """The sizes are in the template's order."""
    template["verify"] = {name: {"expect": expect} for name, expect in expected.items()}
    problem = ",".join(
        f"{name}={size}" for name, size in zip(template.get("problem", []), sizes, strict=True)
    )
    flags = (
        "--device",
        "vulkan:0",
        "--jobs",
        1,
        "--max-evals",
        count,
        *(("--problem", problem) if sizes else ()),
    )
    trials = ktune.json("tune", ktune.write("t.json", template), *flags)["trials"]
    assert [(trial["status"], trial.get("message")) for trial in trials] == [("ok", None)] * count


@FORMS
def test_a_tiled_product_gets_its_counts_and_its_grid(ktune, options):
    template = init(ktune, PRODUCT, options=options)
    (m, n, k), (tile,), (a, b, c) = (
        template["problem"],
        template["parameters"],
        list(template["arguments"])[:3],
    )
    assert options == ["-O"] or (m, n, k, tile, a) == ("M", "N", "K", "TILE", "a")
    assert buffers(template) == [
        ("float", f"{m} * {k}", "in"),
        ("float", f"{n} * {k}", "in"),
        ("float", f"{m} * {n}", "out"),
    ]
    assert template["parameters"][tile] == {"values": [4, 8, 16, 32], "default": 8}
    stage = template["stages"][0]
    assert (stage["block"], stage["shared_bytes"]) == ([tile, tile], f"4 * {tile} * {tile}")
    assert stage["grid"] == [f"ceil_div({n}, {tile})", f"ceil_div({m}, {tile})"]
    product = f"0.5 * sum({a}[i // {n} * {k} + k] * {b}[k * {n} + i % {n}] for k in range({k}))"
    assert_tunes(ktune, template, {c: product}, 9, 20, 13)


@FORMS
def test_vectors_of_sizes_in_a_uniform_block_give_the_grid(ktune, options):
    body = """
    layout(local_size_x_id = 0, local_size_y_id = 1) in;
    layout(binding = 0) uniform Image { vec3 tint; float gain; mat3 turn; ivec2 size; float weights[2]; };
    layout(binding = 1) buffer Pixels { vec4 pixels[]; };
    void main() {
        ivec2 at = ivec2(gl_GlobalInvocationID.xy);
        if (any(greaterThanEqual(at, size))) return;
        pixels[at.y * size.x + at.x] += gain + tint.z + turn[2][1] + weights[1];
    }"""
    given = () if options else ("--problem", "size_x=64")
    template = init(ktune, body, *given, options=options)
    (width, height), (uniform, pixels) = template["problem"], template["arguments"]
    assert buffers(template)[1] == ("float4", f"{width} * {height}", "inout")
    assert template["stages"][0]["grid"] == [
        f"ceil_div({width}, block_size_x)",
        f"ceil_div({height}, block_size_y)",
    ]
    fill = template["arguments"][uniform]["fill"]
    tint, gain, turn, _, weights = fill
    fill |= {tint: "i + 1", gain: 10, turn: "100 * i", weights: "1000 * i"}
    assert_tunes(ktune, template, {pixels: f"{pixels}[i] + 10 + 3 + 700 + 4000"}, 37, 5, count=1)


@pytest.mark.parametrize("packing", ["std140", "std430", "scalar"])
def test_structs_keep_their_offsets(ktune, packing):
    body = f"""
    #extension GL_EXT_scalar_block_layout : enable
    struct Inner {{ float mass; }};
    struct Body {{ float age; vec3 position; int kind; Inner inner; vec2 spin; }};
    layout(local_size_x = 32) in;
    layout({packing}, binding = 0) buffer Bodies {{ Body bodies[]; }};
    void main() {{
        uint i = gl_GlobalInvocationID.x;
        if (i >= bodies.length()) return;
        bodies[i].age = bodies[i].position.z + bodies[i].kind + bodies[i].inner.mass + bodies[i].spin.y;
    }}"""
    template = init(ktune, body)
    assert buffers(template) == [("Body", "bodies_length", "inout")]
    age = "bodies.position[3 * i + 2] + bodies.kind[i] + bodies.inner.mass[i] + bodies.spin[2 * i + 1]"
    assert_tunes(ktune, template, {"bodies": {"age": age}}, 45, count=1)


def test_macros_become_parameters_and_settings(ktune):
    ktune.write("sizes.glsl", "#ifndef PER_THREAD\n#define PER_THREAD 2\n#endif\n")
    body = """
    #extension GL_GOOGLE_include_directive : require
    #include "sizes.glsl"
    layout(local_size_x = WG_X, local_size_y = WG_Y) in;
    layout(binding = 0) readonly buffer X { ITEM x[]; };
    layout(binding = 0) readonly buffer Wide { ITEM_V4 wide[]; };
    layout(binding = 1) writeonly buffer Y { ITEM y[]; };
    layout(push_constant) uniform Arguments { uint count; };
    void main() {
        for (uint k = 0; k < PER_THREAD; k++) {
            uint i = gl_GlobalInvocationID.x * PER_THREAD + k;
            if (i < count) y[i] = SUM(x[i]) + wide[0].y;
        }
    }"""
    template = init(ktune, body)
    assert template["settings"] == {"WG_Y": 1, "ITEM": "float", "ITEM_V4": "vec4", "SUM": "float"}
    assert {name: one["default"] for name, one in template["parameters"].items()} == {
        "PER_THREAD": 2,
        "WG_X": 256,
    }
    assert_tunes(ktune, template, {"y": "x[i] + x[1]"}, 1009)


def test_the_sources_own_local_size_is_overridden(ktune):
    body = """
    const uint THREADS = 64;
    layout(local_size_x = THREADS) in;
    layout(binding = 0) buffer Y { int y[4096]; };
    void main() { y[gl_GlobalInvocationID.x] = int(gl_WorkGroupSize.x); }"""
    template = init(ktune, body)
    assert template["parameters"]["THREADS"]["override"] and template["problem"] == {"n": 4096}
    assert_tunes(ktune, template, {"y": "THREADS"}, 4096)


@pytest.mark.parametrize("options", [None, []], ids=["source", "module"])
def test_constants_are_sizes_and_take_the_flags(ktune, options):
    body = """
    layout(local_size_x = 16) in;
    layout(constant_id = 0) const uint N = 1;
    layout(constant_id = 1) const int STEP = 1;
    layout(constant_id = 2) const float SCALE = 2;
    const uint end = N; // which gives the constant a second name in the module
    layout(binding = 0) buffer Y { float y[]; };
    void main() { uint i = gl_GlobalInvocationID.x; if (i < end) y[i] = SCALE * STEP * i; }"""
    template = init(ktune, body, "--parameter", "STEP=3,5", "--set", "SCALE=0.25", options=options)
    assert template["problem"] == {"N": 2**19}, "at most 65,535 blocks"
    assert template["stages"][0]["constants"] == {"N": "N"}
    assert_tunes(ktune, template, {"y": "0.25 * STEP * i"}, 100)


def test_a_size_may_be_named_after_a_modules_member(ktune):
    assert init(ktune, PRODUCT, "--problem", "M=8,N=16,K=32", options=[])["problem"] == {
        "M": 8,
        "N": 16,
        "K": 32,
    }


def test_a_switch_that_changes_the_arguments_is_not_tuned(ktune):
    body = """
    layout(binding = 0) buffer Y { float y[]; };
    #if BIASED
    layout(binding = 1) buffer Bias { float bias; };
    #endif
    void main() {
    #if BIASED
        y[0] = bias;
    #endif
    #if DOUBLED
        y[1] = 1 + 1;
    #else
        y[1] = 2;
    #endif
    }"""
    template = init(ktune, body)
    assert (template["settings"], list(template["parameters"])) == ({"BIASED": 0}, ["DOUBLED"])


def test_a_constant_for_the_subgroup_size_follows_the_device(ktune):
    body = """
    #extension GL_KHR_shader_subgroup_arithmetic : require
    layout(local_size_x = 64) in;
    layout(constant_id = 1) const uint SUBGROUP_SIZE = 32;
    layout(binding = 0) buffer Y { COUNTER wrong; };
    void main() { atomicAdd(wrong, subgroupAdd(1) == SUBGROUP_SIZE ? 0 : 1); }"""
    template = init(ktune, body)
    assert template["settings"] == {"COUNTER": "int"}, "a float would not compile"
    assert template["stages"][0]["constants"] == {"SUBGROUP_SIZE": "device.warp_size"}
    assert_tunes(ktune, template, {"wrong": "0"}, count=1)


def test_a_stripped_module_has_its_constants_by_number(ktune):
    body = """
    layout(local_size_x = 16) in;
    layout(constant_id = 7) const uint SHARE = 2;
    layout(binding = 4) buffer Y { uint y[]; };
    void main() { for (uint k = 0; k < SHARE; k++) y[gl_GlobalInvocationID.x * SHARE + k] = SHARE; }"""
    template = init(ktune, body, options=["-O"])
    assert template["stages"][0]["constants"] == {"7": "constant_7"}
    assert_tunes(ktune, template, {"binding_4": "constant_7"}, 256)


@FORMS
def test_addresses_are_buffers(ktune, options):
    body = """
    #extension GL_EXT_buffer_reference : require
    #extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
    layout(local_size_x_id = 0) in;
    layout(buffer_reference) buffer Reals { float items[]; };
    layout(push_constant) uniform Arguments { Reals y; uint64_t x; uint64_t n; };
    void main() {
        uint i = gl_GlobalInvocationID.x;
        Reals to = y;
        if (i < n) to.items[i] = Reals(x).items[2 * i];
    }"""
    template = init(ktune, body, options=options)
    y, x, n = template["arguments"]
    assert buffers(template) == [("float", n, "out"), ("float", f"2 * {n}", "in")]
    assert_tunes(ktune, template, {y: f"{x}[2 * i]"}, 77, count=1)


def test_a_header_before_an_array_is_filled(ktune):
    body = """
    layout(local_size_x = 32) in;
    layout(binding = 0) buffer List { uint count; float items[]; } list;
    layout(binding = 1) buffer Total { uint total; };
    void main() {
        uint i = gl_GlobalInvocationID.x;
        if (i < list.count && list.items[i] >= 0.5 && list.items[i] < 1) atomicAdd(total, 1);
    }"""
    template = init(ktune, body)
    assert buffers(template) == [("uint32", "count + 1", "in"), ("uint32", 1, "inout")]
    assert_tunes(ktune, template, {"total": "count"}, 100, count=1)


def test_an_index_over_several_axes_is_covered_once(ktune):
    body = """
    layout(local_size_x = 64) in;
    layout(binding = 0) buffer Y { float y[]; };
    layout(push_constant) uniform Arguments { uint n; };
    void main() { uint i = gl_GlobalInvocationID.y * 256 + gl_GlobalInvocationID.x; if (i < n) y[i] += 1; }"""
    template = init(ktune, body)
    assert template["stages"][0]["grid"] == ["min(ceil_div(n, 64), 4)", "ceil_div(n, 256)"]


@pytest.mark.parametrize(
    ("body", "options", "flags", "message"),
    [
        ("void main() {\nint x = 1.5; }", None, [], "k.comp:3: error"),
        ("void other() {}", None, [], "k.comp has no function named 'main'"),
        (
            "void main() {}",
            [],
            ["--entry", "mian"],
            "k.spv: error: the module has no compute entry point 'mian'",
        ),
        ("void main() {}", None, ["--count", "y=4"], "takes no buffer named 'y'"),
        (
            "layout(binding = 3, r32f) uniform image2D canvas;\n"
            "void main() { imageStore(canvas, ivec2(0), vec4(1)); }",
            None,
            [],
            "binding 3 of set 0 (canvas) is an image",
        ),
    ],
)
def test_what_init_cannot_read_is_refused(ktune, body, options, flags, message):
    assert message in ktune.run("init", shader(ktune, body, options), *flags, status=2).stderr
    assert not (ktune.folder / "k.json").exists()


def test_a_t1_file_has_ktts_macros_and_order_of_arguments(ktune):
    ktune.write(
        "k.glsl",
        """#version 450
        layout(local_size_x = LOCAL_SIZE_X, local_size_y = LOCAL_SIZE_Y, local_size_z = LOCAL_SIZE_Z) in;
        layout(binding = 0) readonly buffer X { float x[]; };
        layout(binding = 1) writeonly buffer Y { float y[]; };
        layout(push_constant) uniform Scalars { float shift; };
        void main() { y[gl_GlobalInvocationID.x] = x[gl_GlobalInvocationID.x] + shift; }""",
    )
    vector = {"Type": "float", "MemoryType": "Vector", "Size": 256, "FillType": "Constant"}
    kernel = {
        "Language": "Vulkan",
        "KernelName": "main",
        "KernelFile": "k.glsl",
        "GlobalSize": {"X": "256 / GROUP"},
        "LocalSize": {"X": "GROUP"},
        "Arguments": [
            {"Name": "shift", "Type": "float", "MemoryType": "Scalar", "FillValue": 3},
            vector | {"Name": "x", "AccessType": "ReadOnly", "FillValue": 4},
            vector | {"Name": "y", "AccessType": "WriteOnly", "FillValue": 0},
        ],
        "ReferenceArguments": [{"Name": "r", "TargetName": "y", "FillType": "Constant", "FillValue": 7}],
    }
    space = {"TuningParameters": [{"Name": "GROUP", "Type": "int", "Values": "[16, 64]"}]}
    ktune.write("t1.json", {"ConfigurationSpace": space, "KernelSpecification": kernel})
    trials = ktune.json("tune", "t1.json", "--device", "vulkan:0", "--jobs", 1)["trials"]
    assert sorted((trial["config"]["GROUP"], trial["status"]) for trial in trials) == [(16, "ok"), (64, "ok")]


def test_another_function_is_the_reference(ktune):
    body = """
    layout(local_size_x_id = 0) in;
    layout(constant_id = 1) const uint STEP = 1;
    layout(binding = 0) buffer Y { float y[]; };
    layout(push_constant) uniform Arguments { uint n; };
    void plain() { uint i = gl_GlobalInvocationID.x; if (i < n) y[i] = i; }
    void fast() { uint i = gl_GlobalInvocationID.x; if (i < n) y[i] = i * STEP; }"""
    flags = "--entry", "fast", "--reference", "plain", "--problem", "n=100"
    template = init(ktune, body, *flags, "--parameter", "STEP=1,2", "--parameter", "block_size_x=32")
    result = ktune.json("tune", ktune.write("t.json", template), "--device", "vulkan:0", "--jobs", 1)
    assert {trial["config"]["STEP"]: trial["status"] for trial in result["trials"]} == {1: "ok", 2: "wrong"}
