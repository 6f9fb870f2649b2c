"""Runs clang-tidy on C files, several at a time, once each.

usage: tidy.py BUILD FILE...
"""

import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# For programs that meson does not compile, such as the examples and the fuzz targets.
DEFAULT_FLAGS = ["-std=c11", "-D_GNU_SOURCE", f"-I{ROOT}", f"-I{ROOT / 'include'}"]
DEFAULT_FLAGS += subprocess.check_output(["pkg-config", "--cflags", "libcjson"], text=True).split()
DEFAULT_FLAGS += ["-isystem", os.environ.get("CUDA_PATH", "/usr/local/cuda") + "/include"]
# How many states of each function the analyser visits, which takes nine tenths of clang-tidy's time.
ANALYSER_FLAGS = ["-Xclang", "-analyzer-config", "-Xclang", "max-nodes=75000"]


def read_flags(build: Path) -> dict[Path, list[str]]:
    """Each file's preprocessor flags. The rest may be gcc's alone, and decide nothing here."""
    flags: dict[Path, list[str]] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        kept = [
            word
            for before, word in zip(words, words[1:], strict=False)
            if word.startswith(("-I", "-D", "-isystem", "-std=")) or before == "-isystem"
        ]
        flags.setdefault((build / entry["file"]).resolve(), kept)
    return flags


def main() -> int:
    build = Path(sys.argv[1]).resolve()
    flags = read_flags(build)
    files = [Path(name).resolve() for name in sys.argv[2:] if name.endswith(".c")]
    files.sort(key=lambda path: -path.stat().st_size)

    def check(path: Path) -> bool:
        command = ["clang-tidy", "--quiet", str(path), "--", *flags.get(path, DEFAULT_FLAGS), *ANALYSER_FLAGS]
        result = subprocess.run(command, cwd=build, capture_output=True, text=True, check=False)
        if result.returncode:
            print(result.stdout or result.stderr, flush=True)
        return result.returncode == 0

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return 0 if all(list(pool.map(check, files))) else 1


if __name__ == "__main__":
    sys.exit(main())
