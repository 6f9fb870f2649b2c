"""Kernel Tuner's strategies, by name or as `strategies.NAME`, and their budgets.

Every strategy that is not exhaustive or random is served by ktune's own search.
"""

import math
import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ktune import _messages
from ktune.kernel_tuner.util import UnsupportedError

_GUIDED = [
    "adaptive_tabu_greywolf", "basinhopping", "bayes_opt", "diff_evo", "dual_annealing",
    "firefly_algorithm", "genetic_algorithm", "greedy_ils", "greedy_mls", "hybrid_vndx", "minimize", "mls",
    "ordered_greedy_mls", "pso", "pyatf_strategies", "simulated_annealing", "skopt",
]  # fmt: skip
_ENGINE_STRATEGIES = {"brute_force": "exhaustive", "random_sample": "random"} | dict.fromkeys(_GUIDED, "auto")
_USUAL_EVALUATIONS, _USUAL_FRACTION = 100, 0.1


def __getattr__(name: str) -> str:
    if name not in _ENGINE_STRATEGIES:
        raise AttributeError(f"Kernel Tuner has no strategy {name!r} that ktune can serve")
    return name


@dataclass(frozen=True)
class Search:
    """A strategy of ktune's, and its budget."""

    strategy: str
    evaluations: int
    seconds: float
    seed: int
    first: Sequence[Any] | None  # the values to start from


def _letters(name: str) -> str:
    return name.lower().replace("_", "").replace(" ", "")


def read_search(
    strategy: Any, options: Mapping[str, Any] | None, seed: int | None, space_size: int
) -> Search:
    """Raises for a strategy that is the script's own, and warns of options that tune another algorithm."""
    known = {_letters(name): served_by for name, served_by in _ENGINE_STRATEGIES.items()}
    if strategy is not None and not isinstance(strategy, str):
        raise UnsupportedError(
            f"strategy: ktune cannot run the custom strategy {strategy!r}; name one instead"
        )
    if _letters(strategy or "brute_force") not in known:
        raise UnsupportedError(f"strategy: {strategy!r} is not one of {', '.join(_ENGINE_STRATEGIES)}")
    served_by, rest = known[_letters(strategy or "brute_force")], dict(options or {})
    evaluations, seconds, first = (rest.pop(name, None) for name in ("max_fevals", "time_limit", "x0"))
    fraction = rest.pop("fraction", None) if served_by == "random" else None
    for name, limit in (("max_fevals", evaluations), ("time_limit", seconds), ("fraction", fraction)):
        if limit is not None and not limit > 0:
            raise ValueError(f"strategy_options: {name} must be above 0, and is {limit!r}")
    if evaluations is None and served_by == "random":
        evaluations = math.ceil(round((fraction or _USUAL_FRACTION) * space_size, 9))
    elif evaluations is None:
        evaluations = space_size if served_by == "exhaustive" else _USUAL_EVALUATIONS
    if rest:
        _messages.warn(
            f"ktune's own search serves {strategy}, so these strategy_options have no effect: "
            f"{', '.join(rest)}"
        )
    seed = secrets.randbits(63) if seed is None else int(seed)
    return Search(served_by, int(min(evaluations, space_size)), seconds or math.inf, seed, first)
