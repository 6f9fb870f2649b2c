"""Sweeps on several hosts and in shards, on recordings and on the test-only CUDA driver."""

import contextlib
import itertools
import sqlite3

import pytest
from simulation import ZEROS, variants

EXHAUSTIVE = ("--strategy", "exhaustive")
GRID = {"ktune": 1, "name": "grid", "problem": {"n": 1}, "parameters": {"A": "range(6)", "B": "range(5)"}}
EVERY = list(itertools.product(range(6), range(5)))
UNLIKE = "ran on a different device"


@pytest.fixture
def grid(ktune):
    """The recordings a and b are of one device, and c is of another. A=4, B=2 is the fastest."""
    cache = {f"{a},{b}": {"A": a, "B": b, "time": 1 + abs(a - 4) + abs(b - 2)} for a, b in EVERY}
    for name, device in zip("abc", ("Twin", "Twin", "Other"), strict=True):
        ktune.write(name, {"device_name": device, "cache": cache})
    ktune.write("t.json", GRID)
    return ktune


def host(name, slowdown=0.0):
    return {"KTUNE_HOST": name, "FAKE_CUDA_DRIFT": str(slowdown), "FAKE_CUDA_DRIFT_LAUNCHES": "1"}


def tune(ktune, *arguments, **options):
    return ktune.json("tune", "t.json", *arguments, **options)


def replay(ktune, *arguments, **options):
    return tune(ktune, "--device", "replay:a", *arguments, **options)


def tried(sweep):
    return [tuple(trial["config"].values()) for trial in sweep["trials"]]


def sql(ktune, statement):
    with contextlib.closing(sqlite3.connect(ktune.db)) as connection, connection:
        return connection.execute(statement).fetchall()


@pytest.mark.parametrize("strategy", ["exhaustive", "random", "auto"])
def test_shards_that_never_hear_of_each_other_try_everything_once(grid, strategy):
    flags = ("--strategy", strategy, "--max-evals", 100)
    parts = [tried(replay(grid, *flags, "--shard", f"{i}/3", "--db", f"{i}.db")) for i in range(3)]
    assert all(parts) and sorted(itertools.chain(*parts)) == EVERY


def test_a_configuration_keeps_its_shard_when_the_template_is_reordered_and_narrowed(grid):
    before = tried(replay(grid, *EXHAUSTIVE, "--shard", "1/3"))
    grid.write("t.json", GRID | {"parameters": {"B": [4, 3, 2, 1], "A": "range(6)"}})
    after = replay(grid, *EXHAUSTIVE, "--shard", "1/3", "--db", "other.db")["trials"]
    assert sorted((t["config"]["A"], t["config"]["B"]) for t in after) == sorted(c for c in before if c[1])


def test_shards_divide_a_space_that_has_no_list(grid):
    flags = (*EXHAUSTIVE, "--engine", "z3")
    parts = [tried(replay(grid, *flags, "--shard", f"{i}/2", "--db", f"{i}.db")) for i in range(2)]
    assert sorted(itertools.chain(*parts)) == EVERY


def test_each_shard_has_a_budget_of_its_own_and_resumes(grid):
    assert [replay(grid, "--max-evals", 4, "--shard", f"{i}/2")["evaluations"] for i in range(2)] == [4, 4]
    again = replay(grid, "--max-evals", 6, "--shard", "0/2")
    assert (again["reused"], again["evaluations"]) == (4, 2)


def test_a_study_stays_partial_until_the_last_run_which_fills_what_a_lost_shard_left(grid):
    first = replay(grid, *EXHAUSTIVE, "--shard", "0/2")
    assert first["partial"] and grid.json("best", "t.json", "--device=replay:a")["partial"]
    last = replay(grid, *EXHAUSTIVE)
    assert sorted(tried(first) + tried(last)) == EVERY
    assert not last["partial"] and not grid.json("best", "t.json", "--device=replay:a")["partial"]


def test_a_shard_with_nothing_to_do_succeeds(grid):
    sweeps = [
        replay(grid, "--where", "A == 1 and B == 1", "--shard", f"{i}/2", "--db", f"{i}.db") for i in (0, 1)
    ]
    assert sorted(sweep["evaluations"] for sweep in sweeps) == [0, 1]
    sweeps = [replay(grid, "--shard", f"{i}/2", "--shard-by", "sizes")["sweeps"] for i in (0, 1)]
    assert sorted(map(len, sweeps)) == [0, 1]


def test_enough_sizes_are_dealt_out_evenly_unless_configurations_are_asked_for(grid):
    flags = ("--problem", "n=1..7:+1", "--max-evals", 2)
    parts = [replay(grid, *flags, "--shard", f"{i}/3")["sweeps"] for i in range(3)]
    assert sorted(map(len, parts)) == [2, 2, 3]
    assert sorted(s["problem"]["n"] for s in itertools.chain(*parts) if not s["partial"]) == list(range(1, 8))
    forced = replay(grid, *flags, "--shard", "0/3", "--shard-by", "configs")["sweeps"]
    assert [sweep["partial"] for sweep in forced] == [True] * 7


def job_array(**variables):
    return {f"SLURM_ARRAY_TASK_{name.upper()}": str(value) for name, value in variables.items()}


def test_a_job_array_names_the_shard_only_when_asked_to(grid):
    task = job_array(id=7, min=4, max=10, step=3, count=3)
    by_slurm = tried(replay(grid, *EXHAUSTIVE, "--shard", "slurm", env=task))
    assert by_slurm == tried(replay(grid, *EXHAUSTIVE, "--shard", "1/3", "--db", "b.db"))
    assert replay(grid, *EXHAUSTIVE, "--db", "c.db", env=task)["evaluations"] == len(EVERY)


@pytest.mark.parametrize(
    ("flags", "env", "message"),
    [
        ("--shard 4/4", {}, "0/4 to 3/4"),
        ("--shard 0/0", {}, "1 to 100000 shards"),
        ("--shard 1", {}, "takes i/N"),
        ("--shard 1/2x", {}, "takes i/N"),
        ("--shard-by sizes", {}, "needs --shard"),
        ("--shard 0/2 --shard-by size", {}, "sizes"),
        ("--shard 0/2 --final", {}, "takes no --shard"),
        ("--shard slurm", {}, "SLURM_ARRAY_TASK_ID is not set"),
        ("--shard slurm", job_array(id="x", count=2), "SLURM_ARRAY_TASK_ID is 'x'"),
        ("--shard slurm", job_array(id=1, min=1, max=7, step=1, count=3), "evenly spaced"),
        ("", {"KTUNE_HOST": "two\nlines"}, "KTUNE_HOST"),
    ],
)
def test_a_shard_or_a_host_that_makes_no_sense_is_refused(grid, flags, env, message):
    assert (
        message in grid.run("tune", "t.json", "--device=replay:a", *flags.split(), env=env, status=2).stderr
    )


def test_a_final_round_without_results_says_where_to_get_them(grid):
    assert "db sync" in grid.run("tune", "t.json", "--device=replay:a", "--final", status=1).stderr


@pytest.mark.parametrize("sizes", ["n=1", "n=1..2:+1"])
def test_shards_on_unlike_devices_are_warned_of(grid, sizes):
    def messages(device, *flags):
        return grid.run("tune", "t.json", "--problem", sizes, "--device", f"replay:{device}", *flags).stderr

    assert UNLIKE not in messages("a", "--shard", "0/2")
    assert f"{UNLIKE} (Twin on " in messages("c", "--shard", "1/2")
    assert f"{UNLIKE} (Other on " in messages("a")


def test_a_finished_sweep_on_another_device_causes_no_warning(grid):
    for device, flags in itertools.product("ac", (["--shard", "0/2"], ["--shard", "1/2"], ["--final"])):
        assert UNLIKE not in grid.run("tune", "t.json", "--device", f"replay:{device}", *flags).stderr


def test_identical_devices_share_one_size_and_its_budget(grid):
    twins = ("--device", "replay:a", "--device", "replay:b")
    assert sum(sweep["evaluations"] for sweep in tune(grid, *twins, "--max-evals", 7)["sweeps"]) == 7
    first, second, verdict = tune(grid, *twins, *EXHAUSTIVE)["sweeps"]
    assert tried(first) and tried(second) and not tried(verdict)
    assert sql(grid, "SELECT count(*), count(DISTINCT config) FROM measurement") == [(30, 30)]
    assert verdict["best"]["config"] == {"A": 4, "B": 2} and not verdict["partial"]


def test_a_slower_host_finds_the_better_configuration_and_keeps_to_its_budget(gpu):
    gpu.write("t.json", variants(5, "[400, 200, 210, 190, 300][V]"))
    tune(gpu, *EXHAUSTIVE, "--max-evals", 3, env=host("fast"))
    sweep = tune(gpu, *EXHAUSTIVE, "--max-evals", 4, env=host("slow", 0.2))
    assert (tried(sweep), sweep["reused"], sweep["retimed"]) == ([(3,)], 3, 2)
    assert sweep["best"]["config"] == {"V": 3}
    assert sql(gpu, "SELECT host, count(*) FROM measurement GROUP BY host") == [("fast", 3), ("slow", 1)]
    third = tune(gpu, *EXHAUSTIVE, "--max-evals", 4, env=host("third", -0.2))
    assert (third["evaluations"], third["retimed"], third["finalists"]) == (0, 0, 0)


def test_the_best_of_a_slow_shard_wins_before_the_last_run_and_in_it(gpu):
    gpu.write("t.json", variants(16))
    best = next(v for (v,) in tried(tune(gpu, *EXHAUSTIVE, "--shard", "1/2", "--db", "probe.db")) if v)
    gpu.write("t.json", variants(16, f"400 if V == 0 else 190 if V == {best} else 200"))
    gpu.env["KTUNE_REMOTE"] = "shared/"
    shards = [
        tune(gpu, *EXHAUSTIVE, "--shard", f"{i}/2", "--db", f"{i}.db", env=host(f"n{i}", 0.2 * i))
        for i in (0, 1)
    ]
    assert sorted(tried(shards[0]) + tried(shards[1])) == [(v,) for v in range(16)]
    assert [shard["finalists"] for shard in shards] == [0, 0]
    gpu.run("db", "sync", "shared/")
    answer = gpu.json("best", "t.json")
    assert (answer["config"], answer["partial"]) == ({"V": best}, True)
    last = tune(gpu, "--final", "--db", "last.db", env=host("last", 0.1))
    assert (last["best"]["config"], last["evaluations"]) == ({"V": best}, 0) and last["finalists"] > 2
    gpu.run("db", "sync", "shared/")
    answer = gpu.json("best", "t.json")
    assert (answer["config"], answer["partial"]) == ({"V": best}, False)
    assert answer["time_ms"] == pytest.approx(1.1 * 0.19, rel=0.02)
    assert sql(gpu, "SELECT count(*) FROM measurement") == [(16,)]


def test_hosts_that_tuned_apart_agree_on_the_better_winner_whichever_round_is_the_last(gpu):
    gpu.write("t.json", variants(4, "[400, 200, 190, 300][V]"))
    for name, slowdown, where in (("fast", 0, "V < 2"), ("slow", 0.2, "V != 1")):
        tune(gpu, *EXHAUSTIVE, "--where", where, "--db", f"{name}.db", env=host(name, slowdown))
        gpu.run("db", "sync", f"{name}.db", "--pull-only")
    for name in ("fast", "slow"):
        sql(gpu, f"UPDATE round SET generation = 1 + (host = '{name}') WHERE generation > 0")
        gpu.run("db", "sync", f"from-{name}.db", "--push-only")
        assert gpu.json("best", "t.json", "--db", f"from-{name}.db")["config"] == {"V": 2}
    sql(gpu, "UPDATE round SET generation = 1 + (host = 'fast') WHERE generation > 0")
    settled = [tune(gpu, "--final", env=host("fast")) for _ in range(2)]
    assert [(sweep["best"]["config"], sweep["finalists"]) for sweep in settled] == [
        ({"V": 2}, 3),
        ({"V": 2}, 0),
    ]


def test_the_last_run_hears_the_leader_of_a_host_that_has_nothing_in_common_with_the_others(gpu):
    gpu.write("t.json", variants(8, "190 if V == 7 else 200"))
    tune(gpu, *EXHAUSTIVE, "--where", "V < 7", env=host("fast"))
    tune(gpu, *EXHAUSTIVE, env=host("slow", 0.5))
    sql(gpu, "DELETE FROM round")
    sql(gpu, "DELETE FROM completion")
    assert tune(gpu, "--final", env=host("fast"))["best"]["config"] == {"V": 7}


def test_the_last_run_hears_the_leader_of_a_shard_that_ran_while_its_host_was_slow(gpu):
    gpu.write("t.json", variants(8))
    best = next(v for (v,) in tried(tune(gpu, *EXHAUSTIVE, "--shard", "1/2", "--db", "probe.db")) if v)
    gpu.write("t.json", variants(8, f"400 if V == 0 else 190 if V == {best} else 200"))
    for i in range(2):
        tune(gpu, *EXHAUSTIVE, "--shard", f"{i}/2", env=host("only", 0.5 * i))
    assert tune(gpu, "--final", env=host("only"))["best"]["config"] == {"V": best}


def test_every_shard_compares_outputs_with_the_defaults(gpu):
    template = variants(8, modes=[0] + [ZEROS] * 7)
    del template["verify"]
    gpu.write("t.json", template)
    shards = [tune(gpu, *EXHAUSTIVE, "--shard", f"{i}/2", "--db", f"{i}.db") for i in range(2)]
    assert [t["config"] for s in shards for t in s["trials"] if t["status"] != "wrong"] == [{"V": 0}]


def test_a_configuration_that_is_wrong_only_in_the_final_round_is_stored_as_wrong(gpu):
    gpu.write("t.json", variants(3, "[210, 200, 190][V]", modes=[0, 0, ZEROS]))
    tune(gpu, *EXHAUSTIVE)
    sql(gpu, "UPDATE measurement SET status = 0, time_ms = 0.19 WHERE config = 'V=2'")
    assert tune(gpu, *EXHAUSTIVE)["best"]["config"] == {"V": 1}
    assert sql(gpu, "SELECT status FROM measurement WHERE config = 'V=2' ORDER BY serial") == [(0,), (5,)]
    assert tune(gpu, *EXHAUSTIVE)["finalists"] == 0
