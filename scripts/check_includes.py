"""Checks that the includes in lib/ follow the architecture.

usage: python scripts/check_includes.py [ROOT]

The modules, and what each may include, are read from the dnv2_module() calls in CMakeLists.txt.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# A folder may use only itself and the folders before it.
FOLDERS = (
    "base",
    "image",
    "model",
    "spec",
    "compute",
    "distributed",
    "detect",
    "data",
    "evaluation",
    "report",
    "training",
    "commands",
)
SHARED_BY_COMMANDS = "commands/cli"

Modules = dict[str, list[str]]


def read_modules(lib: Path) -> Modules:
    """Returns each module's USES, in the order of declaration."""
    modules = {}
    for file in [lib / "CMakeLists.txt", *sorted(lib.glob("commands/*/CMakeLists.txt"))]:
        for call in re.findall(r"^dnv2_module\((.*?)\)", file.read_text(), re.M | re.S):
            words = re.split(r"\b(?:PUBLIC|PRIVATE)\b", call)[0].split()
            modules[words[0]] = words[2:]
    return modules


def module_of(path: str, modules: Modules) -> str | None:
    return next((module for module in modules if path.startswith(module + "/")), None)


def rank_of(module: str, modules: Modules) -> tuple[int, int]:
    return FOLDERS.index(module.split("/")[0]), list(modules).index(module)


def objection(user: str, used: str, modules: Modules) -> str | None:
    """Says why the module `user` may not include a header of `used`, if it may not."""
    if {user, used}.isdisjoint({SHARED_BY_COMMANDS}) and all(
        module.startswith("commands/") for module in (user, used)
    ):
        return f"the command {user} uses the command {used}; move what they share out of both"
    if rank_of(used, modules) > rank_of(user, modules):
        return f"{user} may not use {used}, which comes after it"
    if used not in modules[user]:
        return f"{used} is not among the USES of {user}"
    return None


def includes_of(file: Path) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(file.read_text().splitlines(), start=1):
        if match := re.match(r'\s*#\s*include\s*["<](.+?)[">]', line):
            yield number, match[1]


def find_problems(lib: Path) -> Iterator[str]:
    modules = read_modules(lib)
    if strays := [p for p in lib.iterdir() if p.is_dir() and p.name not in FOLDERS]:
        yield from (f"{stray}: not one of the folders {', '.join(FOLDERS)}" for stray in strays)
        return

    unused = {(user, used) for user, uses in modules.items() for used in uses}
    for file in sorted(p for p in lib.rglob("*") if p.suffix in (".h", ".cpp", ".cu", ".cuh")):
        user = module_of(file.relative_to(lib).as_posix(), modules)
        if user is None:
            yield f"{file}: no dnv2_module() declares its folder"
            continue
        for line, header in includes_of(file):
            used = module_of(header, modules)
            if ".." in header.split("/"):
                yield f"{file}:{line}: write the header's path from lib/"
            elif used is not None and used != user:
                unused.discard((user, used))
                if reason := objection(user, used, modules):
                    yield f"{file}:{line}: {reason}"
    for user, used in sorted(unused):
        yield f"{user} names {used} in USES, but includes none of its headers"


def main() -> None:
    root = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).resolve().parent.parent
    if problems := list(find_problems(root / "lib")):
        sys.exit("\n".join(problems))


if __name__ == "__main__":
    main()
