"""Errors and warnings of a pass, written as a compiler's are."""

from __future__ import annotations

import sys

from . import _capi as c
from ._state import call
from ._values import Function, Instruction


def error(message: str, at: Function | Instruction | None = None) -> None:
    """Fails the build once `run` returns, so that one run can report several."""
    call.failed = True
    _report("error", message, at)


def warning(message: str, at: Function | Instruction | None = None) -> None:
    _report("warning", message, at)


def _report(severity: str, message: str, at: Function | Instruction | None) -> None:
    place = ""
    if at is not None:
        if not isinstance(at, (Function, Instruction)):
            raise TypeError(f"`at` takes a Function or an Instruction, not {at!r}")
        line = c.number("GetDebugLocLine", at.ref)
        place = f"{c.borrowed_text('GetDebugLocFilename', at.ref)}:{line}: " if line else ""
        message = f"in {(at.function if isinstance(at, Instruction) else at).name}: {message}"
    print(f"{place}{severity}: {message}", file=sys.stderr)
