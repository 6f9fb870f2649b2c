"""Our declarations of ROCm's libraries, against the headers and the libraries that ./dev installs."""

import re
import subprocess

import pytest
from conftest import ROCM, ROOT

DECLARATIONS = (ROOT / "device/hip/declarations.h").read_text()


def compile_against(headers, part, folder=ROOT):
    command = ["cc", "-fsyntax-only", f"-I{folder}", "-isystem", headers, f"-DCHECK_{part}"]
    source = ROOT / "tests/backend/hip_declarations.c"
    return subprocess.run([*command, source], capture_output=True, text=True, check=False)


@pytest.mark.parametrize(("version", "part"), [(5, "RUNTIME"), (5, "HIPRTC"), (6, "COMGR")])
def test_the_declarations_match_the_headers(version, part):
    done = compile_against(ROCM / f"rocm{version}/include", part)
    assert done.returncode == 0, done.stderr


def test_a_wrong_declaration_is_found(tmp_path):
    (tmp_path / "device/hip").mkdir(parents=True)
    wrong = DECLARATIONS.replace("WarpSize, 87", "WarpSize, 86").replace(
        "(void **, size_t)", "(void **, int)"
    )
    (tmp_path / "device/hip/declarations.h").write_text(wrong)
    errors = compile_against(ROCM / "rocm5/include", "RUNTIME", tmp_path).stderr
    assert "hipDeviceAttributeWarpSize differs" in errors and "(hipMalloc) differs" in errors


def test_the_libraries_of_rocm_6_export_every_function():
    wanted = set(re.findall(r"X\([^,]+, \w+, (\w+), [01], \(", DECLARATIONS))
    libraries = [ROCM / f"rocm6/lib/lib{name}.so" for name in ("amdhip64", "hiprtc", "amd_comgr")]
    exported = subprocess.check_output(["nm", "-D", "--defined-only", *libraries], text=True)
    assert len(wanted) > 40 and wanted <= set(re.findall(r" T (\w+)", exported))
