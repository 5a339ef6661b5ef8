dnv2_module(commands/train USES base spec compute/backend_choice distributed/launch training/loop
    commands/cli)
