"""`ktune queue` and `ktune work`, on a real PostgreSQL and the test-only CUDA driver."""

import json
import re
import shutil
import signal
import struct
import time

import numpy as np
import pytest
import simulation
from conftest import BUILD, ROOT, write_broken_reference

# A worker with this variable spends minutes in its first launch.
STUCK = {"FAKE_CUDA_SLEEP": "1e6"}
PATIENT = ("--timeout", "10m")


class Cluster:
    """A login node without a GPU, and workers with a fake one and a database each."""

    def __init__(self, ktune, postgres, url):
        self.ktune, self.postgres = ktune, postgres
        self.url = ktune.env["KTUNE_REMOTE"] = url
        self.sql("DROP SCHEMA public CASCADE; CREATE SCHEMA public; GRANT USAGE ON SCHEMA public TO PUBLIC")
        self.gpu = simulation.environment(BUILD)
        self.started = []
        simulation.write_sources(ktune.folder)
        ktune.write("twice.json", simulation.variants(2))

    def add(self, *flags, template="twice.json", **options):
        return self.ktune.json("queue", "add", template, *flags, **options)

    def jobs(self, *flags):
        return self.ktune.json("queue", "list", *flags)["jobs"]

    def states(self):
        return [(job["state"], job["failures"]) for job in self.jobs()]

    def start(self, *flags, env=None):
        own = ("--db", f"node{len(self.started)}.db", "--jobs", 1)
        self.started.append(self.ktune.start("work", "--json", *own, *flags, env=self.gpu | (env or {})))
        return self.started[-1]

    def work(self, *flags, env=None, status=0):
        return finish(self.start(*flags, env=env), status)

    def sql(self, statements):
        return self.postgres.sql(self.url, statements)

    def wait_until(self, condition):
        deadline = time.monotonic() + 120
        while self.sql(f"SELECT bool_and({condition}) FROM ktune_job") != "t":
            assert time.monotonic() < deadline, self.jobs()
            time.sleep(0.03)

    def best(self, *flags, template="twice.json"):
        self.ktune.run("db", "sync", self.url)
        return self.ktune.json("best", template, *flags, env=self.gpu)


def finish(worker, status=0):
    out, messages = worker.communicate(timeout=120)
    assert worker.returncode == status, messages
    return json.loads(out or "{}") | {"messages": messages}


def outcomes(shift):
    return [(job["id"], job["outcome"]) for job in shift["jobs"]]


def read_until(worker, words):
    assert any(words in line for line in worker.stderr)


@pytest.fixture(scope="module")
def database(postgres):
    """One for all these tests, since making one takes longer than most of them do."""
    return postgres.new_database()


@pytest.fixture
def cluster(ktune, postgres, database):
    made = Cluster(ktune, postgres, database)
    yield made
    for worker in made.started:
        worker.kill()
        worker.communicate()


def test_a_job_carries_its_files_and_its_results_are_found_by_whoever_added_it(ktune, cluster):
    template = simulation.variants(6, "900 - 100 * V") | {"settings": {"KIND": ["a", "b"]}}
    template["arguments"]["x"]["fill"] = {"file": "x.bin"}
    template["arguments"]["x"]["count"] = 128
    folder = ktune.write("project/twice.json", template).parent
    simulation.write_sources(folder)
    (folder / "x.bin").write_bytes(struct.pack("128f", *range(128)))
    asked = ("--set", "KIND=b", "--where", "V < 3", "--tag", "ramp")
    added = cluster.add(*asked, "--problem", "n=64..128:x2", template="project/twice.json")
    assert [job["problem"] for job in added["jobs"]] == [{"n": 64}, {"n": 128}]
    assert (
        "twice (KIND='b') at n=64 where V < 3 with the tag ramp on any cuda"
        in ktune.run("queue", "list").stdout
    )

    shutil.move(folder, ktune.folder / "moved")
    shift = cluster.work()
    assert (outcomes(shift), shift["ended"]) == ([(1, "done"), (2, "done")], "empty")
    assert [job["sweep"]["evaluations"] for job in shift["jobs"]] == [3, 3]
    best = cluster.best(*asked, "--problem", "n=128", template="moved/twice.json")
    assert (best["origin"], best["config"]) == ("exact", {"V": 2})


def test_a_job_carries_the_data_files_of_its_flags(ktune, cluster):
    for name, factor in (("x", 1), ("y", 2)):
        np.save(ktune.folder / name, factor * np.arange(64, dtype="f4"))
    flags = ("--input", "x=x.npy", "--expect", "y=y.npy")
    wrong = ("--input", "x=y.npy", "--expect", "y=y.npy", "--attempts", 1)
    assert [cluster.add(*data)["added"] for data in (flags, flags, wrong)] == [1, 0, 1]
    for name in ("x.npy", "y.npy"):
        (ktune.folder / name).rename(ktune.folder / f"moved-{name}")
    assert outcomes(cluster.work()) == [(1, "done"), (2, "failed")]
    moved = (flag.replace("=", "=moved-") for flag in flags)
    assert ktune.json("tune", "twice.json", *moved, env=cluster.gpu)["evaluations"] == 0


def test_a_job_carries_its_budget_and_timing_mode(ktune, cluster):
    ktune.write("twice.json", simulation.variants(50))
    flags = ("--strategy", "random", "--seed", 7, "--max-evals", 3, "--cold-cache")
    cluster.add(*flags)
    queued = cluster.work()["jobs"][0]["sweep"]
    assert cluster.best("--cold-cache")["origin"] == "exact" != cluster.best()["origin"]
    direct = ktune.json(
        "tune", "twice.json", *flags, "--db", "apart.db", "--jobs", 1, env=cluster.gpu | {"KTUNE_REMOTE": ""}
    )
    assert [trial["config"] for trial in queued["trials"]] == [trial["config"] for trial in direct["trials"]]


def test_a_built_in_is_carried_too_and_goes_to_any_backend(cluster):
    job = cluster.add(template="dot")["jobs"][0]
    assert job["on"]["backends"] == ["cuda", "opencl", "hip", "vulkan"]
    packed = cluster.sql("SELECT encode(packed, 'escape') FROM ktune_job_file")
    assert all(f"<built-in>/{name}" in packed for name in ("dot.json", "dot.gpu", "prelude.cl", "prelude.cu"))


def test_the_same_job_is_queued_once(ktune, cluster):
    assert cluster.add()["added"] == 1
    again = cluster.add("--problem", "n=64", "--problem", "n=64", template=ktune.folder / "twice.json")
    assert [(job["id"], job["added"]) for job in again["jobs"]] == [(1, False)]
    ktune.run("queue", "cancel", 1)
    assert [(job["id"], job["added"], job["state"]) for job in cluster.add()["jobs"]] == [(1, True, "queued")]
    ktune.write("factor.h", "#define FACTOR 3\n")
    assert cluster.add()["jobs"][0]["id"] == 2
    assert cluster.add("--max-evals", 1)["jobs"][0]["id"] == 3


def test_a_job_goes_only_to_a_matching_device(ktune, cluster):
    ktune.write("twice.json", simulation.variants(1))
    fitting, others = ["L40S", "sm_80,CUDA", "nvidia l40s", "l40spcie"], ["l4", "h100", "l40s sm_90"]
    cluster.add(*(f"--on={words}" for words in fitting + others), "--device", "profile:l40s")
    cluster.add(template=ROOT / "tests/data/saxpy.json")
    cluster.work(env={"FAKE_CUDA_NAME": "NVIDIA L40S-PCIE"})
    assert [state for state, _ in cluster.states()] == ["done"] * 4 + ["queued"] * 5
    assert outcomes(cluster.work(env={"FAKE_CUDA_NAME": "NVIDIA L40S"})) == [(8, "done")]


def test_a_recording_gets_only_the_jobs_meant_for_one(ktune, cluster):
    ktune.write("space.json", {"ktune": 1, "name": "space", "parameters": {"V": [0, 1]}})
    ktune.write("lab.json", {"cache": {"0": {"V": 0, "time": 2.0}, "1": {"V": 1, "time": 1.0}}})
    cluster.add()
    cluster.add(template="space.json")
    shift = cluster.work("--device", "replay:lab.json")
    assert outcomes(shift) == [(2, "done")] and shift["jobs"][0]["sweep"]["best"]["config"] == {"V": 1}


def test_workers_share_the_queue_and_do_each_job_once(ktune, cluster):
    ktune.write("twice.json", simulation.variants(1))
    cluster.add("--problem", "n=1..12:+1")
    workers = [cluster.start() for _ in range(4)]
    assert sorted(sum((outcomes(finish(w)) for w in workers), [])) == [(n, "done") for n in range(1, 13)]
    ktune.run("db", "sync", cluster.url)
    assert ktune.json("db", "list")["measurements"] == 12


def test_a_live_worker_renews_its_lease_within_one_trial_and_a_dead_one_loses_it(cluster):
    cluster.add(*PATIENT)
    worker = cluster.start("--lease", "200ms", env=STUCK)
    read_until(worker, "configurations are valid")
    cluster.wait_until(f"renewed > '{cluster.sql('SELECT now()')}'::timestamptz + 2 * lease_length")
    worker.kill()
    cluster.start("--wait")
    cluster.wait_until("state = 'done'")
    assert cluster.states() == [("done", 1)]


def test_a_job_whose_workers_keep_dying_is_parked(cluster):
    cluster.add("--attempts", 1, *PATIENT)
    worker = cluster.start("--lease", "50ms", env=STUCK)
    read_until(worker, "configurations are valid")
    worker.kill()
    cluster.start("--wait")
    cluster.wait_until("state = 'parked'")
    job = cluster.jobs("--state", "parked")[0]
    assert f":{worker.pid} (Fake GPU) stopped renewing" in job["error"]


def test_cancelling_stops_the_worker_which_goes_on_to_the_next_job(ktune, cluster):
    ktune.write("hang.json", simulation.variants(1, modes=[simulation.HANG]))
    cluster.add(*PATIENT, template="hang.json")
    cluster.add()
    worker = cluster.start("--lease", "400ms")
    cluster.wait_until("id > 1 OR state = 'running'")
    assert ktune.json("queue", "cancel", 1)["cancelled"] == 1
    assert outcomes(finish(worker)) == [(1, "lost"), (2, "done")]
    assert ktune.json("queue", "cancel", "1-2")["cancelled"] == 0
    assert cluster.states() == [("cancelled", 0), ("done", 0)]


def test_a_worker_cannot_finish_a_job_whose_lease_has_gone_to_another(cluster):
    cluster.add()
    cluster.sql("""
        CREATE FUNCTION steal() RETURNS trigger LANGUAGE plpgsql AS
            $$ BEGIN NEW.lease = 'another'; RETURN NEW; END $$;
        CREATE TRIGGER steal BEFORE UPDATE ON ktune_job FOR EACH ROW EXECUTE FUNCTION steal()""")
    assert outcomes(cluster.work()) == [(1, "lost")]
    assert cluster.states() == [("running", 0)]


def test_a_job_that_keeps_failing_is_parked_with_its_error_and_can_be_retried(ktune, cluster):
    ktune.write("broken.json", simulation.variants(1, modes=[simulation.ZEROS]))
    cluster.add("--attempts", 2, template="broken.json")
    cluster.add()
    assert outcomes(cluster.work()) == [(1, "failed"), (2, "done"), (1, "failed")]
    listing = ktune.run("queue", "list").stdout
    assert "failed 2 of 2 attempts: none of the 1 configurations" in listing
    assert "differ" in cluster.jobs(1)[0]["error"]
    assert listing.endswith("2 jobs: 1 done, 1 parked\n")
    assert ktune.json("queue", "retry", "--state", "parked")["retried"] == 1
    assert cluster.states() == [("queued", 0), ("done", 0)]


@pytest.mark.parametrize("cause", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_hands_the_job_back_unblamed(cluster, cause):
    cluster.add(*PATIENT)
    worker = cluster.start(env=STUCK)
    cluster.wait_until("state = 'running'")
    assert not cluster.work()["jobs"]
    worker.send_signal(cause)
    assert outcomes(finish(worker, 130)) == [(1, "returned")]
    assert cluster.states() == [("queued", 0)]


def test_the_next_worker_goes_on_from_what_was_measured(ktune, cluster):
    ktune.write("twice.json", simulation.variants(3, "[200, 1e9, 300][V]", [0, 0, simulation.COMPILE]))
    cluster.add("--strategy", "exhaustive", *PATIENT)
    worker = cluster.start(env={"FAKE_CUDA_SLEEP": "1"})
    while not ktune.json("db", "list", "--db", "node0.db")["measurements"]:
        assert worker.poll() is None
    worker.terminate()
    measured = finish(worker, 130)["jobs"][0]["sweep"]["evaluations"]
    sweep = cluster.work()["jobs"][0]["sweep"]
    assert (sweep["reused"], sweep["evaluations"]) == (measured, 3 - measured)


def test_earlier_workers_time_counts_towards_a_jobs_budget(ktune, cluster):
    ktune.write("twice.json", simulation.variants(20))
    cluster.add("--time", "1h")
    cluster.sql("UPDATE ktune_job SET seconds = 3600")
    sweep = cluster.work()["jobs"][0]["sweep"]
    assert (sweep["ended"], sweep["evaluations"]) == ("time", 1)


def test_the_time_limit_ends_the_work_as_a_success(cluster):
    cluster.add(*PATIENT)
    assert cluster.work("--wait", "--time-limit", "300ms", env=STUCK)["ended"] == "time"
    assert cluster.states() == [("queued", 0)]


@pytest.mark.parametrize(
    ("fault", "failures"), [({"KTUNE_NVRTC": "/absent.so"}, 0), ({"FAKE_CUDA_BREAK_AFTER": "0"}, 1)]
)
def test_a_broken_machine_stops_working_and_does_not_use_up_the_queue(cluster, fault, failures):
    cluster.add("--problem", "n=1..2:+1")
    assert "this node stops at job 1" in cluster.work(env=fault, status=1)["messages"]
    assert cluster.states() == [("queued", failures), ("queued", 0)]


def test_a_lease_does_not_run_out_while_the_server_is_down(cluster):
    cluster.add()
    cluster.sql("""UPDATE ktune_job SET state = 'running', lease = 'another', lease_length = '1 day',
                   renewed = pg_postmaster_start_time() - interval '2 days'""")
    assert not cluster.work()["jobs"]
    assert cluster.states() == [("running", 0)]


def test_a_worker_says_a_warning_once_for_all_jobs(ktune, cluster):
    ktune.write("twice.json", simulation.variants(2, modes=[0, simulation.CRASH]) | {"verify": {}})
    cluster.add("--problem", "n=64..256:x2")
    done = ktune.run("work", "--jobs", 1, env=cluster.gpu)
    assert done.stderr.count("warning") == done.stdout.count("1 x crash: V=1") == 1
    assert done.stdout.count("winner: V=0") == 3


def test_a_worker_prints_a_long_error_once(ktune, cluster):
    write_broken_reference(ktune)
    cluster.add("--problem", "n=64..128:x2", "--attempts", 1, template="t.json")
    done = ktune.run("work", "--device", "opencl:0", "--jobs", 1)
    assert (done.stdout + done.stderr).count("second fault") == 1
    assert "as above" in done.stdout and done.stdout.endswith("jobs: 0 done, 2 failed\n")


def test_a_worker_outlasts_an_outage_and_keeps_its_job(cluster, postgres):
    cluster.add()
    worker = cluster.start("--wait", "--lease", "200ms", env={"FAKE_CUDA_SLEEP": "50"})
    read_until(worker, "configurations are valid")
    postgres.stop()
    try:
        read_until(worker, "waiting for the queue")
    finally:
        postgres.start()
    cluster.add("--problem", "n=7", "--max-evals", 1)
    cluster.wait_until("state = 'done'")
    assert cluster.states() == [("done", 0)] * 2
    assert cluster.best()["origin"] == "exact"


def test_the_documented_grants_keep_workers_from_adding_jobs(ktune, cluster):
    ktune.run("db", "sync", cluster.url)
    cluster.add("--problem", "n=1")
    cluster.sql(re.search(r"```sql\n(CREATE ROLE.*?)```", (ROOT / "docs/queue.md").read_text(), re.S)[1])
    cluster.sql("CREATE USER author IN ROLE ktune_submitter; CREATE USER node IN ROLE ktune_worker")
    author, node = (
        {"KTUNE_REMOTE": cluster.url.replace("admin@", f"{name}@")} for name in ("author", "node")
    )
    assert cluster.add("--max-evals", 1, env=author)["jobs"][0]["added_by"] == "author"
    assert "permission denied" in ktune.run("queue", "add", "twice.json", env=node, status=1).stderr
    assert outcomes(cluster.work(env=node)) == [(1, "done"), (2, "done")]

    # Without the right to push, no job may count as done.
    cluster.sql("REVOKE INSERT ON ALL TABLES IN SCHEMA public FROM ktune_worker")
    cluster.add("--problem", "n=3", env=author)
    assert "cannot be pushed" in cluster.work(env=node, status=1)["messages"]
    assert cluster.states() == [("done", 0), ("done", 0), ("queued", 0)]
    assert ktune.json("queue", "cancel", 3, env=author)["cancelled"] == 1


def test_logged_misses_are_queued_for_their_device_the_most_frequent_first(ktune, cluster):
    usual = {"template": str(ktune.folder / "twice.json"), "settings": "", "where": "", "tag": ""}
    usual |= {"backend": "cuda", "device": "Fake GPU", "problem": {"n": 5}, "count": 1}
    misses = [
        {},
        {"problem": {"n": 9}, "count": 50, "tag": "hot"},
        {"device": "Fake"},
        {"template": "/gone.json"},
    ]
    log = ktune.write("misses", "".join(json.dumps(usual | miss) + "\n" for miss in misses))
    done = ktune.run("queue", "add", "--misses", log, status=1)
    assert "/gone.json" in done.stderr and done.stdout.endswith("added 3 of 3 jobs\n")
    assert [job["sweep"]["problem"] for job in cluster.work()["jobs"]] == [{"n": 9}, {"n": 5}]
    assert cluster.best("--problem", "n=9", "--tag", "hot")["origin"] == "exact"
    ktune.run("queue", "cancel", "--state", "queued")
    assert ktune.json("queue", "add", "--misses", env={"KTUNE_MISS_LOG": str(log)}, status=1)["added"] == 0


def test_a_later_format_is_left_alone_and_a_damaged_job_fails(cluster):
    cluster.add()
    cluster.sql("UPDATE ktune_job SET format = 1000")
    assert not cluster.work()["jobs"]
    cluster.sql("UPDATE ktune_job SET format = 1, attempts = 1, job_order = '{}'")
    assert "is missing" in cluster.work()["jobs"][0]["error"]


def test_mistakes_are_refused_before_anything_is_queued(ktune, cluster):
    add = ("queue", "add", "twice.json")
    mistakes = {
        (*add, "--set", "KIND=1"): "unknown setting 'KIND'",
        (*add, "--where", "W > 1"): "'W'",
        (*add, "--problem", "n=1", "--problem", "m=1"): "unknown size 'm'",
        (*add, "--on", "cuda", "--on", "opencl"): "has no sources for opencl",
        (*add, "--on", "-"): "names no device",
        (*add, "--device", "h100"): "--on h100",
        (*add, "--tag", "\udcff"): "UTF-8",
        (*add, "--remote", "folder/"): "postgresql://",
        ("queue", "cancel"): "say which jobs",
        ("queue", "cancel", "9-3"): "by their ids",
        ("queue", "retry", "7"): "there is no job 7",
        ("queue", "list", "--state", "parkd"): "did you mean 'parked'",
        ("work", "--device", "profile:h100"): "only a description",
    }
    for command, words in mistakes.items():
        assert words in ktune.run(*command, status=2).stderr
    assert cluster.jobs() == [] == cluster.work()["jobs"]


def test_a_job_takes_its_pointers_and_textures_along(cluster):
    template = ROOT / "tests/gpu/weighted.json"
    cluster.add(template=template)
    cluster.work()
    assert cluster.best(template=template)["origin"] == "exact"


def test_a_job_keeps_its_goal_in_a_format_that_earlier_nodes_leave_alone(cluster):
    cluster.ktune.write("twice.json", simulation.variants(3) | {"metrics": {"memory": "10 - V"}})
    assert (
        "unknown name 'memry'"
        in cluster.ktune.run("queue", "add", "twice.json", "--objective", "memry", status=2).stderr
    )
    assert [cluster.add(*flags)["added"] for flags in ([], ["--objective", "time"])] == [1, 0]
    cluster.add("--objective", "memory", "--require", "time_ms < 0.35")
    miss = {
        "template": "twice.json",
        "settings": "",
        "backend": "cuda",
        "device": "Fake GPU",
        "where": "",
        "tag": "",
    }
    cluster.ktune.write(
        "misses", json.dumps(miss | {"objective": "energy", "problem": {"n": 64}, "count": 1})
    )
    cluster.ktune.run("queue", "add", "--misses", "misses", "--attempts", 1)
    goals = [(job["objective"], job["require"]) for job in cluster.jobs()]
    assert goals == [("time", ""), ("memory", "time_ms < 0.35"), ("energy", "")]
    assert cluster.sql("SELECT array_agg(format ORDER BY id) FROM ktune_job") == "{1,2,2}"
    assert "for the lowest memory that meets time_ms < 0.35" in cluster.ktune.run("queue", "list").stdout

    shift = cluster.work(env={"FAKE_NVML_FAULT": "unsupported"})
    assert [job["sweep"]["best"]["config"]["V"] for job in shift["jobs"][:2]] == [0, 1]
    assert cluster.states() == [("done", 0), ("done", 0), ("parked", 1)]
    assert "has no energy meter" in cluster.jobs()[2]["error"]


def write_for_both(ktune, opencl_source):
    """Writes both.json, with a source for each of two backends."""
    template = simulation.variants(1)
    template["stages"][0]["source"] = {"cuda": "twice.cu", "opencl": "twice.cl"}
    ktune.write("twice.cl", opencl_source)
    ktune.write("both.json", template)


def test_a_job_that_fails_under_a_later_backend_is_left_to_the_others(ktune, cluster):
    write_for_both(ktune, "#error not ported yet\n")
    cluster.add("--attempts", 1, template="both.json")
    cluster.add()
    assert outcomes(cluster.work("--device", "opencl:0")) == [(1, "returned")]
    assert cluster.states() == [("queued", 0)] * 2
    assert "left to other nodes: " in ktune.run("queue", "list").stdout
    assert "not ported yet" in cluster.jobs(1)[0]["error"]
    assert outcomes(cluster.work()) == [(1, "done"), (2, "done")]


def test_a_node_without_a_jobs_compiler_leaves_it_and_goes_on(ktune, cluster):
    template = simulation.variants(1)
    template["stages"][0]["compiler"] = "nvcc"
    ktune.write("nvcc.json", template)
    cluster.add(template="nvcc.json", env={"KTUNE_NVCC": "absent"})
    cluster.add()
    assert outcomes(cluster.work()) == [(1, "returned"), (2, "done")]
    assert cluster.states() == [("queued", 0), ("done", 0)]


def test_one_node_serves_its_device_under_two_backends_in_turn(ktune, cluster):
    write_for_both(ktune, (ROOT / "tests/gpu/faults.cl").read_text())
    cluster.add("--on", "opencl", template="both.json")
    cluster.add(template="both.json")
    shift = cluster.work("--device", "cuda:0", "--device", "opencl:0")
    assert outcomes(shift) == [(2, "done"), (1, "done")]
    origins = [
        cluster.best("--device", name, template="both.json")["origin"] for name in ("cuda:0", "opencl:0")
    ]
    assert origins == ["exact", "exact"]
    assert "for each" in cluster.work("--device", "cuda:0", "--device", "cuda:1", status=2)["messages"]


TWICE_IN_GLSL = """#version 450
layout(local_size_x = 64) in;
layout(binding = 0) writeonly buffer Y { float y[]; };
layout(binding = 1) readonly buffer X { float x[]; };
layout(push_constant) uniform Scalars { int n; int mode; float microseconds; };
void twice() {
    int i = int(gl_GlobalInvocationID.x);
    if (i < n) y[i] = 2.0 * x[i];
}
"""


def test_one_queue_serves_nodes_of_opencl_and_of_vulkan(ktune, cluster):
    ktune.write("twice.comp", TWICE_IN_GLSL)
    sources = {"opencl": str(ROOT / "tests/gpu/faults.cl"), "vulkan": "twice.comp"}
    template = simulation.variants(1)
    template["stages"][0]["source"] = sources
    ktune.write("both.json", template)

    def origin(device, n):
        return cluster.best("--device", device, "--problem", f"n={n}", template="both.json")["origin"]

    cluster.add()
    assert cluster.add(template="both.json")["jobs"][0]["on"]["backends"] == ["opencl", "vulkan"]
    assert outcomes(cluster.work("--device", "vulkan:0")) == [(2, "done")]
    assert (origin("vulkan:0", 64), origin("opencl:0", 64)) == ("exact", "similar")

    cluster.add("--problem", "n=100", "--on", "vulkan", "--on", "opencl", template="both.json")
    nodes = [cluster.start("--device", device) for device in ("vulkan:0", "opencl:0")]
    assert [outcomes(finish(node)) for node in nodes] == [[(3, "done")], [(4, "done")]]
    assert (origin("vulkan:0", 100), origin("opencl:0", 100)) == ("exact", "exact")
    assert cluster.states()[0] == ("queued", 0)
