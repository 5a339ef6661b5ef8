dnv2_module(commands/init USES base image spec data/labels data/records report commands/cli)
