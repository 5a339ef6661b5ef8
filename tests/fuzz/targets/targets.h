// The readers that are fuzzed, each as a function of bytes. CONTRIBUTING.md#fuzzing says how to run
// them.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace dnv2::fuzz {

struct Target {
  std::string_view name;
  // Wraps the input in what its format needs, such as a checksum, and reads it. It may throw
  // InputError; any other exception is a finding.
  void (*read)(std::string_view input);
  // Returns valid inputs for the fuzzer to start from.
  std::vector<std::string> (*seeds)();
};

Target images_target();
Target labels_target();
Target records_target();
Target checkpoints_target();
Target model_graphs_target();
Target safetensors_target();

std::vector<Target> all_targets();

// Runs a target on an input, and returns false if the reader refuses it.
bool accepts(const Target& target, std::string_view input);

// Checks a property that a reader guarantees for accepted input. Throws std::logic_error if not.
void require(bool is_kept, const char* promise);

// Writes a file, quickly and not durably, in a folder that lasts as long as the process.
std::filesystem::path scratch_file(std::string_view name, std::string_view content);

}  // namespace dnv2::fuzz
