"""Configurations that pass their trial and are wrong later, as with a data race."""

import pytest
from simulation import variants
from small_kernels import EXHAUSTIVE, sweep
from stored_facts import query

WITHOUT_ROUND = ("--shard", "0/1", "--shard-by", "configs")


def wrong_in(*launches):
    return {"FAKE_CUDA_WRONG": ",".join(map(str, launches))}


def stored_as_wrong(gpu):
    return query(gpu.db, "SELECT count(DISTINCT config) FROM measurement WHERE status != 0")[0][0]


def final_round(gpu, count, env, status=0):
    gpu.write("t.json", variants(count, "200 + V"))
    sweep(gpu, *WITHOUT_ROUND)
    env |= {"FAKE_CUDA_STATE": str(gpu.folder / "state")}
    return gpu.run("tune", "t.json", "--final", env=env, status=status)


@pytest.mark.parametrize("wrong", [1, 5, 7])
def test_any_number_of_finalists_can_be_wrong_and_the_next_fastest_then_wins(gpu, wrong):
    final_round(gpu, 12, wrong_in(*range(1, wrong + 1)))
    assert stored_as_wrong(gpu) == wrong
    winner = gpu.json("best", "t.json")["config"]["V"]
    assert not query(gpu.db, f"SELECT 1 FROM measurement WHERE config = 'V={winner}' AND status != 0")


def test_a_race_that_all_configurations_share_leaves_no_winner(gpu):
    done = final_round(gpu, 2, wrong_in(1, 2), status=1)
    assert "none of the 2 configurations tried is correct" in done.stderr
    assert stored_as_wrong(gpu) == 2
    assert "`ktune db prune --kernel NAME --status wrong`" in gpu.run("tune", "t.json", status=1).stdout


def test_where_nothing_is_right_any_more_the_device_is_blamed_and_nothing_is_stored(gpu):
    done = final_round(gpu, 3, wrong_in(*range(1, 50)), status=1)
    assert "the device or the machine is at fault" in done.stderr
    assert stored_as_wrong(gpu) == 0


def test_a_finalist_that_was_wrong_is_stored_so_although_the_device_fails_afterwards(gpu):
    done = final_round(gpu, 3, wrong_in(1) | {"FAKE_CUDA_BREAK_AFTER": "4"}, status=1)
    assert "the device or the machine is at fault" in done.stderr
    assert stored_as_wrong(gpu) == 1


def test_a_stored_winner_that_is_wrong_when_it_is_timed_beside_another_is_stored_as_wrong(gpu):
    gpu.write("t.json", variants(2, "1000 + V"))
    sweep(gpu, "--where", "V == 0")
    # The other is verified, warmed up and sampled six times before that.
    done = gpu.run("tune", "t.json", *EXHAUSTIVE, *WITHOUT_ROUND, env=wrong_in(9))
    assert "V=0 worked before, but is wrong now" in done.stderr
    assert gpu.json("best", "t.json")["config"] == {"V": 1}


def test_the_twin_of_a_wrong_configuration_does_not_win_in_a_later_sweep(gpu):
    template = variants(2, "200 if V else 900")
    template["parameters"]["UNUSED"] = [0, 1]
    gpu.write("t.json", template)
    sweep(gpu, "--no-audit")
    done = gpu.run("tune", "t.json", env=wrong_in(1) | {"FAKE_CUDA_STATE": str(gpu.folder / "state")})
    assert "the same code and launch as a configuration that was wrong" in done.stderr
    assert gpu.json("best", "t.json")["config"]["V"] == 0
