#!/usr/bin/env bash
# Runs the tests of the executable on a build with AddressSanitizer and UndefinedBehaviorSanitizer,
# in build-sanitize/. Arguments go to pytest; by default a few short runs are chosen.
set -euo pipefail
# shellcheck source=scripts/environment.sh
source "$(dirname "$0")/environment.sh"

# protobuf is prebuilt, so it does not tell ASan how far its own containers reach, or that its arena
# has reused a block.
export ASAN_OPTIONS=detect_container_overflow=0:allow_user_poisoning=0
export LSAN_OPTIONS="suppressions='$root/scripts/open_mpi_leaks.txt':print_suppressions=0"
# Open MPI patches the code of mmap(), which crashes on ASan's version of it.
export OMPI_MCA_memory=^patcher

export BUILD_DIR=$root/build-sanitize
CMAKE_OPTIONS="-DDNV2_SANITIZE=ON -DDNV2_CUDA=OFF" "$root/scripts/setup.sh"
ensure_environment "$root/.env-tests" "$root/tests/environment.yml"
cd "$root"
(($#)) || set -- -k 'writes_taos or taos_pruned or any_batch_size or as_detections or batch_and_amp'
.env-tests/bin/pytest -q tests/cli "$@"
