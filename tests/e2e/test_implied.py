"""Stored keys leave out gemv's SPLIT=1 and gemm's batch=1, and whatever reads them puts those back."""

import csv
import json
import subprocess

DEVICE = ("--device", "profile:h100")
THIN = ("--problem", "m=2,n=65536")


def store(ktune, kernel, problem, conditions):
    """One result for each condition, the fastest first."""
    subject = (*DEVICE, *problem)
    configs = [ktune.json("space", kernel, *subject, "--sample", 1, "--where", one) for one in conditions]
    cache = {str(i): config | {"time": 1.0 + i} for i, config in enumerate(configs)}
    ktune.write("cache.json", {"device_name": "GPU", "cache": cache})
    ktune.run("db", "import", "cache.json", "--template", kernel, *subject)
    return configs


def test_exports_and_the_report_have_every_parameter(ktune):
    configs = store(ktune, "gemv", THIN, ["SPLIT == 1", "SPLIT == 4"])
    exported = json.loads(ktune.run("db", "export", "--format", "t4").stdout)
    assert [result["configuration"] for result in exported["results"]] == configs
    rows = csv.DictReader(ktune.run("db", "export", "--format", "csv").stdout.splitlines())
    assert [row["SPLIT"] for row in rows] == ["1", "4"]
    assert ktune.json("report", "gemv", *DEVICE, "-o", "report.html")["configurations"] == 2


def test_an_import_may_lack_the_parameter(ktune):
    config = ktune.json("space", "gemv", *DEVICE, *THIN, "--sample", 1, "--where", "SPLIT == 1")
    older = {name: value for name, value in config.items() if name != "SPLIT"}
    ktune.write("cache.json", {"device_name": "GPU", "cache": {"only": older | {"time": 1.0}}})
    ktune.run("db", "import", "cache.json", "--template", "gemv", *DEVICE, *THIN)
    answer = ktune.json("best", "gemv", *DEVICE, *THIN)
    assert (answer["origin"], answer["config"]) == ("exact", config)


PROGRAM = """#include <stdio.h>
#include "winners.h"
int main(void) {
    ktune_winner_key key = ktune_winners[0].key;
    ktune_winner_size sizes[] = {{"m", 64}, {"n", 64}, {"k", 64}, {"batch", 1}};
    for (int batch = 0, exact = 0; batch <= 4; sizes[3].value = ++batch) {
        const ktune_winner *found = ktune_winner_find(&key, sizes, batch ? 4 : 3, &exact);
        printf("%lld,%d ", ktune_winner_get(found, "TILE_M")->integer, exact);
    }
}"""


def test_a_header_tells_batches_apart_and_serves_a_caller_who_knows_of_none(ktune):
    store(ktune, "gemm", ("--problem", "m=64,n=64,k=64"), ["TILE_M == 32"])
    store(ktune, "gemm", ("--problem", "m=64,n=64,k=64,batch=4"), ["TILE_M == 64"])
    ktune.run("db", "export", "--format", "header", "-o", "winners.h")
    ktune.write("find.c", PROGRAM)
    subprocess.run(["cc", "find.c", "-o", "find"], cwd=ktune.folder, check=True)
    printed = subprocess.check_output([ktune.folder / "find"], text=True).split()
    assert printed[:2] + printed[3:] == ["32,1", "32,1", "64,0", "64,1"]
