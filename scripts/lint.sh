#!/usr/bin/env bash
# Runs clang-format, shellcheck, ruff, mypy and clang-tidy over the project, tests included, and
# checks the includes against the architecture.
set -euo pipefail
# shellcheck source=scripts/environment.sh
source "$(dirname "$0")/environment.sh"

# clang-tidy needs the generated headers. With --built, the caller has just built them.
[[ ${1:-} == --built ]] || "$root/scripts/setup.sh" all
ensure_environment "$root/.env-tests" "$root/tests/environment.yml"
cd "$root"
PATH=$root/.env-tests/bin:$PATH

# for_files PATTERN... -- COMMAND...
for_files() {
  local patterns=()
  while [[ $1 != -- ]]; do patterns+=("$1") && shift; done
  echo "== $2"
  git ls-files -z --cached --others --exclude-standard -- "${patterns[@]}" | xargs -0 -r "${@:2}"
}

for_files '*.h' '*.cpp' '*.cu' '*.cuh' -- clang-format --dry-run --Werror
for_files '*.sh' '*.bash' .ci/run -- shellcheck --external-sources
for_files '*.py' -- ruff check --quiet
for_files '*.py' -- ruff format --quiet --diff
for_files 'scripts/*.py' -- mypy
echo "== includes"
python scripts/check_includes.py

# clang-tidy checks every C++ file except protoc's output. It must be given the environment's
# include folder, which the conda compiler searches by default and the compile commands omit.
# Parsing only the templates that a file instantiates saves a fifth of the time.
echo "== clang-tidy"
run-clang-tidy -quiet -j "$(nproc)" -p "${BUILD_DIR:-build}" \
  -extra-arg=-Wno-ignored-optimization-argument \
  -extra-arg=-fdelayed-template-parsing -extra-arg=-Wno-delayed-template-parsing-in-cxx20 \
  -extra-arg=-isystem"$root/.env/include" '(?<!\.pb)\.(cxx|cpp)$'
