"""Runs the C test programs and the end-to-end tests side by side, and counts their cases.

usage: run_tests.py BUILD [PYTEST ARGUMENTS]
"""

import json
import os
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

ROOT = Path(__file__).resolve().parent.parent


def count_program(record: dict[str, Any]) -> Counter[str]:
    """The cases of one meson test. A program that is not cmocka's is one case."""
    output = record.get("stdout") or ""

    def lines(pattern: str) -> int:
        return len(re.findall(pattern, output, re.MULTILINE))

    passed = lines(r"\[       OK \]|^ok \d+ (?!.*# SKIP)")
    skipped = lines(r"\[  SKIPPED \] \w+$|^(?:not )?ok \d+ .*# SKIP")
    started = lines(r"\[ RUN      \]|^(?:not )?ok \d+ ")
    # cmocka names a skipped case again in its summary.
    skipped = min(skipped, max(started - passed, 0))
    if record["result"] not in ("OK", "SKIP", "EXPECTEDFAIL"):
        return Counter(passed=passed, skipped=skipped, failed=max(started - passed - skipped, 1))
    if not started:
        return Counter(["skipped" if record["result"] == "SKIP" else "passed"])
    return Counter(passed=passed, skipped=skipped)


def count_programs(log: Path) -> Counter[str]:
    lines = log.read_text(errors="replace").split("\n") if log.exists() else []
    return sum((count_program(json.loads(line)) for line in lines if line), Counter())


def count_pytest(report: Path) -> Counter[str]:
    counts: Counter[str] = Counter()
    for case in ElementTree.parse(report).iter("testcase") if report.exists() else []:
        tags = {child.tag for child in case}
        counts["failed" if tags & {"failure", "error"} else "skipped" if "skipped" in tags else "passed"] += 1
    return counts


def settle(counts: Counter[str], exit_status: int) -> Counter[str]:
    """A runner that failed without blaming a case must not read as a success."""
    return counts + Counter(failed=1) if exit_status and not counts["failed"] else counts


def main() -> int:
    build, selection = Path(sys.argv[1]).resolve(), sys.argv[2:]
    command: list[str | Path]
    log, report, transcript = (
        build / "meson-logs" / name for name in ("testlog.json", "e2e.xml", "programs.txt")
    )
    log.unlink(missing_ok=True)
    report.unlink(missing_ok=True)
    # Kernels compiled by the tests stay out of the user's own cache.
    environment = {"POCL_CACHE_DIR": str(build / "pocl-cache"), **os.environ, "KTUNE_BUILD": str(build)}

    cores = str(len(os.sched_getaffinity(0)))
    programs = None
    if not selection:
        command = ["meson", "test", "-C", build, "--no-rebuild", "--print-errorlogs", "-t", "4"]
        command += ["--num-processes", cores]
        with transcript.open("w") as out:
            programs = subprocess.Popen(command, env=environment, stdout=out, stderr=subprocess.STDOUT)

    # A file's tests stay together, since they share fixtures.
    in_parallel = ["--numprocesses", cores, "--dist", "loadfile"]
    command = [sys.executable, "-m", "pytest", "-q", f"--junitxml={report}", *(selection or in_parallel)]
    exit_status = subprocess.run(command, cwd=ROOT, env=environment, check=False).returncode
    counts = settle(count_pytest(report), exit_status)
    if programs:
        exit_status = programs.wait()
        print(transcript.read_text(errors="replace"))
        counts += settle(count_programs(log), exit_status)
    print(f"{counts['passed']} passed, {counts['failed']} failed, {counts['skipped']} skipped")
    return 1 if counts["failed"] else 0


if __name__ == "__main__":
    sys.exit(main())
