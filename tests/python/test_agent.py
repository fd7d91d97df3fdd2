"""The daemon's side of agents, with simulated compilers."""

import contextlib
import os
import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import pytest
from conftest import eventually, follow, play

import ccgym
from ccgym import programs


@pytest.fixture
def daemon(monkeypatch):
    with ccgym.Daemon() as started:
        monkeypatch.setenv("CCGYM_DIR", started.dir)
        yield started


def launch(number, launcher=("ccgym", "--strict"), **options):
    command = [*launcher, "simcc", "-c", f"{number}.c", f"-Did={number}", "-o", str(number)]
    return subprocess.Popen(command, **options)


def advice_of(job, number):
    assert job.wait(60) == 0
    return "".join(Path(str(number)).read_text().split())


def gather(agent, count):
    events = []
    while len(events) < count:
        more = agent.receive(60)
        assert more
        events += more
    return events


def test_many_jobs_are_answered_in_any_order(daemon):
    with ccgym.Agent("llvm-inline", deadline=0) as agent:
        jobs = [launch(number) for number in range(16)]
        for step in range(4):
            batch = gather(agent, 16)
            agent.answer_all((one, one.features["id"][0] >> step & 1) for one in reversed(batch))
        endings = gather(agent, 16)
    assert {(one.ending, one.decisions, one.replaced) for one in endings} == {("complete", 4, 0)}
    for number, job in enumerate(jobs):
        assert advice_of(job, number) == f"{number:04b}"[::-1]


def test_a_window_holds_compilers_back_and_a_dead_agents_jobs_finish(daemon):
    with ccgym.Agent(window=2, deadline=0) as agent:
        jobs = [launch(number, ["ccgym"]) for number in range(6)]
        first = gather(agent, 2)
        while len(agent._episodes) < 6:
            assert not agent.receive(1)
        assert not agent.receive(0.1)
        agent.answer(first[0], 1)
        assert len(gather(agent, 1)) == 1
    assert sorted(advice_of(job, number) for number, job in enumerate(jobs)) == ["0101"] * 5 + [
        "1101"
    ]


def test_a_silent_agent_misses_its_deadline(daemon):
    with ccgym.Agent(deadline=0.01):
        assert advice_of(launch(1, ["ccgym"]), 1) == "0101"


def test_a_private_agent_gets_only_the_jobs_that_name_it(daemon):
    with ccgym.Agent(private=True, deadline=0) as agent, ccgym.Agent(private=True) as other:
        assert advice_of(launch(1), 1) == "0101"
        job = launch(2, env={**os.environ, **agent.variables, "CCGYM_TAG": "mine"})
        for _ in range(4):
            (decision,) = gather(agent, 1)
            other.answer(decision, 0)
            other.receive(0.02)
            agent.answer(decision, 1)
        assert (decision.episode.tag, advice_of(job, 2)) == ("mine", "1111")
    assert launch(3, env={**os.environ, "CCGYM_AGENT": "99"}).wait(60) == 1


def test_refusals_say_why(daemon):
    with pytest.raises(ccgym.Error, match='did you mean "llvm-inline"'):
        ccgym.Agent("llvm-inlin")
    with pytest.raises(ccgym.Error, match="is llvm-evict, and not llvm-inline"):
        ccgym.Agent("llvm-evict", kind="llvm-inline")


@pytest.mark.skipif(os.getuid() != 0, reason="being several users needs root")
@pytest.mark.parametrize("trusted", ["[]", "root"])
def test_another_users_jobs_take_a_grant(trusted, monkeypatch):
    Path("c.yaml").write_text(
        f"environments: {{e: {{kind: llvm-inline, trusted_agents: {trusted}}}}}"
    )
    with contextlib.ExitStack() as held:
        daemon = held.enter_context(ccgym.Daemon(config="c.yaml", env="e"))
        shared = held.enter_context(tempfile.TemporaryDirectory())
        for program in (programs.path("ccgym"), shutil.which("simcc")):
            shutil.copy(program, shared)
        os.chmod(shared, 0o777)
        os.chmod(daemon.dir, 0o755)
        monkeypatch.chdir(shared)
        agent = held.enter_context(ccgym.Agent("e", daemon=daemon.dir))
        variables = {"PATH": shared, "CCGYM_DIR": daemon.dir}
        stranger = {"user": 60001, "group": 60001, "extra_groups": []}
        job = launch(1, env=variables, **stranger)
        while job.poll() is None:
            agent.answer_all(
                (one, 1) for one in agent.receive(0.02) if isinstance(one, ccgym.Decision)
            )
        assert advice_of(job, 1) == ("1111" if trusted == "root" else "0101")
        assert launch(2, env={**variables, **agent.variables}, **stranger).wait(60) == 1


def test_the_daemon_sleeps_while_an_agent_keeps_compilers_waiting():
    Path("c.yaml").write_text("limits: {poll_us: 10000}")
    with ccgym.Daemon(config="c.yaml") as daemon:
        socket.setdefaulttimeout(0.01)
        try:
            agent = ccgym.Agent(daemon=daemon.dir, window=1, deadline=0)
        finally:
            socket.setdefaulttimeout(None)
        with agent:
            assert agent.read() == []
            command, variables = ["ccgym", "simcc", "-c", "a.c"], os.environ | agent.variables
            compiles = [subprocess.Popen(command, env=variables) for _ in range(2)]
            eventually(lambda: any(isinstance(one, ccgym.Decision) for one in agent.receive(0.1)))
            status = Path(f"/proc/{daemon._process.pid}/status")
            eventually(
                lambda: all(time.sleep(0.02) or "sleeping" in status.read_text() for _ in range(10))
            )
        assert [one.wait() for one in compiles] == [0, 0]


@pytest.fixture
def calls(clang, llvm_plugin):
    Path("calls.c").write_text(
        "int tick(int);\n"
        "static int once(int n) { return tick(n) * tick(n + 1); }\n"
        "int first(int n) { return once(n); }\n"
    )
    return ["ccgym", "--strict", clang, "-g", "-O2", "-c", "calls.c"]


def follow_a_compile(kind, command):
    """Returns its decisions as an agent saw them, and as its record has them."""
    with ccgym.Daemon(record="records") as daemon:
        with ccgym.Agent(kind=kind, daemon=daemon.dir, private=True) as agent:
            job = subprocess.Popen(command, env=os.environ | agent.variables)
            decisions = []
            while isinstance(event := gather(agent, 1)[0], ccgym.Decision):
                decisions.append(event)
                agent.answer_all([(event, event.default)])
        assert job.wait(60) == 0
    (episode,) = ccgym.read_record(max(Path("records").iterdir()))
    return decisions, episode


def test_an_agent_and_a_record_get_the_names_of_a_call(calls):
    (call,), episode = follow_a_compile("llvm-inline", calls)
    wanted = ("first", "once", "calls.c:3:27", True)
    assert (call.context, call.subject, call.location, call.callee_leaves) == wanted
    recorded = episode.contexts, episode.subjects, episode.locations, episode.callee_leaves
    assert list(zip(*recorded, strict=True)) == [wanted]


def test_an_agent_and_a_record_get_the_name_of_a_gates_pass(calls):
    gates, episode = follow_a_compile("llvm-gate", calls)
    assert {"instcombine", "machine-sink"} < {gate.subject for gate in gates}
    assert episode.subjects == [gate.subject for gate in gates]
    assert not any(gate.location or gate.callee_leaves for gate in gates)


@pytest.mark.usefixtures("llvm_plugin")
@pytest.mark.parametrize("kind", ["llvm-gate", "llvm-order"])
def test_the_plugins_kinds_are_environments_whose_default_earns_nothing(corpus, kind):
    with ccgym.CompilerEnv(corpus, kind=kind) as env:
        rewards, info = play(env, follow, options={"module": "sample.o"})
    assert info["decisions"] == len(rewards) > 1
    assert sum(rewards) == 0
