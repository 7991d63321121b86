"""A container's limits. The server sees control groups that the test writes, so nothing is really limited."""

import subprocess
import sys
from pathlib import Path

import pytest

from alphatree_engine.compute import container
from tests.servers import eventually, ok, refusal
from tests.service.samples import FRUIT, noise, submit_long_job

MB = 10**6
VERSION_1 = {
    "cpu/pods/cpu.cfs_quota_us": "150000",
    "cpu/pods/cpu.cfs_period_us": "100000",
    "cpu/pods/ours/cpu.cfs_quota_us": "-1",
    "cpu/pods/ours/cpu.cfs_period_us": "100000",
    "memory/pods/memory.limit_in_bytes": "9223372036854771712",
    "memory/pods/ours/memory.limit_in_bytes": "500",
    "memory/pods/ours/memory.stat": "rss 1\ntotal_cache 400\ntotal_rss 70\ntotal_shmem 7",
}
VERSION_2 = {
    "pods/cpu.max": "max 100000",
    "pods/ours/cpu.max": "150000 100000",
    "pods/memory.max": "500",
    "pods/memory.stat": "anon 70\nfile 400\nshmem 7",
    "pods/ours/memory.max": "max",
}


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / "draft").write_text(content)
        (folder / "draft").replace(folder / name)


@pytest.mark.parametrize(
    ("membership", "files"),
    [("4:memory:/pods/ours\n3:cpu,cpuacct:/pods/ours", VERSION_1), ("0::/pods/ours", VERSION_2)],
)
def test_the_limits_of_our_group_and_of_those_above(tmp_path, monkeypatch, membership, files):
    write(tmp_path, {"membership": membership, **files})
    monkeypatch.setattr(container, "MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(container, "GROUPS", tmp_path)
    limits = container.memory_limits.__wrapped__()
    tightest = min(limits, key=limits.get)
    assert (container.cpu_limit.__wrapped__(), limits[tightest], container.memory_held(tightest)) == (1.5, 500, 77)


@pytest.fixture
def groups(tmp_path):
    """A folder, and what shows it to one program in place of the machine's control groups."""
    write(folder := tmp_path / "groups", {"memory.max": str(200 * MB), "memory.stat": "anon 0", "cpu.max": "1 2"})
    through = ["unshare", "--mount", "sh", "-c", 'mount --bind "$0" /sys/fs/cgroup && exec "$@"', str(folder)]
    if "0::" not in Path("/proc/self/cgroup").read_text() or subprocess.run([*through, "true"]).returncode:
        pytest.skip("A private view of /sys/fs/cgroup takes root on Linux")
    return folder, through


def test_threads_keep_to_the_cpu_limit(groups):
    program = "from alphatree_engine.compute.threads import usable_threads; print(usable_threads(None, 10**9))"
    assert subprocess.check_output([*groups[1], sys.executable, "-c", program]) == b"1\n"


def test_a_worker_admits_what_fits_and_stops_a_child_before_the_kernel_would(groups, start_server):
    folder, through = groups
    write(folder, {"memory.stat": f"anon {120 * MB}"})
    api = start_server(through=through).api
    assert "a job may use 95.4 MiB" in refusal(api.submit(noise(400_000, 1)), 413)
    first = submit_long_job(api)
    eventually(lambda: api.tree(first)["progress"] > 0)
    second = api.tree(submit_long_job(api), wait=0.5)
    assert second["status"] == "queued"

    ok(api.post(f"/v1/trees/{first['id']}/cancel"))
    eventually(lambda: api.tree(second)["progress"] > 0)
    write(folder, {"memory.stat": f"anon {190 * MB}"})
    assert "memory" in api.tree(second, wait=5)["detail"]
    write(folder, {"memory.stat": f"anon {120 * MB}"})
    assert api.grow(FRUIT)["model"]["n_leaves"] == 3
