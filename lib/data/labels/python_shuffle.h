// Reproduces Python's random.shuffle() after random.seed(42), which orders TAO's records.
#pragma once

#include <random>
#include <span>
#include <string>

namespace dnv2::data {

// Shuffles as Python does. Successive shuffles continue one stream of random numbers.
class PythonShuffle {
 public:
  PythonShuffle();

  void operator()(std::span<std::string> items);

 private:
  std::mt19937 engine_;
};

}  // namespace dnv2::data
