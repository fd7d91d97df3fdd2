import json
import shutil
import subprocess
from pathlib import Path

import gymnasium
import numpy as np
import pytest
import safetensors.numpy
from conftest import ROOT, eventually, play
from networks import balance, forward, layers_of, save_both, save_graph
from onnx import TensorProto, helper

import ccgym
from ccgym import programs
from ccgym.model import squash

needs_onnx = pytest.mark.skipif(
    not (programs.folder() / "policies/onnx.so").exists(), reason="the onnx policy is not built"
)


def served(corpus, policy, kind="llvm-inline", module="left.o"):
    """Returns the episode as it was recorded, and what was said."""
    shutil.rmtree("records", ignore_errors=True)
    command = ["ccgym", "run", "--policy", policy, "--env", kind, "--record", "records", "--"]
    rollout = ["ccgym", "rollout", "--reward=none", corpus, module]
    said = subprocess.run([*command, *rollout], capture_output=True, text=True, check=True).stderr
    return ccgym.read_record(next(Path("records").glob("2*")))[0], said


def flat(episode):
    return np.hstack([part.reshape(len(episode), -1) for part in episode.features.values()])


def constant(advice, **facts):
    return ccgym.Model({"cost_estimate": 1}, [([[0]], [advice - 0.5])], **facts)


def test_the_daemon_decides_as_numpy_does(corpus):
    def normalised(episode):
        return ((squash(flat(episode)[:, ::-1]) - 1) * 2).clip(-3, 3)

    plain = served(corpus, "default")[0]
    names = list(plain.features)
    layers = balance(layers_of(len(names), 64, 64, 2), normalised(plain))
    normalisation = {"log": True, "mean": 1, "scale": 2, "clip": 3}
    ccgym.Model(dict.fromkeys(names[::-1], 1), layers, **normalisation).save("m")
    episode, said = served(corpus, "model:m")
    wanted = forward(layers, normalised(episode)).argmax(1)
    assert episode.advice.tolist() == wanted.tolist()
    assert set(wanted) == {0, 1} and "0 replaced" in said


def test_a_dynamic_model_scores_each_candidate(corpus):
    features = {"max_stage": 1, "liverange_size": 1, "progress": 1}
    ccgym.Model(features, [([[-1, -9, 1]], [0])], "llvm-evict", dynamic=True).save("m")
    facts = json.loads(programs.run("model", "m", "--json"))
    assert (facts["shapes"], facts["widths"]) == ("dynamic", [3, 1])
    episode, said = served(corpus, "model:m", "llvm-evict", "sample.o")
    seen = {name: part.reshape(len(episode), -1) for name, part in episode.features.items()}
    scores = -seen["max_stage"].astype("f4") - 9 * seen["liverange_size"] + seen["progress"]
    assert episode.advice.tolist() == np.where(seen["mask"], scores, -np.inf).argmax(1).tolist()
    assert "0 replaced" in said


@pytest.mark.parametrize(
    ("kind", "outputs"),
    [("llvm-inline", 1), ("llvm-evict", 33), ("llvm-evict", 1), ("llvm-priority", 1)],
)
def test_a_loaded_model_predicts_what_the_daemon_decides(corpus, kind, outputs):
    dynamic = (kind, outputs) == ("llvm-evict", 1)
    with gymnasium.make("ccgym/Inline-v0", corpus=corpus, kind=kind) as env:
        sizes = env.unwrapped.model_facts()["features"]
        features = dict.fromkeys(sizes, 1) if dynamic else dict(reversed(sizes.items()))
        layers = layers_of(sum(features.values()), 8, outputs)
        facts = {"dynamic": dynamic, "log": True, "mean": 1, "scale": 0.5, "clip": 3}
        ccgym.Model(features, layers, kind, "tanh", **facts).save("m")
        model, advice = ccgym.Model.load("m"), []

        def choose(*_):
            advice.append(model.predict(env.unwrapped.decision))
            return advice[-1]

        play(env, choose, options={"module": "sample.o"})
    assert model.to_bytes() == Path("m").read_bytes()
    episode = served(corpus, "model:m", kind, "sample.o")[0]
    assert advice == pytest.approx(episode.advice.tolist(), abs=1e-4)


@pytest.mark.usefixtures("llvm_plugin")
@pytest.mark.parametrize(
    ("kind", "feature", "limit"), [("llvm-gate", "is_machine", 1), ("llvm-order", "step", 2)]
)
def test_a_model_decides_passes(corpus, kind, feature, limit):
    """Its advice is 1 while the feature is below the limit, and otherwise 0."""
    with ccgym.CompilerEnv(corpus, kind=kind) as env:
        weights, biases = np.zeros((env.action_space.n, 1)), np.full(env.action_space.n, -99.0)
    weights[1], biases[:2] = -1, [0, limit - 0.5]
    ccgym.Model({feature: 1}, [(weights, biases)], kind).save("m")
    episode, said = served(corpus, "model:m", kind, "sample.o")
    assert episode.advice.tolist() == (episode.features[feature][:, 0] < limit).tolist()
    assert set(episode.advice.tolist()) == {0, 1}
    assert "0 replaced" in said


def test_a_model_says_what_is_wrong_with_it():
    with pytest.raises(ccgym.Error, match="unknown kind 'llvm-inlin' \\(did you mean"):
        constant(1, kind="llvm-inlin").save("m")
    with pytest.raises(ccgym.Error, match="No such file"):
        ccgym.Model.load("m")
    with pytest.raises(ccgym.Error, match="takes rows of 1 inputs"):
        constant(1).scores([1, 2])


def test_export_refuses_an_action_fn(corpus):
    with ccgym.CompilerEnv(corpus, action_fn=lambda flip, one: int(one.default) ^ flip) as env:
        play(env, lambda *_: 1, seed=0)
        with pytest.raises(ccgym.Error, match="has an action_fn"):
            ccgym.export(None, "m", env)


def test_a_missing_feature_is_named_and_the_default_is_used(corpus):
    ccgym.Model({"moon_phase": 1}, [([[1]], [0])]).save("m")
    episode, said = served(corpus, "model:m")
    assert '"moon_phase", which this compiler does not send' in said
    assert episode.advice.tolist() == episode.features["inlining_default"].ravel().tolist()


def test_the_file_is_safetensors_and_only_check_reads_the_weights():
    constant(1).save("ours")
    with safetensors.safe_open("ours", "np") as file:
        metadata = file.metadata()
    tensors = safetensors.numpy.load_file("ours") | {"layers.0.bias": np.full(1, np.nan, "f4")}
    safetensors.numpy.save_file(tensors, "theirs", metadata)
    assert b"shapes      static\nnetwork     1-1," in programs.run("model", "theirs")
    with pytest.raises(ccgym.Error, match=r'theirs: tensor "layers\.0\.bias": element 0 is NaN'):
        programs.run("model", "--check", "theirs")
    with pytest.raises(ccgym.Error, match="NaN"):
        constant(np.nan).save("ours")
    assert programs.run("model", "--check", "ours")


def test_a_replaced_model_is_picked_up_unless_it_is_broken(monkeypatch):
    def advice():
        subprocess.run(["ccgym", "simcc", "-c", "a.c", "-o", "a.o"], check=True)
        return Path("a.o").read_text().split()

    constant(1).save("m")
    with ccgym.Daemon(policy="model:m") as daemon:
        monkeypatch.setenv("CCGYM_DIR", daemon.dir)
        assert advice() == ["1"] * 4
        constant(0).save("m")
        eventually(lambda: advice() == ["0"] * 4)
        Path("m").write_bytes(constant(1).to_bytes()[:-1])
        eventually(lambda: b"truncated" in programs.run("status", "--json"))
        assert advice() == ["0"] * 4


def test_the_shipped_model_is_small_and_is_the_one_without_a_file(corpus):
    shipped = ROOT / "models/inline.safetensors"
    assert shipped.stat().st_size < 200_000
    episode = served(corpus, "model")[0]
    assert episode.advice.tolist() == served(corpus, f"model:{shipped}")[0].advice.tolist()
    assert episode.advice.tolist() != served(corpus, "default")[0].advice.tolist()


@needs_onnx
def test_onnx_runs_the_same_network_to_the_same_decisions(corpus):
    plain = served(corpus, "default")[0]
    names = list(plain.features)[::-1]
    save_both("m", names, balance(layers_of(len(names), 64, 64, 2), flat(plain)[:, ::-1]))
    episode, said = served(corpus, "onnx:m.onnx")
    assert episode.advice.tolist() == served(corpus, "model:m.safetensors")[0].advice.tolist()
    assert set(episode.advice) == {0, 1} and "0 replaced" in said


@needs_onnx
def test_onnx_inputs_are_bound_by_name(corpus):
    nodes = [helper.make_node("ArgMax", ["mask"], ["y"], axis=1)]
    save_graph("m", nodes, {"mask": (TensorProto.INT32, ["batch", "width"])}, TensorProto.INT64)
    episode = served(corpus, "onnx:m", "llvm-evict", "sample.o")[0]
    assert episode.advice.tolist() == episode.features["mask"].argmax(2).ravel().tolist()
    assert '"mask", which this compiler does not send' in served(corpus, "onnx:m")[1]


@needs_onnx
def test_an_onnx_model_that_never_ends_holds_up_nothing():
    value = helper.make_tensor_value_info
    state = [value("going", TensorProto.BOOL, []), value("sum", TensorProto.FLOAT, [1])]
    after = [value("going2", TensorProto.BOOL, []), value("sum2", TensorProto.FLOAT, [1])]
    steps = [helper.make_node("Identity", [name], [f"{name}2"]) for name in ("going", "sum")]
    body = helper.make_graph(steps, "body", [value("i", TensorProto.INT64, []), *state], after)
    loop = helper.make_node("Loop", ["", "yes", "id"], ["y"], body=body)
    inputs = {"id": (TensorProto.FLOAT, [1])}
    save_graph("m", [loop], inputs, TensorProto.FLOAT, {"yes": np.array(True)})
    Path("c.yaml").write_text(
        "environments: {e: {kind: llvm-inline, policy: {name: onnx, file: m},"
        " limits: {deadline: 20ms}}}"
    )
    command = ["ccgym", "run", "--config", "c.yaml", "--env", "e", "--"]
    compile_ = ["ccgym", "simcc", "-c", "a.c", "-o", "a.o"]
    said = subprocess.run(command + compile_, capture_output=True, text=True, check=True).stderr
    assert "missed limits.deadline" in said and "4 replaced, 0 fallbacks" in said
    assert Path("a.o").read_text().split() == ["0", "1", "0", "1"]


def test_an_empty_name_is_not_the_shipped_model():
    with pytest.raises(ccgym.Error, match='the file for "model" is empty'):
        programs.run("run", "--policy", "model:", "--", "true")
