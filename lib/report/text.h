// What TAO prints, in its form, since users' scripts read it. No text ends in a newline.
#pragma once

#include <optional>
#include <string>

#include "base/stopwatch.h"
#include "detect/metrics/metrics.h"
#include "model/graph/graph.h"

namespace dnv2::report {

// "1:02:03.456789". The hours go on past 24.
std::string format_duration(Seconds duration);

// The shortest text that reads back as the same number, as Python writes it: "50.0", "5e-06".
std::string format_number(double value);
std::string format_number(float value);

// A table of layers like Keras's, ending in the three counts of parameters.
std::string format_layers(const graph::Graph& graph);

// "Epoch 10/120" over a rule. In training it comes before format_evaluation().
std::string format_epoch_heading(int epoch, int max_epoch);

// The cost, the mAP, a table of APs and the median time for an image, after a blank line. Scoring
// files of detections has neither cost nor time, and then their lines are left out.
std::string format_evaluation(const detect::Metrics& metrics, std::optional<double> cost,
                              std::optional<Seconds> inference_time);

}  // namespace dnv2::report
