"""Has CANN's own generator write the adapter through which opc compiles an operator."""

from __future__ import annotations

import importlib
import inspect
import os
import sys
import tempfile
from pathlib import Path

# The generator's options file cannot hold these two, so they travel under other names.
ESCAPES = {"__KERNELSMITH_COMMA__": ",", "__KERNELSMITH_SEMICOLON__": ";"}


def main(generators: str, ini: str, source_map: str, op_type: str, output: str, *sources: str) -> None:
    """Writes `output`. `sources` are the names under which the generator looks for the operator's source."""
    sys.path.insert(0, generators)
    write_scripts = importlib.import_module("ascendc_impl_build").write_scripts
    with tempfile.TemporaryDirectory(dir=os.getcwd()) as work:
        # The generator only checks that the source exists; opc gets the real one in BUILD_KERNEL_SRC.
        for source in (Path(work, "impl", name) for name in sources):
            source.parent.mkdir(parents=True, exist_ok=True)
            source.touch()
        dynamic = Path(work, "dynamic")
        dynamic.mkdir()
        folders = {"impl_dir": str(Path(work, "impl")), "out_dir": str(dynamic), "auto_gen_dir": str(Path(ini).parent)}
        arguments: list[object] = [ini, {"batch": "", "iterate": ""}, folders, [op_type], None, source_map]
        # The last argument came with CANN 8.5.
        write_scripts(*arguments[: len(inspect.signature(write_scripts).parameters)])
        for adapter in dynamic.glob("*.py"):
            text = adapter.read_bytes()
            for escape, plain in ESCAPES.items():
                text = text.replace(escape.encode(), plain.encode())
            Path(output).write_bytes(text)


if __name__ == "__main__":
    main(*sys.argv[1:])
