#!/usr/bin/env bash
# Draws a small labelled dataset, then writes its specs, trains, evaluates, runs inference and exports,
# printing each command. It fails if the held-out frames score under 80 mAP.
#
#   scripts/demo.sh [--work FOLDER] [--device auto|cuda|cpu] [--use_amp]
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
build=${BUILD_DIR:-$root/build}
work=$build/demo
device=()
amp=()
while (($#)); do
  case $1 in
    --work) work=${2:?needs a folder} && shift ;;
    --device) device=(--device "${2:?needs auto, cuda or cpu}") && shift ;;
    --use_amp) amp=(--use_amp) ;;
    *) echo "usage: $0 [--work FOLDER] [--device auto|cuda|cpu] [--use_amp]" >&2 && exit 2 ;;
  esac
  shift
done

# An unpacked release archive already has the program. A checkout has to build it.
if [[ -x $root/bin/detectnet_v2 ]]; then
  PATH=$root/bin:$PATH
else
  "$root/scripts/setup.sh"
  PATH=$(cd "$build/bin" && pwd):$PATH
fi

show() {
  printf '\n$ %s\n' "$*"
  "$@"
}

# Only a folder that an earlier demo made is cleared.
if [[ -e $work/.demo ]]; then
  rm -rf "$work"/{data,project,run,samples,detections,deploy}
elif [[ -d $work && -n $(ls -A "$work") ]]; then
  echo "$work is not empty; give --work a new folder" >&2
  exit 2
fi
mkdir -p "$work"
touch "$work/.demo"
show cd "$work"

show draw_demo_data data 508
mkdir samples
mv data/{images,labels}/00050[0-7].* samples
show detectnet_v2 init --data data -o project
show detectnet_v2 train -e project/train.txt -r run --set training_config.num_epochs=8 \
  "${device[@]}" "${amp[@]}"
show detectnet_v2 evaluate -e project/train.txt -m run/weights/model.hdf5 "${device[@]}" |
  tee evaluation.txt

show detectnet_v2 inference -e project/inference.txt -m run/weights/model.hdf5 -i samples \
  -r detections "${device[@]}"
show detectnet_v2 export -m run/weights/model.hdf5 -o deploy/model.onnx --gen_ds_config "${device[@]}"

score=$(sed -n 's/^Mean average_precision (in %): //p' evaluation.txt)
cat <<EOF

mAP $score on the held-out frames. In $PWD:
  run/         the model, report.html and the TensorBoard events
  detections/  new frames with their boxes drawn
  deploy/      the ONNX model and its DeepStream config
EOF
((${score%.*} >= 80))
