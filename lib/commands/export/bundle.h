// The files of one export. They are put in place together, or not at all.
#pragma once

#include <filesystem>
#include <list>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/ledger.h"
#include "commands/export/request.h"

namespace dnv2::exporter {

class Bundle {
 public:
  // Make it before the work, so that it can tell what a rival writes meanwhile.
  Bundle(const Request& request, std::filesystem::path onnx_file);

  // Named after the model, so that several can share a folder.
  std::filesystem::path companion(std::string_view suffix) const;
  // `name` in the model's folder, as TAO has it, unless that file serves another model.
  std::filesystem::path usual_or_companion(std::string_view name, std::string_view content,
                                           std::string_view suffix) const;
  bool is_in_folder(const std::filesystem::path& path) const;

  // The digest of what an earlier export under this name wrote there, even if that is gone.
  std::optional<std::uint64_t> last_written(const std::filesystem::path& path) const {
    return folders_.front().ledger.last_written(path);
  }

  // Throws InputError for a file that is added twice, or that export reads.
  void add(const std::filesystem::path& path, std::string_view content);
  // The ONNX file comes last, so it shows that the rest is there.
  void commit();

 private:
  struct Folder {
    Folder(const std::filesystem::path& folder, const std::filesystem::path& onnx_file);

    std::filesystem::path path;
    Ledger ledger;
    std::map<std::filesystem::path, std::string> contents;
  };

  std::vector<std::filesystem::path> superseded_in(const Folder& folder) const;

  std::filesystem::path onnx_file_;
  std::vector<std::filesystem::path> inputs_;
  std::list<Folder> folders_;  // the model's first, then those that the INT8 flags name
};

}  // namespace dnv2::exporter
