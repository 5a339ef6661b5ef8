#include "spec/changes.h"

#include <absl/strings/str_split.h>
#include <google/protobuf/util/message_differencer.h>

#include "spec/resolved.h"

namespace dnv2::spec {

std::vector<std::string> list_changes(const std::string& before, const std::string& after) {
  std::string report;
  google::protobuf::util::MessageDifferencer differencer;
  differencer.ReportDifferencesToString(&report);
  differencer.Compare(parse_resolved(before), parse_resolved(after));
  return absl::StrSplit(report, '\n', absl::SkipEmpty());
}

}  // namespace dnv2::spec
