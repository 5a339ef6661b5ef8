dnv2_module(commands/calibration_tensorfile USES base spec compute/device data/calibration report
    commands/cli)
