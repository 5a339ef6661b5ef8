# The independent implementations that tests compare against, and the linters.
# scripts/test.sh and scripts/lint.sh create it in .env-tests/.
channels:
  - conda-forge
dependencies:
  - python=3.12
  - pytest=9
  - pytest-xdist=3
  - numpy=2
  - h5py=3
  - pillow=12
  - pytorch=2.13=cpu*
  - ruff=0.16
  - mypy=1.20
  - shellcheck=0.11
  # From 22 on, clang-tidy skips system headers, and is several times faster. It needs clang's own.
  - clang=22
  - clang-tools=22
  - clang-format=22
  - pip
  - pip:
      # conda-forge's TensorBoard and PyTorch disagree on protobuf.
      - tensorboard==2.20.*
      - onnx==1.*
      - onnxruntime==1.*
      - opencv-python-headless==4.*
      - safetensors==0.*
      - pycocotools==2.*
      - tensorrt-rtx-cu12-libs==1.*
      - tensorrt-rtx-cu12-bindings==1.*
