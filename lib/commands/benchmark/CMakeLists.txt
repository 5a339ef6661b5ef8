dnv2_module(commands/benchmark USES base image model/graph model/io spec compute/runtime
    detect/targets data/loader report training/setup training/preflight commands/cli)
