"""Each sort of policy that can be evaluated, as something that gives a module's advice."""

import contextlib
import difflib
import functools
import random
import signal
import threading
import time
from collections.abc import Callable, Sequence
from typing import Any

import gymnasium
import numpy as np

from ccgym.envs.env import CompilerEnv
from ccgym.evaluation import search
from ccgym.evaluation.hosted import Hangs, Hosted, PolicyError
from ccgym.model import Model
from ccgym.programs import Error

OWN = ("default", "random", "greedy", "search")
_USUAL_BUDGET = 30.0

Env = gymnasium.Env[Any, Any]
Shown = tuple[Any, dict[str, Any]]
# It gets an environment that has been reset, and what that returned. None is the plain compile.
# It leaves the number of its actions that were masked in that info.
Player = Callable[[Env, Shown], Sequence[float] | None]


def core_of(env: Env) -> CompilerEnv:
    assert isinstance(env.unwrapped, CompilerEnv)
    return env.unwrapped


def _in_time(choose: Callable[[], Any], timeout: float) -> Any:
    """Only the main thread can be interrupted."""
    if threading.current_thread() is not threading.main_thread() or not 0 < timeout < 1e8:
        return choose()

    def give_up(*_: object) -> None:
        raise Hangs(f"the policy has made no decision for {timeout:g} s")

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
    (observation, info), is_over, core, step = shown, False, core_of(env), 0
    while not is_over:
        asked = core.decision
        ask = functools.partial(
            choose, observation, info | {"observe": core.observe, "decision": asked}
        )
        action = _in_time(ask, core.compiles.timeout) if is_users else ask()
        observation, _, terminated, truncated, info = env.step(action)
        is_over = terminated or truncated
        if info["illegal"]:
            if core.get_state().advice[step] not in range(asked.episode.choices):
                raise PolicyError(f"the policy gives an illegal action at step {step + 1}")
            shown[1]["masked"] = shown[1].get("masked", 0) + 1
        step += 1
    return core.get_state().advice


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


def most_steps(env: Env) -> int | None:
    return env.spec.max_episode_steps if env.spec else None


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


def player_for(policy: Any, seed: int, budget: float | None) -> Player | Hosted:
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
                core_of(env), shown[1]["module"], budget or _USUAL_BUDGET, seed, most_steps(env)
            )
        case str() if close := difflib.get_close_matches(policy, OWN, 1, 0.8):
            raise Error(f"unknown policy {policy!r} (did you mean {close[0]!r}?)")
        case str():
            return Hosted(policy, seed)
        case Model():
            return lambda env, shown: _play(
                env, shown, lambda *_: policy.predict(core_of(env).decision)
            )
    if hasattr(policy, "predict"):
        return lambda env, shown: _by_agent(env, shown, policy)
    if not callable(policy):
        raise Error("a policy is a name, a function of (observation, info), a Model or an agent")
    return lambda env, shown: _play(env, shown, policy, is_users=True)
