#!/usr/bin/env bash
# Checks the program on this machine's GPU, from the archive of `scripts/package.sh --with-tests`.
# It needs no network, and ends with a table. docs/gpu.md describes the stages.
#
#   scripts/gpu_check.sh [--device cuda|cpu] [--logs FOLDER] [--seconds N] [STAGE...]
#
# The stages share --seconds, by default 440 on a GPU and an hour on the CPU.
# shellcheck disable=SC2329 # the stages are called by name
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
all_stages=(conformance steps backbones demo-fp32 demo-amp ranks resume bccd speed sanitizer)
declare -A share=([conformance]=3 [steps]=1 [backbones]=2 [demo-fp32]=2 [demo-amp]=2 [ranks]=4
  [resume]=2 [bccd]=2 [speed]=10 [sanitizer]=2)
export skipped=77 # a stage's exit status when this machine lacks what it needs

# A stage runs in an empty folder. Its last line of output goes into the table.

# gtest COMMAND...: fails unless some tests ran and, on a GPU, none was skipped.
gtest() {
  "$@" | tee gtest.txt
  if [[ $device == cuda ]] && grep -q '^\[  SKIPPED \]' gtest.txt; then
    echo "a test was skipped: $(grep -m1 -A1 ': Skipped$' gtest.txt | tail -n1)"
    return 1
  fi
  if ! grep '^\[  PASSED  \] [1-9]' gtest.txt | cut -c14-; then
    echo "no test ran"
    return 1
  fi
}

stage_conformance() {
  if [[ $device == cuda ]]; then gtest "$root/tests/devices_test"; fi
  gtest "$root/tests/conformance_test" --gtest_filter="*/${device}_*"
}

stage_steps() {
  export DETECTNET_V2_TEST_DEVICE=$device
  # The test emulates, slowly and on the CPU, the 16-bit type that the device does not have.
  local emulated=fp16
  if [[ $device == cuda ]]; then emulated=bf16; fi
  gtest "$root/tests/runtime_test" --gtest_filter="WholeStep*:-*/$emulated"
}

stage_backbones() {
  DETECTNET_V2_TEST_DEVICE=$device gtest "$root/tests/runtime_test" --gtest_filter="Backbones/*"
}

demo() {
  "$root/scripts/demo.sh" --work demo --device "$device" "$@" | tee demo.txt
  grep -o '^mAP [0-9.]*' demo.txt
}

stage_demo-fp32() { demo; }

stage_demo-amp() { demo --use_amp; }

draw_frames() {
  unset DATA_BASE_PATH
  "$root/bin/draw_demo_data" data 20
  "$root/bin/detectnet_v2" dataset_convert -d "$root/specs/demo_convert.txt" -o records/demo
}

# train_small RUNNER FLAG...: a pruned network on those frames, started through RUNNER.
train_small() {
  "$1" "$root/bin/detectnet_v2" train -e "$root/specs/demo_train.txt" --device "$device" \
    --enable_determinism --verbose --stall_timeout 30 --set model_config.load_graph=true \
    --set "model_config.pretrained_model_file=$root/tests/data/vectors/keras/resnet18_pruned.hdf5" \
    "${@:2}"
}

on_two_ranks() {
  if [[ $device == cpu || $(nvidia-smi --list-gpus | wc -l) -gt 1 ]]; then
    "$@" --gpus 2
    return
  fi
  # NCCL lets two ranks share a card only if it takes them for two hosts.
  OPAL_PREFIX=$root PRTE_PREFIX=$root PMIX_PREFIX=$root NCCL_SOCKET_IFNAME=lo OMPI_MCA_btl=self,sm \
    "$root/bin/mpirun" --allow-run-as-root --oversubscribe --bind-to none \
    -np 1 env NCCL_HOSTID=first "$@" : -np 1 env NCCL_HOSTID=second "$@"
}

# A run fails by itself if its ranks differ in their collectives or in their final weights.
weights_digest() { sed -n 's/.*Rank 0 ends with the weights: digest \([0-9a-f]*\).*/\1/p' "$1" | grep .; }

stage_ranks() {
  local amp weighting visualizer
  draw_frames
  for amp in '' --use_amp; do
    for weighting in false true; do
      for visualizer in false true; do
        rm -rf run
        train_small on_two_ranks -r run ${amp:+"$amp"} --set training_config.num_epochs=2 \
          --set cost_function_config.enable_autoweighting="$weighting" \
          --set training_config.visualizer.enabled="$visualizer" | tee "$visualizer.txt"
      done
      if [[ $(weights_digest false.txt) != "$(weights_digest true.txt || echo none)" ]]; then
        echo "the visualizer changed the weights" && return 1
      fi
    done
  done
  echo "8 combinations on two ranks"
}

stage_resume() {
  local flags=(--use_amp --checkpoint_every 0.05 --set cost_function_config.enable_autoweighting=true
    --set training_config.num_epochs=30) epoch pid
  draw_frames
  train_small env -r unbroken "${flags[@]}" | tee unbroken.txt
  for epoch in 8 16; do
    train_small exec -r killed "${flags[@]}" >killed.txt &
    pid=$!
    until grep -q "Epoch $epoch/" killed.txt; do kill -0 "$pid" || return; sleep 0.01; done
    kill -KILL "$pid"
    wait "$pid" || true
  done
  train_small env -r killed "${flags[@]}" | tee killed.txt
  grep -q 'Resuming from' killed.txt
  cmp {unbroken,killed}/weights/model.hdf5
  echo "killed twice, and ended with the same bits"
}

stage_bccd() {
  if [[ ! -d $root/tests/bccd ]]; then echo "the archive has no BCCD data" && return "$skipped"; fi
  cp -r "$root"/tests/bccd/* .
  unset DATA_BASE_PATH
  local program=$root/bin/detectnet_v2 epochs=10 split
  if [[ $device == cpu ]]; then epochs=1; fi
  for split in train test; do
    "$program" dataset_convert -d "specs/convert_$split.txt" -o "records/$split"
  done
  "$program" train -e specs/train.txt -r run --device "$device" --use_amp \
    --set training_config.num_epochs="$epochs" | tee train.txt
  local speeds score
  mapfile -t speeds < <(sed -n 's/.*Train Samples \/ sec: //p' train.txt | sort -n)
  score=$(sed -n 's/^Mean average_precision (in %): //p' train.txt | tail -n1)
  echo "${speeds[${#speeds[@]} / 2]} images/s (median), mAP $score"
}

stage_speed() {
  local python=${PYTHON:-python3}
  if ! "$python" -c 'import torch' 2>/dev/null; then
    echo "$python has no PyTorch; set PYTHON to one that does" && return "$skipped"
  fi
  "$python" "$root/scripts/bench/versus_pytorch.py" --device "$device" --rounds 1 resnet18
}

stage_sanitizer() {
  local tool
  if [[ $device != cuda ]]; then echo "it needs a GPU" && return "$skipped"; fi
  if ! tool=$(PATH=$PATH:/usr/local/cuda/bin command -v compute-sanitizer); then
    echo "compute-sanitizer is not installed" && return "$skipped"
  fi
  # cuDNN makes calls that it expects to fail, and ours are all checked.
  local sanitize=("$tool" --tool memcheck --report-api-errors no --error-exitcode 1)
  local conformance=("${sanitize[@]}" "$root/tests/conformance_test")
  "${conformance[@]}" --gtest_filter='*Queue.Fence*/cuda_fp16' >probe.txt 2>&1 || true
  if grep -q 'Device not supported' probe.txt; then
    echo "compute-sanitizer does not support this device" && return "$skipped"
  fi
  gtest "${conformance[@]}" --gtest_filter='*/cuda_deterministic_fp16'
}

# run_stage NAME SECONDS: adds a row to the table.
run_stage() {
  local log=$logs/$1.log start=$SECONDS status=0 result=FAIL note
  echo "== $1 (at most $2 s)"
  mkdir -p "$work/$1"
  (cd "$work/$1" && exec timeout --kill-after=3 "$2" bash -euo pipefail -c "stage_$1") \
    >"$log" 2>&1 </dev/null &
  wait $! || status=$?
  note=$(tail -n1 "$log")
  case $status in
    0) result=PASS ;;
    "$skipped") result=SKIP ;;
    124 | 137) note="stopped at its limit of $2 s, or killed" ;;
  esac
  if [[ $result == FAIL ]]; then
    tail -n12 "$log" | cut -c-200
    failed=1
  fi
  table+=("$(printf '%-12s %s %4d s  %.110s' "$1" "$result" $((SECONDS - start)) "$note")")
}

usage() {
  echo "usage: $0 [--device cuda|cpu] [--logs FOLDER] [--seconds N] [STAGE...]" >&2
  echo "stages: ${all_stages[*]}" >&2
  exit 2
}

device=cuda logs='' seconds='' stages=()
while (($#)); do
  case $1 in
    --device) [[ ${2:-} =~ ^(cuda|cpu)$ ]] || usage && device=$2 && shift ;;
    --logs) [[ -n ${2:-} ]] || usage && logs=$2 && shift ;;
    --seconds) [[ ${2:-} =~ ^[1-9][0-9]*$ ]] || usage && seconds=$2 && shift ;;
    *) [[ -n $1 && -n ${share[$1]:-} ]] || usage && stages+=("$1") ;;
  esac
  shift
done
((${#stages[@]})) || stages=("${all_stages[@]}")
if [[ $device == cuda ]]; then : "${seconds:=440}"; else : "${seconds:=3600}"; fi
if [[ ! -x $root/tests/conformance_test ]]; then
  echo "Run this from the unpacked archive that scripts/package.sh --with-tests makes." >&2
  exit 2
fi

work=$(mktemp -d)
# timeout puts a stage in a process group of its own, which Ctrl-C does not reach.
trap 'jobs -p | xargs --no-run-if-empty kill; wait; rm -rf "$work"' EXIT
mkdir -p "${logs:=$(mktemp -d)}"
export root device
export -f gtest demo draw_frames train_small on_two_ranks weights_digest "${all_stages[@]/#/stage_}"
if [[ $device == cuda ]]; then
  timeout 10 nvidia-smi --query-gpu=name,driver_version --format=csv,noheader 2>/dev/null || true
  "$root/bin/detectnet_v2" --version
fi

# Each stage may take its share of the time that is left, so one that hangs starves no other.
shares_left=0 failed=0 table=()
for stage in "${stages[@]}"; do ((shares_left += share[$stage])); done
for stage in "${stages[@]}"; do
  limit=$(((seconds - SECONDS) * share[$stage] / shares_left))
  run_stage "$stage" $((limit > 0 ? limit : 1))
  shares_left=$((shares_left - share[$stage]))
done

printf '\n'
printf '%s\n' "${table[@]}"
echo "The logs are in $logs"
exit "$failed"
