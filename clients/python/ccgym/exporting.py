"""From PyTorch and Stable-Baselines3 to the model format. Neither is imported."""

import dataclasses
import warnings
from typing import Any

import gymnasium
import numpy as np

from ccgym.model import Floats, Model
from ccgym.programs import Error, StrPath

_MASK = "action_mask"


def _steps_of(network: Any) -> list[Any]:
    """What an observation passes through, in order, on its way to the action."""
    network = getattr(network, "policy", network)
    if hasattr(network, "mlp_extractor"):
        if getattr(network, "squash_output", False) or hasattr(network, "lstm_actor"):
            raise Error("a squashed or recurrent policy needs the onnx policy")
        parts = [
            network.pi_features_extractor,
            network.mlp_extractor.policy_net,
            network.action_net,
        ]
    elif hasattr(network, "q_net_target"):
        parts = [network.q_net.features_extractor, network.q_net.q_net]
    elif type(network).__name__ == "Sequential":
        parts = list(network)
    else:
        return [network]
    return [step for part in parts for step in _steps_of(part)]


def _layers_of(network: Any) -> tuple[list[tuple[Floats, Floats]], str]:
    layers: list[tuple[Floats, Floats]] = []
    activations: list[str] = []
    for step in _steps_of(network):
        name = type(step).__name__
        if name == "Linear":
            weights = step.weight.detach().cpu().float().numpy()
            bias = None if step.bias is None else step.bias.detach().cpu().float().numpy()
            layers.append((weights, np.zeros(len(weights), np.float32) if bias is None else bias))
            activations.append("none")
        elif name in ("ReLU", "Tanh") and activations[-1:] == ["none"]:
            activations[-1] = name.lower()
        elif name == "CombinedExtractor" and all(
            type(part).__name__ == "Flatten" for part in step.extractors.values()
        ):
            continue
        elif name not in ("Flatten", "FlattenExtractor", "Identity", "Dropout"):
            raise Error(
                f"cannot export a {name} there. A model is a Sequential of Linear layers with ReLU"
                " or Tanh between them, and the onnx policy runs anything else."
            )
    if activations[-1:] != ["none"] or len(set(activations[:-1])) > 1:
        raise Error("a model ends with a Linear layer, and has one kind of activation")
    return layers, activations[0]


def _keys_of(network: Any) -> list[str] | None:
    """The order in which a MultiInputPolicy joins the entries of a dictionary."""
    first: Any = next(iter(_steps_of(network)), None)
    return list(first.extractors) if type(first).__name__ == "CombinedExtractor" else None


def _wrapped_facts(env: Any) -> tuple[dict[str, Any] | None, list[str]]:
    """An environment's `model_facts`, and the wrappers that change observations or actions."""
    changers = gymnasium.ObservationWrapper, gymnasium.ActionWrapper
    if hasattr(env, "env_method") and not hasattr(env, "envs"):  # SubprocVecEnv
        names = [f"an {one.__name__}" for one in changers if env.env_is_wrapped(one, [0])[0]]
        is_ours = not hasattr(env, "has_attr") or env.has_attr("model_facts")
        return env.env_method("model_facts", indices=[0])[0] if is_ours else None, names
    if isinstance(env, gymnasium.vector.AsyncVectorEnv):
        return env.call("model_facts")[0], []
    env, names = getattr(env, "envs", [env])[0], []
    while isinstance(env, gymnasium.Wrapper):
        names += [type(env).__name__] * isinstance(env, changers)
        env = env.env
    return env.model_facts() if hasattr(env, "model_facts") else None, names


def _facts_of(env: Any) -> tuple[dict[str, Any], Any]:
    """What the model needs to know of the environment, and its VecNormalize if it has one."""
    normaliser = None
    while hasattr(env, "venv"):
        if "obs_rms" in vars(env) and env.norm_obs:
            normaliser = env
        env = env.venv
    facts, wrappers = _wrapped_facts(env)
    if facts is None:
        raise Error("`env` must be one of ccgym's environments")
    for name in wrappers:
        warnings.warn(f"the model will not do what {name} does", stacklevel=3)
    return facts, normaliser


def _check_actions(known: dict[str, Any], ignore_action_fn: bool) -> None:
    action_fn = known.pop("action_fn", None)
    if action_fn == "active" and not ignore_action_fn:
        raise Error(
            "the environment has an action_fn, which a model file cannot hold, so the daemon would"
            " decide otherwise. Train on the advice itself, or serve the agent with LiveBuild. If"
            " the network's output is the advice already, pass ignore_action_fn=True."
        )
    if action_fn and not ignore_action_fn:
        warnings.warn("the model leaves out action_fn, which has changed no action", stacklevel=3)
    if known.pop("has_own_bounds", False):
        warnings.warn("the model will not clip its advice to action_space", stacklevel=3)


def _scaling(normaliser: Any, key: str | None, count: int) -> tuple[Floats, Floats]:
    """The mean and scale of an observation, or of one entry of it."""
    moments = normaliser and normaliser.obs_rms
    if isinstance(moments, dict):
        moments = moments.get(key)
    if not moments:
        return np.zeros(count, np.float32), np.ones(count, np.float32)
    return moments.mean.ravel(), 1 / np.sqrt(moments.var.ravel() + normaliser.epsilon)


def _normalisation(normaliser: Any, counts: dict[Any, int]) -> dict[str, Any]:
    """Fields of `Model`, for inputs that are these entries of an observation."""
    moments = normaliser and normaliser.obs_rms
    missing = [key for key in counts if isinstance(moments, dict) and key not in moments]
    if not normaliser or len(missing) == len(counts):
        return {}
    if missing:
        raise Error(f"a model clips all its inputs or none, so add {missing[0]!r} to norm_obs_keys")
    means, scales = zip(*(_scaling(normaliser, *entry) for entry in counts.items()), strict=True)
    return {"mean": np.hstack(means), "scale": np.hstack(scales), "clip": normaliser.clip_obs}


def _absorb_mask(
    model: Model, is_first: bool, choices: int, normaliser: Any, fixed: list[int] | None
) -> None:
    """Removes the first layer's inputs from `action_mask`, without changing what the layer gives.

    The mask is `fixed` for some kinds, and otherwise repeats the feature `mask`. Each element is 0
    or 1, so however the two copies are normalised, one is a linear function of the other.
    """
    weights, bias = (np.array(part, np.float32) for part in model.layers[0])
    count = sum(model.features.values())
    if weights.shape[1] != count + choices:
        raise Error(f"the network has {weights.shape[1]} inputs, for {count} and a mask")
    parts = np.hsplit(weights, [choices if is_first else count])
    of_mask, weights = parts if is_first else parts[::-1]
    mean, scale = _scaling(normaliser, _MASK, choices)
    limit = normaliser.clip_obs if normaliser and _MASK in normaliser.obs_rms else np.inf
    off, on = (((value - mean) * scale).clip(-limit, limit) for value in (0, 1))
    if fixed:
        bias += of_mask @ np.where(fixed, on, off)
    elif model.features.get("mask") == choices and not model.log:
        names = list(model.features)
        start = sum(model.features[name] for name in names[: names.index("mask")])
        place = slice(start, start + choices)
        low, high = model.normalise([[0] * count, [1] * count])[:, place]
        slope = (on - off) / (high - low)
        weights[:, place] += of_mask * slope
        bias += of_mask @ (off - slope * low)
    else:
        raise Error(
            'the network sees the action mask, so `features` must include "mask", with neither'
            ' `passes` nor observation="log"'
        )
    model.layers = [(weights, bias), *model.layers[1:]]


def _for_all_choices(
    weights: Floats, bias: Floats, offered: list[int], count: int
) -> tuple[Floats, Floats]:
    """The last layer, where a choice that the environment left out never wins."""
    all_weights, all_bias = np.zeros((count, weights.shape[1]), "f4"), np.full(count, -1e30, "f4")
    all_weights[offered], all_bias[offered] = weights, bias
    return all_weights, all_bias


def export(
    network: Any, path: StrPath, env: Any = None, *, ignore_action_fn: bool = False, **facts: Any
) -> Model:
    """Writes a `torch.nn.Sequential`, or a Stable-Baselines3 algorithm or policy, as a model file.

    The features, kind and compiler come from `env`, which is the algorithm's own by default, and so
    does a `VecNormalize`'s scaling. `facts` are fields of `Model`, and take their place.
    """
    if env is None and hasattr(network, "get_env"):
        env = network.get_env()
    known, normaliser = ({}, None) if env is None else _facts_of(env)
    _check_actions(known, ignore_action_fn)
    if view := known.pop("view", None):
        raise Error(f'a build does not send the {view} observation, so train on "flat" or "named"')
    keys = _keys_of(network)
    fixed_mask, offered = known.pop("fixed_mask", None), known.pop("offered", None)
    named, key = known.pop("named_features", None), known.pop("observation_key", None)
    if named and keys and not key:
        known["features"] = {name: named[name] for name in keys}
    if "features" not in known | facts:
        raise Error(
            "export needs `features`, or an `env` with flat observations. With an observation_fn,"
            " give `features` and the normalisation that does the same."
        )
    features = (known | facts)["features"]
    is_by_name = keys and not key
    known |= _normalisation(normaliser, features if is_by_name else {key: sum(features.values())})
    layers, activation = _layers_of(network)
    choices, outputs = known.pop("choices", None), len(layers[-1][1])
    is_one_number = outputs == 1 and (choices in (0, 2) or facts.get("dynamic"))
    if choices not in (None, outputs) and not is_one_number:
        raise Error(f"the network has {outputs} outputs, for {choices or 'no'} choices")
    is_masked = type(getattr(network, "policy", network)).__name__.startswith("Maskable")
    if choices == outputs > 2 and not is_masked and not facts.get("dynamic"):
        known["action"] = "unmasked"
    if offered:
        layers[-1] = _for_all_choices(*layers[-1], *offered)
    model = dataclasses.replace(Model({}, layers, activation=activation), **known | facts)
    if keys and key:
        _absorb_mask(model, keys[0] == _MASK, choices, normaliser, fixed_mask)
    model.save(path)
    return model
