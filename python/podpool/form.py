"""`Options` as widgets. Importing this needs ipywidgets."""

from collections.abc import Callable, Mapping
from html import escape
from typing import Any

import ipywidgets

from .options import Options, heading, hint
from .shapes import Parameter, Profile

_VIEW = "application/vnd.jupyter.widget-view+json"


class Form:
    """What is typed goes to the options, and `show` brings back what code has set."""

    def __init__(self, options: Options, profile: Profile) -> None:
        self._options = options
        self._declared = profile["parameters"]
        self._is_copying = False
        self._slots = {name: ipywidgets.Box() for name in options}
        cells = []
        for name, slot in self._slots.items():
            self.show(name)
            cells += [_html(name, "b"), slot, _html(hint(self._declared[name]), "small")]
        columns = ipywidgets.Layout(grid_template_columns="max-content max-content auto")
        columns.grid_gap = "0 1em"
        grid = ipywidgets.GridBox(cells, layout=columns)
        self._box = ipywidgets.VBox([_html(heading(profile), "b"), grid])

    def bundle(self) -> dict[str, Any]:
        return {_VIEW: {"version_major": 2, "version_minor": 0, "model_id": self._box.model_id}}

    def show(self, name: str) -> None:
        """With a new field, as the old one may have no way to hold the value."""
        if self._is_copying:
            return
        parameter, value = self._declared[name], self._options[name]
        if parameter["type"] == "env":
            field = _VariableRows(value, lambda typed: self._take(name, typed)).box
        else:
            field = _field(parameter, value)
            field.observe(lambda change: self._take(name, change["new"]), "value")
        for old in self._slots[name].children:
            old.close()
        self._slots[name].children = [field]

    def _take(self, name: str, typed: object) -> None:
        self._is_copying = True
        try:
            self._options[name] = None if typed == "" else typed
        finally:
            self._is_copying = False


class _VariableRows:
    """A name and a value in each row, and always an empty row at the end.

    A value that code has set is never put in a widget, whose state a notebook may save.
    """

    def __init__(self, given: Mapping[str, str], take: Callable[[dict[str, str]], None]) -> None:
        self.box = ipywidgets.VBox()
        self._given = given
        self._take = take
        self._rows: list[tuple[Any, Any, str]] = []
        for name in [*given, ""]:
            self._add_row(name)

    def _add_row(self, first_name: str) -> None:
        narrow = ipywidgets.Layout(width="148px")
        name = ipywidgets.Text(first_name, placeholder="NAME", layout=narrow)
        value = ipywidgets.Password(placeholder="(set)" if first_name else "value", layout=narrow)
        for field in (name, value):
            field.observe(self._on_change, "value")
        self._rows.append((name, value, first_name))
        self.box.children += (ipywidgets.HBox([name, value]),)

    def _on_change(self, _: object) -> None:
        shown = {first_name for *_, first_name in self._rows}
        typed = {name: value for name, value in self._given.items() if name not in shown}
        for name, value, first_name in self._rows:
            if name.value.strip():
                typed[name.value.strip()] = value.value or self._given.get(first_name, "")
        self._take(typed)
        if self._rows[-1][0].value:
            self._add_row("")


def _field(parameter: Parameter, value: Any) -> Any:
    kind = parameter["type"]
    if parameter["choices"]:
        described = parameter.get("choiceDescriptions") or {}
        choices = [
            (": ".join(filter(None, (str(choice), described.get(str(choice))))), choice)
            for choice in parameter["choices"]
        ]
        chosen = next((choice for _, choice in choices if str(choice) == str(value)), None)
        return ipywidgets.Dropdown(options=choices, value=chosen)
    if kind == "boolean":
        if value is None:
            return ipywidgets.Dropdown(options=[("true", True), ("false", False)], value=None)
        return ipywidgets.Checkbox(str(value).lower() == "true", indent=False)
    # These cannot be empty. They have no bounds, which would change a value without a word.
    if kind == "integer" and isinstance(value, int):
        return ipywidgets.IntText(value)
    if kind == "number" and isinstance(value, int | float):
        return ipywidgets.FloatText(value)
    empty = "required" if parameter["required"] else "the default"
    return ipywidgets.Text("" if value is None else str(value), placeholder=empty)


def _html(text: str, tag: str) -> Any:
    return ipywidgets.HTML(f"<{tag}>{escape(text)}</{tag}>")
