"""Includes that only a compiler could decide, and the version hash that follows them."""

import shutil

import pytest
from sources import compiled, is_tuned, kernel, refusal, tune, write_template

pytestmark = pytest.mark.usefixtures("nvrtc")

QUOTE = "#define QUOTE_(x) #x\n#define QUOTE(x) QUOTE_(x)\n"
QUOTE += "#define JOIN_(a, b) a##b\n#define JOIN(a, b) JOIN_(a, b)\n"
HEADERS = {"sizes/size_1.h": "#pragma once\nenum { SIZE = 40 };\n", "sizes/size_2.h": "enum { SIZE = 80 };\n"}
# Each finds size_2.h where P is 2.
WAYS = {
    "a macro": ('#define HEADER "sizes/size_2.h"\n#include HEADER\n', []),
    "pasted from a parameter": (QUOTE + "#include QUOTE(sizes/JOIN(size_, P).h)\n", []),
    "in angle brackets": ("#define IN(name) <sizes/name.h>\n#include IN(size_2)\n", ["-I", "."]),
    "chosen by #if": (
        '#if P == 1\n#define HEADER "sizes/size_1.h"\n#else\n#define HEADER "../src/sizes/size_2.h"\n#endif\n'
        "#include HEADER\n",
        [],
    ),
    "defined in another computed include": ('#define FIRST "first.h"\n#include FIRST\n#include SECOND\n', []),
    "from an option": ("#include HEADER\n", ['-DHEADER="size_2.h"', "-isystem", "sizes"]),
    "before the source": ("", ["-include", "sizes/size_2.h"]),
    "if it exists": ('#if __has_include("sizes/size_2.h")\n#include "sizes/size_2.h"\n#endif\n', []),
    "the next of its name": ("#include <size_2.h>\n", ["-Iwrapper", "-Isizes"]),
}


def write_project(ktune, way, **stage):
    start, options = WAYS[way]
    others = {
        "first.h": '#define SECOND "sizes/size_2.h"\n',
        "wrapper/size_2.h": "#include_next <size_2.h>\n",
    }
    for name, content in (HEADERS | others | {"k.cu": start + kernel("SIZE")}).items():
        ktune.write(f"src/{name}", content)
    ktune.folder /= "src"
    write_template(ktune, {"P": [1, 2]}, options=options, **stage)


@pytest.mark.parametrize("compiler", ["nvrtc", "nvcc"])
@pytest.mark.parametrize("way", WAYS)
def test_both_compilers_follow_it(ktune, way, compiler):
    write_project(ktune, way, compiler=compiler)
    assert compiled(ktune, "--where", "P == 2") == (80, compiler)


@pytest.mark.parametrize("way", WAYS)
def test_the_version_follows_the_header_and_not_its_place_or_the_compilers(ktune, way):
    write_project(ktune, way)
    tune(ktune)
    ktune.folder = shutil.copytree(ktune.folder, ktune.folder.parent / "moved" / "src")
    ktune.write("sizes/unused.h", "// nothing includes it\n")
    assert is_tuned(ktune)
    ktune.write("sizes/size_2.h", "enum { SIZE = 88 };\n")
    assert not is_tuned(ktune)


def test_a_computed_system_header_sees_none_of_the_templates_macros(ktune):
    ktune.write("k.cu", "#define STD(name) <cuda/std/name>\n#include STD(array)\n" + kernel("size"))
    write_template(ktune, {"size": [48]})
    assert compiled(ktune)[0] == 48


def test_folders_are_searched_in_nvccs_order_and_when_cannot_choose_among_them(ktune):
    ktune.write("system/size.h", "#define SIZE 40\n")
    ktune.write("own/size.h", "#define SIZE 80\n")
    ktune.write("k.cu", "#include <size.h>\n" + kernel("SIZE"))
    write_template(ktune, options=["-isystem", "system", "-Iempty,own"])
    assert compiled(ktune)[0] == 80
    write_template(ktune, options=[{"option": "-Isystem", "when": "P == 1"}, "-Iown"])
    assert "cannot choose between system/size.h and own/size.h" in refusal(ktune)


def test_a_folder_with_the_name_of_a_header_is_passed_over(ktune):
    ktune.write("include/memory/pool.h", "")
    ktune.write("k.cu", "#include <memory>\n" + kernel("P"))
    write_template(ktune, options=["-Iinclude"])
    assert compiled(ktune)[0] == 64


def test_headers_too_many_for_one_text_are_compiled_as_files(ktune):
    for i in range(40):
        ktune.write(f"{i}.h", "#pragma once\n" + f'#include "{i + 1}.h"\n' * 2)
    ktune.write("40.h", "#define SIZE 56\n")
    ktune.write("k.cu", '#include "0.h"\n' + kernel("SIZE"))
    write_template(ktune)
    assert compiled(ktune)[0] == 56


def test_a_missing_header_is_named_at_the_users_line(ktune):
    ktune.write("k.cu", '\n#include "a.h"\n' + kernel("P"))
    ktune.write("a.h", '\n\n#include "absent.h"\n')
    write_template(ktune)
    told = refusal(ktune)
    assert "a.h:3:" in told and "absent.h" in told and "ktune-" not in told


def test_opencl_follows_a_macro_that_names_one_file(ktune):
    ktune.write("value.h", "#define VALUE 7\n")
    body = "#include HEADER\n__kernel void k(__global char *y) { y[get_global_id(0)] = VALUE; }\n"
    ktune.write("k.cl", '#define HEADER "value.h"\n' + body)
    write_template(ktune, top={"verify": {"y": {"expect": 7}}}, source="k.cl", grid=32)
    assert ktune.json("tune", "k.json")["best"]
    ktune.write("k.cl", '#if P\n#define HEADER "value.h"\n#else\n#define HEADER "b.h"\n#endif\n' + body)
    assert "k.cl:6: #include needs" in ktune.run("tune", "k.json", status=2).stderr
