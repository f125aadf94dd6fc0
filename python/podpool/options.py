"""A profile's parameters, to be filled in by code or in a form."""

from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any

from .errors import ConfigurationError
from .parameters import Variables, env_name, from_environment, variables
from .shapes import Parameter, Profile


class Options(Mapping[str, Any]):
    """Values by name or as attributes, at first the defaults. One that is required starts as None.

    A notebook shows it as a form, if it has ipywidgets. Pass it on as `parameters=`.
    """

    def __init__(self, profile: Profile, without: Collection[str] = ()) -> None:
        declared = {n: p for n, p in profile["parameters"].items() if n not in without}
        self._profile = profile
        self._declared = declared
        self._values = {name: _default(parameter) for name, parameter in declared.items()}
        self._watchers: list[Callable[[str], None]] = []
        self._form: Any = None

    def __getitem__(self, name: str) -> Any:
        return self._values[self._known(name, KeyError)]

    def __setitem__(self, name: str, value: object) -> None:
        name = self._known(name, KeyError)
        parameter = self._declared[name]
        if value is None:
            value = _default(parameter)
        elif parameter["type"] == "env":
            value = Variables(variables(name, value))
        elif isinstance(value, Mapping):
            raise ConfigurationError(f"{name}: takes one value, and no mapping of variables")
        self._values[name] = value
        for watcher in self._watchers:
            watcher(name)

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return self[self._known(name, AttributeError)]

    def __setattr__(self, name: str, value: object) -> None:
        if name.startswith("_"):
            super().__setattr__(name, value)
        else:
            self[self._known(name, AttributeError)] = value

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self]

    def __repr__(self) -> str:
        lines = [heading(self._profile)]
        for name, parameter in self._declared.items():
            value = "(required)" if self[name] is None else repr(self[name])
            lines.append(f"  {name} = {value}  # {hint(parameter)}")
            described = parameter.get("choiceDescriptions") or {}
            lines += (f"      {choice}: {text}" for choice, text in described.items())
        return "\n".join(lines)

    def _repr_mimebundle_(self, **_: object) -> dict[str, Any]:
        """The text is for whatever cannot show a widget, such as a saved notebook."""
        shown = {"text/plain": repr(self)}
        try:
            from .form import Form
        except ImportError:
            return shown
        if self._form is None:
            self._form = Form(self, self._profile)
            self._watchers.append(self._form.show)
        return {**self._form.bundle(), **shown}

    def _known(self, name: str, error: type[Exception]) -> str:
        if name == "env" and name not in self._declared:
            name = env_name(self._declared, {})
        if name not in self._declared:
            known = ", ".join(self._declared) or "none"
            raise error(f"profile '{self._profile['name']}' has no {name!r}; it has: {known}")
        return name


def profile_of(parameters: Mapping[str, object] | None) -> str | None:
    """A form knows which profile it is for."""
    return parameters._profile["name"] if isinstance(parameters, Options) else None


def heading(profile: Profile) -> str:
    return ": ".join(filter(None, (f"Profile {profile['name']}", profile["description"])))


def hint(parameter: Parameter) -> str:
    return " ".join(filter(None, (parameter["description"], f"({parameter['allowed']})")))


def _default(parameter: Parameter) -> Any:
    if parameter["type"] == "env":
        return Variables()
    return from_environment(parameter) or parameter["default"]
