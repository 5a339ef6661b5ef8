dnv2_module(commands/export USES base image model/graph model/io spec compute/device
    compute/runtime detect/targets detect/boxes detect/metrics detect/detector data/records
    data/calibration evaluation report commands/cli
  PRIVATE ${json} ${opencv})
