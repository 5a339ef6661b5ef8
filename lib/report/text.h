// Formats output exactly as TAO does, since users' scripts parse it. No result ends in a newline.
#pragma once

#include <optional>
#include <string>

#include "base/stopwatch.h"
#include "detect/metrics/metrics.h"
#include "model/graph/graph.h"

namespace dnv2::report {

// Formats a duration as "1:02:03.456789". The hours may exceed 24.
std::string format_duration(Seconds duration);
std::string format_whole_seconds(Seconds duration);  // as "1:02:03"

// Returns the shortest text that reads back as the same number, as in Python: "50.0", "5e-06".
std::string format_number(double value);
std::string format_number(float value);

// Returns a Keras-style table of layers, ending with the three parameter counts.
std::string format_layers(const graph::Graph& graph);
// Prints that table or, in a brief log, only the network's size.
void print_network(const graph::Graph& graph);

// Returns an underlined heading such as "Epoch 10/120", which training prints before a validation.
std::string format_epoch_heading(int epoch, int max_epoch);

// Returns a blank line, the cost, the mAP, a table of APs and the median time per image. The cost
// and time are omitted if absent, as they are when detections are read from files.
std::string format_evaluation(const detect::Metrics& metrics, std::optional<double> cost,
                              std::optional<Seconds> inference_time);

}  // namespace dnv2::report
