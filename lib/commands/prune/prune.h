// The prune command.
#pragma once

#include <filesystem>
#include <optional>

#include "commands/prune/ranking.h"
#include "report/status_log.h"

namespace dnv2::prune {

struct Request {
  std::filesystem::path model;
  std::filesystem::path output;  // the pruned model's path; ".hdf5" is appended if missing
  Criteria criteria;
  double threshold = 0.1;
  std::optional<double> target_compute;  // fraction of multiply-adds to keep; overrides `threshold`
};

struct Result {
  graph::Graph before;
  graph::Graph after;
  double threshold = 0;
  std::filesystem::path output;
};

Result prune_model(const Request& request);

// Prints each convolution's size before and after, and adds the totals to the status log.
void print_result(const Request& request, const Result& result, report::StatusLog& status);

}  // namespace dnv2::prune
