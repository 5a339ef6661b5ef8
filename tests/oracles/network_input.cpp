// network_input IMAGE WIDTH HEIGHT CHANNELS OUTPUT: writes inference's input bytes for an image.
#include "image/network_input.h"

#include <exception>
#include <iostream>
#include <string>
#include <vector>

#include "base/files.h"

int main(int argc, char** argv) try {
  using namespace dnv2;
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  const Size input{std::stoi(arguments.at(1)), std::stoi(arguments.at(2))};
  const std::vector<std::uint8_t> bytes =
      image::to_network_input(image::read_rgb(image::list_images(arguments.at(0)).front()), input,
                              input, std::stoi(arguments.at(3)));
  write_file(arguments.at(4), std::string(bytes.begin(), bytes.end()));
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
