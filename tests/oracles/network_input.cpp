// network_input IMAGE WIDTH HEIGHT CHANNELS OUTPUT: the bytes that inference makes of an image.
#include <string>
#include <vector>

#include "base/files.h"
#include "infer/preprocess.h"

// NOLINTNEXTLINE(bugprone-exception-escape): the test shows the crash.
int main(int argc, char** argv) {
  using namespace dnv2;
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  const graph::FeatureShape input{std::stoi(arguments.at(3)),
                                  {std::stoi(arguments.at(1)), std::stoi(arguments.at(2))}};
  const std::vector<std::uint8_t> bytes = infer::to_network_input(
      infer::read_rgb(infer::list_images(arguments.at(0)).front()), input.size, input);
  write_file(arguments.at(4), std::string(bytes.begin(), bytes.end()));
}
