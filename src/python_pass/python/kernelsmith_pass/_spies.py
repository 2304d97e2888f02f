"""Hears of calls of functions in `os`. `stat` raises no audit event, and that of `listdir` is the importer's too."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from typing import Any


class _Spy:
    """Not a function, which would become a method where `pathlib` stores it in a class."""

    def __init__(self, function: Callable[..., object], listener: Callable[[str], None]) -> None:
        self.__wrapped__ = function
        self.__name__ = function.__name__
        self._listener = listener

    def __call__(self, *arguments: Any, **options: Any) -> object:
        path = arguments[0] if arguments else options.get("path")
        if isinstance(path, (str, bytes, os.PathLike, type(None))) and options.get("dir_fd") is None:
            self._listener(os.curdir if path is None else os.fsdecode(path))
        return self.__wrapped__(*arguments, **options)


def spy_on(names: list[str], listener: Callable[[str], None]) -> None:
    """Has `listener` get the path of each call."""
    # Before Python 3.11 it holds copies of the functions, and a `.pth` file may have imported it already.
    accessor = getattr(sys.modules.get("pathlib"), "_NormalAccessor", None)
    for name in names:
        function = getattr(os, name)
        spy = _Spy(function, listener)
        for owner in (os, accessor):
            if getattr(owner, name, None) is function:
                setattr(owner, name, spy)
        for able in (os.supports_dir_fd, os.supports_effective_ids, os.supports_fd, os.supports_follow_symlinks):
            if function in able:
                able.add(spy)
