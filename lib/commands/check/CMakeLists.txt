dnv2_module(commands/check USES base image model/backbones spec compute/device compute/runtime
    detect/targets detect/detector data/records data/loader report training/setup
    training/preflight commands/cli
  PRIVATE ${opencv})
