dnv2_module(commands/init USES base image model/graph model/backbones model/io model/pretrained
    spec data/labels data/layout data/records report commands/cli
  PRIVATE utf8proc::utf8proc)
