"""The solver's answers about a kernel's configurations."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ktune import _command
from ktune._handles import Template, Value, value_text
from ktune.errors import ArgumentError, Error


class Count(int):
    """The number of valid configurations."""

    kind: str
    """What kind of number it is: "exact", or in a very large space "estimate" or "at least"."""
    combinations: int
    """Of all the parameters' values, valid or not."""


@dataclass(frozen=True)
class Explanation:
    """Which constraints rule configurations out. Print it for the answer in words."""

    text: str
    details: dict[str, Any] = field(repr=False)
    """What `ktune explain --json` prints."""

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        return self.text


def count(template: Template, device: str | None, sizes: Mapping[str, int]) -> Count:
    answer = json.loads(_command.run("space", template, device, sizes, "--json"))
    result = Count(answer["valid"])
    result.kind, result.combinations = answer["count"], int(answer["cartesian"])
    return result


def sample(
    template: Template, device: str | None, sizes: Mapping[str, int], number: int | None, seed: int
) -> list[dict[str, Value]]:
    flags = ["--list"] if number is None else [f"--sample={number}", f"--seed={seed}"]
    try:
        lines = _command.run("space", template, device, sizes, "--json", *flags)
    except Error as error:
        if isinstance(error, ArgumentError) or count(template, device, sizes):
            raise
        return []
    return [json.loads(line) for line in lines.splitlines()]


def explain(
    template: Template, device: str | None, sizes: Mapping[str, int], values: Mapping[str, Value]
) -> Explanation:
    flags = [f"--value={name}={value_text(value)}" for name, value in values.items()]
    details = json.loads(_command.run("explain", template, device, sizes, "--json", *flags))
    return Explanation(_command.run("explain", template, device, sizes, *flags).rstrip(), details)
