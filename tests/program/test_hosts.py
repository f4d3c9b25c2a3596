"""cluster/hosts.sh on hosts in network namespaces, and the sandbox that makes them."""

import os
import signal
import time
from pathlib import Path

import pytest
from sandbox import (
    CLUSTER,
    ODD,
    eventually,
    processes_in,
    recorded,
    recorder,
    sandbox,
    steps,
    training,
    under_way,
)
from support import errors, mentions, outcome, run, summary

LAUNCH = [CLUSTER / "hosts.sh", "/run/sandbox/hostfile"]


@pytest.fixture
def hosts():
    with sandbox("hosts", "--no-slurm") as box:
        yield box


def test_three_hosts_resume_after_ctrl_c_to_the_same_bits_as_one_host(hosts):
    launcher = hosts.start(*LAUNCH, *training(), "--out=three", log="log")
    eventually(lambda: under_way("three"))
    os.killpg(launcher.pid, signal.SIGINT)
    assert launcher.wait(120) == 75, Path("log").read_text()
    assert summary("three")["status"] == "stopped"

    hosts.run(*LAUNCH, *training(), "--out=three")
    run(*training(), ranks=3, out="one")
    assert summary("three")["ranks"] == 3
    assert outcome("three") == outcome("one")


def test_a_cut_link_ends_the_run_and_it_resumes_on_the_other_hosts(hosts):
    timeout = 5
    arguments = [*training(), "--set=run.reproducible=true", f"--set=cluster.timeout={timeout}"]
    launcher = hosts.start(*LAUNCH, *arguments, "--out=run", log="log")
    eventually(lambda: under_way("run"))
    assert len(hosts.processes("nestgrad")) == 3
    hosts("cut", "node3")
    cut = time.monotonic()
    eventually(lambda: not hosts.processes("nestgrad"), seconds=timeout + 10)
    print(f"The ranks ended {time.monotonic() - cut:.1f} s after the cut.")
    assert launcher.wait(60) == 1
    print(f"The launcher ended {time.monotonic() - cut:.1f} s after the cut.")
    assert errors(Path("log").read_text())
    assert not hosts.processes("mpirun")

    assert hosts.start(*LAUNCH, *arguments, "--out=run", log="log").wait(180) == 0
    assert mentions(Path("log").read_text(), "node3")
    run(*arguments, out="unbroken")
    assert summary()["ranks"] == 2
    assert outcome("run") == outcome("unbroken")
    assert steps("run") == list(range(0, 301, 10))


def test_odd_arguments_reach_every_host_intact(hosts):
    hosts("cut", "node2")
    hosts("mend", "node2")
    hosts.run("env", recorder(), *LAUNCH, *ODD, "--out", "a $b")
    for host in ("node1", "node2", "node3"):
        assert recorded(host) == ["run", *ODD, "--out=a $b", "--resume"]


def test_a_launcher_that_starts_no_rank_is_ended(hosts):
    Path("bin").mkdir()
    Path("bin/mpirun").write_text("#!/bin/bash\ntrap '' TERM\nsleep 600\n")
    Path("bin/mpirun").chmod(0o755)
    script = 'PATH=$PWD/bin:$PATH start_seconds=1 "$@"'
    hosts.run("bash", "-c", script, "-", *LAUNCH, "auc", "--out=run", status=1)
    eventually(lambda: not hosts.processes("mpirun"))


@pytest.mark.parametrize(
    "hostfile, arguments, term",
    [
        ("node2\nnode1\n", ["--out=run"], "node2"),
        ("# none\n", ["--out=run"], "no host"),
        ("10.77.0.1\n", ["auc"], "--out"),
        ("node1 slots=2 # ours\n", ["auc", "--train=absent.csv", "--out=run"], "absent.csv"),
    ],
)
def test_bad_input_is_refused(hosts, hostfile, arguments, term):
    Path("hosts").write_text(hostfile)
    assert hosts.start(CLUSTER / "hosts.sh", "hosts", *arguments, log="log").wait(120) == 2
    assert mentions(Path("log").read_text(), term)
    assert not Path("run").exists()


def test_sandboxes_do_not_clash_and_leave_nothing(hosts):
    def traces():
        return Path("/etc/hosts").read_text(), list(Path("/run").glob(f"*test-{os.getpid()}-*"))

    before = traces()
    with sandbox("other", "--hosts", "2") as other:
        namespace = other.run("readlink", "/proc/self/ns/pid").strip()
        other("cut", "node2")
        other("cut", "node3", status=2)
        other("start")
        assert "node2: cut" in other("status") and "node2: linked" in hosts("status")
        assert len(processes_in(namespace, "slurmd")) == 2
    assert not processes_in(namespace)
    assert traces() == before
    other("stop")
    other("status", status=2)
    assert hosts.run("ssh", "node3", "hostname") == "node3\n"
