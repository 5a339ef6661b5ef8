dnv2_module(commands/init USES base image model/backbones spec data/labels data/records report
    commands/cli)
