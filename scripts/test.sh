#!/usr/bin/env bash
# Builds everything and runs the tests: GoogleTest for the modules, then pytest for the executable
# and for the comparisons with PyTorch, TensorBoard and h5py.
set -euo pipefail
# shellcheck source=scripts/environment.sh
source "$(dirname "$0")/environment.sh"

"$root/scripts/setup.sh" all
ensure_environment "$root/.env-tests" "$root/tests/environment.yml"

# Tests run side by side, so their idle threads must not spin.
export OMP_WAIT_POLICY=passive
build=$(realpath "${BUILD_DIR:-$root/build}")
ctest --test-dir "$build" --output-junit "$build/ctest.xml" --parallel "$(nproc)" \
  --output-on-failure --no-tests=error --timeout 600
cd "$root"
.env-tests/bin/pytest -q --numprocesses=auto --maxprocesses=4 --dist=loadfile \
  --junitxml="$build/pytest.xml"
