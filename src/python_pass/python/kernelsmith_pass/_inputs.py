"""Lists what the scripts read, and what they looked for, so that the build knows when to run them again.

A line is the path of a file that was read, or `?` and a name whose appearance would change the result.
"""

from __future__ import annotations

import os
import sys
from importlib.machinery import PathFinder, all_suffixes
from typing import Any

_PACKAGE_FOLDERS = {"site-packages", "dist-packages"}
# The interpreter's identity stands for its own library, and this package is a declared input.
_KNOWN = (os.path.dirname(os.__file__), os.path.dirname(__file__), "/dev", "/proc", "/sys")


def _is_installed(path: str) -> bool:
    return not _PACKAGE_FOLDERS.isdisjoint(path.split(os.sep))


def _is_known(path: str) -> bool:
    return not _is_installed(path) and any(path.startswith(folder + os.sep) for folder in _KNOWN)


class Inputs:
    def __init__(self, list_file: str) -> None:
        # Each line is written at once: the tool may not live to a clean exit, and several may share the file.
        self._file = os.open(list_file, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o666) if list_file else None
        self._seen: set[str] = set()
        # The folder of the script that is running, from which names are looked up.
        self.folder = os.getcwd()
        sys.addaudithook(self._audit)
        sys.meta_path.insert(0, self)

    def _note(self, line: str) -> None:
        if self._file is None or line in self._seen:
            return
        if "\n" in line or "\r" in line:
            raise ValueError(f"the build cannot track {line!r}, because of its line break")
        self._seen.add(line)
        os.write(self._file, os.fsencode(line) + b"\n")

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and not isinstance(arguments[0], int) and not arguments[2] & (os.O_WRONLY | os.O_CREAT):
            self._read(os.fsdecode(arguments[0]))
        elif event == "import" and arguments[1]:
            self._read(arguments[1])
        elif event == "ctypes.dlopen" and arguments[0] and os.sep in os.fsdecode(arguments[0]):
            self._read(os.fsdecode(arguments[0]))

    def _read(self, path: str) -> None:
        # Not `abspath`: `..` means something else after a symlink.
        path = os.path.join(os.getcwd(), path)
        if _is_known(path):
            return
        folder, name = os.path.split(path)
        if os.path.basename(folder) == "__pycache__" and name.endswith(".pyc"):
            if not _is_installed(path):
                # Bytecode is trusted if the source's size and second are the same, so it can miss an edit.
                raise FileNotFoundError(path)
            path = os.path.join(os.path.dirname(folder), name.split(".")[0] + ".py")
        self._note(path if os.path.exists(path) else "?" + os.path.relpath(path, self.folder))

    def find_spec(self, fullname: str, path: Any = None, target: Any = None) -> None:
        """Finds nothing. It is first on `sys.meta_path` to hear of every import."""
        stem = fullname.replace(".", os.sep)
        names = [stem + suffix for suffix in all_suffixes()] + [os.path.join(stem, "__init__.py")]
        if path is None and PathFinder.find_spec(fullname) is None and fullname not in sys.builtin_module_names:
            # An optional import, which installing a package would satisfy.
            names += [os.path.join(folder, name) for folder in sys.path if _is_installed(folder) for name in names]
        for name in names:
            self._note("?" + name)
