// Where the time of a step goes, as text. No text ends in a newline.
#pragma once

#include <span>
#include <string>

#include "compute/runtime/program.h"

namespace dnv2::benchmark {

// A row for each kind of operation, slowest first, from a step that was timed operation by
// operation. Then the mean of the steps that ran freely, and their wait for the loader.
std::string format_time_table(std::span<const runtime::Timing> timings, Seconds step,
                              Seconds waiting);

// A row for each operation, in their order.
std::string format_operations(std::span<const runtime::Timing> timings);

}  // namespace dnv2::benchmark
