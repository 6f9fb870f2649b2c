"""A small template with recorded times, which fills a database in milliseconds."""

import contextlib
import os
import sqlite3

from conftest import BUILD

TEMPLATE = {"ktune": 1, "name": "k", "problem": {"n": 8}, "parameters": {"A": "range(40)", "B": ["x", "y"]}}


def write(ktune, times, device="GPU"):
    """Writes the template, and a Kernel Tuner cache of `times`: milliseconds or a failure, by A or (A, B)."""
    ktune.write("k.json", TEMPLATE)
    configs = {key if isinstance(key, tuple) else (key, "x"): time for key, time in times.items()}
    cache = {f"{a},{b}": {"A": a, "B": b, "time": time} for (a, b), time in configs.items()}
    return ktune.write(f"{device}.json", {"device_name": device, "cache": cache})


def add(ktune, times, *flags, host="good", device="GPU", env=None):
    path = write(ktune, times, device)
    environment = {"KTUNE_HOST": host, **(env or {})}
    return ktune.json("db", "import", path, "--template", "k.json", *flags, env=environment)


def best(ktune, *flags, device="GPU", **options):
    return ktune.json("best", "k.json", "--device", f"replay:{device}.json", *flags, **options)


def sql(path, script):
    with contextlib.closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)


def contents(folder):
    """What any write below the folder would change, even of a file that is deleted again."""
    paths = [folder, *folder.rglob("*")]
    return {path: (path.stat().st_mtime_ns, path.is_file() and path.read_bytes()) for path in paths}


def preload(library):
    """The environment that loads a library first, even ahead of AddressSanitizer's."""
    options = os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"
    return {"LD_PRELOAD": str(library), "ASAN_OPTIONS": options}


def network(folder, **settings):
    """The environment in which `folder` is on a network file system; see tests/network/fake_network.c."""
    folder.mkdir(exist_ok=True)
    return {
        **preload(BUILD / "tests/network/libfake_network.so"),
        "FAKE_NETWORK": str(folder.resolve()),
        **{f"FAKE_NETWORK_{name.upper()}": str(value) for name, value in settings.items()},
    }
