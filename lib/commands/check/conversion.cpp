#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "base/text.h"
#include "commands/check/check.h"
#include "data/records/convert.h"

namespace dnv2::check {
namespace {

struct ClassSizes {
  std::set<const data::AnnotatedFrame*> frames;
  std::vector<float> widths;
  std::vector<float> heights;
  std::size_t ignored = 0;  // crowds and difficult objects, which the other members omit
};

std::size_t median_pixels(std::vector<float>& lengths) {
  if (lengths.empty()) return 0;
  const auto middle = lengths.begin() + std::ssize(lengths) / 2;
  std::ranges::nth_element(lengths, middle);
  return std::lround(*middle);
}

Table count_fold(const data::Fold& fold, std::size_t index) {
  std::map<std::string, ClassSizes> classes;  // keyed by lower-case name, as in the records
  Table table{.title = fmt::format("Fold {}", index),
              .images = fold.frames.size(),
              .headings = {"images", "boxes", "median w", "median h"}};
  for (const data::AnnotatedFrame& frame : fold.frames) {
    if (std::ranges::count(frame.objects, data::Ignored::kNo, &data::Object::ignored) == 0) {
      ++table.backgrounds;
    }
    for (const data::Object& object : frame.objects) {
      ClassSizes& sizes = classes[ascii_lower(object.name)];
      if (object.ignored != data::Ignored::kNo) {
        ++sizes.ignored;
        continue;
      }
      sizes.frames.insert(&frame);
      sizes.widths.push_back(object.box.width());
      sizes.heights.push_back(object.box.height());
    }
  }
  std::vector<std::size_t> ignored;
  for (auto& [name, sizes] : classes) {
    ignored.push_back(sizes.ignored);
    table.classes.push_back({name,
                             {sizes.frames.size(), sizes.widths.size(), median_pixels(sizes.widths),
                              median_pixels(sizes.heights)}});
  }
  add_ignored_column(table, ignored);
  return table;
}

}  // namespace

Result check(const spec::Convert& conversion, const Options& /*options*/) {
  data::LabelDiagnostics diagnostics;
  const data::Annotations annotations = data::read_for_conversion(conversion, {}, diagnostics);
  Result result;
  for (const data::Fold& fold : annotations.folds)
    result.tables.push_back(count_fold(fold, result.tables.size()));
  return result;
}

}  // namespace dnv2::check
