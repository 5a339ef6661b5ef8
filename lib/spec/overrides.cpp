// Implements apply_override(), for --set PATH=VALUE.
#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>

#include <span>
#include <string>
#include <utility>
#include <vector>

#include "base/text.h"
#include "spec/binder.h"
#include "spec/rules.h"
#include "spec/syntax.h"

namespace dnv2::spec {
namespace {

using Steps = std::span<const std::string_view>;

// Returns the position of the first of `letters` that is outside quotes, so that a class's name may
// hold any of them. A quote opens only at the start of a subscript, as in `["a=b"]`.
std::size_t find_unquoted(std::string_view text, std::string_view letters) {
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (letters.find(text[i]) != letters.npos) return i;
    if ((text[i] == '"' || text[i] == '\'') && (i == 0 || text[i - 1] == '[')) {
      const std::size_t closing = text.find(std::string{text[i], ']'}, i + 1);
      if (closing != text.npos) i = closing;
    }
  }
  return text.npos;
}

// Splits a path like `a.b[0].c["x y"]` into names, indices and keys. Empty if it is malformed.
std::vector<std::string_view> split_path(std::string_view path) {
  std::vector<std::string_view> steps;
  while (!path.empty()) {
    const bool is_subscript = path.starts_with('[');
    if (is_subscript || (path.starts_with('.') && !steps.empty())) path.remove_prefix(1);
    const std::size_t end = find_unquoted(path, is_subscript ? "]" : ".[");
    if (end == 0 || path.empty() || (is_subscript && end == std::string_view::npos)) return {};
    std::string_view step = path.substr(0, end);
    path.remove_prefix(step.size() + (is_subscript ? 1 : 0));
    const bool is_quoted = step.starts_with('"') || step.starts_with('\'');
    if (is_quoted && step.size() > 2 && step.ends_with(step.front())) {
      step = step.substr(1, step.size() - 2);
    }
    steps.push_back(step);
  }
  return steps;
}

// Returns the map entry with this key, preferring exact letter case, or adds one. A new entry of
// classwise_bbox_handler_config starts as a copy of the "default" entry, which applied until now.
Message& entry_for_key(Message& message, const FieldDescriptor& map, std::string_view key) {
  const auto& reflection = *message.GetReflection();
  Message* entry = nullptr;
  const Message* fallback = nullptr;
  for (int i = 0; i < reflection.FieldSize(message, &map); ++i) {
    Message* candidate = reflection.MutableRepeatedMessage(&message, &map, i);
    if (entry_key(*candidate) == key) return *candidate;
    if (ascii_lower(entry_key(*candidate)) == ascii_lower(key)) entry = candidate;
    if (ascii_lower(entry_key(*candidate)) == kDefaultHandler) fallback = candidate;
  }
  if (entry != nullptr) return *entry;
  entry = reflection.AddMessage(&message, &map);
  if (fallback && map.name() == "classwise_bbox_handler_config") entry->CopyFrom(*fallback);
  entry->GetReflection()->SetString(entry, map.message_type()->map_key(), std::string(key));
  return *entry;
}

class Override {
 public:
  Override(Location where, std::string_view value, Diagnostics& diagnostics)
      : where_(std::move(where)), value_(value), diagnostics_(diagnostics) {}

  // Applies the override at the path `steps`, which starts with the name of a field of `target`.
  void apply(const Target& target, Steps steps) {
    const FieldDescriptor* field = target.message->GetDescriptor()->FindFieldByName(steps.front());
    if (field == nullptr) return fail(explain_unknown_field(steps.front(), target));
    apply_to_field(target, *field, steps.subspan(1));
  }

 private:
  void fail(std::string message) { diagnostics_.error(where_, std::move(message)); }

  void apply_to_field(const Target& target, const FieldDescriptor& field, Steps rest) {
    if (rest.empty()) return replace_field(target, field);
    if (field.is_map()) return apply_to_map(target, field, rest);
    if (field.is_repeated()) return apply_to_list(target, field, rest);
    if (!is_block(field)) return fail(fmt::format("{} is not a block", field.name()));
    Message* block = target.message->GetReflection()->MutableMessage(target.message, &field);
    apply(enter(block, member_ref(target.ref, field), target), rest);
  }

  Target enter(Message* block, const FieldRef& ref, const Target& outer) const {
    if (!ref.is_written()) ref.written_at(where_);
    return {block, ref, &outer};
  }

  void apply_to_map(const Target& target, const FieldDescriptor& map, Steps steps) {
    Message& entry = entry_for_key(*target.message, map, steps.front());
    const FieldRef ref = (target.ref / map.name())[entry_key(entry)];
    // Skips an optional "value" step, which users copy from the file's syntax for maps.
    const Steps rest = steps.subspan(steps.size() > 1 && steps[1] == "value" ? 2 : 1);
    apply_to_field(enter(&entry, ref, target), *map.message_type()->map_value(), rest);
  }

  void apply_to_list(const Target& target, const FieldDescriptor& list, Steps steps) {
    const auto& reflection = *target.message->GetReflection();
    const int size = reflection.FieldSize(*target.message, &list);
    int index = 0;
    if (!absl::SimpleAtoi(steps.front(), &index) || index < 0 || index > size) {
      return fail(fmt::format("{0} is a list of {1}; give an index, as in {0}[0], or [{1}] to add",
                              list.name(), size));
    }
    const Steps rest = steps.subspan(1);
    if (!is_block(list)) {
      if (!rest.empty()) return fail(fmt::format("{} is not a list of blocks", list.name()));
      return replace_element(target, list, index);
    }
    Message* block = index == size
                         ? reflection.AddMessage(target.message, &list)
                         : reflection.MutableRepeatedMessage(target.message, &list, index);
    const FieldRef ref = (target.ref / list.name())[index];
    if (!rest.empty()) return apply(enter(block, ref, target), rest);
    block->Clear();
    ref.forget();
    fill_block(enter(block, ref, target));
  }

  void replace_field(const Target& target, const FieldDescriptor& field) {
    const auto& reflection = *target.message->GetReflection();
    reflection.ClearField(target.message, &field);
    if (const auto* choice = field.real_containing_oneof()) {
      reflection.ClearOneof(target.message, choice);
    }
    member_ref(target.ref, field).forget();
    const bool is_list = field.is_repeated() && value_.starts_with('[');
    bind_tree(is_list || is_block(field) ? parse_as(field.name()) : verbatim(field), target,
              Quotes::kOptional);
  }

  // Replaces a list element by appending and swapping, since protobuf's parser can only append.
  void replace_element(const Target& target, const FieldDescriptor& list, int index) {
    const auto& reflection = *target.message->GetReflection();
    const int size = reflection.FieldSize(*target.message, &list);
    bind_tree(verbatim(list), target, Quotes::kOptional);
    if (index == size || reflection.FieldSize(*target.message, &list) == size) return;
    reflection.SwapElements(target.message, &list, index, size);
    reflection.RemoveLast(target.message, &list);
    (target.ref / list.name())[index].written_at(where_);
  }

  void fill_block(const Target& block) {
    SyntaxTree tree = parse_as("block");
    if (tree.entries.size() != 1 || tree.entries.front().form != Entry::Form::kBlock) {
      return block.ref.reject(where_, "expected a block in braces");
    }
    tree.entries = std::vector(std::move(tree.entries.front().children));
    bind_tree(tree, block, Quotes::kOptional);
  }

  SyntaxTree parse_as(std::string_view name) const {
    return parse_syntax(fmt::format("{}: {}", name, value_), where_, diagnostics_);
  }

  // Wraps the value in a tree without tokenizing it, so that a path may hold any character.
  SyntaxTree verbatim(const FieldDescriptor& field) const {
    return {.entries = {{.name = std::string(field.name()), .where = where_, .value = value_}}};
  }

  Location where_;
  std::string value_;
  Diagnostics& diagnostics_;
};

}  // namespace

void apply_override(std::string_view assignment, Message& spec, SpecDiagnostics& diagnostics) {
  const std::size_t equals = find_unquoted(assignment, "=");
  const std::string_view path = absl::StripAsciiWhitespace(assignment.substr(0, equals));
  const Location where{.file = fmt::format("--set {}", path)};
  const std::vector<std::string_view> steps = split_path(path);
  if (equals == std::string_view::npos || steps.empty()) {
    diagnostics.error(where, "expected PATH=VALUE, as in training_config.num_epochs=5");
    return;
  }
  const std::string_view value = absl::StripAsciiWhitespace(assignment.substr(equals + 1));
  Override(where, value, diagnostics).apply({&spec, FieldRef(diagnostics)}, steps);
}

}  // namespace dnv2::spec
