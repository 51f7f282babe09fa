"""What can go wrong. Each message names the field, the value and the fix."""

import difflib
import inspect
import warnings
from collections.abc import Collection

import grpc


class LeadlineError(Exception):
    """The base of every error that Leadline raises."""


class InvalidArgument(LeadlineError, ValueError):
    """The request is wrong as it stands."""


class NotFound(LeadlineError, LookupError):
    """There is no such campaign, trial, model, dataset or job."""


class Conflict(LeadlineError):
    """The request clashes with what is stored, such as a campaign with another definition."""


class ResourceExhausted(LeadlineError):
    """The work is over one of the server's limits."""


class Unavailable(LeadlineError, ConnectionError):
    """The server could not be reached, even after trying again."""


class Cancelled(LeadlineError):
    """The job was cancelled."""


class Finished(LeadlineError):
    """The campaign has nothing more to suggest: its budget is spent, or it is `Exhausted`."""


class Exhausted(Finished):
    """Every allowed setting has been tried."""


class LeadlineWarning(UserWarning):
    """The call worked, but something about it is worth a look."""


_BY_CODE: dict[grpc.StatusCode, type[LeadlineError]] = {
    grpc.StatusCode.INVALID_ARGUMENT: InvalidArgument,
    grpc.StatusCode.OUT_OF_RANGE: InvalidArgument,
    grpc.StatusCode.NOT_FOUND: NotFound,
    grpc.StatusCode.ALREADY_EXISTS: Conflict,
    grpc.StatusCode.FAILED_PRECONDITION: Conflict,
    grpc.StatusCode.ABORTED: Conflict,
    grpc.StatusCode.RESOURCE_EXHAUSTED: ResourceExhausted,
    grpc.StatusCode.UNAVAILABLE: Unavailable,
    grpc.StatusCode.CANCELLED: Cancelled,
}
_BY_NUMBER = {code.value[0]: kind for code, kind in _BY_CODE.items()}


def from_status(code: int, message: str) -> LeadlineError:
    """The exception for a canonical gRPC code."""
    return _BY_NUMBER.get(code, LeadlineError)(message)


def unknown(what: str, name: str, known: Collection[str]) -> InvalidArgument:
    """The error for a name that is not among those `known`, with the nearest one."""
    near = difflib.get_close_matches(name, known, n=1)
    hint = f"did you mean {near[0]!r}?" if near else f"choose from {', '.join(known)}"
    return InvalidArgument(f"unknown {what} {name!r}; {hint}")


def positive(count: int, name: str) -> int:
    """Refuses 0, which the server would take to mean that `count` was left out."""
    if count < 1:
        raise InvalidArgument(f"{name} is {count}; it must be at least 1")
    return count


def warn(message: str) -> None:
    """Warns at the caller's own line. Python shows a warning only once for each line."""
    level = 1
    frame = inspect.currentframe()
    while frame and frame.f_globals.get("__name__", "").split(".")[0] in ("leadline", "contextlib"):
        frame = frame.f_back
        level += 1
    warnings.warn(message, LeadlineWarning, stacklevel=level)
