"""Counts the wrong kernels that win a sweep, and the correct ones that are failed.

bugs     seeds each bug of seeded_bugs.toml into a copy of a built-in, and sweeps it with both builds
correct  sweeps the unchanged built-ins with this build, and counts the false alarms
"""

import argparse
import json
import os
import re
import shutil
import subprocess
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import tomllib
from common import BUILD, ROOT, scratch
from other_build import alternate, other_build

LIBRARY = ROOT / "kernels" / "library"
SUITE = tomllib.loads(Path(__file__).with_suffix(".toml").read_text())

# A part of a message, and what the table calls it. The first that matches counts.
FINDINGS = {
    "launched again": "audit: launched again",
    "inputs of the launch before": "audit: earlier inputs",
    "other random inputs": "audit: other inputs",
    "held before the launch": "audit: earlier contents",
    "beyond the ends": "audit: bytes beyond",
    "now and then": "audit: now and then",
    "audit:": "audit: crash or hang",
    "Oclgrind": "Oclgrind",
}
KERNEL_FAULTS = ("wrong", "crash", "timeout")
ACCEPTS_ZEROS = "ALL ZEROS WOULD PASS"
ALARMS = ("is the fastest, but", ACCEPTS_ZEROS, "own kernels does not work")
SANITIZER_PASSED = "finds nothing in the fastest configuration"
SANITIZER_SKIPPED = ("has not checked the fastest configuration", "NO SANITIZER WILL RUN")

# For each built-in: sizes for the sanitizer, small sizes, and sizes with more than 1 MB of data.
SIZES = {
    "dot": (["n=1", "n=16411"], ["n=3", "n=32769"], ["n=1000003", "n=4194301"]),
    "reduce": (["n=1", "n=16411"], ["n=3", "n=32769"], ["n=1000003", "n=4194301"]),
    "scan": (["n=2", "n=16411"], ["n=3", "n=32769"], ["n=300007", "n=1048577"]),
    "gemv": (
        ["m=1,n=1", "m=13,n=37,lda=41"],
        ["m=1,n=7", "m=67,n=301"],
        ["m=1021,n=517,lda=519", "m=3,n=200003"],
    ),
    "gemm": (
        ["m=1,n=1,k=1", "m=13,n=19,k=17,ldc=23"],
        ["m=1,n=3,k=2", "m=67,n=75,k=301,lda=303"],
        ["m=331,n=317,k=293,ldc=319", "m=5,n=33,k=10007"],
    ),
    "transpose": (
        ["rows=1,columns=1", "rows=37,columns=19"],
        ["rows=1,columns=7", "rows=131,columns=77"],
        ["rows=1021,columns=517", "rows=3,columns=100003"],
    ),
    "conv2d": (
        ["width=1,height=1", "width=19,height=13"],
        ["width=3,height=2", "width=75,height=37"],
        ["width=517,height=509", "width=20011,height=13"],
    ),
    "nbody": (["n=2", "n=37"], ["n=3", "n=1001"], ["n=19001"]),
}
MONOIDS = (
    ["type=int32"],
    ["type=uint64"],
    ["operator=fmax(a, b)", "identity=-INFINITY", "commutative=true"],
    ["type=int64", "operator=min(a, b)", "identity=LONG_MAX"],
    ["type=uint32", "operator=a ^ b", "commutative=true"],
    ["type=int32", "operator=b != 0 ? b : a"],
    ["operator=a * b", "identity=1"],
)
SMALL_FILTER = ["filter_width=5", "filter_height=3"]
# The settings, and a condition, of each sweep of a built-in. Atomic sums of reals and the single pass vary
# from run to run; the shortest chunk gives them several blocks even at the sanitizer's sizes.
USUAL = [([], None), (["type=double"], None)]
ATOMIC = [(settings, "PARTIALS == 'atomic' and CHUNK == 2**14") for settings, _ in USUAL]
VARIANTS = {
    "dot": USUAL + ATOMIC,
    "reduce": USUAL + ATOMIC + [(settings, None) for settings in MONOIDS],
    "scan": USUAL
    + [([], "METHOD == 'single_pass' and CHUNK == 2**14"), (["exclusive=true"], None)]
    + [(settings, None) for settings in MONOIDS],
    "gemv": USUAL,
    "gemm": USUAL,
    "transpose": USUAL,
    "conv2d": [(SMALL_FILTER, None), (["type=double", "filter_width=1", "filter_height=7"], None)],
    "nbody": USUAL,
}


@dataclass
class Sweep:
    result: dict
    log: str

    @property
    def has_winner(self):
        return self.result["best"] is not None

    @property
    def failures(self):
        return [trial for trial in self.result["trials"] if trial["status"] != "ok"]

    def lines_with(self, *parts):
        return [line for line in self.log.splitlines() if any(part in line for part in parts)]


class Runner:
    """Every command has a new database, and all share the compilers' caches."""

    def __init__(self, caches):
        self.env = os.environ | {
            "KTUNE_CACHE": str(caches / "ktune"),
            "POCL_CACHE_DIR": str(caches / "pocl"),
            "KTUNE_DEVICE": "opencl:0",
        }
        self.env.pop("KTUNE_REMOTE", None)

    def run(self, build, *arguments):
        with scratch(in_memory=True) as folder:
            command = [str(build / "ktune"), *map(str, arguments), "--db", f"{folder}/ktune.db", "--json"]
            done = subprocess.run(command, capture_output=True, text=True, env=self.env, check=False)
        lines = [json.loads(line) for line in done.stdout.splitlines()]
        if not lines or (arguments[0] == "tune" and not lines[0].get("trials")):
            raise SystemExit(f"{' '.join(command)} failed:\n{done.stderr}")
        return lines[0], done.stderr

    def sweep(self, build, *arguments):
        return Sweep(*self.run(build, "tune", *arguments))


def flags_of(problem, settings, where=None):
    flags = ["--problem", problem, *(word for setting in settings for word in ("--set", setting))]
    return [*flags, "--where", where] if where else flags


# ---- Seeded bugs ----


def copy_built_in(folder, subject, edits=()):
    shutil.copytree(LIBRARY, folder)
    for name, text, replacement in edits:
        path = folder / name
        before = path.read_text() if text or path.exists() else ""
        if before.count(text) != 1:
            raise SystemExit(
                f"{name} must hold this text once, and has it {before.count(text)} times: {text}"
            )
        path.write_text(before.replace(text, replacement))
    template = folder / f"{subject['kernel']}.json"
    if subject.get("as_gpu"):
        template.write_text(template.read_text().replace("device.is_cpu", "False"))
    return template


def pin(runner, template, subject):
    """The flags that leave one configuration, so that any winner has the bug."""
    problem, settings = subject["problem"], subject.get("settings", [])
    config, _ = runner.run(
        BUILD, "space", template, "--list", *flags_of(problem, settings, subject.get("where"))
    )
    return flags_of(problem, settings, " and ".join(f"{name} == {value!r}" for name, value in config.items()))


def sweep_both(runner, builds, count, template, flags):
    return alternate(lambda build, seed: runner.sweep(build, template, *flags, "--seed", seed), builds, count)


def finding(sweep):
    """What kept the only configuration from winning."""
    messages = [trial.get("message", "") for trial in sweep.failures] + sweep.lines_with(
        "is the fastest, but"
    )
    for part, name in FINDINGS.items():
        if any(part in message for message in messages):
            return name
    return f"trial: {sweep.failures[0]['status']}" if sweep.failures else "after the trial"


def sanitizer_verdict(runner, seeded, unseeded, flags):
    """The audit is off, so that it cannot take the sanitizer's credit."""
    flags = [*flags, "--sanitize", "--no-audit", "--verbose"]
    sweep = runner.sweep(BUILD, seeded, *flags)
    if sweep.has_winner:
        return "misses it" if sweep.lines_with(SANITIZER_PASSED) else "did not run"
    if finding(sweep) != "Oclgrind":
        return f"was not reached ({finding(sweep)})"
    return "catches it" if runner.sweep(BUILD, unseeded, *flags).has_winner else "fails the unseeded copy too"


def bugs(runner, folder, arguments):
    builds, count = (other_build(arguments.other, ["ktune"]), BUILD), arguments.sweeps
    chosen = [bug for bug in SUITE["bugs"] if re.search(arguments.match, f"{bug['subject']} {bug['name']}")]
    pins, winners, faults = {}, [0, 0], []
    print(f"\nwins in {count} sweeps, with {arguments.other} and with this build")
    print("* marks a bug that was written so that one verified run can miss it")
    print(f"{'bug':50} {'kind':14} {'other':>7} {'this':>4}  caught here by; --sanitize")
    for number, bug in enumerate(chosen):
        name, subject = bug["subject"], SUITE["subjects"][bug["subject"]]
        if name not in pins:
            template = copy_built_in(folder / name, subject)
            pins[name] = pin(runner, template, subject)
            for side in sweep_both(runner, builds, count, template, pins[name]):
                faults += [
                    f"{name}, unseeded, has no winner:\n{one.log}" for one in side if not one.has_winner
                ]
        template = copy_built_in(folder / str(number), subject, bug["edits"])
        others, ours = sweep_both(runner, builds, count, template, pins[name])
        for sweep in others + ours:
            if any(trial["status"] not in KERNEL_FAULTS for trial in sweep.failures):
                raise SystemExit(f"the bug '{bug['name']}' does not get as far as a run:\n{sweep.log}")
        wins = [sum(sweep.has_winner for sweep in side) for side in (others, ours)]
        winners = [before + (now > 0) for before, now in zip(winners, wins, strict=True)]
        caught = Counter(finding(sweep) for sweep in ours if not sweep.has_winner)
        notes = [f"{what} ({times})" for what, times in caught.most_common()]
        if any(sweep.lines_with(ACCEPTS_ZEROS) for sweep in ours):
            notes.append("warns of the tolerance")
        if wins[1]:
            unseeded = folder / name / template.name
            notes.append(f"--sanitize {sanitizer_verdict(runner, template, unseeded, pins[name])}")
        label = f"{subject['kernel']}: {bug['name']}{' *' if bug.get('subtle') else ''}"
        print(f"{label:50} {bug['kind']:14} {wins[0]:7} {wins[1]:4}  {'; '.join(notes)}", flush=True)
    print(f"{f'bugs that win at least once, of {len(chosen)}':65} {winners[0]:7} {winners[1]:4}")
    print(f"unseeded sweeps without a winner: {len(faults)} of {2 * count * len(pins)}", flush=True)
    return faults


# ---- Correct kernels ----


def false_alarms(sweep):
    alarms = [f"{trial}" for trial in sweep.failures if trial["status"] in KERNEL_FAULTS]
    return alarms + sweep.lines_with(*ALARMS) + ([] if sweep.has_winner else ["there is no winner"])


def sweeps_of(kernel, seeds):
    """The flags of each sweep. Each variant has its own seeds, and its sizes share them, to compile less."""
    tiny, small, large = SIZES[kernel]
    variants = VARIANTS[kernel]
    for number, (settings, where) in enumerate(variants):
        for seed in range(seeds):
            search = ["--strategy", "random", "--seed", number + seed * len(variants), "--max-evals", 2]
            for problem in small + large:
                yield flags_of(problem, settings, where) + search
            for problem in tiny if seed == 0 else ():
                yield [*flags_of(problem, settings, where), *search, "--sanitize", "--verbose"]


def correct(runner, _folder, arguments):
    columns = ("sweeps", "trials", "not run", "sanitized", "unchecked", "with an alarm")
    print(f"\n{'unchanged built-in':20}" + "".join(f"{column:>14}" for column in columns))
    faults = []
    for kernel in (kernel for kernel in SIZES if re.search(arguments.match, kernel)):
        counts = Counter()
        for flags in sweeps_of(kernel, arguments.seeds):
            sweep = runner.sweep(BUILD, kernel, *flags)
            alarms = false_alarms(sweep)
            faults += [f"{kernel} {' '.join(map(str, flags))}: {alarm}" for alarm in alarms]
            counts += {
                "sweeps": 1,
                "trials": len(sweep.result["trials"]),
                "not run": sum(trial["status"] not in KERNEL_FAULTS for trial in sweep.failures),
                "sanitized": bool(sweep.lines_with(SANITIZER_PASSED)),
                "unchecked": bool(sweep.lines_with(*SANITIZER_SKIPPED)),
                "with an alarm": bool(alarms),
            }
        print(f"{kernel:20}" + "".join(f"{counts[column]:14}" for column in columns), flush=True)
    return faults


def main():
    parts = {part.__name__: part for part in (bugs, correct)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("other", help="a commit, or a build folder")
    parser.add_argument("--only", choices=parts)
    parser.add_argument("--match", default="", help="only bugs and built-ins whose names match this pattern")
    parser.add_argument("--sweeps", type=int, default=10, help="of each bug with each build")
    parser.add_argument("--seeds", type=int, default=1, help="for each variant and size of a built-in")
    parser.add_argument("--caches", type=Path, help="a folder that keeps compiled kernels for the next run")
    arguments = parser.parse_args()
    faults = []
    with scratch() as name:
        folder = Path(name)
        runner = Runner((arguments.caches or folder / "caches").resolve())
        for part in [parts[arguments.only]] if arguments.only else parts.values():
            faults += part(runner, folder, arguments)
    if faults:
        raise SystemExit("\n".join(["correct kernels were failed, or warned of:", *faults]))


if __name__ == "__main__":
    main()
