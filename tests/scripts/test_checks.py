"""The project's own checks must fail when they should."""

import subprocess
import sys
from pathlib import Path

import pytest

SCRIPTS = Path(__file__).resolve().parents[2] / "scripts"

TREE = {
    "CMakeLists.txt": """dnv2_module(base)
dnv2_module(image USES base)
dnv2_module(model/graph USES image PRIVATE some::library)
dnv2_module(commands/cli)""",
    "commands/init/CMakeLists.txt": "dnv2_module(commands/init USES commands/cli)",
    "commands/prune/CMakeLists.txt": "dnv2_module(commands/prune)",
    "base/log.h": "#include <string>",
    "image/image.h": '#include "base/log.h"',
    "model/graph/graph.h": '#include "image/image.h"',
    "commands/init/flags.cpp": '#include "commands/cli/command.h"',
}


def run_script(name, *arguments):
    command = [sys.executable, SCRIPTS / name, *arguments]
    result = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert (result.returncode != 0) == bool(result.stderr)
    return result.stderr


def check_includes(root, changes):
    for name, text in (TREE | changes).items():
        (root / "lib" / name).parent.mkdir(parents=True, exist_ok=True)
        (root / "lib" / name).write_text(text)
    return run_script("check_includes.py", root)


def test_includes_that_follow_the_order_pass(tmp_path):
    assert check_includes(tmp_path, {}) == ""


@pytest.mark.parametrize(
    ("file", "header", "complaint"),
    [
        ("base/log.cpp", "image/image.h", "log.cpp:1: base may not use image"),
        ("model/graph/fold.h", "base/log.h", "base is not among the USES of model/graph"),
        ("commands/prune/a.h", "commands/init/init.h", "uses the command commands/init"),
        ("base/log.cpp", "../image/image.h", "write the header's path from lib/"),
        ("model/stray.h", "base/log.h", "no dnv2_module() declares its folder"),
        ("utils/misc.h", "base/log.h", "not one of the folders"),
    ],
)
def test_an_include_against_the_architecture_fails(tmp_path, file, header, complaint):
    assert complaint in check_includes(tmp_path, {file: f'#include "{header}"'})


def test_naming_a_command_as_a_dependency_does_not_allow_it(tmp_path):
    changes = {
        "commands/prune/CMakeLists.txt": "dnv2_module(commands/prune USES commands/init)",
        "commands/prune/prune.h": '#include "commands/init/init.h"',
    }
    assert "uses the command commands/init" in check_includes(tmp_path, changes)


def test_a_dependency_that_is_not_included_fails(tmp_path):
    assert "image names base in USES" in check_includes(tmp_path, {"image/image.h": ""})


def test_only_expected_skips_pass(tmp_path):
    report = tmp_path / "report.xml"
    report.write_text("""<testsuite>
<testcase name="passes"/>
<testcase name="from_pytest"><skipped message="no data"/></testcase>
<testcase name="from_ctest"><skipped message="SKIP_REGULAR_EXPRESSION_MATCHED"/>
<system-out>fixture.cpp:15: Skipped
no GPU</system-out></testcase>
</testsuite>""")
    assert run_script("check_skips.py", "--expect=no GPU", "--expect=no data", report) == ""
    assert run_script("check_skips.py", "--expect=no GPU", report).endswith(
        "from_pytest: no data\n"
    )
    assert run_script("check_skips.py", "--expect=no data", report).endswith("from_ctest: no GPU\n")
