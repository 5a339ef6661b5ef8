#include "distributed/comm/schedule.h"

#include <fmt/format.h>

#include <array>

namespace dnv2::comm {

std::string Call::text() const {
  constexpr std::array kNames = {"the comparison of inputs",
                                 "the sharing of the checkpoint",
                                 "the rendezvous of the devices",
                                 "the probe",
                                 "the confirmation of the probe",
                                 "the sharing of the image cache",
                                 "the comparison of plans",
                                 "gradient bucket",
                                 "the vote",
                                 "the last report",
                                 "the merging of statistics",
                                 "the merging of scores",
                                 "the wait for the save",
                                 "the comparison of weights",
                                 "the farewell"};
  const char* name = kNames.at(static_cast<std::size_t>(collective));
  if (collective < Collective::kGradients) return fmt::format("{} at start-up", name);
  if (collective > Collective::kGradients) return fmt::format("{} of step {}", name, step);
  return fmt::format("{} {} of step {}", name, bucket, step);
}

}  // namespace dnv2::comm
