"""The audit of leaders, tolerances that follow the values, and sanitizers."""

import json
import re
import sqlite3

import pytest
from simulation import variants
from small_kernels import EXHAUSTIVE, buffer, stage, sweep, verdicts, write


def assert_only_the_bug_is_wrong(ktune, finding, *flags):
    result = sweep(ktune, *flags)
    found = verdicts(result)
    assert found[0] == "ok" and re.match(f"wrong: {finding}", found[1]), found
    assert result["best"]["config"]["BUG"] == ktune.json("best", "t.json")["config"]["BUG"] == 0


@pytest.mark.parametrize(
    ("kind", "operator", "identity"),
    [
        ("float", "fmax", "-INFINITY"),
        ("float", "fmin", "INFINITY"),
        ("int", "max", "INT_MIN"),
        ("uint", "min", "UINT_MAX"),
    ],
)
def test_an_output_that_is_not_initialised_fails_although_the_poison_is_its_identity(
    ktune, kind, operator, identity
):
    write(ktune, f"if (!BUG) y[i] = {identity}; y[i] = {operator}(y[i], x[i]);", "x[i]", kind=kind)
    assert_only_the_bug_is_wrong(
        ktune, r"audit: its result depends on what y held before the launch: y\[\d+\] is"
    )


def with_scratch(ktune, body, stages):
    source = "__kernel void zero(__global int *s) { s[get_global_id(0)] = 0; }\n"
    arguments = {"s": buffer("scratch", "int")}
    write(
        ktune,
        body,
        "2 * x[i]",
        more=source,
        arguments=arguments,
        stages=[*stages, stage("k", ["y", "x", "length", "s"])],
    )
    ktune.write("k.cl", (ktune.folder / "k.cl").read_text().replace("int n)", "int n, __global int *s)"))


def test_scratch_that_is_not_initialised_fails(ktune):
    with_scratch(ktune, "if (!BUG) s[i] = 0; y[i] = s[i] > 0 ? 0 : 2 * x[i];", [])
    assert_only_the_bug_is_wrong(ktune, "audit: its result depends on what s held before the launch")


def test_a_kernel_that_is_right_only_after_its_setup_stage_fails(ktune):
    body = "if (!s[i]) y[i] = 2 * x[i]; s[i] = BUG;"
    with_scratch(ktune, body, [stage("zero", ["s"], role="setup")])
    assert_only_the_bug_is_wrong(
        ktune, "audit: it is right at its first launch, but not when it is launched again"
    )


def test_a_kernel_that_keeps_an_input_in_its_scratch_fails(ktune):
    body = "if (!BUG || !s[i]) s[i] = as_int(x[i]); y[i] = 2 * as_float(s[i]);"
    with_scratch(ktune, body, [stage("zero", ["s"], role="setup")])
    assert_only_the_bug_is_wrong(ktune, "audit: its result depends on the inputs of the launch before")


def test_a_setup_stage_that_converts_an_input_runs_again_for_other_inputs(ktune):
    keep = """__kernel void keep(__global int *s, __global const float *x) {
        s[get_global_id(0)] = as_int(x[get_global_id(0)]);
    }"""
    with_scratch(ktune, "y[i] = 2 * as_float(s[i]);", [stage("keep", ["s", "x"], role="setup")])
    ktune.write("k.cl", (ktune.folder / "k.cl").read_text() + keep)
    assert verdicts(sweep(ktune)) == {0: "ok", 1: "ok"}


def test_a_setup_stage_that_writes_an_output_runs_before_every_launch(ktune):
    zero = "__kernel void zero(__global float *y) { y[get_global_id(0)] = 0; }"
    stages = [stage("zero", ["y"], role="setup"), stage("k", ["y", "x", "length"])]
    write(ktune, "y[i] += 2 * x[i];", "2 * x[i]", more=zero, stages=stages)
    assert verdicts(sweep(ktune)) == {0: "ok", 1: "ok"}


@pytest.mark.parametrize("index", ["i + 1", "i - 1"])
def test_a_read_beyond_an_input_fails_although_fmax_drops_the_nan_there(ktune, index):
    body = f"int j = {index}; y[i] = BUG || (j >= 0 && j < n) ? fmax(x[i], x[j]) : x[i];"
    write(ktune, body, f"max(x[i], x[min(max({index}, 0), n - 1)])")
    assert_only_the_bug_is_wrong(ktune, "audit: its result depends on the bytes beyond the ends of x")


def test_with_the_default_as_the_reference_a_read_beyond_an_input_leaves_no_winner(ktune):
    write(ktune, "y[i] = x[i] + x[i + 64];", None)
    result = sweep(ktune, status=1)
    assert result["best"] is None
    assert all("beyond the ends of x" in verdict for verdict in verdicts(result).values())


def test_a_kernel_that_is_right_on_the_usual_inputs_by_luck_fails(ktune):
    """It takes the first input for negative, as it is in the usual set."""
    write(ktune, "y[i] = x[i] + (BUG ? -x[0] : fabs(x[0]));", "x[i] + abs(x[0])")
    assert_only_the_bug_is_wrong(ktune, "audit: it is wrong on other random inputs")


def test_without_verify_a_stored_winner_is_audited_against_the_default_and_not_against_itself(ktune):
    write(ktune, "y[i] = x[i] + (BUG ? -x[0] : fabs(x[0]));", None)
    assert sweep(ktune, "--no-audit")["best"]["config"] == {"BUG": 1}
    assert sweep(ktune)["best"]["config"] == {"BUG": 0}


def test_a_real_that_falls_on_the_other_side_of_a_step_on_the_other_inputs_does_not_fail(ktune):
    write_integers_of_reals(ktune, "y[i] = floor(x[i] * 6000);", "floor(x[i] * 6000)")
    assert verdicts(sweep(ktune)) == {0: "ok", 1: "ok"}


def write_integers_of_reals(ktune, body, expect):
    write(ktune, body, expect, arguments={"y": buffer("out", "int")})
    ktune.write("k.cl", (ktune.folder / "k.cl").read_text().replace("float *y", "int *y"))


@pytest.mark.parametrize(("flips", "verdict"), [(3, "ok"), (40, "wrong")])
def test_a_few_indices_may_differ_on_the_other_inputs_as_after_a_near_tie(ktune, flips, verdict):
    """The first input is negative in the usual set only."""
    write_integers_of_reals(
        ktune, f"y[i] = BUG && i < {flips} && x[0] > 0 ? 20 : 9 * (x[i] > 0);", "9 * (x[i] > 0)"
    )
    assert verdicts(sweep(ktune))[1].startswith(verdict)


def test_a_mask_that_is_off_by_one_on_the_other_inputs_fails(ktune):
    write_integers_of_reals(ktune, "y[i] = i % 2 && !BUG && x[0] > 0;", "1 if i % 2 and x[0] > 0 else 0")
    assert_only_the_bug_is_wrong(ktune, "audit: it is wrong on other random inputs")


@pytest.mark.parametrize(
    ("start", "update"), [("as_int(x[i])", "as_int(2 * as_float(s[i]))"), ("0", "s[i] + as_int(2 * x[i])")]
)
def test_scratch_that_a_setup_stage_fills_and_a_check_stage_converts_may_be_updated_in_place(
    ktune, start, update
):
    more = f"""
    __kernel void pack(__global int *s{", __global const float *x" * ("x" in start)})
    {{ int i = get_global_id(0); s[i] = {start}; }}
    __kernel void step_on(__global int *s, __global const float *x)
    {{ int i = get_global_id(0); s[i] = {update}; }}
    __kernel void unpack(__global float *y, __global int *s)
    {{ y[get_global_id(0)] = as_float(s[get_global_id(0)]); }}"""
    stages = [
        stage("pack", ["s", "x"] if "x" in start else ["s"], role="setup"),
        stage("step_on", ["s", "x"]),
        stage("unpack", ["y", "s"], role="check"),
    ]
    write(ktune, "", "2 * x[i]", more=more, arguments={"s": buffer("scratch", "int")}, stages=stages)
    assert verdicts(sweep(ktune)) == {0: "ok", 1: "ok"}


@pytest.mark.parametrize("damage", ["y[n] = 1", "((__global float *)x)[0] = 1"])
def test_what_a_loser_damages_while_it_is_timed_is_not_held_against_the_next(ktune, damage):
    """It counts its launches in `s`, and does the damage in the second of a sample."""
    slow = "for (volatile int delay = 0; delay < 200; delay++) {}"
    body = f"if (BUG == 1) {{ {slow} if (!i && s[0]++) {damage}; }} s[1] = BUG; y[i] = 2 * x[i];"
    with_scratch(ktune, body, [stage("zero", ["s"], role="setup")])
    template = json.loads((ktune.folder / "t.json").read_text())
    ktune.write("t.json", template | {"parameters": {"BUG": [2, 1, 3]}})
    result = sweep(ktune, "--problem", "n=64")
    assert verdicts(result)[2] == verdicts(result)[3] == "ok"


def test_a_fault_that_shows_only_now_and_then_is_found_by_the_winners_repeats(ktune):
    """It stands in for a race, which would leave the test to the scheduler. `s` counts launches in a row."""
    with_scratch(ktune, "y[i] = BUG && ++s[i] == 4 ? 0 : 2 * x[i];", [stage("zero", ["s"], role="setup")])
    assert_only_the_bug_is_wrong(ktune, "audit: it is wrong only now and then")


def test_a_sum_whose_order_varies_passes(ktune):
    add = """void add(volatile __global float *at, float term) {
        int old;
        do old = as_int(*at);
        while (atomic_cmpxchg((volatile __global int *)at, old, as_int(as_float(old) + term)) != old);
    }"""
    stages = [stage("k", ["y", "x", "length"], clear=["y"], block=[1], grid=["n"])]
    expect = "sum(x[k] for k in range(i, n, 64))"
    write(
        ktune,
        "add(y + i % 64, x[i]);",
        expect,
        more=add,
        arguments={"y": buffer("out", count=64)},
        stages=stages,
    )
    assert verdicts(sweep(ktune)) == {0: "ok", 1: "ok"}


@pytest.mark.parametrize("kind", ["float", "int"])
def test_elements_that_the_reference_leaves_unwritten_too_may_stay_so(ktune, kind):
    write(ktune, "if (i % 3) y[i] = x[i];", None, kind=kind)
    assert verdicts(sweep(ktune)) == {0: "ok", 1: "ok"}


def test_an_expectation_that_was_copied_from_a_run_is_not_held_against_other_inputs(ktune):
    write(ktune, "y[i] = x[i];", "-0.49157238", n=1)
    assert verdicts(sweep(ktune)) == {0: "ok", 1: "ok"}


UNINITIALISED = ("if (!BUG) y[i] = -INFINITY; y[i] = fmax(y[i], x[i]);", "x[i]")


def test_a_winner_that_was_stored_without_an_audit_is_audited_by_the_next_sweep(ktune):
    write(ktune, *UNINITIALISED)
    assert sweep(ktune, "--no-audit")["best"]["config"] == {"BUG": 1}
    again = ktune.run("tune", "t.json", *EXHAUSTIVE)
    assert "BUG=1 is the fastest, but is wrong: audit: its result depends on what y held" in again.stderr
    assert "winner: BUG=0" in again.stdout
    assert ktune.json("best", "t.json")["config"] == {"BUG": 0}


def test_a_faulty_leader_is_never_stored_as_correct(ktune):
    """So a sweep that is killed at any point leaves no such winner."""
    write(ktune, *UNINITIALISED)
    sweep(ktune)
    with sqlite3.connect(ktune.db) as connection:
        stored = connection.execute("SELECT config, status != 0 FROM measurement ORDER BY config").fetchall()
    connection.close()
    assert stored == [("BUG=0", 0), ("BUG=1", 1)]


def launches(gpu):
    return int.from_bytes((gpu.folder / "state").read_bytes()[:8], "little")


def test_only_leaders_pay_for_the_audit_and_a_winner_only_once(gpu):
    gpu.env["FAKE_CUDA_STATE"] = str(gpu.folder / "state")
    gpu.write("t.json", variants(40, "200 if V == 0 else 2000 + V"))
    sweep(gpu, "--max-evals", 2)
    first = launches(gpu)
    sweep(gpu, "--max-evals", 2)
    assert launches(gpu) == first
    sweep(gpu)
    assert launches(gpu) - first <= 2 * 38 + 2  # each loser is verified, and timed once


def test_what_was_wrong_with_a_cold_cache_does_not_win_with_a_warm_one(ktune):
    write(ktune, *UNINITIALISED)
    sweep(ktune, "--cold-cache")
    result = sweep(ktune, "--no-audit")
    assert "in a sweep with another tag, cache mode or compiler" in verdicts(result)[1]
    assert result["best"]["config"] == ktune.json("best", "t.json")["config"] == {"BUG": 0}


# ---- Tolerances ----


@pytest.mark.parametrize("scale", ["1e-9", "1e-30"])
def test_zeros_do_not_pass_for_small_outputs(ktune, scale):
    write(ktune, f"y[i] = BUG ? 0 : {scale}f * x[i];", f"{scale} * x[i]")
    assert_only_the_bug_is_wrong(ktune, r"y\[0\] is 0, expected")


def test_rounding_errors_of_large_outputs_pass_near_zero_too(ktune):
    write(ktune, "volatile float sum = 1e6f * x[i] + 1e6f; y[i] = sum - 1e6f;", "1e6 * x[i]")
    assert verdicts(sweep(ktune)) == {0: "ok", 1: "ok"}


def test_one_huge_output_does_not_loosen_the_check_of_the_others(ktune):
    write(ktune, "y[i] = i ? x[i] + BUG * 1e-3f : 1e30f;", "x[i] if i else 1e30")
    assert_only_the_bug_is_wrong(ktune, r"y\[1\] is")


@pytest.mark.parametrize("marker", ["-1e4", "-1e9", "3e38"])
def test_markers_in_most_outputs_do_not_loosen_the_check_of_the_others(ktune, marker):
    write(ktune, f"y[i] = i % 4 ? {marker}f : x[i] + BUG * 1e-3f;", f"{marker} if i % 4 else x[i]")
    assert_only_the_bug_is_wrong(ktune, r"y\[0\] is")


def test_a_stencil_on_smooth_data_passes_although_its_outputs_are_small(ktune):
    arguments = {"x": buffer("in", count="n + 2", fill="sin(0.01 * i)")}
    write(
        ktune, "y[i] = x[i] + x[i + 2] - 2 * x[i + 1];", "x[i] + x[i + 2] - 2 * x[i + 1]", arguments=arguments
    )
    assert verdicts(sweep(ktune)) == {0: "ok", 1: "ok"}


@pytest.mark.parametrize(("check", "warns"), [({}, True), ({"atol": 1e-6}, False)])
def test_a_default_that_one_peak_makes_too_wide_for_the_rest_gets_a_warning(ktune, check, warns):
    write(ktune, "y[i] = i ? 1e-8f * x[i] : 1;", "1e-8 * x[i] if i else 1", check=check)
    assert ("most expected values of y are below the default" in ktune.run("tune", "t.json").stderr) == warns


@pytest.mark.parametrize(("step", "warns"), [("1e-6", True), ("1e-3", False), ("0.0", False)])
def test_an_update_that_is_within_the_tolerance_gets_a_warning(ktune, step, warns):
    write(ktune, f"y[i] -= {step}f * x[i];", f"y[i] - {step} * x[i]", arguments={"y": buffer("inout")})
    assert ("LEAVES IT UNCHANGED WOULD PASS" in ktune.run("tune", "t.json").stderr) == warns


@pytest.mark.parametrize(
    ("check", "named"),
    [({"atol": 0.01}, '"atol" is 0.01'), ({"rtol": 1}, '"rtol" is 1'), ({"atol": 1e-4}, None)],
)
def test_a_tolerance_that_accepts_zeros_is_named(ktune, check, named):
    write(ktune, "y[i] = 1e-3f * x[i];", "1e-3 * x[i]", check=check)
    warnings = [line for line in ktune.run("tune", "t.json").stderr.splitlines() if "ALL ZEROS" in line]
    assert len(warnings) == bool(named)
    assert all(named in line and re.search(r"t\.json:\d+:\d+: verify\.y", line) for line in warnings)


@pytest.mark.parametrize(("expect", "warns"), [("max(x[i] - 1.5, 0)", True), ("0", False)])
def test_an_expectation_that_happens_to_be_all_zeros_gets_a_warning(ktune, expect, warns):
    write(ktune, "y[i] = 0;", expect)
    assert ('"expect" is 0 for every element' in ktune.run("tune", "t.json").stderr) == warns


# ---- Sanitizers ----

HARMLESS_READ = ("volatile float unused = x[BUG ? i + 1 : i]; y[i] = x[i];", "x[i]")
MISSING_BARRIER = (
    "__local float s[64]; int t = i % 64; s[t] = x[i]; if (!BUG) barrier(CLK_LOCAL_MEM_FENCE);\n"
    "volatile float unused = s[63 - t]; y[i] = x[i];",
    "x[i]",
)


@pytest.mark.parametrize(
    ("kernel", "finding"),
    [(HARMLESS_READ, "Invalid read of size 4"), (MISSING_BARRIER, "Read-write data race")],
)
def test_oclgrind_finds_what_no_output_shows(ktune, kernel, finding):
    write(ktune, *kernel, n=1024)
    assert sweep(ktune, "--db", ":memory:")["best"]["config"] == {"BUG": 1}
    assert_only_the_bug_is_wrong(ktune, rf"Oclgrind: {finding}.*At line \d+.*k\.cl", "--sanitize")


def test_oclgrind_allows_work_groups_to_meet_in_volatile_and_atomic_accesses_only(ktune):
    # One thread of each group, or the atomics' time would hide the delay that makes the bug the fastest.
    body = "if (i % 64 == 0) atomic_max(s, BUG ? s[0] : *(volatile __global int *)s); y[i] = 2 * x[i];"
    with_scratch(ktune, body, [stage("zero", ["s"], role="setup")])
    assert_only_the_bug_is_wrong(ktune, "Oclgrind: Read-write data race at global memory", "--sanitize")


def test_where_oclgrind_would_take_too_long_it_runs_the_first_and_the_last_work_group(ktune):
    body, expect = HARMLESS_READ
    write(ktune, f"for (volatile int k = 0; k < (BUG ? 200 : 400); k++) {{}} {body}", expect, n=2**20)
    done = ktune.run("tune", "t.json", *EXHAUSTIVE, "--sanitize", "--no-audit", "--timeout", "8s")
    assert "Oclgrind (all work-groups) has not checked" in done.stderr
    assert "is wrong: Oclgrind: Invalid read" in done.stderr and "winner: BUG=0" in done.stdout


def test_a_sanitizer_that_is_not_installed_is_a_warning(ktune):
    write(ktune, *HARMLESS_READ)
    done = ktune.run("tune", "t.json", "--sanitize", env={"KTUNE_OCLGRIND": "absent"})
    assert "NO SANITIZER WILL RUN: KTUNE_OCLGRIND names no file" in done.stderr


RACE = """========= Error: Race reported between Write access at twice+0x70
=========     and Read access at twice+0xb0 [512 hazards]
=========
========= RACECHECK SUMMARY: 1 hazard displayed (1 error, 0 warnings)"""
UNSUPPORTED = "========= Error: Device not supported.\n========= ERROR SUMMARY: 1 error"


def pretend_compute_sanitizer(gpu, report):
    """It runs the program, and gives that report once, at its first racecheck."""
    gpu.write("report", report + "\n")
    script = f"""#!/bin/sh
echo "$2" >>{gpu.folder}/tools; tool=$2; shift 6
echo '========= COMPUTE-SANITIZER'; "$@"
if [ "$tool" = racecheck ] && [ -e {gpu.folder}/report ]; then cat {gpu.folder}/report; rm {gpu.folder}/report
else echo '========= ERROR SUMMARY: 0 errors'; fi
"""
    gpu.write("compute-sanitizer", script).chmod(0o755)
    gpu.env["KTUNE_COMPUTE_SANITIZER"] = str(gpu.folder / "compute-sanitizer")
    gpu.write("t.json", variants(2))


def test_a_finding_of_compute_sanitizer_is_wrong_and_the_next_leader_is_checked(gpu):
    pretend_compute_sanitizer(gpu, RACE)
    result = sweep(gpu, "--sanitize")
    assert verdicts(result, "V") == {
        0: "wrong: compute-sanitizer: Error: Race reported between Write access at twice+0x70; "
        "and Read access at twice+0xb0 [512 hazards]",
        1: "ok",
    }
    assert (gpu.folder / "tools").read_text().split() == [
        "memcheck",
        "racecheck",
        "memcheck",
        "racecheck",
        "synccheck",
    ]


def test_a_sanitizers_own_failure_is_no_finding(gpu):
    pretend_compute_sanitizer(gpu, UNSUPPORTED)
    done = gpu.run("tune", "t.json", *EXHAUSTIVE, "--sanitize")
    assert "(racecheck) has not checked the fastest configuration: Error: Device not supported" in done.stderr
    assert "winner: V=0" in done.stdout
