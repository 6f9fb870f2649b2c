"""How many of a list of other people's kernels go in with no edit to a source or to the template.

Each line of LIST holds the arguments of one `ktune init`, with paths relative to LIST. A CUDA file is then
planned with the compiler for the H100 profile, beside nvcc on the same file. An OpenCL file is tuned on
opencl:0.
"""

import argparse
import os
import shlex
import subprocess
import time
from pathlib import Path

from common import BUILD, scratch

KTUNE = str(BUILD / "ktune")
PLAN = ("plan", "--compile", "--device", "profile:h100")
TUNE = ("tune", "--device", "opencl:0", "--max-evals", "4")


def run(folder, *command):
    """Whether it succeeded, what it printed, and its seconds."""
    start = time.monotonic()
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    return done.returncode == 0, done.stdout + done.stderr, time.monotonic() - start


def compiler_options(arguments):
    options = []
    for before, word in zip(["", *arguments], arguments, strict=False):
        if word.startswith(("-I", "-D")) or before in ("-I", "-D"):
            options.append(word)
        elif before == "--option" or word.startswith("--option="):
            options.append(word.removeprefix("--option="))
    return options


def count_flags(arguments):
    """Those beyond the file's own compiler options and the choice of its kernel."""
    return sum(word.startswith("--") and not word.startswith(("--option", "--entry")) for word in arguments)


def attempt(folder, arguments, template):
    """The step that failed or None, the output of the last step, and the seconds of both."""
    passed, printed, seconds = run(folder, KTUNE, "init", *arguments, "-o", template)
    if not passed:
        return "init", printed, seconds
    step, *flags = PLAN if arguments[0].endswith((".cu", ".cuh")) else TUNE
    passed, printed, more = run(folder, KTUNE, step, template, *flags)
    return None if passed else step, printed, seconds + more


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("list", type=Path)
    parser.add_argument("--keep", type=Path, help="a folder for the templates and the output")
    given = parser.parse_args()
    lines = [
        words for line in given.list.read_text().splitlines() if (words := shlex.split(line, comments=True))
    ]
    totals = {"CUDA": [], "OpenCL": []}
    with scratch() as temporary:
        folder = (given.keep or Path(temporary)).resolve()
        folder.mkdir(exist_ok=True)
        os.environ["KTUNE_DB"] = f"{temporary}/ktune.db"
        print(f"{'file':44} {'flags':>5}  {'outcome':14} {'seconds':>7}  {'compiler':8} nvcc alone")
        for number, arguments in enumerate(lines):
            failed, printed, seconds = attempt(given.list.parent, arguments, str(folder / f"{number}.json"))
            (folder / f"{number}.log").write_text(printed)
            is_cuda = arguments[0].endswith((".cu", ".cuh"))
            compiler = next((name for name in ("nvcc", "nvrtc") if f"compiled with {name}" in printed), "")
            peer = ""
            if is_cuda:
                nvcc = ("nvcc", "-x", "cu", "-cubin", "-arch=sm_90a", "-o", os.devnull, arguments[0])
                passed, _, alone = run(given.list.parent, *nvcc, *compiler_options(arguments))
                peer = f"{alone:.1f} s" if passed else "fails"
            totals["CUDA" if is_cuda else "OpenCL"].append(not failed)
            outcome = f"failed in {failed}" if failed else "ok"
            row = f"{arguments[0][-44:]:44} {count_flags(arguments):5}  {outcome:14} {seconds:7.1f}"
            print(f"{row}  {compiler:8} {peer}", flush=True)
    for language, outcomes in totals.items():
        print(f"{language}: {sum(outcomes)} of {len(outcomes)}")


if __name__ == "__main__":
    main()
