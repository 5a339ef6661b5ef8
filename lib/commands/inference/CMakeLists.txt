dnv2_module(commands/inference USES base image spec compute/device compute/runtime detect/boxes
    detect/detector report commands/cli
  PRIVATE ${opencv})
