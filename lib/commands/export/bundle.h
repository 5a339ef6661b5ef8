// The files of one export. They are put in place together, or not at all.
#pragma once

#include <filesystem>
#include <functional>
#include <list>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/ledger.h"
#include "commands/export/export.h"

namespace dnv2::exporter {

class Bundle {
 public:
  // Construct it before the work starts, so that it notices files written by a concurrent export.
  Bundle(const Request& request, std::filesystem::path onnx_file);

  // Returns the ONNX file's path with `suffix` as its ending, so that models can share a folder.
  std::filesystem::path companion(std::string_view suffix) const;
  // Returns the path `name` beside the model, as in TAO, or companion(suffix) if that is taken.
  std::filesystem::path usual_or_companion(std::string_view name, std::string_view content,
                                           std::string_view suffix);
  bool is_in_folder(const std::filesystem::path& path) const;

  // Returns the digest of what an earlier export of this name wrote at `path`, even if deleted.
  std::optional<std::uint64_t> last_written(const std::filesystem::path& path) const {
    return folders_.front().ledger.last_written(path);
  }

  // Queues a file. Throws InputError if it was already added, or is one of export's inputs.
  void add(const std::filesystem::path& path, std::string_view content);
  // Calls `add_files`, and writes what it adds. The ONNX file comes last, so its presence shows
  // that the rest are there. If another export takes a usual name meanwhile, it starts again.
  void write(const std::function<void()>& add_files);

 private:
  struct Folder {
    Folder(const std::filesystem::path& folder, const std::filesystem::path& onnx_file);

    std::filesystem::path path;
    Ledger ledger;
    std::map<std::filesystem::path, std::string> contents;
  };

  void commit();
  std::vector<std::filesystem::path> superseded_in(const Folder& folder) const;

  std::filesystem::path onnx_file_;
  std::vector<std::filesystem::path> inputs_;
  std::vector<std::filesystem::path> usual_names_;  // those that usual_or_companion() found free
  std::list<Folder> folders_;  // output folders: the model's, then any that other flags name
};

}  // namespace dnv2::exporter
