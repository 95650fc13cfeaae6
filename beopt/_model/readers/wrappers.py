"""What lies between a Gymnasium environment and its table: wrappers, and an id's parameters."""

import inspect
import warnings
from typing import Any

from beopt._errors import InputError, InputWarning, brief, import_extra, suggestion
from beopt._exact import limits
from beopt._exact.numbers import rational, whole

# These only watch an episode, or change how it is shown. A subclass may do anything.
_LIBRARIES = ("gymnasium", "gym", "stable_baselines3")
_HARMLESS = {
    *("Wrapper", "TimeLimit", "OrderEnforcing", "PassiveEnvChecker", "Autoreset"),
    *("AutoResetWrapper", "RecordEpisodeStatistics", "Monitor", "RecordVideo", "RenderCollection"),
    *("HumanRendering", "FlattenObservation", "EnvCompatibility", "StepAPICompatibility"),
    *("ArrayConversion", "NumpyToTorch", "JaxToNumpy", "JaxToTorch"),
}
_TRUTH = dict.fromkeys(("true", "yes", "on"), True) | dict.fromkeys(("false", "no", "off"), False)


def own_attribute(layer: Any, name: str) -> Any:
    """The attribute or None, without the forwarding by which old wrappers pass for their base."""
    if inspect.getattr_static(layer, name, None) is None:
        return None
    return getattr(layer, name, None)


def layers_of(env: Any) -> list[Any]:
    """The wrappers of `env` from the outside in, and then the environment itself."""
    layers = [env]
    while (base := getattr(layers[-1], "unwrapped", layers[-1])) is not layers[-1]:
        inner = own_attribute(layers[-1], "env")
        layers.append(base if inner is None else inner)
        limits.at_most(len(layers), limits.NESTING, "env: the number of wrappers")
    return layers


def table_owner(layers: list[Any]) -> Any:
    """The outermost layer with a table P of its own. Every wrapper around it must be harmless."""
    tables = [own_attribute(layer, "P") for layer in layers]
    if all(table is None for table in tables):
        raise InputError(
            f"env: {type(layers[-1]).__name__} has no transition table P; "
            "only tabular environments such as FrozenLake, CliffWalking and Taxi can be read"
        )
    for position, (layer, table) in enumerate(zip(layers, tables)):
        borrowed = table is not None and any(table is inner for inner in tables[position + 1 :])
        if table is not None and not borrowed:
            break
        only_lends = borrowed and all(_is_harmless(_definer(layer, m)) for m in ("step", "reset"))
        if not _is_harmless(type(layer)) and not only_lends:
            raise InputError(
                f"env: the wrapper {type(layer).__name__} may change the rewards, actions, states "
                "or dynamics, and the table P does not show that. Pass env.unwrapped to read the "
                "environment without its wrappers, or give the wrapper a P of its own"
            )
    _check_step(layer)
    return layer


def _is_harmless(kind: type) -> bool:
    return kind.__name__ in _HARMLESS and kind.__module__.partition(".")[0] in _LIBRARIES


def _definer(layer: Any, method: str) -> type:
    return next((kind for kind in type(layer).__mro__ if method in vars(kind)), object)


def _check_step(env: Any) -> None:
    if getattr(env, "fickle_passenger", False):
        raise InputError("env: a fickle passenger changes the dynamics outside the table P")
    toys = [kind for kind in type(env).__mro__ if ".envs.toy_text." in kind.__module__]
    if toys and _definer(env, "step") not in toys:
        warnings.warn(
            f"env: {type(env).__name__} replaces the step of {toys[0].__name__}; only its table P "
            "is read, so whatever that step changes is left out",
            InputWarning,
            stacklevel=2,
        )


def warn_past_time_limit(layers: list[Any], horizon: int) -> None:
    found = (own_attribute(layer, "_max_episode_steps") for layer in layers)
    limit = min((steps for steps in found if isinstance(steps, int)), default=horizon)
    if horizon > limit:
        warnings.warn(
            f"the horizon {horizon} passes the environment's time limit of {limit} steps; "
            "the MDP goes on where the environment would truncate the episode",
            InputWarning,
            stacklevel=2,
        )


def make_environment(name: str, /, **options: Any) -> Any:
    gymnasium = import_extra("gymnasium", "gym")
    try:
        return gymnasium.make(name, **options)
    except Exception as error:  # an environment's constructor may raise anything
        raise InputError(f"Gymnasium cannot make {brief(name)}: {error}") from error


def typed_options(name: str, options: dict[str, Any]) -> dict[str, Any]:
    """The parameters written in an id, each as the type that the environment declares for it."""
    gymnasium = import_extra("gymnasium", "gym")
    try:
        creator = gymnasium.spec(name).entry_point
        if isinstance(creator, str):
            creator = gymnasium.envs.registration.load_env_creator(creator)
        declared = list(inspect.signature(creator).parameters.values())
    except Exception as error:  # loading an environment's module may raise anything
        raise InputError(f"Gymnasium cannot make {brief(name)}: {error}") from error
    known = {
        parameter.name: parameter
        for parameter in (*inspect.signature(gymnasium.make).parameters.values(), *declared)
        if parameter.kind != parameter.VAR_KEYWORD and parameter.name != "id"
    }
    takes_any = any(parameter.kind == parameter.VAR_KEYWORD for parameter in declared)
    for key in options:
        if key not in known and not takes_any:
            raise InputError(f"unknown parameter {brief(key)}; {suggestion(key, known)}")
    return {key: _typed(value, key, known.get(key)) for key, value in options.items()}


def _declared_type(parameter: inspect.Parameter | None) -> str | None:
    if parameter is None:
        return None
    if parameter.annotation is not parameter.empty:
        written = getattr(parameter.annotation, "__name__", str(parameter.annotation))
        if (kind := written.removesuffix(" | None")) in ("bool", "int", "float", "str"):
            return kind
        if kind.startswith(("list", "tuple", "dict")):
            return "list"
    if parameter.default is None or parameter.default is parameter.empty:
        return None
    # A default of 0 or 1 does not rule out 0.5.
    return "number" if type(parameter.default) is int else type(parameter.default).__name__


def _typed(value: Any, key: str, parameter: inspect.Parameter | None) -> Any:
    kind = _declared_type(parameter)
    word = str(value).lower()
    if kind == "bool":
        if word not in _TRUTH and word not in ("0", "1", "0.0", "1.0"):
            raise InputError(f"{key} must be true or false, got {brief(value)}")
        return _TRUTH.get(word, word.startswith("1"))
    if kind in ("int", "float", "number"):
        if isinstance(value, bool):
            raise InputError(f"{key} must be a number, got {word}")
        number = rational(value, key)
        if kind == "int" or (kind == "number" and isinstance(value, int)):
            return whole(int(number) if number.denominator == 1 else value, key, -(10**30))
        return float(number)
    if kind == "str":
        return str(value)
    if kind is not None:
        raise InputError(
            f"{key} cannot be written in an id; make the environment in Python, "
            "and pass it to MDP.from_gymnasium"
        )
    if isinstance(value, str) and word in _TRUTH:
        raise InputError(
            f"{key} has no declared type, so {brief(value)} is unclear; write true or false"
        )
    return value
