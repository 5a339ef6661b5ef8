#include "spec/settings.h"

#include <vector>

#include "base/files.h"
#include "spec/path_fields.h"
#include "spec/reflection.h"
#include "spec/resolved.h"

namespace dnv2::spec {
namespace {

using Settings = std::map<std::string, std::string>;

void add_settings(const Message& block, const std::string& prefix, Settings& settings);

// Adds one value of a field. `index` is -1 unless the field is a list.
void add_value(const Message& block, const FieldDescriptor& field, int index,
               const std::string& name, Settings& settings) {
  if (!is_block(field)) {
    google::protobuf::TextFormat::Printer printer;
    printer.SetUseUtf8StringEscaping(true);
    printer.PrintFieldValueToString(block, &field, index, &settings[name]);
    return;
  }
  const google::protobuf::Reflection& reflection = *block.GetReflection();
  add_settings(index < 0 ? reflection.GetMessage(block, &field)
                         : reflection.GetRepeatedMessage(block, &field, index),
               name + '.', settings);
}

void add_settings(const Message& block, const std::string& prefix, Settings& settings) {
  const google::protobuf::Reflection& reflection = *block.GetReflection();
  std::vector<const FieldDescriptor*> fields;
  reflection.ListFields(block, &fields);
  for (const FieldDescriptor* field : fields) {
    const std::string name = prefix + std::string(field->name());
    if (!field->is_repeated()) {
      add_value(block, *field, -1, name, settings);
      continue;
    }
    for (int i = 0; i < reflection.FieldSize(block, field); ++i) {
      if (field->is_map()) {
        const Message& entry = reflection.GetRepeatedMessage(block, field, i);
        add_value(entry, *field->message_type()->map_value(), -1,
                  fmt::format("{}[{}]", name, entry_key(entry)), settings);
      } else {
        add_value(block, *field, i, fmt::format("{}[{}]", name, i), settings);
      }
    }
  }
}

}  // namespace

Settings read_settings(const std::filesystem::path& file) {
  tao::Experiment spec = parse_resolved(read_text(file));
  if (spec.extensions().paths_relative_to_spec()) {
    for (const PathField& field : relative_paths(spec)) {
      field.make_absolute(real_path(file).parent_path());
    }
  }
  Settings settings;
  add_settings(spec, "", settings);
  return settings;
}

}  // namespace dnv2::spec
