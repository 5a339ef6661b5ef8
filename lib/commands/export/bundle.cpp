#include "commands/export/bundle.h"

#include <algorithm>
#include <ranges>
#include <regex>
#include <utility>

#include "base/error.h"

namespace dnv2::exporter {
namespace {

namespace fs = std::filesystem;

bool is_same_place(const fs::path& first, const fs::path& second) {
  const auto resolved = [](const fs::path& path) {
    return fs::weakly_canonical(fs::current_path() / path) / "";
  };
  return resolved(first) == resolved(second);
}

bool has_content(const fs::path& file, std::string_view content) {
  return fs::is_regular_file(fs::symlink_status(file)) &&
         digest_of_file(file) == digest_of_content(content);
}

}  // namespace

Bundle::Folder::Folder(const fs::path& folder, const fs::path& onnx_file)
    : path(folder),
      ledger(folder, "the export of " + onnx_file.filename().string(), "choose another name") {}

Bundle::Bundle(const Request& request, fs::path onnx_file)
    : onnx_file_(std::move(onnx_file)),
      inputs_{request.model, request.spec, request.sample_image, request.calibration.tensorfile} {
  for (const fs::path& file :
       {onnx_file_, request.engine.cache, request.range_json, request.engine.file}) {
    const auto is_its_folder = [&](const Folder& folder) {
      return is_same_place(folder.path, file.parent_path());
    };
    if (std::ranges::none_of(folders_, is_its_folder))
      folders_.emplace_back(file.parent_path(), onnx_file_);
  }
}

fs::path Bundle::companion(std::string_view suffix) const {
  return fs::path(onnx_file_).replace_extension() += suffix;
}

fs::path Bundle::usual_or_companion(std::string_view name, std::string_view content,
                                    std::string_view suffix) {
  const fs::path usual = onnx_file_.parent_path() / name;
  const bool is_free = folders_.front().ledger.may_replace(usual) || has_content(usual, content);
  return is_free ? usual_names_.emplace_back(usual) : companion(suffix);
}

bool Bundle::is_in_folder(const fs::path& path) const {
  return is_same_place(path.parent_path(), onnx_file_.parent_path());
}

void Bundle::add(const fs::path& path, std::string_view content) {
  for (const fs::path& input : inputs_) {
    if (std::error_code absent; fs::equivalent(path, input, absent)) {
      throw InputError(
          "export would overwrite {}, which it reads; choose another name for the output",
          input.string());
    }
  }
  const auto own = std::ranges::find_if(folders_, [&](const Folder& folder) {
    return is_same_place(folder.path, path.parent_path());
  });
  // A file in a subfolder, such as the sample input, is tracked with the model's folder.
  Folder& folder = own == folders_.end() ? folders_.front() : *own;
  const fs::path file = own == folders_.end() ? path : folder.path / path.filename();
  if (!folder.contents.emplace(file, content).second) {
    throw InputError("two of export's files would be {}; give them different names", path.string());
  }
}

// Returns the obsolete nvinfer config and ONNX copies left by an earlier export of the same name.
std::vector<fs::path> Bundle::superseded_in(const Folder& folder) const {
  static const std::regex suffix(R"(_nvinfer\.txt|\.[0-9a-f]{8}\.onnx)");
  const std::string stem = onnx_file_.stem();
  std::vector<fs::path> files;
  for (const fs::path& entry : fs::directory_iterator(folder.path / ".")) {
    const std::string name = entry.filename();
    const fs::path file = folder.path / name;
    if (name.starts_with(stem) && std::regex_match(name.substr(stem.size()), suffix) &&
        !folder.contents.contains(file) &&
        folder.ledger.ownership_of(file) == Ledger::Ownership::kOwn) {
      files.push_back(file);
    }
  }
  return files;
}

void Bundle::write(const std::function<void()>& add_files) {
  while (true) {
    add_files();
    try {
      return commit();
    } catch (const InputError&) {
      const Folder& own = folders_.front();
      const auto is_taken = [&](const fs::path& name) {
        return !own.ledger.may_replace(name) && !has_content(name, own.contents.at(name));
      };
      if (std::ranges::none_of(usual_names_, is_taken)) throw;
    }
    usual_names_.clear();
    for (Folder& folder : folders_) folder.contents.clear();
  }
}

void Bundle::commit() {
  // Check every file before staging any, so that a refusal leaves not even an empty folder.
  for (const Folder& folder : folders_) {
    for (const auto& [path, content] : folder.contents) {
      if (!has_content(path, content)) folder.ledger.require(path);
    }
  }
  std::map<Folder*, std::vector<StagedFile>> staged;
  for (Folder& folder : folders_) {
    for (const auto& [path, content] : folder.contents) {
      if (path != onnx_file_) staged[&folder].emplace_back(path, content);
    }
  }
  staged[&folders_.front()].emplace_back(onnx_file_, folders_.front().contents.at(onnx_file_));
  for (Folder& folder : std::views::reverse(folders_)) {
    if (staged.contains(&folder)) folder.ledger.commit(staged[&folder], superseded_in(folder));
  }
}

}  // namespace dnv2::exporter
