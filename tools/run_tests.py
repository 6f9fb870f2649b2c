"""Runs the C test programs beside the end-to-end and Python tests, and counts their cases.
A skipped test has checked nothing, so it is named and counts as failed.

usage: run_tests.py BUILD [PYTEST ARGUMENTS]
"""

import json
import os
import re
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

ROOT = Path(__file__).resolve().parent.parent


@dataclass
class Results:
    passed: int = 0
    failed: int = 0
    skipped: list[str] = field(default_factory=list)

    def __add__(self, other: "Results") -> "Results":
        return Results(self.passed + other.passed, self.failed + other.failed, self.skipped + other.skipped)


def read_program(record: dict[str, Any]) -> Results:
    """The cases of one meson test. A program that prints neither cmocka's lines nor TAP is one case."""
    output = record.get("stdout") or ""

    def lines(pattern: str) -> list[str]:
        return re.findall(pattern, output, re.MULTILINE)

    started = len(lines(r"\[ RUN      \]|^(?:not )?ok \d+ "))
    passed = len(lines(r"\[       OK \]|^ok \d+ (?!.*# SKIP)"))
    # cmocka names the skipped cases again in its summary, under a heading.
    cases = lines(r"\[  SKIPPED \] (?!.*listed below:$)(.+)$") + lines(r"^(?:not )?ok \d+ (.*# SKIP.*)$")
    skipped = [f"{record['name']}: {case}" for case in dict.fromkeys(cases)]
    if record["result"] == "SKIP":
        return Results(passed, 0, skipped or [record["name"]])
    if record["result"] not in ("OK", "EXPECTEDFAIL"):
        return Results(passed, max(started - passed - len(skipped), 1), skipped)
    return Results(passed if started else 1, 0, skipped)


def read_programs(log: Path) -> Results:
    lines = log.read_text(errors="replace").split("\n") if log.exists() else []
    return sum((read_program(json.loads(line)) for line in lines if line), Results())


def read_pytest(report: Path) -> Results:
    """The report lists an expected failure, and a file that is skipped whole, as a skipped case."""
    results = Results()
    for case in ElementTree.parse(report).iter("testcase") if report.exists() else []:
        skip = case.find("skipped")
        if {child.tag for child in case} & {"failure", "error"}:
            results.failed += 1
        elif skip is not None:
            name = ".".join(filter(None, (case.get("classname"), case.get("name"))))
            results.skipped.append(f"{name} ({skip.get('message')})")
        else:
            results.passed += 1
    return results


def with_exit_status(results: Results, exit_status: int) -> Results:
    """A runner that failed without naming a case counts as one failure."""
    return results + Results(failed=1) if exit_status and not results.failed else results


def python_environment(build: Path, environment: dict[str, str]) -> dict[str, str]:
    """Python can load a library built with ASan only if that runtime came first. It leaks on purpose."""
    options = json.loads((build / "meson-info/intro-buildoptions.json").read_text())
    if not any(option["name"] == "b_sanitize" and "address" in option["value"] for option in options):
        return environment
    runtimes = [
        subprocess.check_output(["cc", f"-print-file-name={name}"], text=True).strip()
        for name in ("libasan.so", "libstdc++.so")
    ]
    asan_options = f"{environment.get('ASAN_OPTIONS', '')}:detect_leaks=0"
    return environment | {"LD_PRELOAD": " ".join(runtimes), "ASAN_OPTIONS": asan_options}


def only_pocl(build: Path) -> dict[str, str]:
    """Hides the other OpenCL drivers, which would slow every start, and might become opencl:0."""
    listing = Path("/etc/OpenCL/vendors/pocl.icd")
    if not listing.exists():
        return {}
    folder = build / "opencl-vendors"
    folder.mkdir(exist_ok=True)
    (folder / listing.name).write_text(listing.read_text())
    return {"OPENCL_VENDOR_PATH": str(folder)}


def only_lavapipe(build: Path) -> dict[str, str]:
    """Makes Mesa's CPU driver vulkan:0, under validation layers that end a process at their first message."""
    listings = sorted(Path("/usr/share/vulkan/icd.d").glob("lvp_icd*.json"))
    return {
        **({"VK_ICD_FILENAMES": ":".join(map(str, listings))} if listings else {}),
        "VK_INSTANCE_LAYERS": "VK_LAYER_KHRONOS_validation",
        "VK_LAYER_SETTINGS_PATH": str(ROOT / "tests/backend/vk_layer_settings.txt"),
        "MESA_SHADER_CACHE_DIR": str(build / "mesa-cache"),
    }


def run_pytest(arguments: list[str], report: Path, environment: dict[str, str]) -> Results:
    report.unlink(missing_ok=True)
    command = [sys.executable, "-m", "pytest", "-q", f"--junitxml={report}", *arguments]
    exit_status = subprocess.run(command, cwd=ROOT, env=environment, check=False).returncode
    return with_exit_status(read_pytest(report), exit_status)


def main() -> int:
    build, selection = Path(sys.argv[1]).resolve(), sys.argv[2:]
    command: list[str | Path]
    log, report, python_report, transcript = (
        build / "meson-logs" / name for name in ("testlog.json", "e2e.xml", "python.xml", "programs.txt")
    )
    log.unlink(missing_ok=True)
    # Kernels compiled by the tests stay out of the user's own cache.
    environment = {"POCL_CACHE_DIR": str(build / "pocl-cache"), **os.environ, "KTUNE_BUILD": str(build)}
    environment = only_pocl(build) | only_lavapipe(build) | environment

    cores = str(len(os.sched_getaffinity(0)))
    programs = None
    if not selection:
        command = ["meson", "test", "-C", build, "--no-rebuild", "--print-errorlogs", "-t", "4"]
        command += ["--num-processes", cores]
        with transcript.open("w") as out:
            programs = subprocess.Popen(command, env=environment, stdout=out, stderr=subprocess.STDOUT)

    # A file's tests stay together, since they share fixtures.
    in_parallel = ["--numprocesses", cores, "--dist", "loadfile"]
    results = run_pytest(selection or ["tests/e2e", *in_parallel], report, environment)
    if not selection:
        results += run_pytest(
            ["tests/python", *in_parallel], python_report, python_environment(build, environment)
        )
    if programs:
        exit_status = programs.wait()
        print(transcript.read_text(errors="replace"))
        results += with_exit_status(read_programs(log), exit_status)
    for name in results.skipped:
        print(f"FAILED because it was skipped: {name}")
    failed = results.failed + len(results.skipped)
    print(f"{results.passed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
