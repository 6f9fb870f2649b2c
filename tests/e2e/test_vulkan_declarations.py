"""ktune's own declarations of Vulkan, against the real header."""

import re
import subprocess

from conftest import ROOT

OURS = ROOT / "device/vulkan/declarations.h"
TEXT = OURS.read_text()
REAL = subprocess.check_output(["cc", "-E", "-dD", "-"], input="#include <vulkan/vulkan_core.h>", text=True)
# Of extensions that are newer than Debian 12's header. A newer one has them, and they are then compared.
RECENT = "BFLOAT16|FLOAT8|ROTATE|RECONVERGENCE|COOPERATIVE_MATRIX|FLOAT_CONTROLS_2|EXPECT_ASSUME"


def printed(folder, header, expressions):
    lines = "".join(f'printf("%lld\\n", (long long)({expression}));\n' for expression in expressions)
    code = f"#include <stdio.h>\n#include <{header}>\nint main(void) {{\n{lines}}}\n"
    subprocess.run(["cc", "-x", "c", "-", "-o", folder / "print"], input=code, text=True, check=True)
    return dict(zip(expressions, map(int, subprocess.check_output(folder / "print").split()), strict=True))


def test_constants_and_layouts_are_the_real_ones(tmp_path):
    constants = re.findall(r"^    (VK_\w+) = ", TEXT, re.M)
    expressions = [
        name for name in constants if re.search(rf"\b{name}\b", REAL) or not re.search(RECENT, name)
    ]
    for members, struct in re.findall(r"typedef struct \{(.*?)\} (\w+);", TEXT, re.S):
        expressions.append(f"sizeof({struct})")
        for member in re.findall(r"(\w+)(?:\[\d+\])?[,;]", members.replace("VK_CHAINED", "sType, pNext")):
            if not member.startswith("unused"):
                expressions += [f"offsetof({struct}, {member})", f"sizeof((({struct} *)0)->{member})"]
    assert len(expressions) > 500
    assert printed(tmp_path, OURS, expressions) == printed(tmp_path, "vulkan/vulkan_core.h", expressions)


def test_features_have_their_places(tmp_path):
    places = {
        f"offsetof(VkPhysicalDevice{struct}, {'features.' * (struct == 'Features2')}{member})": 16
        + 4 * int(index)
        for struct, member, index in re.findall(r"X\((\w*Features\d?), (\w+), (\d+)\)", TEXT)
    }
    assert len(places) > 20
    assert printed(tmp_path, "vulkan/vulkan_core.h", list(places)) == places


def test_functions_take_what_the_real_ones_do(tmp_path):
    """A pointer to void may stand for any pointer, and an integer for any type of its width."""
    pairs = []
    for result, name, listed in re.findall(r"X\(([\w *]+), (\w+), \((.*?)\)\)", TEXT):
        real_result, real_listed = re.search(rf"(\w+)\s+vk{name}\((.*?)\);", REAL, re.S).groups()
        theirs = [re.sub(r"\w+$", "", parameter).strip() for parameter in real_listed.split(",")]
        pairs += zip([result, *listed.split(", ")], [real_result, *theirs], strict=True)
    differing = {(ours, theirs) for ours, theirs in pairs if ours.replace(" ", "") != theirs.replace(" ", "")}
    assert len(pairs) > 200
    assert all(re.fullmatch(r"(const )?void \*|uint(32|64)_t", ours) for ours, _ in differing)
    widths = [f"sizeof({ours}) == sizeof({theirs})" for ours, theirs in differing]
    assert printed(tmp_path, "vulkan/vulkan_core.h", widths) == dict.fromkeys(widths, 1)
