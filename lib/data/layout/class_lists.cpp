// Chooses the lists that name the classes of numbered labels.

#include <algorithm>
#include <iterator>
#include <tuple>

#include "data/layout/evidence.h"

namespace dnv2::layout {
namespace {

// Returns whether two lists give the same name to each number that both have.
bool lists_agree(const ClassFile& a, const ClassFile& b) {
  return std::ranges::all_of(a.description.names, [&](const auto& entry) {
    const auto other = b.description.names.find(entry.first);
    return other == b.description.names.end() || other->second == entry.second;
  });
}

}  // namespace

void choose_class_files(spec::Folder& folder, const std::set<fs::path>& describing,
                        const Inventory& inventory) {
  std::map<fs::path, std::vector<const ClassFile*>> in_folder;
  std::vector<const ClassFile*> all;
  const auto is_own = [&](const ClassFile& file) {
    static const std::set<fs::path> stock = {"coco",     "coco80",     "voc",
                                             "imagenet", "openimages", "9k"};
    const bool is_usable = !file.description.names.empty() ||
                           !data::has_yaml_extension(file.path) || file.path.stem() == "data";
    return describing.contains(file.path) ||
           (is_usable && file.description.train.empty() && !stock.contains(file.path.stem()));
  };
  for (const ClassFile& file : inventory.class_files) {
    if (is_own(file)) in_folder[parent_of(file.path)].push_back(&file);
    all.push_back(&file);
  }
  for (auto* parts : {&folder.train, &folder.validation}) {
    for (spec::FolderPart& part : *parts) {
      fs::path above = part.labels;
      while (above != "." && in_folder[above].empty()) above = parent_of(above);
      std::vector<const ClassFile*> files = in_folder[above].empty() ? all : in_folder[above];
      if (files.empty() || part.labels.empty()) continue;
      const auto rank = [&](const ClassFile* file) {
        return std::tuple(is_own(*file), describing.contains(file->path),
                          is_within(part.labels, parent_of(file->path)),
                          is_within(part.images, parent_of(file->path)),
                          file->path.stem() == "data");
      };
      const ClassFile* best = std::ranges::max(files, {}, [&](const ClassFile* file) {
        return std::pair(rank(file), file->description.names.size());
      });
      if (!best->is_asked_for && !is_own(*best) && !is_within(part.labels, parent_of(best->path))) {
        throw InputError(
            "only {} could name the classes of {}, and it seems to be about other data; choose a "
            "list with --classes",
            best->path.string(), part.labels);
      }
      // A list beside the labels must also agree with a YAML file above it that describes them.
      for (fs::path outer = above; outer != "." && !describing.contains(best->path);) {
        outer = parent_of(outer);
        std::ranges::copy_if(
            in_folder[outer], std::back_inserter(files),
            [&](const ClassFile* file) { return describing.contains(file->path); });
      }
      for (const ClassFile* other : files) {
        if (rank(other) < rank(best) || lists_agree(*other, *best)) continue;
        throw InputError("both {} and {} could name the classes of {}; choose with --classes",
                         best->path.string(), other->path.string(), part.labels);
      }
      if (folder.class_names_file.empty()) folder.class_names_file = best->path;
      if (best->path != folder.class_names_file) part.class_names_file = best->path;
    }
  }
}

}  // namespace dnv2::layout
