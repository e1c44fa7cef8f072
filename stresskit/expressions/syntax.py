"""From the text of an expression to a tree.

Variables have bare names that may hold spaces, hyphens and brackets. So the known names and the spans of
time are taken out first, and Python's parser reads what is left. Nothing is ever executed.
"""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from stresskit.errors import StresskitError, unknown_name

SERIES = ("value", "level", "change", "lag", "growth", "annualised", "yoy", "log", "exp", "deviation")
MOVES = ("rise", "fall", "percent_rise", "percent_fall", "drawdown")
SUMMARIES = ("mean", "sum", "peak", "trough", *MOVES)
FUNCTIONS = (*SUMMARIES, *SERIES)
NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"

_OPERATORS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "**"}
_SPAN = re.compile(r"\s*(?<!\w)in\s+(.+?)(?=\s+[-+*/]\s|\s*[),]|\s*$)")
_LONGEST = 20_000


@dataclass(frozen=True)
class Name:
    variable: str


@dataclass(frozen=True)
class Call:
    """A function or an operator."""

    function: str
    arguments: tuple["Node", ...]


@dataclass(frozen=True)
class Within:
    """`subject in span`."""

    subject: "Node"
    span: str


Node = float | Name | Call | Within


def quoted(name: str) -> str:
    """A variable's name as it can stand in any expression."""
    return f"`{name.replace('`', '``')}`"


def nodes(tree: Node) -> Iterator[Node]:
    yield tree
    if isinstance(tree, Call | Within):
        for child in tree.arguments if isinstance(tree, Call) else (tree.subject,):
            yield from nodes(child)


@lru_cache(maxsize=8192)
def parse(text: str, variables: tuple[str, ...]) -> Node:
    if len(text) > _LONGEST:
        raise StresskitError(f"An expression may have {_LONGEST:,} characters; this has {len(text):,}.")
    names: list[str] = []
    spans: list[str] = []

    def take_name(found: re.Match[str]) -> str:
        name = found[0] if found["quoted"] is None else found["quoted"].replace("``", "`")
        if name not in variables:
            raise unknown_name("variable", name, variables)
        names.append(name)
        return f" _{len(names) - 1} "

    def take_span(found: re.Match[str]) -> str:
        spans.append(_restored(found[1], names))
        return f"[{len(spans) - 1}]"

    bare = _SPAN.sub(take_span, re.sub(_name_pattern(text, variables), take_name, text.strip()))
    bare = " ".join(bare.replace("−", "-").replace("^", "**").split())
    _refuse_unknown_words(bare, names, variables)
    # One span at the end holds for the whole: "A - B in 2026".
    if len(spans) == 1 and bare.endswith("[0]"):
        bare = f"({bare.removesuffix('[0]')})[0]"
    try:
        tree = _tree(ast.parse(bare, mode="eval").body, names, spans)
    except (SyntaxError, RecursionError, MemoryError, LookupError):
        raise StresskitError(
            f"Cannot read {text!r}. Write it like 'mean(NAME) in 2026' or 'peak(`NAME` - `OTHER NAME`)'."
        ) from None
    if not names:
        raise StresskitError(f"{text!r} names no variable. Put backticks around a name that is a number.")
    return tree


def _name_pattern(text: str, variables: tuple[str, ...]) -> str:
    def bare(name: str) -> str:
        if re.fullmatch(NUMBER, name):  # Such as a maturity, which is a name only as a whole argument.
            return rf"(?<=\(){re.escape(name)}(?=\))|^{re.escape(name)}$"
        return rf"(?<![\w.]){re.escape(name)}(?!\w)" + (r"(?!\s*\()" if name in FUNCTIONS else "")

    present = sorted((name for name in variables if name and name in text), key=len, reverse=True)
    return "|".join(["`(?P<quoted>(?:[^`]|``)+)`", *map(bare, present)])


def _restored(bare: str, names: list[str]) -> str:
    return " ".join(re.sub(r"(?<!\w)_(\d+)\b", lambda found: names[int(found[1])], bare).split())


def _refuse_unknown_words(bare: str, names: list[str], variables: tuple[str, ...]) -> None:
    for found in re.finditer(r"(?:[^-+*/(),\[\]]|-(?! ))+", bare):
        piece, is_call = found[0].strip(), bare.startswith("(", found.end())
        function = rf"|\b(?:{'|'.join(FUNCTIONS)})$" if is_call else ""
        if not re.sub(rf"_\d+|{NUMBER}|[-\s]{function}", "", piece):
            continue
        if is_call and piece.isidentifier():
            raise unknown_name("statistic", piece, FUNCTIONS)
        raise unknown_name("variable", _restored(piece, names), variables)


def _tree(node: ast.expr, names: list[str], spans: list[str]) -> Node:
    def call(function: str, *arguments: ast.expr) -> Call:
        return Call(function, tuple(_tree(argument, names, spans) for argument in arguments))

    match node:
        case ast.Constant(value=int() | float() as number):
            return float(number)
        case ast.Name(id=key) if key[1:].isdigit():
            return Name(names[int(key[1:])])
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            return call("*", ast.Constant(-1), operand)
        case ast.UnaryOp(op=ast.UAdd(), operand=operand):
            return _tree(operand, names, spans)
        case ast.BinOp(left=left, op=operator, right=right):
            return call(_OPERATORS[type(operator)], left, right)
        case ast.Call(func=ast.Name(id="lag"), args=[subject, ast.Constant(value=int()) as periods]):
            return call("lag", subject, periods)
        case ast.Call(func=ast.Name(id="lag"), args=[subject]):
            return call("lag", subject, ast.Constant(1))
        case ast.Call(func=ast.Name(id=function), args=[subject]) if function in FUNCTIONS:
            return call(function, subject)
        case ast.Subscript(value=subject, slice=ast.Constant(value=int() as index)):
            return Within(_tree(subject, names, spans), spans[index])
    raise SyntaxError
