"""Pass order, gates and options as environments, and the options that all environments have."""

import os
import platform
import signal
import subprocess
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from conftest import NAMES, finish, follow, play, wander
from gymnasium.utils.env_checker import check_env
from networks import layers_of

import ccgym

VARIANTS = [
    ("Order", {}),
    ("Order", {"observation": "autophase", "masked": True}),
    ("Order", {"start": "optimised", "episode": "function", "reward": "object-size"}),
    ("Order", {"passes": ["sroa", "gvn"], "observation": "log"}),
    ("Gate", {}),
    ("Gate", {"episode": "function", "action": "flip", "observation": "counts"}),
    ("Options", {}),
    ("GccGate", {}),
    ("Inline", {"action": "flip", "reward_at_end": False}),
    ("Priority", {"action": "normalised"}),
]


def text_bytes(content):
    Path("measured.o").write_bytes(content)
    return int(subprocess.check_output(["size", "measured.o"]).split()[6])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("name", "options"), VARIANTS, ids=str)
def test_check_env(make, name, options):
    check_env(make(name, **options).unwrapped)


@pytest.mark.parametrize(("name", "options"), VARIANTS, ids=str)
def test_a_vector_plays_what_a_single_environment_would(make, name, options):
    env = make(name, max_episode_steps=4, **options)
    envs = gymnasium.make_vec(env.spec.id, 2, max_episode_steps=4, **env.spec.kwargs)
    observation, _ = env.reset(seed=4)
    observations, _ = envs.reset(seed=3)
    action = np.array([0.5], np.float32) if name == "Priority" else 1
    for number in range(1, 5):
        assert observations in envs.observation_space
        flat = gymnasium.spaces.flatten(env.observation_space, observation)
        _, second = gymnasium.vector.utils.iterate(envs.observation_space, observations)
        assert flat.tolist() == gymnasium.spaces.flatten(env.observation_space, second).tolist()
        observation, *outcome, info = env.step(action)
        observations, *outcomes, infos = envs.step(np.array([action] * 2))
        assert outcome == [part[1] for part in outcomes]
        assert outcome[2] == (number == 4)
        assert info.get("value") == infos.get("value", [None] * 2)[1]
    assert envs.observe("object")[1] == env.unwrapped.observe("object")
    assert not envs.step(np.array([action] * 2))[3].any()
    envs.close()


@pytest.mark.parametrize("name", ["Gate", "Options", "GccGate"])
def test_the_default_earns_zero_and_other_advice_the_bytes_that_size_shows(make, name):
    env = make(name)
    assert not any(play(env, follow)[0])
    plain = text_bytes(env.observe("object"))
    rewards, info = play(env, lambda _, info: 1 - info["default"])
    assert (info["value"], info["baseline"]) == (text_bytes(env.observe("object")), plain)
    assert sum(rewards) == pytest.approx(1 - info["value"] / plain) != 0


def instructions_in(text):
    return sum(line.startswith("  ") and line[2] not in " ]" for line in text.splitlines())


def test_pass_order_pays_for_instructions_at_every_step(make, clang, project):
    env = make("Order")
    _, first = env.reset()
    emit = [clang, "-Os", "-S", "-emit-llvm", "-o", "-", project / "sample.c"]
    optimised = subprocess.check_output(emit, text=True)
    unoptimised = subprocess.check_output([*emit, "-Xclang", "-disable-llvm-passes"], text=True)
    assert (first["value"], first["baseline"]) == tuple(
        map(instructions_in, [unoptimised, optimised])
    )
    assert env.action_names[-1] == "strip-dead-prototypes" and env.action_space.n == 78
    value = first["value"]
    for name in "mem2reg", "instcombine", "simplifycfg", "stop":
        _, reward, terminated, _, info = env.step(env.action_names.index(name))
        assert info["value"] == instructions_in(env.observe("ir"))
        assert reward == pytest.approx((value - info["value"]) / first["baseline"])
        assert terminated == (name == "stop") and (terminated or reward > 0)
        value = info["value"]


@pytest.mark.parametrize(
    ("name", "reward"),
    [(name, "object-size") for name in NAMES] + [("Inline", "size"), ("Options", "instructions")],
)
def test_each_step_can_be_paid_what_the_default_would_then_end_with(make, name, reward):
    dense = make(name, reward=reward, reward_at_end=False)
    sparse = make(name, reward=reward, reward_at_end=True)
    _, first = dense.reset()
    total = sum(wander(dense, 1, seed)[1] for seed in range(3))
    rest, last = finish(dense)
    sparse.set_state(ccgym.State("sample.o", (), sparse.reset() and sparse.get_state().checksum))
    for seed in range(3):
        assert wander(sparse, 1, seed)[1] == 0
    assert finish(sparse)[1]["value"] == last["value"]
    assert rest == 0
    assert total == pytest.approx((first["value"] - last["value"]) / last["baseline"])


def test_run_time_is_a_reward(make, clang):
    Path("slow.c").write_text(
        "int main(void) { long s = 0; for (long i = 0; i < 9; i++) s += i; return s != 36; }"
    )
    subprocess.run(
        ["ccgym", "corpus", "-o", "slow", "--", clang, "-O2", "-c", "slow.c"], check=True
    )
    reward = ccgym.run_time('./program && echo ran >>"$OLDPWD/runs"', by="clock", repeats=2)
    _, info = make("Order", corpus="slow", modules=None, reward=reward).reset()
    assert info["value"] > 0 and info["baseline"] > 0
    assert Path("runs").read_text() == "ran\n" * 4
    with pytest.raises(ccgym.Error, match=r"undefined reference to .main"):
        make("Order", modules=["right.o"], reward=ccgym.run_time()).reset()
    env = make(
        "Inline", reward=ccgym.run_time("exit 3", by="clock"), reward_at_end=False, action="flip"
    )
    env.reset()
    with pytest.warns(UserWarning, match="goes unpaid"):
        assert "exited with status 3" in env.step(1)[4]["unmeasured"]


def test_run_time_is_counted_as_qemu_traces_it_and_the_output_is_checked(make, clang):
    Path("sum.c").write_text(
        "#include <stdio.h>\nvolatile long n = 60000;\n"
        'int main(void) { long s = 0; for (long i = 0; i < n; i++) s += i; printf("%ld", s); }'
    )
    subprocess.run(["ccgym", "corpus", "-o", "sum", "--", clang, "-O2", "-c", "sum.c"], check=True)

    stepping = {"QEMU_SINGLESTEP": "1", "QEMU_ONE_INSN_PER_TB": "1"}

    def traced(level):
        subprocess.run([clang, level, "-static", "sum.c", "-o", "program"], check=True)
        command = [f"qemu-{platform.machine()}", "-d", "exec,nochain", "./program"]
        ending = subprocess.run(command, env=os.environ | stepping, capture_output=True, check=True)
        return ending.stderr.count(b"Trace")

    reward = ccgym.run_time(build='cc -static "$1" -o program')
    env = make("Order", corpus="sum", modules=None, reward=reward)
    first, second = (env.reset()[1] for _ in range(2))
    assert first["value"] == second["value"] > first["baseline"]
    assert first["baseline"] == pytest.approx(traced("-O2"), rel=0.05)
    for run, cause in [
        ("./program; cksum <module.o", "prints something else than the plain one"),
        ("./program; date +%N", "prints something else each time"),
        ("true", "nothing to count"),
    ]:
        with pytest.raises(ccgym.Error, match=cause):
            make("Order", corpus="sum", modules=None, reward=ccgym.run_time(run)).reset()
    with pytest.raises(ccgym.Error, match="a corpus has no workload"):
        make("Order", reward="run-time")


def test_a_step_limit_finishes_the_compile_and_pays_for_that(make, clang):
    Path("a.c").write_text(
        "int g(int); static inline __attribute__((always_inline)) int f(int x) { return g(g(x)); }"
        "int h(int x) { return f(f(f(f(f(x))))); }"
    )
    subprocess.run(["ccgym", "corpus", "-o", "c", "--", clang, "-Oz", "-c", "a.c"], check=True)
    env = make("Order", corpus="c", modules=None, max_episode_steps=2, record="records")
    _, first = env.reset()
    scores = env.unwrapped.score([[9, 1], [999]])
    (_, paid, *_, before), (_, last, *flags, info) = env.step(9), env.step(1)
    assert flags == [True, True] and info["value"] == scores.values[0] == 11 > before["value"]
    assert paid + last == pytest.approx((first["value"] - 11) / info["baseline"])
    assert scores.illegal.tolist() == [False, True]
    env.close()
    assert ccgym.read_records("records").rewards[-1] == 1 - 11 / info["baseline"]


def test_forks_that_share_a_modules_optimising_play_as_compiles_of_their_own(make):
    options = {"start": "optimised", "episode": "function", "reward": "object-size"}
    options |= {"passes": ["no-minsize", "even-branches"], "reward_at_end": False}
    forked, alone = make("Order", **options), make("Order", record="records", **options)
    assert forked.unwrapped.action_names == ["stop", "no-minsize", "even-branches"]

    def trace(env, seed):
        observation, info = env.reset(seed=seed)
        steps = [(observation.tolist(), info["function"], info["value"])]
        for action in 2, 0:
            observation, reward, _, _, info = env.step(action)
            steps += [(observation.tolist(), reward, env.unwrapped.decision.index)]
        return steps, info["decisions"], info["action_mask"].tolist()

    traces = [trace(forked, seed) for seed in range(5)]
    assert traces == [trace(alone, seed) for seed in range(5)]
    assert len({steps[0][1] for steps, *_ in traces}) > 1 and any(
        steps[1][1] for steps, *_ in traces
    )
    assert len(forked.unwrapped.compiles._roots) == 1


def test_an_episode_can_be_one_function(make):
    env, whole = make("Gate", episode="function"), make("Gate")
    assert len({env.reset(seed=seed)[1]["function"] for seed in range(12)}) > 1
    function = env.reset(seed=0)[1]["function"]
    seen = {env: [], whole: []}

    def skip_in_it(one):
        def choose(observation, _):
            is_asked = one.decision.function == function
            seen[one] += [observation.tolist()] * is_asked
            return int(not is_asked)

        return choose

    rewards, info = play(env, skip_in_it(env), options={"module": "sample.o", "function": function})
    _, all_of_it = play(whole, skip_in_it(whole))
    assert seen[env] == seen[whole] and len(rewards) == len(seen[env]) < all_of_it["decisions"]
    assert info["value"] - info["baseline"] == all_of_it["value"] - all_of_it["baseline"] != 0
    assert rewards[-1] == pytest.approx(1 - info["value"] / info["baseline"])
    whole.reset()
    Path("plain.o").write_bytes(whole.observe("object"))
    symbols = subprocess.check_output(["nm", "-S", "-td", "plain.o"], text=True).splitlines()
    assert [int(line.split()[1]) for line in symbols if line.endswith(f" {function}")] == [
        info["baseline"]
    ]
    with pytest.raises(ccgym.Error, match="has no function 'nowhere'"):
        env.reset(options={"module": "sample.o", "function": "nowhere"})


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("Inline", {"action": "flip", "growth": 10}),
        ("Priority", {"action": "normalised"}),
        ("Order", {"reward": "object-size", "reward_at_end": True, "max_episode_steps": 12}),
        ("Evict", {}),
        ("Gate", {"action": "flip"}),
        ("Options", {}),
        ("GccGate", {}),
    ],
)
def test_an_exported_network_gives_the_same_object_in_a_build(make, clang, project, name, options):
    env = make(name, **options)
    core, outputs = env.unwrapped, getattr(env.action_space, "n", 1)
    ((weights, bias),) = layers_of(len(core.feature_names), outputs)
    weights = np.asarray(weights) / 20
    bias = np.where(np.arange(outputs) == 0, -1e3 * (name in ("Order", "Options")), bias).astype(
        "f4"
    )

    class Linear:  # as much of PyTorch's as `export` reads
        def __init__(self, array):
            self.weight = self.bias = self
            self.numpy = lambda: array.astype("f4")
            self.detach = self.cpu = self.float = lambda: self

    network = Linear(weights)
    network.bias = Linear(bias)
    own_mask = {"action": "advice"} if name == "Options" else {}
    model = ccgym.export(network, "m", env, log=True, **own_mask)

    def choose(observation, info):
        scores = model.scores(observation)[:outputs]
        scores = np.where(info["action_mask"], scores, -np.inf) if own_mask else scores
        action = scores if outputs == 1 else scores.argmax()
        advice = core._codec.advise(action, core.decision)
        if not core.decision.allows(advice):
            illegal.append(advice)
            advice = core.decision.default
        assert (
            ccgym.Model.load("m").predict(core.decision) == advice if core.decision.index < 2 else 1
        )
        return action

    illegal = []
    play(env, choose)
    assert illegal or name != "Evict"
    compiler = "gcc" if name == "GccGate" else clang
    run = ["ccgym", "run", "--verify", "--env", model.kind, "--policy", "model:m", "--"]
    scope = ["env", "CCGYM_ORDER_SCOPE=module", "CCGYM_ORDER_STEPS=12"]
    subprocess.run([*scope, *run, "ccgym", compiler, "-Os", "-c", project / "sample.c"], check=True)
    subprocess.run([compiler, "-Os", "-c", project / "sample.c", "-o", "plain.o"], check=True)
    Path("played.o").write_bytes(core.observe("object"))
    code = [
        subprocess.check_output(["readelf", "-x.text", f"{one}.o"])
        for one in ("sample", "played", "plain")
    ]
    assert code[0] == code[1] != code[2]
    if name == "Order":
        said = subprocess.run(
            [*run, "ccgym", clang, "-Os", "-c", project / "sample.c"],
            capture_output=True,
            text=True,
        )
        assert 'needs the feature "whole_module"' in said.stderr


def test_action_zero_follows_the_compiler(make):
    for name, action, zero in ("Inline", "flip", 0), ("Priority", "normalised", [0.0]):
        relative, plain = make(name, action=action), make(name)
        assert play(relative, lambda *_, zero=zero: zero)[0] == play(plain, follow)[0]
        assert relative.get_state() == plain.get_state()
        assert np.ravel(relative.reset()[1]["default"]).tolist() == [0]
    default = relative.decision.default
    relative.step([-1.0])
    assert relative.get_state().advice == (default / 256,)


@pytest.mark.parametrize(("name", "compiler"), [("Gate", None), ("GccGate", "gcc")])
def test_flags_set_the_level_of_a_corpus(make, name, compiler, clang, project):
    for level in "-O2", "-Os", "-Oz":
        env = make(name, flags=level)
        subprocess.run([compiler or clang, level, "-c", project / "sample.c"], check=True)
        assert play(env, follow)[1]["baseline"] == text_bytes(Path("sample.o").read_bytes())
    with pytest.raises(ccgym.Error, match="can only set a level such as -O2, and not -DX"):
        make(name, flags="-O2 -DX")


def test_a_decision_names_its_call(make, clang, project):
    command = [clang, "-Os", "-g", "-c", project / "sample.c"]
    subprocess.run(["ccgym", "corpus", "-o", "debug", "--", *command], check=True)
    env = make("Inline", corpus="debug")
    env.reset()
    for decision in env.decision, env.fork().decision:
        lines = (project / "sample.c").read_text().splitlines()
        assert f"{decision.callee}(" in lines[int(decision.location.split(":")[-2]) - 1]
        assert decision.function == decision.caller != decision.callee


def test_counterfactuals_are_what_flips_do(make):
    env = make("Inline", reward="object-size")
    env.reset()
    flips = env.counterfactuals(trials=8)
    assert any(flip.code for flip in flips)
    for flip in flips:

        def choose(_, info, flip=flip):
            return int(flip.inlines) if env.decision.callee == flip.callee else info["default"]

        _, info = play(env, choose)
        # A probe adds up functions, and so misses the padding between them.
        assert flip.code + flip.data == pytest.approx(info["value"] - info["baseline"], 0.1, 16)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("Order", {"passes": ["srao"]}, "did you mean 'sroa'"),
        ("Gate", {"passes": ["sroa"]}, "only for Order-v0"),
        ("Order", {"episode": "function"}, 'is for Gate-v0, and Order-v0 with start="optimised"'),
        ("Gate", {"start": "unoptimised"}, "only Order-v0"),
        ("Evict", {"reward": "instructions"}, "changes no IR"),
        ("Evict", {"action": "flip"}, "does not suit llvm-evict"),
        ("Inline", {"action": "flop"}, "did you mean 'flip'"),
        ("Order", {"observation": "ir"}, "`observe` gives the others"),
        ("Order", {"dataset": "mini-v1"}, "takes the place of `dataset`"),
        ("GccGate", {"reward": "instructions"}, "gcc has no LLVM IR"),
        ("Order", {"splt": "test"}, "did you mean 'split'"),
    ],
)
def test_options_that_do_not_suit_are_refused(make, name, options, message):
    with pytest.raises((ccgym.Error, TypeError), match=message):
        make(name, **options)


def test_without_the_plugin_it_says_what_is_missing_and_still_forks(make, monkeypatch):
    monkeypatch.setenv("CCGYM_LLVM_PLUGIN", "none")
    with pytest.raises(ccgym.Error, match="turns ccgym's LLVM plugin off"):
        make("Order")
    env = make("Inline")
    env.reset()
    wander(env, 2)
    assert finish(env.fork())[0] == finish(env)[0]
    with pytest.raises(ccgym.Error, match="there is no IR to observe"):
        env.observe("ir")


@pytest.mark.parametrize("name", ["Options", "GccGate"])
def test_a_launcher_that_waits_for_its_own_answer_heeds_a_signal(make, name):
    env = make(name)
    env.reset()
    launcher = env._rollout.process
    launcher.terminate()
    assert launcher.wait(60) == -signal.SIGTERM
