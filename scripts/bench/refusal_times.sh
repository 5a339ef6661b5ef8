#!/usr/bin/env bash
# Prints the CPU time and memory that refusing input past each limit takes, the slowest last.
# Run it on an idle machine, after scripts/test.sh.
set -euo pipefail
cd "$(dirname "$0")/../.."

.env-tests/bin/pytest -q -s tests/cli/test_limits.py | grep -oE '[0-9]+\.[0-9]+ s .*' | sort -n
