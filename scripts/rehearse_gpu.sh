#!/usr/bin/env bash
# Tests the GPU code on the stand-in GPU, which needs no hardware: builds and unpacks the test
# archive, runs a user's whole job through the CUDA module, and then runs gpu_check.sh.
#
#   scripts/rehearse_gpu.sh [job|kit]     by default both
#
# It needs BCCD where package.sh looks for it. CONTRIBUTING.md#the-stand-in-gpu says what the stand-in can show.
set -euo pipefail

checkout=$(cd "$(dirname "$0")/.." && pwd)
parts=${1:-job kit}
[[ $# -le 1 && $parts =~ ^(job|kit|job kit)$ ]] || { echo "usage: $0 [job|kit]" >&2 && exit 2; }

fail() {
  echo "FAIL: $1" >&2
  exit 1
}

# keep_frames SPLIT COUNT: deletes all but the first COUNT frames of a split.
keep_frames() {
  local images=("$1"/images/*.jpg) image
  for image in "${images[@]:$2}"; do rm "$image" "$1/labels/$(basename "$image" .jpg).txt"; done
}

# enter_bccd_slice FOLDER TRAINING_FRAMES: changes into a new, small copy of BCCD, and converts it.
enter_bccd_slice() {
  cp -r "$root/tests/bccd" "$work/$1"
  cd "$work/$1"
  keep_frames train "$2"
  keep_frames test 8
  convert_bccd
}

losses_of() { sed -n 's/^{"epoch".*"loss": \([^,]*\),.*/\1/p' "$1/status.json"; }

rehearse_training() {
  local training=("$program" train -e specs/train.txt --device cuda --gpus 2 --use_amp
    --enable_determinism --checkpoint_every 2 --set training_config.num_epochs=4
    --set training_config.visualizer.enabled=true) losses
  enter_bccd_slice training 48
  # Each of these training runs has the stand-in GPU order its streams' work differently.
  DETECTNET_V2_STAND_IN_GPU=late=0 "${training[@]}" -r unbroken | tee unbroken.txt
  DETECTNET_V2_STAND_IN_GPU=late=1 kill_after_checkpoint killed 0 "${training[@]}" | tee killed.txt
  sleep 2 # lets the ranks exit after their launcher is killed
  DETECTNET_V2_STAND_IN_GPU=seed=1 "${training[@]}" -r killed | tee resumed.txt

  grep -q 'Resuming from' resumed.txt || fail "the second start did not resume"
  cmp {unbroken,killed}/weights/model.hdf5 || fail "the resumed run ended with other weights"
  ! grep 'could not be recorded' ./*.txt || fail "a step could not be recorded as a CUDA graph"
  mapfile -t losses < <(losses_of killed)
  awk "BEGIN { exit !(${losses[-1]} < ${losses[0]} / 2) }" || fail "the loss did not halve: ${losses[*]}"
  results+=("The loss fell from ${losses[0]} to ${losses[-1]}, and the resumed run has the same bits.")

  "$program" evaluate -e specs/train.txt -m killed/weights/model.hdf5 --device cuda
  "$program" export -m killed/weights/model.hdf5 -o deploy/model.onnx --gen_ds_config --device cuda
  [[ -s deploy/model.onnx ]] || fail "nothing was exported"
  results+=("The model was evaluated and exported.")
}

compare_losses_with_cpu() {
  local each difference
  # With 8 frames an epoch is one step, so status.json records the loss of every step.
  enter_bccd_slice losses 8
  # Use about the learning rate of a full run's first steps. At the peak rate, Adam magnifies
  # rounding so much that two kinds of CPU differ by 3e-3.
  for each in cuda cpu; do
    "$program" train -e specs/train.txt -r "$each" --device "$each" --gpus 2 \
      --set training_config.num_epochs=10 \
      --set training_config.learning_rate.soft_start_annealing_schedule.max_learning_rate=1e-5
  done
  difference=$(paste <(losses_of cuda) <(losses_of cpu) | awk '
    { error = ($1 > $2 ? $1 - $2 : $2 - $1) / $2; if (error > most) most = error }
    END { printf "%.1e", most; exit !(NR == 10 && most <= 1e-3) }') ||
    fail "the first 10 losses in fp32 differ from the CPU's by $difference"
  results+=("The first 10 losses in fp32 are within $difference of the CPU's.")
}

run_kit() {
  local files
  DETECTNET_V2_STAND_IN_GPU=seed=1,threads=$(nproc) \
    "$root/scripts/gpu_check.sh" --logs "$work/logs" correctness bccd
  ! grep -w SKIP "$work/logs/summary.txt" || fail "a stage was skipped"
  files=$(find "$work/logs" -type f | wc -l)
  ((files <= 8)) || fail "the kit wrote $files files"
  results+=("Every stage of the kit that is not a timing passed, and it wrote $files files.")
}

results=("$("$checkout/scripts/package.sh" --with-tests | tee /dev/stderr | tail -n1)")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
tar --extract --file "$checkout/dist/detectnet_v2-tests.tar.xz" -C "$work"
root=$work/detectnet_v2 device=cuda
[[ -e $root/tests/stand_ins/libstand_in_gpu.so ]] || fail "this build has no CUDA module"
[[ -d $root/tests/bccd ]] || fail "BCCD was not found; see CONTRIBUTING.md#the-stand-in-gpu"

export DETECTNET_V2_STAND_IN_GPU='' XDG_CACHE_HOME=$work/cache
# shellcheck source=scripts/gpu_stages.sh
source "$root/scripts/gpu_stages.sh"
if [[ $parts == *job* ]]; then
  rehearse_training
  compare_losses_with_cpu
fi
if [[ $parts == *kit* ]]; then run_kit; fi

printf '\n'
printf '%s\n' "${results[@]}" "PASS, on the stand-in. No GPU was used."
