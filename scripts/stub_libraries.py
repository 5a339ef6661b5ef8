"""Replaces libraries of a bundle with stubs, and removes those that only they needed.

usage: python scripts/stub_libraries.py BUNDLE PATTERN...

A library that is linked but never called must still be there for the loader. Its stub has the
symbols that the bundle's other files use, and ends the program with a message if one is called.
"""

import fnmatch
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

FUNCTION_KINDS = "TWi"
VERSION_KIND = "A"
# These functions are really called, and their stubs return 0, which means "not a JPEG XL file".
RETURN_ZERO = {"JxlSignatureCheck"}


class Symbol(NamedTuple):
    name: str
    kind: str  # the symbol's type letter, as nm prints it
    size: int


def output_of(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True)


def is_elf(path: Path) -> bool:
    if path.is_symlink() or not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(4) == b"\x7fELF"


def symbols_used_by(files: list[Path]) -> set[str]:
    names = output_of("nm", "--dynamic", "--undefined-only", "--just-symbols", *files)
    return {name.partition("@")[0] for name in names.split()}


def symbols_of(library: Path) -> list[Symbol]:
    symbols = {}
    for line in output_of("nm", "--dynamic", "--defined-only", "-P", library).splitlines():
        versioned_name, kind, _address, *size = line.split()
        name = versioned_name.partition("@")[0]
        symbols[name] = Symbol(name, kind, int(size[0], 16) if size else 0)
    return list(symbols.values())


def definition_of(symbol: Symbol) -> str:
    if symbol.kind not in FUNCTION_KINDS:
        # Cap the size of a data symbol's stub, since the ICU library's tables take 30 MB.
        return f"char {symbol.name}[{min(symbol.size, 4096)}];"
    if symbol.name in RETURN_ZERO:
        return f"long {symbol.name}(void) {{ return 0; }}"
    return f'void {symbol.name}(void) {{ refuse("{symbol.name}"); }}'


def write_stub(library: Path, used: set[str]) -> None:
    symbols = symbols_of(library)
    source = [
        "int dprintf(int, const char*, ...); void abort(void);",
        "static void refuse(const char* name) {",
        f'  dprintf(2, "%s was called, but this archive leaves out {library.name}\\n", name);',
        "  abort();",
        "}",
        *(definition_of(each) for each in symbols if each.name in used),
    ]
    # The loader needs each symbol version to exist, but then accepts unversioned symbols.
    versions = [f"{each.name} {{ }};" for each in symbols if each.kind == VERSION_KIND]

    with tempfile.NamedTemporaryFile("w") as script:
        script.write("\n".join(versions) or "{ global: *; };")
        script.flush()
        linking = [f"-Wl,-soname,{library.name}", f"-Wl,--version-script={script.name}"]
        subprocess.run(
            [
                "gcc",
                "-x",
                "c",
                "-shared",
                "-fPIC",
                "-fno-builtin",
                "-s",
                *linking,
                "-o",
                library,
                "-",
            ],
            input="\n".join(source),
            text=True,
            check=True,
        )


def libraries_needed_by(files: list[Path]) -> set[str]:
    return {
        name for file in files for name in output_of("patchelf", "--print-needed", file).split()
    }


def main(bundle: Path, patterns: list[str]) -> None:
    files = [path for path in bundle.rglob("*") if is_elf(path)]
    stubs = [file for file in files if any(fnmatch.fnmatch(file.name, each) for each in patterns)]
    linked = libraries_needed_by(files)
    libraries = {file.name: file for file in files if file.name in linked}

    kept = [file for file in files if file.name not in libraries]
    reached: set[str] = set()
    while found := (libraries_needed_by(kept) & libraries.keys()) - reached:
        reached |= found
        kept += [libraries[name] for name in found if libraries[name] not in stubs]

    used = symbols_used_by(kept)
    for name, library in libraries.items():
        if name not in reached:
            library.unlink()
        elif library in stubs:
            write_stub(library, used)


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), sys.argv[2:])
