dnv2_module(commands/evaluate USES base model/io spec compute/device detect/targets detect/detector
    data/labels data/layout data/records data/loader evaluation report commands/cli)
