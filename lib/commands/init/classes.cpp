#include "commands/init/classes.h"

#include <absl/strings/ascii.h>
#include <utf8proc.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <memory>

#include "base/log.h"
#include "base/text.h"
#include "spec/experiment.h"

namespace dnv2::init {
namespace {

struct ClassUse {
  std::map<std::string, std::size_t> spellings;  // the boxes with each spelling
  std::size_t boxes = 0;
  std::string first_image;

  const std::string& spelling() const {
    return std::ranges::max_element(spellings, {}, [](const auto& entry) { return entry.second; })
        ->first;
  }
};

// Counts the boxes of each class, by the name that records give it.
std::map<std::string, ClassUse> count_classes(const data::Annotations& annotations) {
  std::map<std::string, ClassUse> classes;
  for (const data::Fold& fold : annotations.folds) {
    for (const data::AnnotatedFrame& frame : fold.frames) {
      for (const data::Object& object : frame.objects) {
        ClassUse& use = classes[spec::name_in_records(object.name)];
        ++use.spellings[object.spelling];
        if (use.boxes++ == 0) use.first_image = image_name(frame);
      }
    }
  }
  return classes;
}

// Returns the form that Unicode gives to all the names that a reader would take for this one.
std::string look_of(const std::string& name) {
  const std::unique_ptr<utf8proc_uint8_t, void (*)(void*)> folded(
      utf8proc_NFKC_Casefold(reinterpret_cast<const utf8proc_uint8_t*>(name.c_str())), std::free);
  return folded ? spec::name_in_records(reinterpret_cast<const char*>(folded.get())) : name;
}

// Returns whether one slip of the keys turns a name into the other: a letter wrong, missing or
// swapped with its neighbour. Short names and numbers differ so on purpose, as in cat and car.
bool is_one_slip_apart(std::string_view a, std::string_view b) {
  if (std::max(a.size(), b.size()) < 5) return false;
  while (!a.empty() && !b.empty() && a.front() == b.front()) a.remove_prefix(1), b.remove_prefix(1);
  while (!a.empty() && !b.empty() && a.back() == b.back()) a.remove_suffix(1), b.remove_suffix(1);
  if (std::ranges::any_of(a, absl::ascii_isdigit) || std::ranges::any_of(b, absl::ascii_isdigit))
    return false;
  return (a.size() <= 1 && b.size() <= 1) ||
         (a.size() == 2 && b.size() == 2 && a[0] == b[1] && a[1] == b[0]);
}

}  // namespace

std::vector<std::string> spelt_classes(const data::Annotations& annotations) {
  std::map<std::string, ClassUse> others = count_classes(annotations);
  std::vector<std::string> names = annotations.classes;
  for (const std::string& name : names) others.erase(spec::name_in_records(name));
  for (const auto& [name, use] : others) names.push_back(use.spelling());
  return names;
}

void warn_about_misspelt_classes(const data::Annotations& annotations) {
  constexpr std::size_t kTimesRarer = 5;
  const std::map<std::string, ClassUse> classes = count_classes(annotations);
  for (const auto& [name, rare] : classes) {
    for (const auto& [other, common] : classes) {
      if (kTimesRarer * rare.boxes > common.boxes || !is_one_slip_apart(name, other)) continue;
      log::warning(
          "{:?} has {} {}, first in the labels of {}. Is it a slip for {:?}, which has {}? If so, "
          "correct it and run init again",
          rare.spelling(), rare.boxes, noun_for(rare.boxes, "box", "es"), rare.first_image,
          common.spelling(), common.boxes);
    }
  }
}

void refuse_lookalike_classes(const data::Annotations& annotations) {
  const std::map<std::string, ClassUse> classes = count_classes(annotations);
  std::map<std::string, const ClassUse*> by_look;
  for (const auto& [name, use] : classes) {
    const ClassUse* other = by_look.emplace(look_of(name), &use).first->second;
    if (other == &use) continue;
    throw InputError(
        "the classes {:?}, in the labels of {}, and {:?}, in those of {}, differ only in letter "
        "case, invisible characters or how Unicode encodes them; give them one spelling",
        other->spelling(), other->first_image, use.spelling(), use.first_image);
  }
}

}  // namespace dnv2::init
