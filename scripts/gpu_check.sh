#!/usr/bin/env bash
# Checks the program on this machine's GPU, from the archive of `scripts/package.sh --with-tests`.
# It needs no network. docs/gpus.md#checking-a-gpu describes the stages, and gpu_stages.sh has their code.
#
#   scripts/gpu_check.sh [--device cuda|cpu] [--logs FOLDER] [--seconds N] [GROUP|STAGE...]
#
# The groups are "correctness" and "speed". On a GPU, each takes at most 560 s.
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
correctness=(conformance steps full-size demo-amp ranks resume pyramid demo-fp32 backbones sanitizer)
speed=(benchmark bccd pytorch)
least_seconds=45 # the shortest time limit that a stage gets
grace_seconds=3  # time between asking a stage to stop and killing it

usage() {
  echo "usage: $0 [--device cuda|cpu] [--logs FOLDER] [--seconds N] [GROUP|STAGE...]" >&2
  echo "correctness: ${correctness[*]}" >&2
  echo "speed: ${speed[*]}" >&2
  exit 2
}

# run_stage NAME SECONDS: runs a stage, appending its output to the log and a row to the summary.
run_stage() {
  local start=$SECONDS status=0 result=FAIL offset note
  echo "== $1 (at most $2 s)" | tee -a "$log"
  offset=$(($(stat --format=%s "$log") + 1))
  mkdir -p "$work/$1"
  # shellcheck disable=SC2016 # the inner shell expands them
  (cd "$work/$1" && exec timeout --kill-after="$grace_seconds" "$2" \
    bash -euo pipefail -c 'source "$root/scripts/gpu_stages.sh"; "stage_$0"' "$1") \
    >>"$log" 2>&1 </dev/null &
  wait $! || status=$?

  tail --bytes=+"$offset" "$log" >"$work/output.txt"
  note=$(tail -n1 "$work/output.txt")
  case $status in
    0) result=PASS ;;
    "$skipped") result=SKIP ;;
    124 | 137) note="stopped at its limit of $2 s, or killed" ;;
  esac
  if grep -q 'could not be recorded as a CUDA graph' "$work/output.txt"; then
    result=FAIL note="a step could not be recorded as a CUDA graph"
  fi
  if [[ $result == FAIL ]]; then
    tail -n12 "$work/output.txt" | cut -c-200
    failed=1
  fi
  printf '%-12s %s %4d s  %.110s\n' "$1" "$result" $((SECONDS - start)) "$note" >>"$summary"
}

describe_device() {
  if on_stand_in; then
    echo "On the stand-in for a GPU. This says nothing of a real one's results or speed."
  elif on_real_gpu; then
    timeout 10 nvidia-smi --query-gpu=name,driver_version --format=csv,noheader 2>/dev/null || true
    "$program" --version
  else
    echo "On the CPU."
  fi
}

device=cuda logs='' seconds='' stages=()
while (($#)); do
  case $1 in
    --device) [[ ${2:-} =~ ^(cuda|cpu)$ ]] || usage && device=$2 && shift ;;
    --logs) [[ -n ${2:-} ]] || usage && logs=$2 && shift ;;
    --seconds) [[ ${2:-} =~ ^[1-9][0-9]*$ ]] || usage && seconds=$2 && shift ;;
    correctness) stages+=("${correctness[@]}") ;;
    speed) stages+=("${speed[@]}") ;;
    *) [[ $1 != *' '* && " ${correctness[*]} ${speed[*]} " == *" $1 "* ]] || usage && stages+=("$1") ;;
  esac
  shift
done
if [[ ! -x $root/tests/conformance_test ]]; then
  echo "Run this from the unpacked archive that scripts/package.sh --with-tests makes." >&2
  exit 2
fi
export root device
# shellcheck source=scripts/gpu_stages.sh
source "$root/scripts/gpu_stages.sh"

((${#stages[@]})) || stages=("${correctness[@]}" "${speed[@]}")
if ! on_real_gpu; then
  : "${seconds:=14400}"
elif ((${#stages[@]} > ${#correctness[@]})); then
  : "${seconds:=1120}"
else
  : "${seconds:=560}"
fi

work=$(mktemp -d)
# timeout puts a stage in a process group of its own, which Ctrl-C does not reach.
trap 'jobs -p | xargs --no-run-if-empty kill; wait; rm -rf "$work"' EXIT
mkdir -p "${logs:=$(mktemp -d)}"
logs=$(cd "$logs" && pwd)
log=$logs/log.txt summary=$logs/summary.txt
describe_device >>"$summary"

# Each stage's limit reserves the minimum time for every later stage, so a hang cannot starve them.
failed=0 stages_after=${#stages[@]}
for stage in "${stages[@]}"; do
  stages_after=$((stages_after - 1))
  limit=$((seconds - SECONDS - grace_seconds - stages_after * (least_seconds + grace_seconds)))
  run_stage "$stage" $((limit > least_seconds ? limit : least_seconds))
done

printf '\n'
cat "$summary"
echo "This summary and the log are in $logs"
exit "$failed"
