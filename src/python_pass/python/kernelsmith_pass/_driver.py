"""What the plugin calls: loads the scripts, asks which hooks they join, and runs them.

Each function answers with a number, which is negative once it has printed why a script failed.
"""

from __future__ import annotations

import atexit
import io
import os
import sys
import traceback
from collections.abc import Callable
from ctypes import c_uint
from types import ModuleType

from . import _capi as c
from ._inputs import Inputs
from ._report import warning
from ._state import call
from ._values import FUNCTION_STAGES, Function

_FAILED = -1
_BROKE_ANOTHER = 2
_RETURN_STATUS = c_uint(2)  # Of `LLVMVerifierFailureAction`.
# `clang`, `lld`, `opt` or `cc` when kernelsmith runs the tool, and empty when a person does.
_TOOL = os.environ.get("KERNELSMITH_PYPASS_TOOL", "")
_PROOF = os.environ.get("KERNELSMITH_PYPASS_LOADED", "")


class _Script:
    def __init__(self, path: str) -> None:
        self.path = path
        self.file = os.path.join(os.getcwd(), path)
        self.folder = os.path.dirname(self.file)
        self.module = ModuleType(f"__pypass_{len(_scripts)}__")
        self.asked: set[str] = set()
        self.joined: set[str] = set()
        self.has_run = False


class _Folders:
    """Shows a script its own folder's modules only, since two folders may each have a `helper.py`."""

    def __init__(self) -> None:
        self._current = ""
        self._put_away: dict[str, dict[str, ModuleType]] = {}

    def enter(self, folder: str) -> None:
        if folder == self._current:
            return
        if self._current in sys.path:
            own = [name for name in sys.modules if self._is_own(name.partition(".")[0])]
            self._put_away[self._current] = {name: sys.modules.pop(name) for name in own}
            sys.path.remove(self._current)
        sys.modules.update(self._put_away.pop(folder, {}))
        sys.path.insert(0, folder)
        self._current = _inputs.folder = folder

    def _is_own(self, name: str) -> bool:
        spec = getattr(sys.modules.get(name), "__spec__", None)
        places = (spec.submodule_search_locations or [spec.origin or ""]) if spec else []
        return any(os.path.dirname(place) == self._current for place in places)


_scripts: list[_Script] = []
_folders = _Folders()
_inputs = Inputs(os.environ.get("KERNELSMITH_PYPASS_INPUTS", ""))

if _TOOL:
    # Keeps the order of the two streams, and `cc` shows only this one.
    sys.stdout = sys.stderr
if isinstance(sys.stdout, io.TextIOWrapper):
    # So that a line is out before a wrong call of the C API can crash the tool.
    sys.stdout.reconfigure(line_buffering=True)


def _flush() -> None:
    for stream in (sys.stdout, sys.stderr):
        if stream and not getattr(stream, "closed", False):
            stream.flush()


def _prove(text: str) -> None:
    """Some tools only mention a plugin that they could not load, and carry on. So the build looks for this file."""
    if _PROOF:
        file = os.open(_PROOF, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o666)
        os.write(file, text.encode())
        os.close(file)


def _guarded(script: _Script, work: Callable[[], object]) -> int:
    try:
        _folders.enter(script.folder)
        answer = bool(work())
    except BaseException as problem:  # noqa: BLE001 - `sys.exit(0)` must not pass for success either.
        frames = problem.__traceback__
        while frames and frames.tb_frame.f_code.co_filename == __file__:
            frames = frames.tb_next
        traceback.print_exception(type(problem), problem, frames, file=sys.__stderr__)
        return _FAILED
    finally:
        _flush()
    return _FAILED if call.failed else int(answer)


def load(path: bytes) -> int:
    """Runs a script's top level, and answers with its handle."""
    script = _Script(os.fsdecode(path))
    _scripts.append(script)

    def execute() -> None:
        with open(script.file, "rb") as file:
            code = compile(file.read(), script.path, "exec", dont_inherit=True)
        script.module.__file__ = script.file
        sys.modules[script.module.__name__] = script.module
        exec(code, vars(script.module))  # noqa: S102 - running the user's script is the point.
        if not callable(getattr(script.module, "run", None)):
            raise TypeError(f"{script.path} must define run(entity, context, stage)")

    return _FAILED if _guarded(script, execute) < 0 else len(_scripts) - 1


def joins(handle: int, hook: str) -> int:
    script = _scripts[handle]
    script.asked.add("register" + hook)
    answer = _guarded(script, getattr(script.module, "register" + hook, lambda: False))
    if answer > 0:
        script.joined.add(hook)
    return answer


def _meant_hook(name: str, hooks: set[str]) -> str | None:
    """The hook that a name seems to be meant for."""
    from difflib import get_close_matches

    def core(text: str) -> str:
        return text.lower().replace("_", "").removeprefix("register").removesuffix("callback").removesuffix("ep")

    cores = {core(hook): hook for hook in sorted(hooks)}
    near = get_close_matches(core(name), cores, n=1, cutoff=0 if name.lower().endswith("callback") else 0.75)
    return cores[near[0]] if near else None


def registered() -> int:
    """Every hook has been offered. Warns of what would otherwise silently never run."""
    for script in _scripts if _TOOL != "lld" else []:
        for name in [name for name in vars(script.module) if name not in script.asked]:
            nearest = name.lower().startswith("register") and _meant_hook(name, script.asked)
            if nearest:
                warning(f"{script.path}: {name} is not a hook; the nearest is {nearest}")
        if _TOOL == "clang" and not any(hook.endswith("EPCallback") for hook in script.joined):
            warning(f"{script.path} joins no hook of clang or lld: define one, such as registerPipelineStartEPCallback")
    _prove("")
    _flush()
    return 0


def _is_broken(function: int) -> bool:
    return not Function(function).is_declaration and bool(c.number("VerifyFunction", function, _RETURN_STATUS))


def run(handle: int, entity: int, context: int, stage: str, level: str, phase: str) -> int:
    """Answers with whether the IR changed. The plugin verifies the entity, and on `_BROKE_ANOTHER` all else."""
    script = _scripts[handle]
    if not script.has_run:
        _prove(f"{handle}\n")
    script.has_run = True
    call.begin(entity, context, stage, level, phase)
    answer = _guarded(script, lambda: script.module.run(entity, context, stage) or call.changed)
    if answer > 0 and stage in FUNCTION_STAGES and any(map(_is_broken, call.touched - {entity})):
        answer = _BROKE_ANOTHER
    call.begin()
    return answer


def finish() -> int:
    """Does for the scripts what the end of a program would. Finalising Python can hang on another thread."""
    atexit._run_exitfuncs()
    for script in _scripts:
        if _TOOL == "opt" and not script.has_run:
            warning(f"{script.path} never ran: give `pipeline` one that has its hooks, such as default<O2>")
        # Closes the files that it left open.
        vars(script.module).clear()
    _flush()
    return 0
