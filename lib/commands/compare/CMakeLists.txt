dnv2_module(commands/compare USES base model/graph model/io spec report commands/cli)
