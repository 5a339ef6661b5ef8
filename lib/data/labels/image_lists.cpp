#include "data/labels/image_lists.h"

#include <algorithm>
#include <iterator>
#include <string>
#include <string_view>
#include <utility>

#include "base/files.h"
#include "data/labels/file_names.h"
#include "data/labels/label_text.h"

namespace dnv2::data {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kMaxListBytes = 256 * kMebibyte;

std::vector<AnnotatedFrame> take_marked(std::vector<AnnotatedFrame>& frames,
                                        const std::vector<bool>& marks) {
  std::vector<AnnotatedFrame> taken;
  std::vector<AnnotatedFrame> left;
  for (std::size_t i = 0; i < frames.size(); ++i)
    (marks[i] ? taken : left).push_back(std::move(frames[i]));
  frames = std::move(left);
  return taken;
}

}  // namespace

std::vector<AnnotatedFrame> take_listed(std::vector<AnnotatedFrame>& frames, const fs::path& root,
                                        std::span<const std::string> lists,
                                        LabelDiagnostics& diagnostics) {
  if (lists.empty()) return {};
  std::vector<std::string> paths;
  std::ranges::transform(frames, std::back_inserter(paths), image_name);
  const ImageIndex index(std::move(paths));
  std::vector<bool> marks(frames.size());
  std::string lists_folder;
  const auto mark = [&](const Location& where, std::string_view line) {
    diagnostics.attempt(where, [&] {
      if (const std::optional<std::size_t> found = index.find(line, lists_folder)) {
        marks[*found] = true;
      } else {
        diagnostics.warn_once(where,
                              "{:.200?} is skipped: there is no such labelled image, or it is "
                              "in the validation set already",
                              line);
      }
    });
  };
  for (const fs::path list : lists) {
    lists_folder = list.parent_path();
    diagnostics.attempt({root / list}, [&] { for_each_line(root / list, kMaxListBytes, mark); });
  }
  return take_marked(frames, marks);
}

}  // namespace dnv2::data
