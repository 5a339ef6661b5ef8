#include "spec/binder.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "base/text.h"

namespace dnv2::spec {
namespace {

// Limits "did you mean" searches, which are slow. Far fewer errors than this are ever listed.
constexpr int kMostGuesses = 1000;

const FieldDescriptor* find_field(const Target& target, std::string_view name) {
  return target.message->GetDescriptor()->FindFieldByName(name);
}

// Returns the nearest block, from `target` outwards, that has a field of this name, or null.
const Target* find_owner(const Target& target, std::string_view name) {
  const Target* owner = &target;
  while (owner != nullptr && find_field(*owner, name) == nullptr) owner = owner->outer;
  return owner;
}

void remove_earlier_entry(Message& message, const FieldDescriptor& map, std::string_view key) {
  const auto& reflection = *message.GetReflection();
  const int last = reflection.FieldSize(message, &map) - 1;
  for (int i = 0; i < last; ++i) {
    if (entry_key(reflection.GetRepeatedMessage(message, &map, i)) != key) continue;
    reflection.SwapElements(&message, &map, i, last);
    reflection.RemoveLast(&message, &map);
    return;
  }
}

bool is_octal(std::string_view value, const FieldDescriptor& field) {
  return !is_text(field) && value.size() > 2 && value.front() == '0' &&
         std::ranges::all_of(value, absl::ascii_isdigit);
}

class Binder {
 public:
  Binder(bool lacks_brace, Quotes quotes) : lacks_brace_(lacks_brace), quotes_(quotes) {}

  void bind(const std::vector<Entry>& entries, const Target& target) {
    for (const Entry& entry : entries) {
      const Target* owner = find_owner(target, entry.name);
      if (owner == &target) {
        bind_field(entry, target);
      } else if (owner != nullptr && lacks_brace_) {
        report_missing_brace(entry, target);
        bind_field(entry, *owner);
      } else {
        reject_unknown(entry, target);
      }
    }
  }

  bool found_missing_brace() const { return found_missing_brace_; }

 private:
  // Reports a missing } just before `entry`, which is a field of an enclosing block.
  void report_missing_brace(const Entry& entry, const Target& target) {
    if (std::exchange(found_missing_brace_, true)) return;
    target.ref.error_at(entry.where, fmt::format("a }} is missing before {}", entry.name));
  }

  void reject_unknown(const Entry& entry, const Target& target) {
    if (++unknown_fields_ > kMostGuesses) {
      return target.ref.error_at(entry.where, "unknown field " + entry.name);
    }
    if (entry.form != Entry::Form::kUnreadable) {
      target.ref.error_at(entry.where, explain_unknown_field(entry.name, target));
    }
    const auto meant = closest_match(entry.name, field_names(*target.message->GetDescriptor()));
    if (!meant) return;
    const FieldRef ref = member_ref(target.ref, *find_field(target, *meant));
    if (!ref.is_written()) ref.mark_invalid();
  }

  void bind_field(const Entry& entry, const Target& target) {
    const FieldDescriptor& field = *find_field(target, entry.name);
    const FieldRef ref = member_ref(target.ref, field);
    if (entry.form == Entry::Form::kUnreadable) return ref.mark_invalid();
    if (entry.in_list && !field.is_repeated()) {
      if (ref.is_valid()) ref.reject(entry.where, "takes one value, not a list");
      return;
    }
    if (is_block(field) != (entry.form == Entry::Form::kBlock)) {
      return reject_value(entry, field, ref);
    }
    record(entry, field, target);

    const auto& reflection = *target.message->GetReflection();
    if (field.is_map()) {
      bind_map_entry(entry, field, target);
    } else if (!is_block(field)) {
      if (!store(entry, field, *target.message)) reject_value(entry, field, ref);
      if (is_octal(entry.value, field)) {
        ref.warning("{} is read as an octal number; remove the leading 0", entry.value);
      }
      if (field.options().debug_redact()) reflection.ClearField(target.message, &field);
    } else if (field.is_repeated()) {
      const FieldRef element = ref[reflection.FieldSize(*target.message, &field)];
      bind(entry.children, {reflection.AddMessage(target.message, &field), element, &target});
    } else {
      bind(entry.children, {reflection.MutableMessage(target.message, &field), ref, &target});
    }
  }

  // Records the entry's location, and warns if it overwrites an earlier value.
  void record(const Entry& entry, const FieldDescriptor& field, const Target& target) const {
    const auto& reflection = *target.message->GetReflection();
    const FieldRef ref = member_ref(target.ref, field);
    const bool is_repeat = ref.is_written();
    if (!is_repeat || !(field.is_repeated() || is_block(field))) ref.written_at(entry.where);
    if (field.is_map()) return;
    if (field.is_repeated()) {
      ref[reflection.FieldSize(*target.message, &field)].written_at(entry.where);
    } else if (is_repeat && !is_block(field)) {
      ref.warning("is set more than once; the last value counts");
    }

    const auto* choice = field.real_containing_oneof();
    if (choice == nullptr) return;
    const auto* previous = reflection.GetOneofFieldDescriptor(*target.message, choice);
    if (previous == nullptr || previous == &field) return;
    (target.ref / previous->name()).forget();
    ref.warning("replaces {}, since only one of them can be set", previous->name());
  }

  void bind_map_entry(const Entry& entry, const FieldDescriptor& map, const Target& target) {
    const FieldRef table = target.ref / map.name();
    Message& added = *target.message->GetReflection()->AddMessage(target.message, &map);
    // Read a map entry's key first, since the paths of the entry's other fields contain it.
    for (const Entry& child : entry.children) {
      if (child.name == "key") store(child, *map.message_type()->map_key(), added);
    }
    const std::string key = entry_key(added);
    const FieldRef ref = table[key];
    const bool is_repeat = ref.is_written();
    ref.forget();
    ref.written_at(entry.where);
    bind(entry.children, {&added, ref, &target});

    if (key.empty()) {
      (ref / "key").error("must be set");
      table.mark_invalid();
    } else if (is_repeat) {
      remove_earlier_entry(*target.message, map, key);
      ref.warning("is listed more than once; the last entry counts");
    }
  }

  bool store(const Entry& entry, const FieldDescriptor& field, Message& message) const {
    const bool is_quoted = entry.value.starts_with('"') || entry.value.starts_with('\'');
    if (is_text(field) && !is_quoted && quotes_ == Quotes::kOptional) {
      return parse_field_value(fmt::format("\"{}\"", absl::CEscape(entry.value)), field, message);
    }
    return parse_field_value(entry.value, field, message);
  }

  static void reject_value(const Entry& entry, const FieldDescriptor& field, const FieldRef& ref) {
    std::string found = fmt::format("{:.80}", entry.value);
    if (field.options().debug_redact()) found = "something else";
    if (entry.value.empty()) found = "no value";
    if (!is_text(field) && !field.is_repeated() && absl::StrContains(entry.value, ',')) {
      found += ". Write numbers with a decimal point, and with no comma";
    }
    if (entry.form == Entry::Form::kBlock) found = "a block";
    ref.reject(entry.where, fmt::format("expected {}; found {}", expected_value(field), found));
  }

  bool lacks_brace_;
  Quotes quotes_;
  bool found_missing_brace_ = false;
  int unknown_fields_ = 0;
};

}  // namespace

void bind_tree(const SyntaxTree& tree, const Target& target, Quotes quotes) {
  Binder binder(tree.unclosed_block.has_value(), quotes);
  binder.bind(tree.entries, target);
  if (tree.unclosed_block && !binder.found_missing_brace()) {
    target.ref.error_at(*tree.unclosed_block, "this block is never closed; a } is missing");
  }
  // An extra } misplaces the later fields. Skip validation, which would report them as missing.
  if (tree.has_extra_brace) target.ref.mark_invalid();
}

std::string explain_unknown_field(std::string_view name, const Target& target) {
  const std::vector<std::string> names = field_names(*target.message->GetDescriptor());
  std::string remedy = did_you_mean(name, names);
  for (const Target* block = &target; block != nullptr; block = block->outer) {
    const auto home = find_block_with_field(*block->message->GetDescriptor(), name);
    if (!home) continue;
    const std::string path = (home->empty() ? block->ref : block->ref / *home).path();
    remedy += fmt::format("{} it belongs {}", remedy.empty() ? ";" : " Otherwise",
                          path.empty() ? "at the top level" : "in " + path);
    break;
  }
  if (remedy.empty() && !names.empty()) {
    remedy = fmt::format("; the fields here are {}", fmt::join(names, ", "));
  }
  return fmt::format("unknown field {}{}", name, remedy);
}

}  // namespace dnv2::spec
