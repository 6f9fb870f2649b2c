"""Lists of sources, `code` and `override`, and names that a source uses for things of its own."""

import re

import pytest
from sources import H100, compiled, is_tuned, kernel, refusal, tune, write_template

pytestmark = pytest.mark.usefixtures("nvrtc")

BOTH = pytest.mark.parametrize("compiler", ["nvrtc", "nvcc"])
OVERRIDDEN = {"P": {"values": [72], "override": True}}
OWN_VALUES = {
    "a macro": "#define P 16\n",
    "a macro defined twice": "#define P 8\n#undef P\n#define P \\\n 16 /* a comment\n goes on */\n",
    "a macro in a guarded header": '#include "own.h"\n',
    "a constant": "const int FIRST = 1, P = (FIRST,\n 16), LAST = 2;\n",
    "a constant in braces": "constexpr unsigned P{16};\n",
    "a computed constant": "constexpr int W = 8, P = 2 * W;\n",
    "a constant under an #if": "#if __cplusplus\nconstexpr int P(16);\n#endif\n",
    "a macro after an argument of its name": "__device__ int f(int P) { return P; }\n#define P 16\n",
    "an enumerator": "enum { P = 16, LAST };\n",
}


@BOTH
def test_a_list_of_files_and_code_are_compiled_as_one(ktune, compiler):
    ktune.write("settings.h", "#define SIZE (P + 8)")
    ktune.write("src/k.cu", kernel("SIZE + N", head="template <int N>"))
    code = ["constexpr int MORE = 2 * P;"]
    write_template(ktune, source=["settings.h", "src/k.cu"], code=code, entry="k<MORE>", compiler=compiler)
    assert compiled(ktune)[0] == 200


def test_code_needs_no_file_and_tells_its_language(ktune):
    ktune.write("size.h", "#define SIZE P\n")
    write_template(ktune, source=None, code='#include "size.h"\n' + kernel("SIZE"))
    assert compiled(ktune)[0] == 64
    for head in ("kernel void k(global", "KERNEL void k(GLOBAL"):
        code = [head + " char *y)", "{ for (int i = 0; i < 1024; i++) y[i] = P; }"]
        write_template(ktune, top={"verify": {"y": {"expect": "P"}}}, source=None, code=code, block=1)
        assert ktune.json("tune", "k.json", "--device", "opencl:0")["best"]


def test_an_error_in_code_has_its_line_and_an_edit_changes_the_version(ktune):
    write_template(ktune, source=None, code={"cuda": kernel("P")})
    tune(ktune)
    assert is_tuned(ktune)
    write_template(ktune, source=None, code={"cuda": "\n\n" + kernel("missing")})
    assert not is_tuned(ktune)
    assert "k.json#code1.cu(3): error" in refusal(ktune)


@pytest.mark.parametrize(
    ("stage", "cause"),
    [
        ({"source": []}, "at least one file"),
        ({"source": ["k.cu", "k.cl"]}, "of one language"),
        ({"source": ["k.cu", 3]}, "source[1]"),
        ({"source": ["k.cu", "absent.h"]}, "absent.h"),
        ({"source": None, "code": "int x;"}, '{"cuda": ...}'),
        ({"source": None, "code": ["a", 1]}, "code[1]"),
        ({"source": None}, "'source' is missing"),
    ],
)
def test_a_mistake_in_these_keys_is_named(ktune, stage, cause):
    ktune.write("k.cu", kernel("P"))
    write_template(ktune, **stage)
    assert cause in refusal(ktune)


@BOTH
@pytest.mark.parametrize("own", OWN_VALUES)
def test_override_replaces_the_sources_value_and_keeps_its_lines(ktune, own, compiler):
    ktune.write("own.h", "#ifndef OWN_H\n#define OWN_H\n#define P 16\n#endif\n")
    line = OWN_VALUES[own].count("\n") + 1
    ktune.write("k.cu", OWN_VALUES[own] + f'static_assert(__LINE__ == {line}, "");\n' + kernel("P"))
    write_template(ktune, OVERRIDDEN, compiler=compiler)
    assert compiled(ktune)[0] == 72


@BOTH
@pytest.mark.parametrize("own", OWN_VALUES)
def test_without_override_the_error_suggests_it(ktune, own, compiler):
    ktune.write("own.h", "#ifndef OWN_H\n#define OWN_H\n#define P 16\n#endif\n")
    ktune.write("k.cu", OWN_VALUES[own].replace("FIRST,\n", "") + kernel("P"))
    write_template(ktune, compiler=compiler)
    told = refusal(ktune)
    assert re.search(r"(own\.h|k\.cu)[:(][1-3]", told)
    # NVRTC's text is not edited under an #if, so there the error is the compiler's own.
    assert "override" in told or (own, compiler) == ("a constant under an #if", "nvrtc")


@pytest.mark.parametrize(
    "own", ["#define P 2\n", "#ifndef P\n#define P 2\n#endif\n", "__constant int P = 2;\n"]
)
def test_a_reference_keeps_the_sources_own_value(ktune, own):
    ktune.write("k.cl", own + "__kernel void k(__global char *y) { y[get_global_id(0)] = P; }\n")
    reference = {"source": "k.cl", "entry": "k", "arguments": ["y"], "block": 32, "grid": 32}
    parameters = {"P": {"values": [1, 2, 3], "override": "ifndef" not in own}}
    write_template(ktune, parameters, {"verify": {"y": {"reference": [reference]}}}, **reference)
    sweep = ktune.json("tune", "k.json", "--strategy", "exhaustive")
    assert {trial["config"]["P"]: trial["status"] for trial in sweep["trials"]} == {
        1: "wrong",
        2: "ok",
        3: "wrong",
    }


def test_a_setting_can_override_too(ktune):
    ktune.write("k.cu", "#define REAL float\n" + kernel("P * sizeof(REAL)"))
    write_template(ktune, top={"settings": {"REAL": {"default": "float", "override": True}}})
    assert compiled(ktune, "--set", "REAL=double")[0] == 512


@BOTH
@pytest.mark.parametrize(
    "own",
    [
        "__device__ int twice(int block_size) { return 2 * block_size; }\n",
        "struct shape { int block_size; };\n__device__ int of(shape s) { return s.block_size; }\n",
        "void launch(int block_size) { const int grid = 1024 / block_size; }\n",
        "int main() { const int block_size = 128; return block_size; }\n",
    ],
)
def test_a_name_that_the_source_declares_is_no_macro_there(ktune, own, compiler):
    ktune.write("k.cu", own + kernel("N", head="template <int N>"))
    write_template(ktune, {"block_size": [96]}, entry="k<block_size>", block="block_size", compiler=compiler)
    assert compiled(ktune)[0] == 96


def test_a_header_may_declare_a_name_that_the_kernel_takes_as_a_macro(ktune):
    ktune.write("pair.h", "template <class T, int P> struct pair { T items[P]; };\n")
    ktune.write("k.cu", '#include "pair.h"\n' + kernel("sizeof(pair<T, 2>) + P"))
    write_template(ktune, top={"settings": {"T": "double"}})
    assert compiled(ktune)[0] == 80


@BOTH
def test_an_argument_hides_the_macro_only_in_its_function(ktune, compiler):
    before = "struct S { int a; __device__ S(int P) : a{1} { a = P; } };\n"
    before += "namespace n { __device__ int f(int P) {\n"
    after = 'return P; } }\nstatic_assert(__LINE__ == 4, "");\n#if P == 64\n'
    ktune.write("k.cu", before + after + kernel("P") + "#endif\nvoid launch(int P) { k<<<1, P>>>(0); }\n")
    write_template(ktune, compiler=compiler)
    assert compiled(ktune) == (64, compiler)


def test_a_name_in_a_macros_argument_is_no_declaration(ktune):
    ktune.write("k.cu", "#define IGNORE(x)\n" + kernel("P").replace("__syncthreads();", "IGNORE(P = 3)"))
    write_template(ktune, compiler="nvrtc")
    assert compiled(ktune)[0] == 64


def test_a_parameter_that_cannot_reach_the_code_gets_a_warning(ktune):
    ktune.write("k.cu", "\n" + kernel("P", head="template <int P = 16>"))
    for entry, warns in (("k<>", True), ("k<P>", False)):
        write_template(ktune, entry=entry)
        told = ktune.run("plan", "k.json", "--compile", *H100).stderr
        assert ("P does not reach the code, since k.cu:2" in told) == warns


def test_an_error_that_a_hidden_macro_causes_names_the_declaration(ktune):
    ktune.write("k.cu", "\nstruct S { int P; };\n" + kernel("P"))
    write_template(ktune)
    assert "k.cu:2 declares the name P" in refusal(ktune)


def test_an_alias_and_not_a_derived_constant_is_overridden(ktune):
    own = "using T = char;\nstruct A { static constexpr int P = 1; };\nstruct B { enum { P = 2 * A::P }; };\n"
    ktune.write("k.cu", own + kernel("B::P * sizeof(T)"))
    write_template(ktune, OVERRIDDEN | {"T": {"values": ["float"], "override": True}})
    assert compiled(ktune)[0] == 2 * 72 * 4


def test_overriding_a_constant_changes_the_version(ktune):
    ktune.write("k.cu", "__device__ int f(int n) { const int P = n; return P; }\n" + kernel(8))
    write_template(ktune, {"P": [72]})
    tune(ktune)
    write_template(ktune, OVERRIDDEN)
    assert not is_tuned(ktune)


@BOTH
def test_directives_in_a_raw_string_and_after_a_digit_separator_are_read_as_a_compiler_does(ktune, compiler):
    ktune.write("size.h", "#define SIZE P\n")
    raw = 'constexpr char text[] = R"x(\n#define P 1\n/* )x";\n#include "size.h"\n'
    ktune.write("k.cu", raw + "const int many = 1'000; /*\n#define P 2\n*/\n" + kernel("SIZE"))
    write_template(ktune, compiler=compiler)
    assert compiled(ktune)[0] == 64
