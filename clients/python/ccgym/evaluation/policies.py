"""Each sort of policy that can be evaluated, as something that gives a module's advice."""

import contextlib
import difflib
import functools
import json
import random
import signal
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

from ccgym import programs
from ccgym.envs.env import CompilerEnv
from ccgym.evaluation import search
from ccgym.model import Model
from ccgym.programs import CompileError, Error
from ccgym.records import read_record
from ccgym.wire.daemon import Daemon

OWN = ("default", "random", "greedy", "search")
_USUAL_BUDGET = 30.0
_FAULTS = {
    "illegal": "gives illegal advice",
    "late": "answers too late",
    "over_budget": "is past its limit of decisions",
    "policy_failed": "fails or crashes",
}

Env = gymnasium.Env[Any, Any]
Shown = tuple[Any, dict[str, Any]]
# It gets an environment that has been reset, and what that returned. None is the plain compile.
Player = Callable[[Env, Shown], Sequence[float] | None]


class PolicyError(CompileError):
    """The policy is at fault, so the module has no score."""


def core_of(env: Env) -> CompilerEnv:
    assert isinstance(env.unwrapped, CompilerEnv)
    return env.unwrapped


def _in_time(choose: Callable[[], Any], timeout: float) -> Any:
    """Only the main thread can be interrupted."""
    if threading.current_thread() is not threading.main_thread() or not 0 < timeout < 1e8:
        return choose()

    def give_up(*_: object) -> None:
        raise PolicyError(f"the policy has made no decision for {timeout:g} s")

    handler, started = signal.signal(signal.SIGALRM, give_up), time.monotonic()
    left, interval = signal.setitimer(signal.ITIMER_REAL, timeout)
    try:
        return choose()
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, handler)
        if left:
            signal.setitimer(
                signal.ITIMER_REAL, max(left + started - time.monotonic(), 1e-6), interval
            )


def _play(
    env: Env, shown: Shown, choose: Callable[[Any, dict[str, Any]], Any], is_users: bool = False
) -> Sequence[float]:
    (observation, info), is_over = shown, False
    while not is_over:
        ask = functools.partial(choose, observation, info)
        action = _in_time(ask, core_of(env).compiles.timeout) if is_users else ask()
        observation, _, terminated, truncated, info = env.step(action)
        is_over = terminated or truncated
        if info["illegal"]:
            step = len(core_of(env).get_state().advice)
            raise PolicyError(f"the policy gives an illegal action at step {step}")
    return core_of(env).get_state().advice


def _at_random(env: Env, shown: Shown, seed: int) -> Sequence[float]:
    env.action_space.seed(random.Random(f"{seed} {shown[1]['module']}").getrandbits(62))

    def choose(_: Any, info: dict[str, Any]) -> Any:
        has_mask = len(info["action_mask"]) == getattr(env.action_space, "n", None)
        return env.action_space.sample(mask=info["action_mask"] if has_mask else None)

    return _play(env, shown, choose)


def _greedily(env: Env, shown: Shown, budget: float | None) -> Sequence[float]:
    """At each step it tries every action, with the safe advice after it, and takes the best."""
    core = core_of(env)
    if not len(shown[1]["action_mask"]):
        raise Error("greedy needs an environment whose actions can be listed")
    # An episode of the other kinds has too many steps to try them all.
    until = time.monotonic() + (budget or (np.inf if core.compiles.is_whole else _USUAL_BUDGET))

    def choose(_: Any, info: dict[str, Any]) -> Any:
        if time.monotonic() > until:
            return info["default"]
        actions = [info["default"]]  # first, so that it wins a tie
        actions += [one for one in np.flatnonzero(info["action_mask"]) if one != actions[0]]
        return actions[core.score([[action] for action in actions], width=1).rewards.argmax()]

    return _play(env, shown, choose)


def _most_steps(env: Env) -> int | None:
    return env.spec.max_episode_steps if env.spec else None


def _status(daemon: Daemon) -> Any:
    return json.loads(programs.run("status", "--json", variables={"CCGYM_DIR": daemon.dir}))


def _watch(daemon: Daemon, timeout: float) -> Callable[[], None]:
    """Something to call now and then, which raises once no decision has been made for so long."""
    count, since = 0, time.monotonic()

    def look() -> None:
        nonlocal count, since
        if (now := _status(daemon)["totals"]["decisions"]) != count:
            count, since = now, time.monotonic()
        if time.monotonic() > since + timeout:
            raise PolicyError(f"the policy or the compiler has made no decision for {timeout:g} s")

    return look


def _check_answers(daemon: Daemon) -> None:
    for environment in _status(daemon)["environments"]:
        for cause, count in environment["replaced_by_cause"].items():
            if count:
                raise PolicyError(f"the policy {_FAULTS[cause]}, at {count} of its decisions")


def _by_daemon(env: Env, shown: Shown, policy: str, seed: int) -> Sequence[float]:
    core, module = core_of(env), shown[1]["module"]
    with tempfile.TemporaryDirectory(prefix="ccgym-") as records:
        kind = core.decision.episode.kind
        settings = {"env": kind, "policy": policy, "record": records, "log_level": "warning"}
        with Daemon(seed=seed, **settings) as daemon:
            watch = _watch(daemon, core.compiles.timeout)
            core.compiles.advice_from(daemon.dir, module, _most_steps(env), watch)
            _check_answers(daemon)
        (facts,) = Path(records).glob("*/record.json")
        episodes = read_record(facts.parent)
    columns = [episode.advice.tolist() for episode in episodes if episode.advice is not None]
    return [one for column in columns for one in column][: _most_steps(env)]


def _by_agent(env: Env, shown: Shown, agent: Any) -> Sequence[float]:
    """Stable-Baselines3's, whose observations a VecNormalize may have scaled."""
    normaliser = getattr(agent, "get_vec_normalize_env", lambda: None)()
    takes_masks = "Maskable" in type(agent).__name__

    def choose(observation: Any, _: dict[str, Any]) -> Any:
        seen = normaliser.normalize_obs(observation) if normaliser else observation
        masks = {"action_masks": core_of(env).action_masks()} if takes_masks else {}
        return agent.predict(seen, deterministic=True, **masks)[0]

    return _play(env, shown, choose, is_users=True)


def options_of(policy: Any) -> dict[str, Any]:
    """Those of the environment that an agent was trained in, if it still has that."""
    with contextlib.suppress(AttributeError, OSError, EOFError):
        trained_in = policy.get_env()
        if trained_in.has_attr("agent_options"):
            return dict(trained_in.get_attr("agent_options", [0])[0])
    return {}


def player_for(policy: Any, seed: int, budget: float | None) -> Player:
    if budget is not None and policy not in ("greedy", "search"):
        raise Error("only greedy and search take a budget")
    match policy:
        case "default":
            return lambda env, _: None
        case "random":
            return lambda env, shown: _at_random(env, shown, seed)
        case "greedy":
            return lambda env, shown: _greedily(env, shown, budget)
        case "search":
            return lambda env, shown: search.best_order(
                core_of(env), shown[1]["module"], budget or _USUAL_BUDGET, seed, _most_steps(env)
            )
        case str() if close := difflib.get_close_matches(policy, OWN, 1, 0.8):
            raise Error(f"unknown policy {policy!r} (did you mean {close[0]!r}?)")
        case str():
            return lambda env, shown: _by_daemon(env, shown, policy, seed)
        case Model():
            return lambda env, shown: _play(
                env, shown, lambda *_: policy.predict(core_of(env).decision)
            )
    if hasattr(policy, "predict"):
        return lambda env, shown: _by_agent(env, shown, policy)
    if not callable(policy):
        raise Error("a policy is a name, a function of (observation, info), a Model or an agent")
    return lambda env, shown: _play(env, shown, policy, is_users=True)
