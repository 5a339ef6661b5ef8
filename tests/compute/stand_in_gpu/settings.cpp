#include "compute/stand_in_gpu/settings.h"

#include <fmt/format.h>

#include <cstdlib>
#include <map>
#include <sstream>
#include <string>

#include "compute/stand_in_gpu/launch.h"

namespace dnv2::stand_in {
namespace {

Settings parse_settings(const char* text) {
  Settings parsed;
  const std::map<std::string, int*> by_name{{"gpus", &parsed.gpus},
                                            {"sm_version", &parsed.sm_version},
                                            {"memory_mib", &parsed.memory_mib},
                                            {"threads", &parsed.threads},
                                            {"late", &parsed.late},
                                            {"seed", &parsed.seed},
                                            {"shrink_to_mib", &parsed.shrink_to_mib},
                                            {"fail_capture", &parsed.fail_capture},
                                            {"break_sum", &parsed.break_sum},
                                            {"spoil_narrow_sums", &parsed.spoil_narrow_sums},
                                            {"skip_wait", &parsed.skip_wait},
                                            {"report", &parsed.report}};
  std::istringstream items(text ? text : "");
  for (std::string name; std::getline(items, name, '='); items.ignore()) {
    if (!by_name.contains(name) || !(items >> *by_name.at(name))) {
      fail(fmt::format("{:?} is not a setting with a number", name));
    }
  }
  return parsed;
}

}  // namespace

const Settings& settings() {
  static const Settings parsed = parse_settings(std::getenv("DETECTNET_V2_STAND_IN_GPU"));
  return parsed;
}

}  // namespace dnv2::stand_in
