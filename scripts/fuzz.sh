#!/usr/bin/env bash
# Builds the libFuzzer targets of tests/fuzz in build-fuzz/, and runs each for SECONDS, by default
# 600. It fails if one finds anything. CONTRIBUTING.md#fuzzing describes them.
#
#   scripts/fuzz.sh [SECONDS] [TARGET...]
set -euo pipefail
# shellcheck source=scripts/environment.sh
source "$(dirname "$0")/environment.sh"

all_targets=(images labels records checkpoints model_graphs safetensors)
seconds=600
if [[ ${1:-} =~ ^[1-9][0-9]*$ ]]; then seconds=$1 && shift; fi
(($#)) || set -- "${all_targets[@]}"
for target; do
  [[ " ${all_targets[*]} " == *" $target "* ]] && continue
  echo "usage: $0 [SECONDS] [TARGET...], with targets from: ${all_targets[*]}" >&2 && exit 2
done

build=$root/build-fuzz
clang=$root/.env-fuzz
ensure_environment "$root/.env" "$root/environment.yml"
ensure_environment "$clang" "$root/tests/fuzz/environment.yml"
if [[ ! -f $build/build.ninja ]]; then
  # Clang must use the same C and C++ standard libraries as the project's dependencies.
  triple=x86_64-conda-linux-gnu
  flags="--no-default-config --target=$triple --gcc-toolchain='$root/.env'"
  CC=$clang/bin/clang CXX=$clang/bin/clang++ CFLAGS=$flags CXXFLAGS=$flags \
    LDFLAGS="-L'$root/.env/lib' -Wl,-rpath,'$root/.env/lib'" \
    cmake -S "$root" -B "$build" -G Ninja --log-level=NOTICE -DCMAKE_PREFIX_PATH="$root/.env" \
    -DCMAKE_SYSROOT="$root/.env/$triple/sysroot" -DOpenMP_ROOT="$clang" \
    -DDNV2_FUZZ=ON -DDNV2_SANITIZE=ON -DDNV2_CUDA=OFF
fi
cmake --build "$build" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" --target fuzzer

# protobuf is prebuilt, so it does not tell ASan how far its containers reach, or that its arena has
# reused a block. ASan's quarantine is kept small, since it counts towards the 1 GB limit.
export ASAN_OPTIONS=detect_container_overflow=0:allow_user_poisoning=0:quarantine_size_mb=32
export UBSAN_OPTIONS=print_stacktrace=1
export ASAN_SYMBOLIZER_PATH=$clang/bin/llvm-symbolizer
TIMEFORMAT='%0R s, of which %0U + %0S s of CPU time'

failed=0
for target; do
  work=$build/runs/$target
  mkdir -p "$work"/{corpus,findings}
  echo "== $target"
  if time DNV2_FUZZ_TARGET=$target DNV2_FUZZ_CORPUS=$work/corpus "$build/tests/fuzzer" \
    -max_total_time="$seconds" -timeout=10 -rss_limit_mb=1000 -max_len=16384 \
    -artifact_prefix="$work/findings/" "$work/corpus" &>"$work/log.txt"; then
    grep -w DONE "$work/log.txt"
  else
    tail -n 60 "$work/log.txt"
    failed=1
  fi
done
exit "$failed"
