dnv2_module(commands/benchmark USES base image model/graph spec compute/runtime detect/targets
    data/loader training/setup training/preflight commands/cli)
