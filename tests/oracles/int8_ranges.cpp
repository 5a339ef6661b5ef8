// int8_ranges FILE: prints the range that each method of calibration gives a file of float32.
#include <fmt/format.h>

#include <cstring>
#include <exception>
#include <iostream>
#include <vector>

#include "base/files.h"
#include "commands/export/histogram.h"

int main(int argc, char** argv) try {
  if (argc != 2) return 2;
  const std::string bytes = dnv2::read_file(argv[1]);
  std::vector<float> values(bytes.size() / sizeof(float));
  std::memcpy(values.data(), bytes.data(), bytes.size());
  dnv2::exporter::MagnitudeHistogram histogram;
  histogram.add(values);
  fmt::println("{} {} {}", histogram.largest(), histogram.least_error_range(),
               histogram.entropy_range());
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
