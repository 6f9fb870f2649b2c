"""Builds another commit, and measures it in turns with this build."""

import hashlib
import json
import shutil
import statistics
import subprocess
import sys
from pathlib import Path

from common import BUILD, ROOT

# The other commit is built with this build's values of these.
SHARED_OPTIONS = ("buildtype", "optimization", "debug", "c_args", "b_lto", "b_ndebug", "b_sanitize")


def run(*command):
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        raise SystemExit(f"{' '.join(map(str, command))} failed:\n{done.stdout[-4000:]}{done.stderr}")
    return done.stdout


def compiler_options(build):
    listed = json.loads((build / "meson-info" / "intro-buildoptions.json").read_text())
    values = {option["name"]: option["value"] for option in listed}
    return [f"-D{name}={values[name]}" for name in SHARED_OPTIONS]


def build_commit(name, targets):
    """Returns the commit's build folder, which is kept inside this build's for the next run."""
    try:
        commit = run("git", "-C", ROOT, "rev-parse", "--verify", f"{name}^{{commit}}").strip()
    except SystemExit:
        raise SystemExit(f"{name} is neither a build folder nor a commit of {ROOT}") from None
    options = compiler_options(BUILD)
    folder = BUILD / "commits" / f"{commit[:12]}-{hashlib.sha256(repr(options).encode()).hexdigest()[:8]}"
    build = folder / "build"
    print(f"building {name} in {folder}", file=sys.stderr)
    if not (build / "build.ninja").exists():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        run("git", "-C", ROOT, "archive", "--output", folder / "source.tar", commit)
        run("tar", "-C", folder, "-xf", folder / "source.tar")
        (folder / "source.tar").unlink()
        run("meson", "setup", build, folder, "-Dtests=true", *options)
    run("ninja", "-C", build, *targets)
    return build


def other_build(name, targets):
    """The build folder with these ninja targets, for a commit or for a build folder, which is only read."""
    build = Path(name).resolve()
    if not (build / "build.ninja").exists():
        return build_commit(name, targets)
    missing = [target for target in targets if not (build / target).exists()]
    if missing:
        raise SystemExit(
            f"{build} lacks {' and '.join(missing)}: build it with -Dtests=true, or name a commit"
        )
    if compiler_options(build) != compiler_options(BUILD):
        print(f"warning: {build} and {BUILD} have different compiler options", file=sys.stderr)
    return build


def alternate(measure, subjects, rounds):
    """For each of the two subjects, the list of measure(subject, round). They take turns to go first."""
    results = [], []
    for number in range(rounds):
        for side in (0, 1) if number % 2 == 0 else (1, 0):
            results[side].append(measure(subjects[side], number))
    return results


def print_heading(title, other_name):
    print(f"\n{title:60} {other_name[-12:]:>12} {'this build':>12} {'ratio':>7}  ratio by round", flush=True)


def print_row(label, others, ours, average=statistics.median):
    """Prints both averages, ours over the other's, and the range of that ratio over the rounds."""
    other, our = average(others), average(ours)
    ratios = [b / a for a, b in zip(others, ours, strict=True) if a]
    ratio = f"{our / other:7.3f}  {min(ratios):.2f} to {max(ratios):.2f}" if other else ""
    print(f"  {label:58} {other:12.6g} {our:12.6g} {ratio}", flush=True)


def print_rows(results, average=statistics.median):
    """`results` are those of `alternate`, where each is a dictionary of figures by label."""
    others, ours = results
    if others[0].keys() != ours[0].keys():
        raise SystemExit(f"only one build measures {sorted(others[0].keys() ^ ours[0].keys())}")
    for label in ours[0]:
        print_row(label, [one[label] for one in others], [one[label] for one in ours], average)
