"""Copies the licences of the conda packages whose files are in a bundle.

usage: python scripts/licence_notices.py ENVIRONMENT BUNDLE [PACKAGE...]

They go to BUNDLE/licences. Name the packages that are compiled in, and so have no file there.
It fails if a package has no licence text.
"""

import json
import shutil
import sys
from pathlib import Path
from typing import Any

Package = dict[str, Any]  # a package's JSON record from the environment's conda-meta folder

INTRODUCTION = """\
This archive includes the packages below, as conda-forge builds them. Each has a folder here with
its licence. For a package under the GPL or LGPL, the folder also has the recipe that built it,
with the address of its source code and any patches. These are shared libraries in lib/, which you
may replace. Where a package offers a choice of licences, the first applies.

"""
# This package's licence file only refers to the real text, which is at the end of its header.
LICENCE_IN_HEADER = {"pugixml": "include/pugixml.hpp"}
# GCC's libraries come with their exception to the GPL, but without the GPL, which binutils has.
PACKAGE_WITH_GPL_3 = "binutils_impl_linux-64"


def info_folder(package: Package) -> Path:
    """Returns a package's metadata folder, which is in conda's cache, not the environment."""
    folder = Path(package["extracted_package_dir"]) / "info"
    if not folder.is_dir():
        name = package["name"]
        sys.exit(f"{name}'s licence has left conda's cache; remove .env to fetch it again")
    return folder


def copy_licence(package: Package, environment: Path, folder: Path) -> None:
    name = package["name"]
    folder.mkdir()
    if (texts := info_folder(package) / "licenses").is_dir():
        shutil.copytree(texts, folder, dirs_exist_ok=True)
    for file in package["files"]:
        if file.startswith("share/licenses/") or file == LICENCE_IN_HEADER.get(name):
            shutil.copy(environment / file, folder)
    if not any(folder.iterdir()):
        sys.exit(f"{name} has no licence text, so it cannot go into the archive")


def main(environment: Path, bundle: Path, compiled_in: list[str]) -> None:
    files = {str(path.relative_to(bundle)) for path in bundle.rglob("*")}
    # A symbolic link and the library that it points to may belong to different packages.
    files |= {str((environment / file).resolve().relative_to(environment)) for file in files}
    records = sorted((environment / "conda-meta").glob("*.json"))
    packages = {each["name"]: each for each in (json.loads(path.read_text()) for path in records)}

    notices = bundle / "licences"
    notices.mkdir()
    summary = INTRODUCTION
    for name, package in packages.items():
        if name not in compiled_in and files.isdisjoint(package["files"]):
            continue
        summary += f"{name} {package['version']}: {package['license']}\n"
        copy_licence(package, environment, notices / name)
        if package["license"].startswith(("GPL", "LGPL")):
            shutil.copytree(info_folder(package) / "recipe", notices / name / "recipe")
        if package["license"].startswith(("GPL-3", "LGPL-3")):
            gpl = info_folder(packages[PACKAGE_WITH_GPL_3]) / "licenses/COPYING3"
            shutil.copy(gpl, notices / name)
    (notices / "README.txt").write_text(summary)


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    main(Path(sys.argv[1]).resolve(), Path(sys.argv[2]), sys.argv[3:])
