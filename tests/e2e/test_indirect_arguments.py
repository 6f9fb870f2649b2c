"""Pointers and textures, with the kernels of tests/gpu/indirect.cu on the test-only CUDA driver."""

import json
import shutil

import numpy as np
import pytest
from conftest import ROOT

FOLDER = ROOT / "tests/gpu"
KERNELS = ["batched", "weighted", "linked", "sampled"]


def load(ktune, name, **changes):
    """The template, with more keys for some arguments. None removes a key."""
    shutil.copy(FOLDER / "indirect.cu", ktune.folder)
    template = json.loads((FOLDER / f"{name}.json").read_text())
    for argument, keys in changes.items():
        merged = template["arguments"].get(argument, {}) | keys
        template["arguments"][argument] = {key: value for key, value in merged.items() if value is not None}
    return template


def tune(gpu, template):
    return gpu.json("tune", gpu.write("t.json", template), "--strategy", "exhaustive", status=None)


def statuses(gpu, template):
    return {trial["status"] for trial in tune(gpu, template)["trials"]}


def plan(ktune, template, *flags, **options):
    return ktune.run("plan", ktune.write("t.json", template), "--device", "profile:h100", *flags, **options)


@pytest.mark.parametrize("name", KERNELS)
def test_each_kind_is_tuned_and_verified(gpu, name):
    assert statuses(gpu, load(gpu, name)) == {"ok"}


@pytest.mark.parametrize("name", KERNELS)
def test_each_kind_matches_the_signature_that_nvrtc_reports(ktune, nvrtc, name):
    assert "registers" in plan(ktune, load(ktune, name), "--compile").stdout


@pytest.mark.parametrize(
    "name, changes",
    [
        ("batched", {"ys": {"value": "y + i * n"}}),
        ("linked", {"end": {"value": "x + 2"}}),
        ("sampled", {"image": {"address_mode": "mirror"}}),
        ("sampled", {"image": {"filter_mode": "point"}}),
        ("sampled", {"image": {"normalized_coordinates": False}}),
        ("sampled", {"pitched": {"address_mode": "clamp"}}),
    ],
)
def test_another_pointer_or_mode_gives_other_results_and_another_version(gpu, name, changes):
    assert statuses(gpu, load(gpu, name)) == {"ok"}
    assert statuses(gpu, load(gpu, name, **changes)) == {"wrong"}


@pytest.mark.parametrize(
    "value, complaint",
    [
        ("y + i * n + 1", "wrote y[24000], outside"),
        ("odd + i // 2 * n", 'changed odd, whose access is \\"in\\"'),
    ],
)
def test_buffers_behind_pointers_are_guarded(gpu, value, complaint):
    assert complaint in json.dumps(tune(gpu, load(gpu, "batched", ys={"value": value})))


def test_pointers_and_textures_follow_buffers_that_change_with_the_configuration(gpu):
    longer = {"count": "m * n + BLOCK * 1000"}
    assert statuses(gpu, load(gpu, "weighted", x=longer, shift=longer)) == {"ok"}


def test_a_list_points_to_several_buffers(gpu):
    template = load(gpu, "batched", xs={"value": ["even", "odd", "even + n"]})
    template["problem"]["batch"] = 3
    assert statuses(gpu, template) == {"ok"}


def test_a_data_file_supplies_only_the_fields_that_are_not_pointers(gpu):
    np.save(
        gpu.folder / "nodes.npy", np.array([(i, 0) for i in range(100)], [("value", "f4"), ("sum", "f4")])
    )
    template = load(gpu, "linked")
    template["verify"]["nodes"]["expect"]["sum"] = "i + 1 if i < n - 1 else x[3]"
    sweep = gpu.json("tune", gpu.write("t.json", template), "--input", "nodes=nodes.npy")
    assert {trial["status"] for trial in sweep["trials"]} == {"ok"}


def test_a_reference_takes_pointers_and_is_run_again_when_a_parameter_moves_them(gpu):
    template = load(gpu, "linked", end={"value": "x + BLOCK // 32"})
    template["verify"]["nodes"] = {"reference": [template["stages"][0] | {"block": 128, "grid": 1}]}
    assert statuses(gpu, template) == {"ok"}


def test_an_array_is_copied_after_the_stage_that_writes_its_buffer(gpu):
    scratch = {"type": "float", "count": "w * h", "access": "scratch"}
    template = load(gpu, "sampled", copy=scratch, image={"texture": "copy"}, pairs={"texture": "copy"})
    template["arguments"] |= {
        "one": {"type": "float", "value": 1},
        "all": {"type": "int32", "value": "w * h"},
    }
    code = 'extern "C" __global__ void scale(float *y, const float *x, float a, int n) {}'
    first = {"code": {"cuda": code}, "entry": "scale", "arguments": ["copy", "x", "one", "all"]}
    template["stages"].insert(0, first | {"block": 512, "grid": 1})
    assert statuses(gpu, template) == {"ok"}
    assert json.loads(plan(gpu, template, "--json").stdout)["workspace_bytes"] == 1536


@pytest.mark.parametrize(
    "name, changes, message",
    [
        (
            "batched",
            {"ys": {"value": "y + (i + 2) * n"}},
            "ys: value: at i = 599: it points to y[24040], outside",
        ),
        ("batched", {"ys": {"value": "y - 1"}}, "it points to y[-1]"),
        ("batched", {"ys": {"value": "y + even"}}, "a pointer is a buffer plus a number of elements"),
        ("batched", {"ys": {"value": "i + 1"}}, "a pointer is a buffer plus a number of elements"),
        ("batched", {"ys": {"value": "y + i / 2"}}, "divide with //"),
        ("batched", {"ys": {"value": "y + length"}}, "'length' is neither a buffer nor a texture"),
        ("batched", {"ys": {"value": ["y", "y"]}}, "the list has 2 values, and the buffer has 600"),
        ("batched", {"ys": {"value": None, "access": "in"}}, 'it needs a "fill" that says where they point'),
        ("linked", {"nodes": {"fill": {"value": 1}}}, "the field 'next' has no value"),
        ("linked", {"nodes": {"fill": "random"}}, "Node has pointers"),
        ("weighted", {"rows": {"value": {"data": "x", "weight": "random"}}}, "it cannot be random"),
        (
            "weighted",
            {"rows": {"value": {"data": "shifts + 1", "weight": 1}}},
            "value.data: at i = 0: shifts is a",
        ),
        (
            "sampled",
            {"image": {"height": "h + 1"}},
            "image: it has 350 texels of float, and x holds only 300",
        ),
        ("sampled", {"image": {"type": "double"}}, "is never double"),
        ("sampled", {"image": {"type": "bfloat16"}}, "is never bfloat16"),
        ("sampled", {"image": {"type": "int32"}}, "integers are filtered only"),
        ("sampled", {"image": {"read_mode": "normalized_float"}}, "only integers of 8 or 16 bits"),
        ("sampled", {"image": {"address_mode": ["wrap"]}}, "a list of 2"),
        ("sampled", {"image": {"texture": "width"}}, "'width' is not a buffer of numbers"),
        ("sampled", {"image": {"width": None}}, "the key 'width' is missing"),
        ("sampled", {"pairs": {"filter_mode": "linear"}}, 'filter_mode: needs a "width"'),
        ("sampled", {"volume": {"pitch": 64}}, "no depth, has a pitch"),
        ("sampled", {"pitched": {"pitch": 32}}, "pitch: 32 is not from 50"),
    ],
)
def test_a_mistake_is_named_without_a_device(gpu, name, changes, message):
    assert message in plan(gpu, load(gpu, name, **changes), "--compile", status=2).stderr


@pytest.mark.parametrize(
    "changes, message",
    [
        (
            {"pitched": {"pitch": "w"}},
            "pitched: its pitch is 50 bytes, and the device needs a multiple of 32",
        ),
        (
            {"x": {"count": 40000}, "image": {"width": 20000, "height": 2}},
            "its width is 20000, and the device",
        ),
    ],
)
def test_a_texture_beyond_the_devices_limits_is_no_fault_of_a_configuration(gpu, changes, message):
    assert message in gpu.run("tune", gpu.write("t.json", load(gpu, "sampled", **changes)), status=2).stderr
    assert gpu.json("db", "list")["measurements"] == 0


@pytest.mark.parametrize(
    "position, argument, message",
    [
        (1, "x", 'a texture object a "texture"'),
        (0, "image", "passes a texture of x"),
        (5, "pairs", "types differ"),
    ],
)
def test_a_texture_goes_only_to_a_texture_parameter(ktune, nvrtc, position, argument, message):
    template = load(ktune, "sampled")
    template["stages"][0]["arguments"][position] = argument
    assert message in plan(ktune, template, "--compile", status=2).stderr


def test_a_struct_with_pointers_must_have_the_compilers_size(ktune, nvrtc):
    template = load(ktune, "linked")
    template["structs"]["Node"]["more"] = "double"
    assert "they have 16 and 24 bytes" in plan(ktune, template, "--compile", status=2).stderr


@pytest.mark.parametrize(
    "name, message",
    [
        ("batched", "arguments.ys: OpenCL buffers have no address"),
        ("sampled", "arguments.pairs: ktune passes no"),
    ],
)
def test_opencl_refuses_them_by_name(ktune, name, message):
    template = load(ktune, name)
    template["stages"][0]["source"] = ktune.write("k.cl", f"__kernel void {name}() {{}}").name
    assert message in ktune.run("tune", ktune.write("t.json", template), status=2).stderr
