dnv2_module(commands/dataset_convert USES base spec data/records report commands/cli)
