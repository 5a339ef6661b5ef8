#include "fuzz/targets/targets.h"
namespace dnv2::fuzz {
Target labels_target() { return {"labels", nullptr, nullptr}; }
}  // namespace dnv2::fuzz
