"""What ktune raises, and warns with."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ktune.results import Result


class Error(Exception):
    """Any failure of ktune's."""

    result: Result | None = None
    """What a sweep had done when it failed."""


class ArgumentError(Error, TypeError, ValueError):
    """The call is wrong, such as an array's dtype, shape, strides or device."""


class TemplateError(Error, ValueError):
    """The template, or a file that it names, is missing or wrong."""


class NoConfigurationError(Error):
    """No configuration is valid, or none is correct and meets the requirement."""


class NotTunedError(NoConfigurationError):
    """No stored result is known to meet the kernel's `require`, so it must be tuned first."""


class CompileError(Error):
    """The configuration does not compile, or needs more than the device has."""


class DeviceError(Error):
    """A device, a driver or a compiler is missing or has failed."""


class DatabaseError(Error):
    """The database cannot be read or written."""


class Cancelled(Error):
    """The package has ended a sweep early. It never reaches a caller."""


class TuningWarning(UserWarning):
    """Something that may make a result less trustworthy, or a sweep slower."""


_BY_STATUS: dict[str, type[Error]] = {
    "invalid argument": ArgumentError,
    "invalid input": TemplateError,
    "not found": TemplateError,
    "no configuration": NoConfigurationError,
    "not tuned": NotTunedError,
    "compile failed": CompileError,
    "out of resources": CompileError,
    "no device": DeviceError,
    "kernel fault": DeviceError,
    "device failed": DeviceError,
    "database failed": DatabaseError,
    "interrupted": Cancelled,
}


def from_status(status: str, message: str) -> Error:
    """The exception for a status of the C library, by its name."""
    return _BY_STATUS.get(status, Error)(message)
