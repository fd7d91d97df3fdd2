"""From PyTorch and Stable-Baselines3 to the model format. Neither is imported."""

import dataclasses
import warnings
from typing import Any

import gymnasium
import numpy as np

from ccgym.model import Floats, Model
from ccgym.programs import Error, StrPath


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
        elif name not in ("Flatten", "FlattenExtractor", "Identity", "Dropout"):
            raise Error(
                f"cannot export a {name} there. A model is a Sequential of Linear layers with ReLU"
                " or Tanh between them, and the onnx policy runs anything else."
            )
    if activations[-1:] != ["none"] or len(set(activations[:-1])) > 1:
        raise Error("a model ends with a Linear layer, and has one kind of activation")
    return layers, activations[0]


def _facts_of(env: Any) -> dict[str, Any]:
    """What the model needs to know of the environment, through any wrappers."""
    facts: dict[str, Any] = {}
    while hasattr(env, "venv"):
        if "obs_rms" in vars(env) and env.norm_obs:  # VecNormalize
            scale = 1 / np.sqrt(env.obs_rms.var + env.epsilon)
            facts = {"mean": env.obs_rms.mean, "scale": scale, "clip": env.clip_obs}
        env = env.venv
    env = getattr(env, "envs", [env])[0]
    while isinstance(env, gymnasium.Wrapper):
        if isinstance(env, gymnasium.ObservationWrapper | gymnasium.ActionWrapper):
            warnings.warn(f"the model will not do what {type(env).__name__} does", stacklevel=3)
        env = env.env
    if not hasattr(env, "model_facts"):
        raise Error("`env` must be one of ccgym's environments, in this process")
    return {**env.model_facts(), **facts}


def export(network: Any, path: StrPath, env: Any = None, **facts: Any) -> Model:
    """Writes a `torch.nn.Sequential`, or a Stable-Baselines3 algorithm or policy, as a model file.

    The features, kind and compiler come from `env`, which is the algorithm's own by default, and so
    does a `VecNormalize`'s scaling. `facts` are fields of `Model`, and take their place.
    """
    if env is None and hasattr(network, "get_env"):
        env = network.get_env()
    known = {} if env is None else _facts_of(env)
    if "features" not in known | facts:
        raise Error(
            "export needs `features`, or an `env` with flat observations. With an observation_fn,"
            " give `features` and the normalisation that does the same."
        )
    layers, activation = _layers_of(network)
    choices, outputs = known.pop("choices", None), len(layers[-1][1])
    is_one_number = outputs == 1 and (choices in (0, 2) or facts.get("dynamic"))
    if choices not in (None, outputs) and not is_one_number:
        raise Error(f"the network has {outputs} outputs, for {choices or 'no'} choices")
    model = dataclasses.replace(Model({}, layers, activation=activation), **known | facts)
    model.save(path)
    return model
