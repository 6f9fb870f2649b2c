"""Arguments that depend on a parameter, such as its precision, and the error of the outputs."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy

_PRECISIONS = {"double": numpy.float64, "float": numpy.float32, "half": numpy.float16}


class Tunable:
    """An argument that is `arrays[value]`, for the value of the parameter `param_key`."""

    def __init__(self, param_key: str, arrays: Mapping[Any, Any]) -> None:
        self.param_key, self.arrays = param_key, arrays

    def select(self, config: Mapping[str, Any]) -> Any:
        """The array for a configuration."""
        if config.get(self.param_key) not in self.arrays:
            raise KeyError(
                f"a Tunable argument has no array for {self.param_key}={config.get(self.param_key)!r}"
            )
        return self.arrays[config[self.param_key]]


class TunablePrecision(Tunable):
    """An array in the precision that a parameter names: "double", "float", "half", or a key of `dtypes`."""

    def __init__(self, param_key: str, array: Any, dtypes: Mapping[str, Any] | None = None) -> None:
        super().__init__(param_key, dtypes or _PRECISIONS)
        self.array = array

    def select(self, config: Mapping[str, Any]) -> Any:
        return self.array.astype(super().select(config), copy=False)


def select_all(items: Sequence[Any], config: Mapping[str, Any]) -> list[Any]:
    """With each Tunable replaced by its array."""
    return [item.select(config) if isinstance(item, Tunable) else item for item in items]


def _root_mean_square(values: Any) -> Any:
    return numpy.sqrt(numpy.mean(numpy.square(values)))


# Of the expected values, the actual ones, and the least magnitude to divide by.
_DIFFERENCES: dict[str, Callable[[Any, Any, float], Any]] = {
    "absolute": lambda a, b, least: numpy.abs(a - b),
    "relative": lambda a, b, least: numpy.abs(a - b) / numpy.maximum(numpy.abs(a), least),
    "logarithmic": lambda a, b, least: numpy.abs(
        numpy.log10(numpy.abs(a) + least) - numpy.log10(numpy.abs(b) + least)
    ),
    "normalised": lambda a, b, least: (a - b) / max(_root_mean_square(a), least),
}
_METRICS: list[tuple[tuple[str, ...], str, Callable[[Any], Any]]] = [
    (("mse", "mean square error"), "absolute", lambda values: numpy.mean(numpy.square(values))),
    (("rmse", "rsme", "root mean square error"), "absolute", _root_mean_square),
    (("nrmse", "normalized root mean square error"), "normalised", _root_mean_square),
    (("rmsre", "root mean square relative error"), "relative", _root_mean_square),
    (("rmsle", "root mean square log error"), "logarithmic", _root_mean_square),
    (("mae", "absolute error", "mean absolute error"), "absolute", numpy.mean),
    (("mre", "relative error", "mean relative error"), "relative", numpy.mean),
    (("male", "mean absolute log error"), "logarithmic", numpy.mean),
    (("max", "maximum absolute error"), "absolute", numpy.max),
    (("max rel", "maximum relative error"), "relative", numpy.max),
]


def _named_metric(name: str, least: float) -> Callable[[Any, Any], Any]:
    for names, difference, summarise in _METRICS:
        if name.lower().replace("_", " ") in names:
            return lambda a, b: summarise(_DIFFERENCES[difference](a, b, least))  # noqa: B023 (it is the last)
    raise ValueError(
        f"{name!r} is not one of the error metrics {', '.join(names[0] for names, _, _ in _METRICS)}"
    )


class AccuracyObserver:
    """Adds the outputs' error against `answer` to each result under `key`, in place of verifying them."""

    def __init__(
        self, metric: str | Callable[[Any, Any], Any] | None = None, key: str = "error", *, atol: float = 1e-8
    ) -> None:
        self.key = key
        self.metric = metric if callable(metric) else _named_metric(metric or "rmse", atol)

    def measure(self, answer: Any, outputs: Sequence[Any]) -> float:
        """Over all the outputs that have an answer."""
        pairs = [
            (one, other)
            for one, other in zip(answer, outputs, strict=True)
            if one is not None and other is not None
        ]
        expected, actual = (
            numpy.concatenate([numpy.ravel(one) for one in side], dtype=float)
            for side in zip(*pairs, strict=True)
        )
        return float(self.metric(expected, actual))
