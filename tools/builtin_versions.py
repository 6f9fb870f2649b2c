"""Lets edited built-ins keep a release's version hashes, where they still compile to that release's code.

usage: builtin_versions.py BUILD RELEASE

RELEASE is a commit. For each of its built-ins, this compiles a sample of settings and configurations from
both libraries, and compares the instructions of every stage. If all are equal, it lists the built-in in
kernels/library/versions.txt; build again afterwards. It needs nvcc and clang, and no device.
"""

import csv
import ctypes
import itertools
import json
import os
import random
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

ROOT = Path(__file__).resolve().parent.parent
LIBRARY = "kernels/library"
LIST = ROOT / LIBRARY / "versions.txt"
CPU = f"profile:{ROOT}/tests/released/stored/devices.json#1"
COMPILED_FOR = ("profile:h100", "profile:mi250x", CPU)
SAMPLES = 12  # for each built-in and device
POOL = 200  # of configurations, from which a sample takes those with values that it still lacks

Values = dict[str, Any]


class Source(ctypes.Structure):
    """The start of a ktune_source."""

    _fields_ = (("text", ctypes.c_char_p), ("macros", ctypes.c_char_p), ("entry", ctypes.c_char_p))


class Case(NamedTuple):
    device: str
    settings: list[str]
    config: Values


def run(*command: str | Path, text: str | None = None) -> str:
    done = subprocess.run(command, input=text, capture_output=True, text=True, check=False)
    if done.returncode:
        raise SystemExit(f"{' '.join(map(str, command))} failed:\n{done.stderr}")
    return done.stdout


def literal(value: object) -> str:
    return repr(value) if isinstance(value, str) else json.dumps(value)


def choose_cases(command: Path, template: Path, device: str) -> Iterator[Case]:
    """Each brings as many new values of parameters as one can."""
    declared = json.loads(template.read_text()).get("settings", {})
    listed = {name: each.get("values") if isinstance(each, dict) else each for name, each in declared.items()}
    choices = {name: each for name, each in listed.items() if isinstance(each, list)}
    everything = list(itertools.product(*choices.values()))
    random.Random(0).shuffle(everything)
    seen: set[tuple[str, object]] = set()
    for seed, values in zip(range(SAMPLES), itertools.cycle(everything)):
        settings = [f"{name}={literal(value)}" for name, value in zip(choices, values, strict=True)]
        flags = [f"--device={device}", f"--seed={seed}", *(f"--set={each}" for each in settings)]
        sampled = run(command, "space", template, f"--sample={POOL}", "--json", *flags)
        config = max(map(json.loads, sampled.splitlines()), key=lambda each: len(each.items() - seen))
        seen.update(config.items())
        yield Case(device, settings, config)


def stage_sources(library: ctypes.CDLL, template: Path, case: Case) -> list[tuple[str, str]]:
    """The text and the entry of each stage that the configuration launches."""

    def call(name: str, *arguments: object) -> None:
        if getattr(library, name)(*arguments):
            raise SystemExit(f"{template.name}, {case}: {library.ktune_error_message().decode()}")

    kt, device, kernel, view = (ctypes.c_void_p() for _ in range(4))
    plan, source = ctypes.create_string_buffer(4096), ctypes.POINTER(Source)()
    settings = (ctypes.c_char_p * (len(case.settings) + 1))(*(each.encode() for each in case.settings))
    where = " and ".join(f"{name} == {literal(value)}" for name, value in case.config.items())
    call("ktune_open", None, ctypes.byref(kt))
    call("ktune_device_open", kt, case.device.encode(), ctypes.byref(device))
    call("ktune_kernel_open", device, bytes(template), settings, ctypes.byref(kernel))
    call("ktune_kernel_restrict", kernel, where.encode(), ctypes.byref(view))
    call("ktune_best", view, None, ctypes.c_size_t(0), plan)
    found: list[tuple[str, str]] = []
    while not library.ktune_plan_source(plan, ctypes.c_size_t(len(found)), ctypes.byref(source)):
        found.append((source.contents.text.decode(), source.contents.entry.decode()))
        library.ktune_source_free(source)
    library.ktune_close(kt)
    return found


def instructions(device: str, text: str, entry: str) -> str:
    """For CUDA, the machine code. Each OpenCL driver has its own compiler, so there only the operations
    count, and not their order or their registers."""
    with tempfile.NamedTemporaryFile() as output:
        if device == "profile:h100":
            nvcc = Path(os.environ.get("CUDA_PATH", "/usr/local/cuda")) / "bin/nvcc"
            run(nvcc, "-cubin", "-arch=sm_90a", "-std=c++17", "-x", "cu", "-o", output.name, "-", text=text)
            return run("readelf", f"--hex-dump=.text.{entry}", output.name)
        target = ["-march=x86-64-v4"] if device == CPU else ["-target", "nvptx64-nvidia-nvcl"]
        listing = run(
            "clang",
            "-x",
            "cl",
            "-cl-std=CL1.2",
            "-O2",
            "-S",
            *target,
            "-Xclang",
            "-cl-ext=+all",
            "-o-",
            "-",
            text=text,
        )
    return "\n".join(sorted(re.findall(r"^\t([a-z@][\w.]*)", listing, flags=re.MULTILINE)))


def differing_cases(build: Path, released: Path, current: Path) -> Iterator[Case]:
    library = ctypes.CDLL(str(build / "libktune.so"))
    library.ktune_error_message.restype = ctypes.c_char_p

    def differs(case: Case) -> bool:
        then, now = (stage_sources(library, template, case) for template in (released, current))
        return len(then) != len(now) or any(
            instructions(case.device, *old) != instructions(case.device, *new)
            for old, new in zip(then, now, strict=True)
        )

    cases = [case for device in COMPILED_FOR for case in choose_cases(build / "ktune", released, device)]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        yield from itertools.compress(cases, pool.map(differs, cases))


def stored_hashes(command: Path, template: Path) -> list[str]:
    """The version and the rule, for each language. An import stores them as a sweep would."""
    with tempfile.TemporaryDirectory() as folder:
        cache, database = Path(folder, "cache.json"), f"--db={folder}/ktune.db"
        config = json.loads(run(command, "space", template, "--device=profile:h100", "--sample=1", "--json"))
        cache.write_text(json.dumps({"device_name": "GPU", "cache": {"only": {**config, "time": 1.0}}}))
        for number, device in enumerate(COMPILED_FOR[:2]):
            flags = [f"--template={template}", f"--device={device}", f"--tag={number}", database]
            run(command, "db", "import", cache, *flags)
        rows = csv.DictReader(run(command, "db", "export", "--format=csv", database).splitlines())
        return [row[key] for row in sorted(rows, key=lambda row: row["tag"]) for key in ("version", "rule")]


def read_list(path: Path) -> dict[str, list[str]]:
    lines = path.read_text().splitlines() if path.exists() else []
    return {line.split()[0]: line.split()[1:] for line in lines if not line.startswith("#")}


def lines_for(build: Path, released: Path, current: Path) -> Iterator[str]:
    """The build has today's list in it, so a hash that is right already may have come from there."""
    listed_then, listed_now = read_list(released.with_name(LIST.name)), read_list(LIST)
    count = str(len(json.loads(released.read_text())["arguments"]))
    for then, now in zip(
        *(stored_hashes(build / "ktune", each) for each in (released, current)), strict=True
    ):
        kept = listed_then.get(then, [then, count, current.stem])
        if now != kept[0]:
            yield " ".join([now, *kept])
        else:
            yield from (" ".join([own, *rest]) for own, rest in listed_now.items() if rest[0] == now)


def main(build: Path, release: str) -> int:
    os.environ["KTUNE_DB"] = ":memory:"
    lines = [line for line in LIST.read_text().splitlines() if line.startswith("#")]
    changed = []
    archive = subprocess.check_output(["git", "-C", ROOT, "archive", release, LIBRARY])
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
        for released in sorted(Path(folder, LIBRARY).glob("*.json")):
            current = ROOT / LIBRARY / released.name
            differing = list(differing_cases(build, released, current))
            print(f"{current.stem}: {'other code' if differing else 'the same code'}", *differing, sep="\n  ")
            if differing:
                changed.append(current)
            else:
                lines += lines_for(build, released, current)
    LIST.write_text("".join(f"{line}\n" for line in dict.fromkeys(lines)))
    return bool(changed)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    sys.exit(main(Path(sys.argv[1]).resolve(), sys.argv[2]))
