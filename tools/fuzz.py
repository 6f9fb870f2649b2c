"""Builds the libFuzzer targets of tests/fuzz/targets.ini with clang, ASan and UBSan, and runs them.

usage: fuzz.py BUILD [SECONDS [TARGET...]]

Without SECONDS, each target makes its fixed number of runs from the seeds alone. With them, the targets take
turns of that length, and keep what they learn in BUILD/fuzz/corpus.
"""

import configparser
import gzip
import os
import re
import shutil
import subprocess
import sys
import zlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from tidy import DEFAULT_FLAGS, ROOT, read_flags

FOLDER = ROOT / "tests" / "fuzz"
# ASan's fixed addresses can collide with a position-independent executable's.
CLANG = ["clang", "-O1", "-gline-tables-only", "-fno-pie", "-fno-sanitize-recover=all"]
LIBRARIES = ["z3", "sqlite3", "libcjson", "zlib"]
FORMS = {
    "gzip": lambda seed: gzip.compress(seed, mtime=0),
    "utf-16": lambda seed: seed.decode().replace("\n", "\r\n").encode("utf-16"),
    "records": lambda seed: zlib.decompress(seed[24:]),
}

Target = configparser.SectionProxy


def files_of(target: Target, key: str) -> list[Path]:
    found = []
    for pattern in target.get(key, "").split():
        found += sorted(ROOT.glob(pattern)) or sys.exit(f"fuzz: {target.name}: nothing matches {pattern}")
    return found


def seeds_of(target: Target) -> Iterator[bytes]:
    examples = target.get("examples", "").strip().splitlines()
    seeds = [path.read_bytes() for path in files_of(target, "seeds")]
    seeds += [line.encode().decode("unicode_escape").encode("latin-1") for line in examples]
    for path in files_of(target, "shaders"):
        for options in (["--target-env=vulkan1.0"], ["--target-env=vulkan1.2", "-O"]):
            seeds.append(subprocess.check_output(["glslc", *options, path, "-o", "-"]))
    yield from seeds
    for form in target.get("forms", "").split():
        yield from map(FORMS[form], seeds)


def build_targets(build: Path, targets: list[Target], pool: ThreadPoolExecutor) -> None:
    """Compiles the sources that the targets name. Whatever else they call comes from the ordinary build."""
    flags = read_flags(build)
    cache = ["ccache"] if shutil.which("ccache") else []
    libraries = subprocess.check_output(["pkg-config", "--libs", *LIBRARIES], text=True).split()

    def object_of(source: Path) -> Path:
        return build / "fuzz" / (str(source.relative_to(ROOT)).replace("/", "_") + ".o")

    def sources_of(target: Target) -> list[Path]:
        return list(dict.fromkeys([FOLDER / f"{target.name}.c", *files_of(target, "sources")]))

    def compile_source(source: Path) -> None:
        options = ["-fsanitize=fuzzer-no-link,address,undefined", *flags.get(source, DEFAULT_FLAGS)]
        subprocess.run(
            [*cache, *CLANG, *options, "-c", source, "-o", object_of(source)], cwd=build, check=True
        )

    def link(target: Target) -> None:
        inputs: list[Path | str] = [
            *map(object_of, sources_of(target)),
            "libktune_tuner.a",
            "libktune_core.a",
        ]
        options = ["-no-pie", "-fsanitize=fuzzer,address,undefined", "-Wl,--as-needed,--gc-sections"]
        output = build / "fuzz" / target.name
        subprocess.run([*CLANG, *options, *inputs, *libraries, "-o", output], cwd=build, check=True)

    list(pool.map(compile_source, {source for target in targets for source in sources_of(target)}))
    list(pool.map(link, targets))


def run_target(work: Path, target: Target, seconds: int) -> bool:
    seeds = work / "seeds" / target.name
    shutil.rmtree(seeds, ignore_errors=True)
    seeds.mkdir(parents=True)
    for number, seed in enumerate(seeds_of(target)):
        (seeds / str(number)).write_bytes(seed)
    if seconds:
        corpus = work / "corpus" / target.name
        corpus.mkdir(parents=True, exist_ok=True)
        options = [f"-max_total_time={seconds}", str(corpus)]
    else:
        options = ["-seed=1", f"-runs={target['runs']}"]
    limits = ["-max_len=8192", "-timeout=60", "-malloc_limit_mb=512", "-print_funcs=0"]
    done = subprocess.run(
        [work / target.name, *limits, f"-artifact_prefix={work / target.name}-", *options, seeds],
        cwd=seeds,
        capture_output=True,
        text=True,
        errors="replace",
        check=False,
    )
    last = re.search(r"^#(\d+)\s+DONE\s+cov: (\d+)", done.stderr, re.MULTILINE)
    if done.returncode or not last:
        report = re.sub(r"^#\d+\t.*\n", "", done.stderr, flags=re.MULTILINE)
        print(f"{target.name}: FAILED\n{report[-8000:]}", flush=True)
        return False
    print(f"{target.name}: {int(last[1]):,} runs, {last[2]} edges", flush=True)
    return True


def main() -> int:
    build, seconds, names = Path(sys.argv[1]).resolve(), (sys.argv[2:] or ["0"])[0], sys.argv[3:]
    listed = configparser.ConfigParser(comment_prefixes=(";",), interpolation=None)
    listed.read(FOLDER / "targets.ini", encoding="utf-8")
    if not seconds.isdigit() or not set(names) <= set(listed.sections()):
        sys.exit(f"usage: ./dev fuzz [SECONDS [TARGET...]]\nthe targets are {', '.join(listed.sections())}")
    targets = [listed[name] for name in names or listed.sections()]
    (build / "fuzz").mkdir(exist_ok=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        build_targets(build, targets, pool)
        run = partial(run_target, build / "fuzz", seconds=int(seconds))
        outcomes = list(map(run, targets) if int(seconds) else pool.map(run, targets))
    print(f"{outcomes.count(True)} passed, {outcomes.count(False)} failed")
    return 0 if all(outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())
