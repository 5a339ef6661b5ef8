"""Fails if a test was skipped for a reason that is not expected.

usage: python scripts/check_skips.py --expect REGEX [--expect REGEX...] REPORT...

Each REPORT is a JUnit file from CTest or pytest.
"""

import argparse
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree


def skips_in(report: Path) -> Iterator[tuple[str, str]]:
    """Yields the name of each skipped test, and the reason."""
    for case in ElementTree.parse(report).iter("testcase"):
        if (skip := case.find("skipped")) is not None:
            # CTest does not know the reason. GoogleTest prints it in the test's output.
            printed = re.search(r": Skipped\n(.*)", case.findtext("system-out", ""))
            yield case.attrib["name"], printed[1] if printed else skip.get("message", "")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--expect", action="append", default=[])
    parser.add_argument("reports", nargs="+", type=Path)
    arguments = parser.parse_args()

    unexpected = [
        f"{name}: {reason}"
        for report in arguments.reports
        for name, reason in skips_in(report)
        if not any(re.search(pattern, reason) for pattern in arguments.expect)
    ]
    if unexpected:
        sys.exit("\n".join(["These tests were skipped unexpectedly:", *unexpected]))


if __name__ == "__main__":
    main()
