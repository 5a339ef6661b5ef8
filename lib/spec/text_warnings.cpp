#include <absl/strings/ascii.h>
#include <absl/strings/match.h>

#include <algorithm>
#include <string_view>
#include <vector>

#include "spec/rules.h"

namespace dnv2::spec {
namespace {

using absl::StrContains;

// Detects a Windows path. A backslash among slashes is more likely a glob escape, so it is allowed.
bool is_windows_path(std::string_view text) {
  const bool has_drive =
      text.size() > 2 && absl::ascii_isalpha(text[0]) && text.substr(1).starts_with(":/");
  return has_drive || (StrContains(text, '\\') && !StrContains(text, '/'));
}

void warn_about_text(std::string_view text, const FieldRef& at) {
  if (std::ranges::any_of(text, absl::ascii_iscntrl)) {
    at.warning("{:?} holds a control character, since a backslash starts an escape; use /", text);
  } else if (is_windows_path(text)) {
    at.warning("{:?} looks like a Windows path; give this machine's, with / between folders", text);
  } else if (text.starts_with("~/") || (text.starts_with('$') && StrContains(text, '/'))) {
    at.warning("only a shell would expand the {} in {:?}; write the path out", text.front(), text);
  } else if (StrContains(text, "\u00a0")) {
    at.warning("{:?} holds a non-breaking space, which does not match a plain one", text);
  } else if (absl::StripAsciiWhitespace(text) != text) {
    at.warning("{:?} starts or ends with a space, which counts as a part of it", text);
  }
}

void warn_about_element(const Message& block, const FieldDescriptor& list, int index,
                        const FieldRef& at) {
  const auto& read = *block.GetReflection();
  if (is_text(list)) return warn_about_text(read.GetRepeatedString(block, &list, index), at[index]);
  if (!is_block(list)) return;
  const Message& element = read.GetRepeatedMessage(block, &list, index);
  warn_about_texts(element, list.is_map() ? at[entry_key(element)] : at[index]);
}

}  // namespace

void warn_about_texts(const Message& block, const FieldRef& at) {
  const auto& read = *block.GetReflection();
  std::vector<const FieldDescriptor*> fields;
  read.ListFields(block, &fields);
  for (const FieldDescriptor* field : fields) {
    if (!field->options().GetExtension(tao::rule).no_effect().empty()) continue;
    const FieldRef ref = member_ref(at, *field);
    if (field->is_repeated()) {
      for (int i = 0; i < read.FieldSize(block, field); ++i)
        warn_about_element(block, *field, i, ref);
    } else if (is_block(*field)) {
      warn_about_texts(read.GetMessage(block, field), ref);
    } else if (is_text(*field)) {
      warn_about_text(read.GetString(block, field), ref);
    }
  }
}

}  // namespace dnv2::spec
