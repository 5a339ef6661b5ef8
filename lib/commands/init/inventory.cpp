#include "commands/init/inventory.h"

#include <algorithm>
#include <array>
#include <queue>
#include <system_error>

#include "base/paths.h"
#include "base/text.h"
#include "data/labels/formats.h"
#include "data/labels/yolo.h"
#include "image/image.h"

namespace dnv2::init {
namespace {

namespace fs = std::filesystem;

// Returns whether to skip a file or folder. KITTI's calib folders hold text files, but no labels.
bool is_clutter(const std::string& name) {
  constexpr std::array kNames = {"__MACOSX",   "$RECYCLE.BIN", "System Volume Information",
                                 "lost+found", "@eaDir",       "calib"};
  return name.starts_with('.') || std::ranges::count(kNames, name) > 0;
}

void add_file(Inventory& inventory, const fs::path& folder, const fs::path& name) {
  const std::string extension = lower_extension(name);
  if (image::has_any_image_extension(name)) inventory.images[folder].insert(name.stem());
  const fs::path file = (folder / name).lexically_normal();
  if (data::has_yaml_extension(name) || is_class_list(name)) inventory.class_files.push_back(file);
  const auto format =
      std::ranges::find(data::label_formats(), extension, &data::LabelFormat::extension);
  if (format == data::label_formats().end()) return;
  inventory.label_files[format->extension][folder].insert(name.stem());
  if (!format->has_file_per_image()) inventory.list_files.push_back(file);
}

}  // namespace

bool is_class_list(const fs::path& file) {
  const std::string name = ascii_lower(file.filename().string());
  return name == "classes.txt" || name == "labels.txt" || name.ends_with(".names") ||
         name.ends_with(".labels");
}

bool is_within(const fs::path& path, const fs::path& folder) {
  const fs::path way = path.lexically_relative(folder);
  return !way.empty() && *way.begin() != "..";
}

Inventory take_inventory(const fs::path& root) {
  Inventory inventory{.root = root};
  for (const data::LabelFormat& format : data::label_formats())
    inventory.label_files[format.extension];
  std::set<fs::path> visited;  // guards against cycles of symbolic links
  std::queue<fs::path> folders;
  for (folders.emplace("."); !folders.empty(); folders.pop()) {
    const fs::path& folder = folders.front();
    if (!visited.insert(fs::canonical(root / folder)).second) continue;
    for (const std::string& name : list_folder(root / folder)) {
      if (is_clutter(name)) continue;
      if (std::error_code ignored; fs::is_directory(root / folder / name, ignored)) {
        folders.push((folder / name).lexically_normal());
      } else {
        add_file(inventory, folder, name);
      }
    }
  }
  return inventory;
}

}  // namespace dnv2::init
