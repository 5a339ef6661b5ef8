dnv2_module(commands/inference USES base image spec compute/device detect/boxes detect/detector
    report commands/cli
  PRIVATE ${opencv} pugixml::pugixml)
