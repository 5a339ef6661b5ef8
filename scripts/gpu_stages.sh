# shellcheck shell=bash
# The stages of gpu_check.sh. Whoever sources this sets $root, the unpacked archive, and $device.
#
# A stage runs in an empty folder. Its last line of output goes into the summary.
: "${root:?}" "${device:?}"
program=$root/bin/detectnet_v2
python=${PYTHON:-python3}
skipped=77 # a stage's exit status when this machine lacks what it needs
pruned_network=(--set model_config.load_graph=true
  --set "model_config.pretrained_model_file=$root/tests/data/vectors/keras/resnet18_pruned.hdf5")
unset DATA_BASE_PATH

on_stand_in() { [[ $device == cuda && -v DETECTNET_V2_STAND_IN_GPU ]]; }
on_real_gpu() { [[ $device == cuda ]] && ! on_stand_in; }

# gtest COMMAND...: fails unless some tests ran and, with CUDA, none was skipped.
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

runtime_tests() {
  DETECTNET_V2_TEST_DEVICE=$device gtest "$root/tests/runtime_test" --gtest_filter="$1"
}

stage_conformance() {
  if [[ $device == cuda ]]; then gtest "$root/tests/backend_choice_test"; fi
  gtest "$root/tests/conformance_test" --gtest_filter="*/${device}_*"
}

stage_steps() {
  # Skip the 16-bit type that the device lacks: the tests would emulate it slowly on the CPU.
  if [[ $device == cpu ]]; then
    runtime_tests 'WholeStep*:-*/fp16'
    return
  fi
  runtime_tests 'WholeStepGradients*/fp32'
  NVIDIA_TF32_OVERRIDE=0 runtime_tests 'WholeStep*:-*/bf16'
}

stage_full-size() {
  if [[ $device == cpu ]]; then echo "only a GPU tunes its engines" && return "$skipped"; fi
  runtime_tests 'FullSize*'
}

stage_backbones() { runtime_tests 'Backbones/*'; }

demo() {
  "$root/scripts/demo.sh" --work demo --device "$device" "$@" | tee demo.txt
  grep -o '^mAP [0-9.]*' demo.txt
}

stage_demo-fp32() { demo; }

stage_demo-amp() { demo --use_amp; }

draw_frames() {
  "$root/bin/draw_demo_data" data 20
  "$program" dataset_convert -d "$root/specs/demo_convert.txt" -o records/demo
}

small_training=("$program" train -e "$root/specs/demo_train.txt" --device "$device"
  --enable_determinism --stall_timeout 30 "${pruned_network[@]}")

on_two_ranks() {
  if ! on_real_gpu || [[ $("$program" --version | grep -c '^GPU [0-9]') -gt 1 ]]; then
    "$@" --gpus 2
    return
  fi
  # NCCL lets two ranks share a GPU only if they appear to be on different hosts.
  OPAL_PREFIX=$root PRTE_PREFIX=$root PMIX_PREFIX=$root NCCL_SOCKET_IFNAME=lo OMPI_MCA_btl=self,sm \
    "$root/bin/mpirun" --allow-run-as-root --oversubscribe --bind-to none \
    -np 1 env NCCL_HOSTID=first "$@" : -np 1 env NCCL_HOSTID=second "$@"
}

# Prints rank 0's final weight digest from a log. The run itself checks that all ranks agree.
weights_digest() { sed -n 's/.*Rank 0 ends with the weights: digest \([0-9a-f]*\).*/\1/p' "$1" | grep .; }

stage_ranks() {
  local amp weighting visualizer
  draw_frames
  for amp in '' --use_amp; do
    for weighting in false true; do
      for visualizer in false true; do
        rm -rf run
        on_two_ranks "${small_training[@]}" --verbose -r run ${amp:+"$amp"} \
          --set training_config.num_epochs=2 \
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

checkpoints_of() { compgen -G "$1/checkpoints/*.ckpt" || true; }

# kill_after_checkpoint RESULTS SECONDS COMMAND...: trains into RESULTS, and kills the command
# SECONDS after a new checkpoint appears. Fails if the command ends in any other way.
kill_after_checkpoint() {
  local before pid status=0
  before=$(checkpoints_of "$1")
  "${@:3}" -r "$1" &
  pid=$!
  while [[ $(checkpoints_of "$1") == "$before" ]] && kill -0 "$pid" 2>/dev/null; do sleep 0.01; done
  sleep "$2"
  kill -KILL "$pid" 2>/dev/null || true
  wait "$pid" 2>/dev/null || status=$?
  if ((status != 137)); then echo "the run ended with status $status before it was killed" && return 1; fi
}

stage_resume() {
  local training=("${small_training[@]}" --use_amp --checkpoint_every 1
    --set cost_function_config.enable_autoweighting=true) epochs start
  draw_frames
  # The run should last about 10 s on any device, so that it is still going when it is killed.
  kill_after_checkpoint trial 2 "${training[@]}" --set training_config.num_epochs=100000 | tee trial.txt
  epochs=$(grep -c 'Epoch [0-9]*/' trial.txt || true)
  training+=(--set training_config.num_epochs=$((4 * epochs + 4)))

  "${training[@]}" -r unbroken
  for start in 1 2; do kill_after_checkpoint killed 0 "${training[@]}" | tee "start$start.txt"; done
  "${training[@]}" -r killed | tee start3.txt
  for start in 2 3; do
    grep -q 'Resuming from' "start$start.txt" || { echo "start $start did not resume" && return 1; }
  done
  cmp {unbroken,killed}/weights/model.hdf5
  echo "killed twice in $((4 * epochs + 4)) epochs, and ended with the same bits"
}

stage_pyramid() {
  local score
  draw_frames
  # It validates on the frames that it has learnt, since there are too few to generalise from.
  on_two_ranks "$program" train -e "$root/specs/demo_train.txt" -r run --device "$device" --use_amp \
    --set 'extensions={recipe: MODERN recipe_version: 2}' \
    --set model_config.arch=pyramid_small --set model_config.num_layers=0 \
    --set 'dataset_config.validation_data_source={tfrecords_path: "records/demo-*" image_directory_path: "data"}' \
    --set training_config.num_epochs=50 --set evaluation_config.first_validation_epoch=50 | tee train.txt
  score=$(sed -n 's/^Mean average_precision (in %): //p' train.txt | tail -n1)
  echo "mAP $score (at least 70)"
  ((${score%.*} >= 70))
}

stage_sanitizer() {
  local tool tests=("$root/tests/conformance_test" --gtest_filter='*/cuda_deterministic_fp16')
  if [[ $device != cuda ]]; then echo "it needs a GPU" && return "$skipped"; fi
  if on_stand_in; then
    # The stand-in GPU's own checks replace compute-sanitizer. With late=1, the host also crashes if
    # it touches device memory.
    DETECTNET_V2_STAND_IN_GPU=late=1 gtest "${tests[@]}"
    return
  fi
  if ! tool=$(PATH=$PATH:/usr/local/cuda/bin command -v compute-sanitizer); then
    echo "compute-sanitizer is not installed" && return "$skipped"
  fi
  # API errors are not reported: cuDNN makes calls that it expects to fail, and we check our own.
  local sanitize=("$tool" --tool memcheck --report-api-errors no --error-exitcode 1)
  "${sanitize[@]}" "${tests[0]}" --gtest_filter='*Queue.Fence*/cuda_fp16' >probe.txt 2>&1 || true
  if grep -q 'Device not supported' probe.txt; then
    echo "compute-sanitizer does not support this device" && return "$skipped"
  fi
  gtest "${sanitize[@]}" "${tests[@]}"
}

# speed_script FLAG...: runs versus_pytorch.py on ResNet-18.
speed_script() {
  local steps=()
  if on_stand_in; then steps=(--steps 1); fi
  "$python" -u "$root/scripts/bench/versus_pytorch.py" --device "$device" "${steps[@]}" "$@" resnet18
}

stage_benchmark() {
  if ! command -v "$python"; then echo "there is no $python; set PYTHON" && return "$skipped"; fi
  speed_script --alone
}

convert_bccd() {
  local split
  for split in train test; do
    "$program" dataset_convert -d "specs/convert_$split.txt" -o "records/$split"
  done
}

stage_bccd() {
  if [[ ! -d $root/tests/bccd ]]; then echo "the archive has no BCCD data" && return "$skipped"; fi
  cp -r "$root"/tests/bccd/* .
  convert_bccd
  local floor=86 network=() speeds score
  # The full run would take hours without a real GPU, so train a pruned network for three epochs.
  on_real_gpu || floor=40 network=("${pruned_network[@]}" --set training_config.num_epochs=3)
  "$program" train -e specs/train.txt -r run --device "$device" --use_amp \
    --set extensions.recipe=MODERN "${network[@]}" | tee train.txt
  mapfile -t speeds < <(sed -n 's/.*Train Samples \/ sec: //p' train.txt | sort -n)
  score=$(sed -n 's/^Mean average_precision (in %): //p' train.txt | tail -n1)
  echo "mAP $score (at least $floor), at ${speeds[${#speeds[@]} / 2]} images/s (median)"
  ((${score%.*} >= floor))
}

stage_pytorch() {
  if on_stand_in; then echo "the stand-in has no speed to compare" && return "$skipped"; fi
  if ! "$python" -c 'import torch' 2>/dev/null; then
    echo "$python has no PyTorch; set PYTHON to one that does" && return "$skipped"
  fi
  speed_script --rounds 1
}
