dnv2_module(commands/export USES base image model/graph model/io spec compute/device
    compute/runtime detect/detector data/calibration report commands/cli
  PRIVATE ${json} ${opencv})
