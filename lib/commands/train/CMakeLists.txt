dnv2_module(commands/train USES base spec compute/backend_choice distributed/launch report
    training/loop commands/cli)
