#include "spec/source.h"

#include "spec/spec_diagnostics.h"

namespace dnv2::spec {

Location Source::locate(std::string_view path) const {
  for (; !path.empty(); path = parent_path(path)) {
    if (const auto found = fields.find(path); found != fields.end()) return found->second;
  }
  return {.file = file};
}

}  // namespace dnv2::spec
