"""What a caller gave for a profile's parameters, as the daemon takes it."""

import math
import os
from collections.abc import Mapping
from typing import Any

from .endpoint import variable
from .errors import ConfigurationError
from .shapes import Parameter

Declared = Mapping[str, Parameter]


class Variables(dict[str, str]):
    """The value of an `env` parameter. It shows only its names."""

    def __repr__(self) -> str:
        return "{" + ", ".join(f"{name!r}: ..." for name in self) + "}"

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(repr(self))


def values_to_send(declared: Declared, given: Mapping[str, object]) -> dict[str, object]:
    """None counts as not given. What is wrong is left for the daemon to explain."""
    values = {name: value for name, value in given.items() if value is not None}
    if "env" in values and (name := env_name(declared, values["env"])) != "env":
        # Beside a form, which always has its own mapping.
        values[name] = variables(name, values.get(name, {})) | variables("env", values.pop("env"))
    for name, parameter in declared.items():
        if name not in values and (inherited := from_environment(parameter)):
            values[name] = inherited
    return {name: _as_json(name, declared.get(name), value) for name, value in values.items()}


def copied(given: Mapping[str, object]) -> dict[str, object]:
    """To keep for a pool that is made later, or again. Its repr shows no variable's value."""
    return {n: Variables(v) if isinstance(v, Mapping) else v for n, v in given.items()}


def env_name(declared: Declared, value: object) -> str:
    """The parameter that `env=value` means. A profile may have a plain one of that name."""
    if "env" in declared and not isinstance(value, Mapping):
        return "env"
    return next((name for name, each in declared.items() if each["type"] == "env"), "env")


def from_environment(parameter: Parameter) -> str | None:
    name = parameter.get("defaultFrom")
    return variable(name) if name else None


def variables(name: str, given: object) -> dict[str, str]:
    """No message has a value in it, as those may be keys to a cloud."""
    if not isinstance(given, Mapping):
        raise ConfigurationError(f"{name}: must be a mapping of variables to their values")
    for key, value in given.items():
        if not isinstance(value, str | int | float | os.PathLike):
            raise ConfigurationError(f"{name}: {key} must be text, not {type(value).__name__}")
    return {str(key): str(value) for key, value in given.items()}


def _as_json(name: str, parameter: Parameter | None, value: object) -> object:
    kind = parameter["type"] if parameter else None
    if kind == "env":
        return variables(name, value)
    if isinstance(value, Mapping):
        # As text, it would be quoted in the daemon's refusal, or end up in a pod's spec.
        if parameter:
            raise ConfigurationError(f"{name}: takes one value, and no mapping of variables")
        return {}
    if isinstance(value, bool):
        return value if kind == "boolean" else str(value)
    if isinstance(value, float) and math.isfinite(value) and kind in ("number", "quantity"):
        return int(value) if value.is_integer() else value
    return str(value)
