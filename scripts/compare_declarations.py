"""Compares the Rust declarations that a crate wrote by hand with those that kernelsmith generated.

It prints where the two differ, and fails if a function that is declared by hand was not generated.
"""

import argparse
import re
import sys
from pathlib import Path

# What these stand for on 64-bit Linux.
ALIASES = {
    "c_int": "i32",
    "c_uint": "u32",
    "c_long": "i64",
    "c_longlong": "i64",
    "c_float": "f32",
    "c_double": "f64",
    "CUstream": "*mut CUstreamSt",
}
DECLARATION = re.compile(r"\bfn (\w+)\s*\(([^;{]*)\)\s*(?:->\s*([^;{]+))?;")


def plain_type(text: str) -> str:
    without_paths = re.sub(r"(?:\w*::)+", "", " ".join(text.split()))
    return re.sub(r"\w+", lambda word: ALIASES.get(word[0], word[0]), without_paths)


def declarations(file: Path) -> dict[str, list[tuple[str, str]]]:
    """The name and the type of each function's parameters, and then of its result."""
    found = {}
    for name, parameters, result in DECLARATION.findall(re.sub(r"//.*", "", file.read_text())):
        parts = []
        for parameter in parameters.split(","):
            if parameter.strip():
                own_name, _, kind = parameter.partition(":")
                parts.append((own_name.strip(), plain_type(kind)))
        found[name] = [*parts, ("the result", plain_type(result or "()"))]
    return found


def differences(by_hand: list[tuple[str, str]], generated: list[tuple[str, str]]) -> list[str]:
    if len(by_hand) != len(generated):
        return [f"{len(by_hand) - 1} parameters by hand, and {len(generated) - 1} in the source"]
    lines = []
    for (name, theirs), (_, ours) in zip(by_hand, generated, strict=True):
        if theirs != ours:
            lines.append(f"{name}: {theirs} by hand, and {ours} in the source")
    return lines


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("by_hand", type=Path)
    parser.add_argument("generated", type=Path)
    args = parser.parse_args()
    by_hand = declarations(args.by_hand)
    generated = declarations(args.generated)
    missing = sorted(by_hand.keys() - generated.keys())
    differing = 0
    for name in sorted(by_hand.keys() & generated.keys()):
        lines = differences(by_hand[name], generated[name])
        differing += bool(lines)
        for line in lines:
            print(f"{name}: {line}")
    for name in sorted(generated.keys() - by_hand.keys()):
        print(f"{name}: not declared by hand")
    for name in missing:
        print(f"{name}: NOT GENERATED")
    print(f"Of {len(by_hand)} functions that are declared by hand, {len(missing)} are missing and {differing} differ.")
    return 1 if missing or not by_hand else 0


if __name__ == "__main__":
    sys.exit(main())
