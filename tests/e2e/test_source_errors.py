"""An error in a source is the source's fault, and one in some configurations is theirs."""

import pytest
import simulation
from conftest import write_broken_reference
from sources import DRIVER, NO_NVCC, compiled, kernel, refusal, write_template

pytestmark = pytest.mark.usefixtures("nvrtc")

TWO_ERRORS = "__kernel void k(__global char *y) {\n y[P] = first_missing;\n y[0] = second_missing; }\n"


def stored(ktune):
    return ktune.json("db", "list")["measurements"]


def write_opencl(ktune, source, values):
    ktune.write("k.cl", source)
    write_template(ktune, {"P": {"values": values, "default": 0}}, source="k.cl", block=1)


def test_tune_shows_every_error_once_and_stores_nothing(ktune):
    write_opencl(ktune, TWO_ERRORS, "range(200)")
    told = ktune.run("tune", "k.json", status=2).stderr
    assert "the source does not compile" in told
    assert told.count("k.cl:2:") == 1 and told.count("k.cl:3:") == 1
    assert stored(ktune) == 0


def test_a_reference_fails_before_any_trial(ktune):
    write_broken_reference(ktune)
    told = ktune.run("tune", "t.json", status=2).stderr
    assert "the reference does not compile" in told and "second fault" in told
    assert stored(ktune) == 0


@pytest.mark.parametrize(
    "guard",
    ["#if P != 150\n#error not this one\n#endif\n", "char check[P == 150 ? 1 : -1];", "int x = MISSING_(P);"],
)
def test_an_error_that_depends_on_the_values_is_the_configurations(ktune, guard):
    names = "#define JOIN(p) v##p\n#define MISSING_(p) JOIN(p)\nenum { v150 };\n"
    body = f"__kernel void k(__global char *y) {{\n{guard}\nfor (int i = 0; i < 1024; i++) y[i] = i; }}\n"
    write_opencl(ktune, names + body, "range(200)")
    sweep = ktune.json("tune", "k.json", "--where", "P in [0, 150]")
    assert sweep["best"]["config"] == {"P": 150}
    assert [trial["status"] for trial in sweep["trials"]] == ["compile", "ok"]


def test_compile_failures_are_tried_again_until_something_is_correct(ktune):
    ktune.write(
        "k.cu", "#if P == 64\n#include <type_traits>\nusing yes = std::true_type;\n#endif\n" + kernel("P")
    )
    write_template(ktune, {"P": {"values": [64, 96], "default": 96}})
    ktune.run("tune", "k.json", "--where", "P == 64", env=DRIVER | NO_NVCC, status=1)
    assert stored(ktune) == 1
    sweep = ktune.json("tune", "k.json", env=DRIVER)
    assert [trial["status"] for trial in sweep["trials"]] == ["ok", "ok"]


def test_a_failing_default_does_not_stop_a_plan(ktune):
    ktune.write("k.cu", "#if P == 64\nint x = missing;\n__device__ int z = missing;\n#endif\n" + kernel("P"))
    write_template(ktune, {"P": {"values": [64, 96], "default": 64}})
    assert compiled(ktune)[0] == 96


def test_an_assertion_that_no_configuration_meets_is_the_sources_error(ktune):
    ktune.write("k.cu", 'static_assert(P > 100, "too small");\n' + kernel("P"))
    write_template(ktune, {"P": [32, 64]})
    told = refusal(ktune)
    assert "in any of the 2 configurations" in told and "too small" in told


def test_a_stage_that_the_default_lacks_is_checked_too(ktune):
    ktune.write("k.cu", kernel("P"))
    ktune.write("rare.cu", kernel("missing"))
    stages = [
        {"source": name, "entry": "k", "arguments": ["y"], "block": 32, "grid": 1, "when": when}
        for name, when in (("k.cu", "P < 50"), ("rare.cu", "P == 50"))
    ]
    write_template(ktune, {"P": {"values": "range(32, 51)", "default": 32}}, {"stages": stages})
    assert "stages[1]: the source does not compile" in refusal(ktune)


def test_plan_compiles_the_reference(ktune):
    ktune.write("k.cu", kernel("P"))
    ktune.write("slow.cu", kernel("undeclared"))
    reference = {"source": "slow.cu", "entry": "k", "arguments": ["y"], "block": 32, "grid": 1}
    write_template(ktune, top={"verify": {"y": {"reference": [reference]}}})
    told = refusal(ktune)
    assert "the reference does not compile" in told and 'slow.cu(1): error: identifier "undeclared"' in told


def test_a_long_log_is_cut_at_a_line_and_says_so(ktune):
    ktune.write(
        "k.cu", kernel("P") + "".join(f"__device__ int x{i} = {'long_name_' * 9}{i};\n" for i in range(90))
    )
    write_template(ktune, compiler="nvrtc")
    told = refusal(ktune)
    assert "k.cu(33): error" in told and told.endswith(" more lines]\n")


def test_queue_add_compiles_for_the_jobs_device_and_queues_nothing_broken(ktune, postgres):
    ktune.env["KTUNE_REMOTE"] = postgres.new_database()
    ktune.write("k.cu", '#if __CUDA_ARCH__ < 900\n#error "needs Hopper"\n#endif\n' + kernel("P"))
    write_template(ktune, compiler="nvrtc")
    assert "needs Hopper" in ktune.run("queue", "add", "k.json", "--on", "a100", status=2).stderr
    assert ktune.json("queue", "list")["jobs"] == []
    ktune.run("queue", "add", "k.json", "--on", "h100")
    ktune.run("queue", "add", "k.json")
    ktune.run("queue", "add", "k.json", "--on", "a100", env={"KTUNE_NVRTC": "absent", "KTUNE_CACHE": ""})
    assert len(ktune.json("queue", "list")["jobs"]) == 3


def test_a_job_carries_its_computed_includes_to_the_node(ktune, postgres):
    ktune.env["KTUNE_REMOTE"] = postgres.new_database()
    simulation.write_sources(ktune.folder)
    ktune.write("twice.cu", '#define HEADER "more.h"\n#include HEADER\nint x = MORE;\n' + simulation.SOURCE)
    header = ktune.write("more.h", "#define MORE 1\n")
    ktune.run("queue", "add", ktune.write("t.json", simulation.variants(1)))
    header.unlink()
    ktune.run("work", env=DRIVER)
    assert [job["state"] for job in ktune.json("queue", "list")["jobs"]] == ["done"]


MISMATCHES = {
    "a type that only the compiler can work out": ("decltype(1.0f * 2) *y", "takes `float *y`"),
    "a parameter under the compiler's own macro": (
        "char *y\n#if __CUDA_ARCH__ >= 900\n, int n\n#endif\n",
        "takes 2 arg",
    ),
    "a C++ template by value": ("pair<double> y", "they have 16 and 8 bytes"),
}


@pytest.mark.parametrize("compiler", ["nvrtc", "nvcc"])
@pytest.mark.parametrize("name", MISMATCHES)
def test_the_signature_is_the_compilers(ktune, name, compiler):
    parameters, cause = MISMATCHES[name]
    ktune.write(
        "k.cu", f"template <class T> struct pair {{ T a, b; }};\n__global__ void k({parameters}) {{}}\n"
    )
    write_template(ktune, compiler=compiler)
    assert cause in refusal(ktune)


@pytest.mark.parametrize("compiler", ["nvrtc", "nvcc"])
@pytest.mark.parametrize(
    "parameter", ["void *y", "struct opaque *y", "char (*y)[4]", "char *__restrict__ const y", "char &y"]
)
def test_every_kind_of_pointer_takes_a_buffer(ktune, parameter, compiler):
    ktune.write("k.cu", f"struct opaque;\n__global__ void k({parameter}) {{}}\n")
    write_template(ktune, compiler=compiler)
    assert compiled(ktune) == (0, compiler)


def test_a_plan_shows_only_the_first_causes_that_rule_configurations_out(ktune):
    errors = "".join(f"#if P == {p}\n#error no {p}\n#endif\n" for p in range(1, 8))
    ktune.write("k.cu", errors + kernel("P"))
    write_template(ktune, {"P": {"values": list(range(1, 9)), "default": 1}})
    told = ktune.run("plan", "k.json", "--compile", "--device", "profile:h100").stderr
    assert (told.count("ruled out"), told.count("for other causes")) == (3, 1)
