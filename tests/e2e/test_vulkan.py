"""Users' shaders on lavapipe. In the tests, any message of the validation layers is a crash."""

import json
import subprocess
from pathlib import Path

import pytest
from conftest import BUILD, DATA, ROOT
from small_kernels import buffer, sweep, verdicts

INTERFACE = """
layout(binding = 0) writeonly buffer Y { float y[]; };
layout(binding = 1) readonly buffer X { float x[]; };
layout(push_constant) uniform Arguments { uint n; };
"""
TWICE = "void main() { uint i = gl_GlobalInvocationID.x; if (i < n) y[i] = 2 * x[i]; }"
# Each thread takes SHARE elements, through shared memory.
SPECIALIZED = """
layout(constant_id = 4) const uint SHARE = 1;
layout(constant_id = 5) const float FACTOR = 0;
layout(constant_id = 6) const bool NEGATED = true;
shared float staged[gl_WorkGroupSize.x * SHARE];
void main() {
    for (uint k = 0; k < SHARE; k++) {
        uint i = gl_GlobalInvocationID.x * SHARE + k, own = gl_LocalInvocationID.x * SHARE + k;
        staged[own] = i < n ? x[i] : 0;
        if (i < n) y[i] = (NEGATED ? -FACTOR : FACTOR) * staged[own];
    }
}"""
SHARED_GRID = {"grid": "ceil_div(n, BLOCK * SHARE)"}


def write(ktune, body=TWICE, *, interface=INTERFACE, stage=None, local="local_size_x_id = 0", **keys):
    ktune.write(
        "k.comp", f"// It may follow a comment.\n#version 450\n{interface}layout({local}) in;\n{body}\n"
    )
    launch = {"arguments": ["y", "x", "n"], "block": "BLOCK", "grid": "ceil_div(n, BLOCK)"}
    arguments = {"y": buffer("out"), "x": buffer("in"), "n": {"type": "uint32", "value": "n"}}
    template = {
        "ktune": 1,
        "name": "k",
        "problem": {"n": 1009},
        "parameters": {"BLOCK": [32]},
        "arguments": arguments | keys.pop("arguments", {}),
        "stages": [{"source": "k.comp", "entry": "main"} | launch | (stage or {})],
        "verify": {"y": {"expect": "2 * x[i]"}},
    }
    ktune.write("t.json", template | keys)


def statuses(result):
    return [trial["status"] for trial in result["trials"]]


def refusal(ktune, **options):
    done = ktune.run("tune", "t.json", status=None, **options)
    assert done.returncode not in (0, None)
    return done.stdout + done.stderr


def compile_module(ktune, *options):
    subprocess.run(["glslc", *options, "k.comp", "-o", "k.spv"], cwd=ktune.folder, check=True)
    (ktune.folder / "k.comp").unlink()


def counted_glslc(ktune):
    """Returns a function that counts the compilations of the template's own source."""
    script = '#!/bin/sh\nfor word; do grep -qsF k.comp -- "$word" && echo >>"$0.log"; done\nexec glslc "$@"\n'
    program = ktune.write("glslc", script)
    program.chmod(0o755)
    ktune.env["KTUNE_GLSLC"] = str(program)
    return lambda: len(Path(f"{program}.log").read_text())


def use_driver(ktune, library):
    listing = {"file_format_version": "1.0.0", "ICD": {"library_path": str(library), "api_version": "1.3.0"}}
    ktune.env["VK_ICD_FILENAMES"] = str(ktune.write("driver.json", listing))


@pytest.fixture
def vulkan_gpu(ktune):
    use_driver(ktune, BUILD / "tests/backend/fake/libfake_vulkan.so")
    return ktune


def test_the_validation_layers_watch_the_workers(ktune):
    """Lavapipe itself takes an array whose elements overlap."""
    write(ktune, stage={"source": "k.spv"})
    compile_module(ktune, "--target-env=vulkan1.2")
    module = ktune.folder / "k.spv"
    assert statuses(sweep(ktune)) == ["ok"]
    code = module.read_bytes()
    stride = b"\6\0\0\0\4\0\0\0"  # ArrayStride 4
    module.write_bytes(code.replace(stride, b"\6\0\0\0\2\0\0\0"))
    assert "Trace/breakpoint trap" in refusal(ktune)


def test_constants_need_no_new_compilation_and_macros_do(ktune):
    parameters = {"BLOCK": [16, 64], "SHARE": [1, 3], "FACTOR": [2, 2.5], "UNUSED": [0, 1], "SIGN": [-1]}
    body = SPECIALIZED.replace("* staged[own]", "* SIGN * staged[own] + 0 * UNUSED")
    write(ktune, body, parameters=parameters, stage=SHARED_GRID)
    compilations = counted_glslc(ktune)
    result = sweep(ktune)
    assert len(result["trials"]) == 16
    assert all((trial["status"] == "ok") == (trial["config"]["FACTOR"] == 2) for trial in result["trials"])
    assert compilations() == 2


@pytest.mark.parametrize(
    ("options", "constants"),
    [([], {"NEGATED": "False"}), (["-O", "--target-env=vulkan1.3"], {"4": "SHARE", "5": "FACTOR", "6": 0})],
)
def test_a_module_takes_constants_by_name_or_by_number_and_needs_no_compiler(ktune, options, constants):
    parameters = {"BLOCK": [32, 1024], "SHARE": [2, 9], "FACTOR": [2]}
    write(
        ktune,
        SPECIALIZED,
        parameters=parameters,
        stage=SHARED_GRID | {"source": "k.spv", "constants": constants},
    )
    compile_module(ktune, *options)
    result = sweep(ktune, env={"KTUNE_GLSLC": "absent"})
    found = {(trial["config"]["BLOCK"], trial["config"]["SHARE"]): trial for trial in result["trials"]}
    assert "needs 36,864 bytes of shared memory" in found.pop((1024, 9))["message"]
    assert [trial["status"] for trial in found.values()] == ["ok"] * 3


def test_the_optimiser_removes_no_constant_and_no_binding(ktune):
    parameters = {"BLOCK": [32], "SHARE": [3], "FACTOR": [-2]}
    interface = INTERFACE + "layout(binding = 2) buffer Unused { float unused[]; };"
    stage = SHARED_GRID | {"options": ["-O"], "arguments": ["y", "x", "x", "n"]}
    write(ktune, SPECIALIZED, interface=interface, parameters=parameters, stage=stage)
    assert statuses(sweep(ktune)) == ["ok"]


def test_a_parameter_that_reaches_no_constant_is_named_and_wins_nothing(ktune):
    body = "layout(constant_id = 1) const int K = 2;" + TWICE.replace("2", "K")
    write(ktune, body, parameters={"BLOCK": [32, 64], "K": [2, 3]}, stage={"source": "k.spv"})
    compile_module(ktune, "-O")
    done = ktune.run("tune", "t.json", "--json")
    assert "K does not reach the code" in done.stderr and "BLOCK does not" not in done.stderr
    assert json.loads(done.stdout)["duplicates"] == 2


def test_a_name_with_a_default_definition_stays_a_macro(ktune):
    choice = (
        "#ifdef SPECIAL\nlayout(constant_id = 1) const int K = 3;\n#elif !defined(K)\n#define K 3\n#endif\n"
    )
    write(ktune, choice + TWICE.replace("2", "K"), parameters={"BLOCK": [32], "K": [2]})
    assert statuses(sweep(ktune)) == ["ok"]


def test_a_crash_of_the_compiler_costs_one_trial(ktune):
    write(
        ktune,
        TWICE + "// K",
        parameters={"BLOCK": [32], "K": [1, 2, 3]},
        stage={"options": [{"option": "-DDIE", "when": "K == 2"}]},
    )
    program = ktune.write("glslc", '#!/bin/sh\ncase "$*" in *-DDIE*) kill -SEGV $$;; esac\nexec glslc "$@"\n')
    program.chmod(0o755)
    found = verdicts(sweep(ktune, env={"KTUNE_GLSLC": str(program)}), "K")
    assert (found[1], found[3]) == ("ok", "ok") and "has probably crashed" in found[2]


@pytest.mark.parametrize(
    ("extension", "declaration", "verdict"),
    [
        ("GL_ARB_shader_ballot", "float own() { return readFirstInvocationARB(2.0); }", "ok"),
        ("GL_NV_shader_sm_builtins", "float own() { return gl_SMIDNV; }", "needs SPV_NV_shader_sm_builtins"),
    ],
)
def test_an_extension_is_enabled_or_refused(ktune, extension, declaration, verdict):
    interface = f"#extension {extension} : require{INTERFACE}"
    write(ktune, declaration + TWICE.replace("2", "own()"), interface=interface)
    assert verdict in verdicts(sweep(ktune, status=None), "BLOCK")[32]


def test_an_edit_to_a_module_is_a_new_version(ktune):
    for factor, status in ("2", "ok"), ("3", "wrong"):
        write(ktune, TWICE.replace("2", factor), stage={"source": "k.spv"})
        compile_module(ktune)
        assert statuses(sweep(ktune, status=None)) == [status]


def test_buffers_may_be_addresses_uniform_blocks_and_arrays_in_several_sets(ktune):
    interface = """#extension GL_EXT_buffer_reference : require
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
layout(buffer_reference) buffer Floats { float items[]; };
layout(set = 2, binding = 3) uniform Scale { float factor; };
layout(binding = 5) readonly buffer Term { float items[]; } terms[2];
layout(push_constant) uniform Arguments { Floats y; uint n; uint64_t x; vec3 shift; };
"""
    body = """void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i < n) y.items[i] = factor * Floats(x).items[i] + terms[0].items[i] - terms[1].items[i] + shift.z;
}"""
    arguments = {
        "a": buffer("in"),
        "b": buffer("in"),
        "scale": buffer("in", count=1, fill=2),
        "shift": {"type": "float3", "value": [1, 2, 3]},
    }
    order = {"arguments": ["a", "b", "scale", "y", "n", "x", "shift"]}
    expected = {"y": {"expect": "2 * x[i] + a[i] - b[i] + 3"}}
    write(ktune, body, interface=interface, arguments=arguments, stage=order, verify=expected)
    assert statuses(sweep(ktune)) == ["ok"]


def test_an_arrays_length_is_that_of_its_buffer(ktune):
    write(ktune, TWICE.replace("i < n", "i < x.length()"))
    assert statuses(sweep(ktune)) == ["ok"]


def test_a_stage_may_ask_for_the_subgroup_sizes_that_the_device_has(ktune):
    own = next(device for device in ktune.json("devices")["devices"] if device["id"] == "vulkan:0")[
        "warp_size"
    ]
    interface = "#extension GL_KHR_shader_subgroup_basic : require" + INTERFACE
    body = TWICE.replace("2 * x[i]", f"(gl_SubgroupSize == {own} ? 2 : 0) * x[i]")
    write(
        ktune,
        body,
        interface=interface,
        parameters={"BLOCK": [32], "W": [0, own, 256]},
        stage={"warp_size": "W"},
    )
    assert verdicts(sweep(ktune), "W") == {0: "ok", own: "ok"}
    assert "device.warp_size" in ktune.run("explain", "t.json", "--where", "W == 256", status=None).stdout


@pytest.mark.parametrize(
    ("keys", "constraint"),
    [
        ({"problem": {"n": 2**22}}, "device.max_grid_x"),
        ({"problem": {"n": 2**26}, "stage": {"grid": 1}}, "device.max_buffer_bytes"),
        ({"stage": {"shared_bytes": 2**20}}, "device.shared_bytes"),
        (
            {"arguments": {"m": {"type": "double4", "value": 0}}, "stage": {"arguments": ["m"] * 9}},
            "device.max_argument_bytes",
        ),
    ],
)
def test_the_devices_limits_are_constraints(ktune, keys, constraint):
    write(ktune, **keys)
    assert constraint in refusal(ktune)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"stage": {"arguments": ["y", "x"]}}, "takes 3 arguments (float *y, const float *x, uint32 n)"),
        ({"stage": {"arguments": ["x", "y", "n"]}}, "argument 2 ('y'): the kernel takes `const float *x`"),
        ({"stage": {"arguments": ["y", "n", "x"]}}, "a pointer needs a buffer"),
        ({"arguments": {"x": buffer("in", "int32")}}, "the types differ"),
        ({"arguments": {"n": {"type": "int64", "value": "n"}}}, "argument 3 ('n')"),
        ({"stage": {"constants": {"9": 1}}}, "no specialization constant 9; it has 0"),
        ({"stage": {"constants": {"0": 0.5}}}, "is an unsigned integer, and cannot be 0.5"),
        ({"stage": {"constants": {"0": 64}}}, "local size is 64 x 1 x 1, and the block is 32 x 1 x 1"),
        ({"stage": {"constants": {"a-b": 1}}}, "stages[0].constants"),
        ({"local": "local_size_x = 8, local_size_y = 4"}, "local size is 8 x 4 x 1"),
        ({"stage": {"dynamic_shared_bytes": 4}}, "Vulkan has no dynamic shared memory"),
        ({"stage": {"source": ["k.comp", "k.spv"]}}, "must be the stage's only source"),
        ({"body": "\nvoid main() { y[0] = absent; }"}, "k.comp:9: error: 'absent'"),
        ({"body": "layout(binding = 2, r32f) uniform image1D p; void main() { y[0] = imageLoad(p, 0).x; }"},
         "binding 2 of set 0 (p) is an image or a sampler"),
        ({"body": "layout(constant_id = 1) const int N = 1; shared int s[N - 1 + N];" + TWICE,
          "stage": {"constants": {"N": 0}}}, "an array has -1 elements"),
    ],
)  # fmt: skip
def test_a_mistake_is_named(ktune, keys, message):
    write(ktune, **keys)
    assert message in refusal(ktune)


def test_a_damaged_module_and_a_wrong_entry_are_named(ktune):
    write(ktune, stage={"source": "k.spv", "entry": "other"})
    compile_module(ktune)
    assert "no compute entry point 'other'; it has main" in refusal(ktune)
    module = ktune.folder / "k.spv"
    module.write_bytes(module.read_bytes()[:-12])
    assert "the SPIR-V module is damaged" in refusal(ktune)
    module.write_text(TWICE)
    assert "not a SPIR-V module" in refusal(ktune)


def test_each_fault_costs_one_trial(ktune):
    result = ktune.json("tune", ROOT / "tests/gpu/faults.json", "--device", "vulkan:0", "--timeout", "2s")
    found = verdicts(result, "MODE")
    expected = ["ok", "compile", "crash", "timeout", "wrong", "wrong", "wrong", "ok"]
    assert [found[mode].split(":")[0] for mode in range(8)] == expected
    assert "wrote y[65536]" in found[6]


def test_a_read_past_an_input_is_found(ktune):
    write(ktune, TWICE.replace("2 * x[i]", "2 * x[i] + 1e-30 * x[n]"))
    assert statuses(sweep(ktune, status=None)) == ["wrong"]


@pytest.mark.parametrize(
    ("kind", "spelled"),
    [
        ("float", "float"),
        ("double", "double"),
        ("half", "uint16_t"),
        ("float8_e4m3", "uint8_t"),
        ("int16", "int16_t"),
    ],
)
def test_large_buffers_are_filled_and_compared_on_the_device(ktune, kind, spelled):
    interface = "#extension GL_EXT_shader_explicit_arithmetic_types : require" + INTERFACE.replace(
        "float", spelled
    )
    body = TWICE.replace("2 * x[i]", f"BUG == 1 && i == 400000 ? {spelled}(77) : x[i]")
    arguments = {name: buffer(access, kind, reinterpret=True) for name, access in [("y", "out"), ("x", "in")]}
    keys = {"problem": {"n": 400009}, "parameters": {"BLOCK": [256], "BUG": [0, 1]}}
    verify = {"y": {"expect": "x[i]", "atol": 0, "rtol": 1e-3}}
    write(ktune, body, interface=interface, arguments=arguments, verify=verify, **keys)
    done = ktune.run("tune", "t.json", "--verbose")
    assert "own kernels" not in done.stderr
    assert "1 x wrong" in done.stdout and "y[400000]" in done.stdout and "(1 of 400009 differ)" in done.stdout


@pytest.mark.parametrize("source", ["k.comp", "k.spv"])
def test_a_lost_device_costs_one_trial(vulkan_gpu, source):
    stage = {"source": source, "grid": ["ceil_div(n, BLOCK)", "Y"]}
    write(vulkan_gpu, parameters={"BLOCK": [32], "Y": [1, 13, 2]}, stage=stage)
    if source == "k.spv":
        compile_module(vulkan_gpu)
        vulkan_gpu.env["KTUNE_GLSLC"] = "absent"
    found = verdicts(sweep(vulkan_gpu), "Y")
    assert (found[1], found[2]) == ("ok", "ok")
    assert found[13].startswith("crash") and "VK_ERROR_DEVICE_LOST" in found[13]


def test_a_feature_that_the_device_lacks_is_named(vulkan_gpu):
    body = TWICE.replace("2 * x[i]", "float(REAL(2) * x[i])")
    write(vulkan_gpu, body, parameters={"BLOCK": [32], "REAL": ["float", "double"]})
    found = verdicts(sweep(vulkan_gpu), "REAL")
    assert found["float"] == "ok"
    assert found["double"].startswith("compile") and "needs shaderFloat64" in found["double"]


def test_vulkan_is_the_default_only_for_what_no_other_backend_takes(vulkan_gpu):
    write(vulkan_gpu)
    assert vulkan_gpu.json("plan", "t.json")["device"] == "vulkan:0"
    assert vulkan_gpu.json("plan", ROOT / "tests/gpu/faults.json")["device"] == "opencl:0"
    assert (
        "no Vulkan source"
        in vulkan_gpu.run("tune", DATA / "saxpy.json", "--device", "vulkan:0", status=2).stderr
    )


def test_registers_come_from_the_drivers_statistics(ktune):
    """RADV compiles for a GPU that is not there."""
    use_driver(ktune, "libvulkan_radeon.so")
    ktune.env |= {"RADV_FORCE_FAMILY": "navi21", "VK_INSTANCE_LAYERS": ""}
    body = """layout(constant_id = 1) const uint HELD = 1;
void main() {
    float sums[HELD];
    for (uint k = 0; k < HELD; k++) sums[k] = 0;
    for (uint i = gl_LocalInvocationID.x; i < n; i += 32)
        for (uint k = 0; k < HELD; k++) sums[k] = sums[k] * x[i] + float(k);
    for (uint k = 0; k < HELD; k++) y[32 * k + gl_LocalInvocationID.x] = sums[k];
}"""
    write(ktune, body, parameters={"BLOCK": [32], "HELD": [1, 30]})
    few, many = (ktune.json("plan", "t.json", "--compile", "--where", f"HELD == {held}") for held in (1, 30))
    assert few["stages"][0]["compiled"] and many["stages"][0]["compiled"]
    assert few["stages"][0]["registers"] < 30 < many["stages"][0]["registers"]


def test_devices_says_what_to_install(ktune):
    missing = ktune.json("devices", env={"VK_ICD_FILENAMES": "absent", "PATH": "", "VULKAN_SDK": ""})[
        "missing"
    ]
    assert "mesa-vulkan-drivers" in missing["vulkan"]
    assert "Debian: glslc" in missing["vulkan compiler"]


def test_calibration_measures_every_rate(ktune):
    rates = ktune.json("calibrate", "--device", "vulkan:0")["rates"]
    assert len(rates) >= 9 and all(rate > 0 for rate in rates.values())


def test_the_manuals_shader_tunes(ktune):
    page = (ROOT / "docs/vulkan.md").read_text()
    for language, name in ("glsl", "twice.comp"), ("json", "t.json"):
        ktune.write(name, page.split(f"```{language}\n")[1].split("```")[0])
    assert statuses(sweep(ktune)) == ["ok"] * 4


def test_a_number_that_a_string_chooses_can_be_a_specialization_constant(ktune):
    body = "layout(constant_id = 1) const float FACTOR = 0;" + TWICE.replace("2 * x", "FACTOR * x")
    write(ktune, body, stage={"defines": {"FACTOR": "2 if device.backend == 'vulkan' else 3"}})
    assert statuses(sweep(ktune)) == ["ok"]
