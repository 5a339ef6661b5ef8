dnv2_module(commands/prune USES base model/graph model/io spec report commands/cli)
