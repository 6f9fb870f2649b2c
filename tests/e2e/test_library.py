"""Lookups by whole programs, on results that `ktune tune` stored with the test-only CUDA driver."""

import json
import shutil
import subprocess

import pytest
from conftest import BUILD, ROOT

FAKE = BUILD / "tests/backend/fake"


@pytest.fixture
def gpu(ktune):
    ktune.env.update(
        LD_LIBRARY_PATH=str(FAKE), KTUNE_NVRTC=str(FAKE / "libfake_nvrtc.so"), KTUNE_DEVICE="cuda:0"
    )
    return ktune


def write_template(gpu, name="twice", **parameters):
    """BLOCK=64 is the fastest below n=1000, and BLOCK=256 from there on."""
    template = json.loads((ROOT / "tests/gpu/faults.json").read_text())
    template.update(name=name, parameters={"BLOCK": [64, 256], "MODE": [0], **parameters})
    template["arguments"]["microseconds"]["value"] = "200 if (BLOCK == 64) == (n < 1000) else 600"
    template["stages"][0]["source"] = f"{name}.cu"
    shutil.copy(ROOT / "tests/gpu/faults.cu", gpu.folder / f"{name}.cu")
    return gpu.write(f"{name}.json", template)


def tune(gpu, template, size, *more):
    gpu.run("tune", template, "--strategy", "exhaustive", "--problem", f"n={size}", *more)


def start_lookups(gpu, template, *sizes, **variables):
    command = [BUILD / "tests/library/look_up", template, *map(str, sizes)]
    return subprocess.Popen(command, env=gpu.env | variables, stdout=subprocess.PIPE, text=True)


def answers(process):
    printed = process.communicate(timeout=60)[0]
    assert process.returncode == 0
    return printed.splitlines()


def test_logged_misses_are_tuned_most_frequent_first_and_then_hit(gpu):
    template, log = write_template(gpu), str(gpu.folder / "misses")
    for sizes in ([100, 5000], [5000, 5000]):
        missed = answers(start_lookups(gpu, template, *sizes, KTUNE_MISS_LOG=log))
        assert [line.split()[0] for line in missed] == ["model", "model"]
    assert not gpu.db.exists()
    sweeps = gpu.json("tune", "--misses", log)["sweeps"]
    assert [sweep["problem"] for sweep in sweeps] == [{"n": 5000}, {"n": 100}]
    assert answers(start_lookups(gpu, template, 100, 5000, 4000)) == ["exact 64", "exact 256", "nearest 256"]


def test_a_lookup_neither_compiles_nor_launches_nor_synchronises(gpu):
    state = gpu.folder / "state"
    variables = {"KTUNE_NVRTC": "absent", "FAKE_CUDA_STATE": str(state)}
    process = start_lookups(
        gpu, write_template(gpu), 7, FAKE_CUDA_FAIL="cuDevicePrimaryCtxRetain=2", **variables
    )
    assert answers(process)[0].startswith("model")
    assert not state.exists() or not any(state.read_bytes()[:8])


def test_processes_on_one_snapshot_agree_while_a_sweep_writes(gpu):
    template = write_template(gpu)
    tune(gpu, template, 100)
    snapshot = shutil.copy(gpu.db, gpu.folder / "snapshot.db")
    sweep = gpu.start("tune", template, "--problem", "n=5000")
    ranks = [start_lookups(gpu, template, 100, 5000, KTUNE_DB=str(snapshot)) for _ in range(8)]
    assert [answers(rank) for rank in ranks] == [["exact 64", "nearest 64"]] * 8
    sweep.communicate(timeout=60)
    assert answers(start_lookups(gpu, template, 5000)) == ["exact 256"]


def test_why_names_the_entry_and_what_differs(gpu):
    template = write_template(gpu)
    tune(gpu, template, 100)

    def why(*flags):
        return gpu.json("best", template, "--why", *flags)["why"]

    assert "sizes: 'n=100' there, 'n=200' here" in why("--problem", "n=200")
    assert "tag: '' there, 'banded' here" in why("--tag", "banded")
    assert "'Tesla T4' here" in why("--device", "profile:t4")


def test_a_changed_kernel_goes_stale_and_leaves_others_exact(gpu):
    changed, other = write_template(gpu, "changed"), write_template(gpu, "other")
    for template in (changed, other):
        tune(gpu, template, 100)
    with (gpu.folder / "changed.cu").open("a") as source:
        source.write("__device__ int added;\n")
    assert answers(start_lookups(gpu, other, 100)) == ["exact 64"]
    assert answers(start_lookups(gpu, changed, 100)) == ["stale 64"]
    assert "version" in gpu.json("best", changed, "--problem", "n=100", "--why")["why"]


READER = r"""
#include "winners.h"
#include "winners.h"
#include <stdio.h>
#include <stdlib.h>
int main(int count, char **arguments)
{
    ktune_winner_key key = {"twice", arguments[1], NULL, arguments[2], NULL, 0};
    for (int i = 3; i < count; i++) {
        ktune_winner_size size = {"n", atoll(arguments[i])};
        int exact = 0;
        const ktune_winner *best = ktune_winner_find(&key, &size, 1, &exact);
        if (best)
            printf("%d %lld %g %s\n", exact, ktune_winner_get(best, "BLOCK")->integer,
                   ktune_winner_get(best, "RATE")->real, ktune_winner_get(best, "NOTE")->string);
        else
            puts("none");
    }
    return 0;
}
"""


def build_reader(gpu, compiler="cc -x c -std=c99"):
    program = gpu.folder / "reader"
    flags = ["-Wall", "-Wextra", "-pedantic", "-Wconversion", "-Werror", "-o", program]
    subprocess.run([*compiler.split(), *flags, gpu.write("reader.c", READER)], check=True)
    return lambda *words: subprocess.check_output([program, *map(str, words)], text=True).splitlines()


def test_an_exported_header_finds_winners_and_keeps_text_as_it_is(gpu):
    tag, note = '*/ "caf\u00e91" ??/ %s\n#error \\', "a, b"
    template = write_template(gpu, RATE=[0.25], NOTE=[note])
    for size in (100, 6400):
        tune(gpu, template, size, "--tag", tag)
    device = gpu.json("best", template)["device_name"]
    gpu.run("db", "export", "--format", "header", "-o", "winners.h")
    assert gpu.run("db", "export").stdout == (gpu.folder / "winners.h").read_text()
    for compiler in ("cc -x c -std=c99", "c++ -x c++ -std=c++11"):
        read = build_reader(gpu, compiler)
        found = read(device, tag, 100, 6400, 799, 800, 801)
        assert found == [f"{start} 0.25 {note}" for start in ("1 64", "1 256", "0 64", "0 256", "0 256")]
        assert read(device, "", 100) == read("another", tag, 100) == ["none"]


def test_an_exported_header_has_only_the_latest_version(gpu):
    template = write_template(gpu, RATE=[1], NOTE=["x"])
    tune(gpu, template, 100)
    with (gpu.folder / "twice.cu").open("a") as source:
        source.write("__device__ int added;\n")
    tune(gpu, template, 6400)
    gpu.run("db", "export", "-o", "winners.h")
    assert build_reader(gpu)(gpu.json("best", template)["device_name"], "", 100) == ["0 256 1 x"]


def test_export_refuses_a_missing_database_and_an_unknown_format(ktune):
    assert "no database" in ktune.run("db", "export", "-o", "winners.h", status=2).stderr
    assert "header" in ktune.run("db", "export", "--format", "heder", status=2).stderr
    assert not (ktune.folder / "winners.h").exists()
