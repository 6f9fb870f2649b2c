"""The strings in which a script writes restrictions, sizes and metrics. They are the script's own Python."""

import ast
import builtins
import math
from collections.abc import Callable, Collection, Mapping
from typing import Any

import numpy

Config = Mapping[str, Any]

_GLOBALS = vars(math) | vars(builtins) | {"math": math, "np": numpy, "numpy": numpy}
_WHOLE_CONFIG = {"p", "params"}  # as in p["block_size_x"]


def compile_text(text: str, names: Collection[str], what: str) -> tuple[Callable[[Config], Any], set[str]]:
    """A function of a configuration, and the names that it reads."""
    try:
        tree = ast.parse(text.strip(), mode="eval")
    except SyntaxError as error:
        raise ValueError(f"{what}: {text!r} is not an expression: {error.msg}") from None
    words = [node for node in ast.walk(tree) if isinstance(node, ast.Name)]
    free = {word.id for word in words} - {word.id for word in words if isinstance(word.ctx, ast.Store)}
    used = sorted(free.intersection(names))
    whole = sorted(free.intersection(_WHOLE_CONFIG).difference(used))
    if unknown := free.difference(used, whole, _GLOBALS):
        raise ValueError(f"{what}: {text!r} uses {min(unknown)}, which is not one of {', '.join(names)}")
    passed = ", ".join([f"_[{name!r}]" for name in used] + ["_"] * len(whole))
    function = eval(
        f"lambda _: (lambda {', '.join(used + whole)}: ({ast.unparse(tree)}))({passed})", dict(_GLOBALS)
    )
    return function, set(names if whole else used)


def as_function(item: Any, names: Collection[str], what: str) -> Callable[[Config], Any]:
    """For a constant, a string, or a function of the configuration."""
    if isinstance(item, str):
        return compile_text(item, names, what)[0]
    if callable(item):
        return lambda config: item(dict(config))
    return lambda config: item
