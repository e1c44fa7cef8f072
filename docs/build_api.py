"""Write api.md from the docstrings: `python docs/build_api.py`."""

import inspect
import re
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

MODULES = (
    "stresskit",
    "stresskit.api",
    "stresskit.api.generators",
    "stresskit.api.validators",
    "stresskit.api.reporters",
    "stresskit.exhibits",
    "stresskit.statespace",
    "stresskit.testing",
)
HEAD = """# API reference

Built from the docstrings by `python docs/build_api.py`. Plugins import only these names."""
_ALIASES = {
    "hookimpl": "Marks a function that implements one of the [three hooks](plugins.md).",
    "Arrays": "NumPy arrays by name.",
    "Booleans": "A NumPy array of booleans.",
    "Floats": "A NumPy array of floats.",
    "Integers": "A NumPy array of integers.",
    "Cell": "Text, a number, or None for a blank.",
    "Numbers": "A list of floats, with None in the gaps.",
    "Exhibit": "A `Table`, a `Chart` or a `HeatMap`.",
}
_SECTION = re.compile(r"^(\w+)\n-{3,}\n", re.MULTILINE)


def reference() -> str:
    parts, shown = [HEAD], set[str]()
    for module in map(import_module, MODULES):
        parts += [f"## `{module.__name__}`", inspect.getdoc(module) or ""]
        names = set(getattr(module, "__all__", None) or (n for n in vars(module) if n.startswith("check_")))
        for name in sorted(names - shown):
            parts += _entry(name, getattr(module, name))
        shown |= names
    return "\n\n".join(filter(None, parts)) + "\n"


def _entry(name: str, thing: Any) -> Iterator[str]:
    if inspect.isfunction(inspect.unwrap(thing)):
        yield from (f"### `{name}{_parameters(thing)}`", _markdown(thing))
    elif inspect.isclass(thing):
        yield from (f"### `{name}`", _markdown(thing))
        for key, member in vars(thing).items():
            function = next(
                filter(None, (getattr(member, a, None) for a in ("fget", "func", "__func__"))), member
            )
            if not key.startswith("_") and inspect.isfunction(function) and function.__doc__:
                is_method = callable(member) or isinstance(member, classmethod)
                yield f"**`.{key}{_parameters(function) * is_method}`** {_markdown(function)}"
    else:
        yield from (f"### `{name}`", _ALIASES.get(name) or _value(thing))


def _value(thing: Any) -> str:
    if inspect.ismodule(thing):
        return inspect.getdoc(thing) or ""
    choices = get_args(thing) if get_origin(thing) is Literal else ()
    return f"One of {', '.join(f'`{choice}`' for choice in choices)}." if choices else f"`{thing!r}`"


def _parameters(function: Any) -> str:
    signature = inspect.signature(function)
    bare = [
        parameter.replace(annotation=parameter.empty)
        for parameter in signature.parameters.values()
        if parameter.name not in ("self", "cls")
    ]
    return str(signature.replace(parameters=bare, return_annotation=signature.empty))


def _markdown(thing: Any) -> str:
    """A docstring in NumPy's style, with each section as a list."""
    docstring = inspect.cleandoc(thing.__doc__ or "")
    # A dataclass without a docstring is given its signature as one.
    summary, *sections = _SECTION.split("" if docstring.startswith(f"{thing.__name__}(") else docstring)
    parts = [summary.strip()]
    for title, body in zip(sections[::2], sections[1::2], strict=True):
        items = (item.partition("\n") for item in re.split(r"\n(?=\S)", body.strip()))
        lines = (f"- `{head}` {' '.join(text.split())}".rstrip() for head, _, text in items)
        parts += [f"*{title}*", "\n".join(lines)]
    return "\n\n".join(parts)


if __name__ == "__main__":
    Path(__file__).with_name("api.md").write_text(reference(), encoding="utf-8")
