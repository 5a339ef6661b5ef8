#include "commands/inference/label_formats.h"

#include <fmt/ranges.h>
#include <pugixml.hpp>

#include <algorithm>
#include <cmath>
#include <ranges>
#include <set>
#include <sstream>

#include "base/json.h"
#include "base/text.h"

namespace dnv2::inference {
namespace {

// The names that labels have, in the model's order. output_map may give two classes one name.
class LabelNames {
 public:
  explicit LabelNames(const spec::Inference& spec) {
    std::map<std::string_view, std::size_t> known;
    for (const spec::InferenceClass& target : spec.classes) {
      const auto [entry, is_new] = known.emplace(target.label, names_.size());
      if (is_new) names_.push_back(target.label);
      numbers_.push_back(entry->second);
    }
  }

  const std::vector<std::string>& all() const { return names_; }
  std::size_t number_of(const detect::Detection& object) const {
    return numbers_[object.class_index];
  }

 private:
  std::vector<std::string> names_;
  std::vector<std::size_t> numbers_;
};

// Rounds as the KITTI lines do, so that JSON shows no more digits than they have.
double to_thousandths(double value) { return std::round(value * 1000) / 1000; }

Json rounded_list(std::initializer_list<float> values) {
  Json list = Json::array();
  for (const float value : values) list.push_back(to_thousandths(value));
  return list;
}

std::vector<std::uint32_t> choose_category_ids(
    const LabelNames& names, const std::map<std::string, std::uint32_t>& recorded) {
  const auto values = std::views::values(recorded);
  const std::set<std::uint32_t> taken(values.begin(), values.end());
  std::vector<std::uint32_t> ids;
  std::uint32_t spare = 1;
  for (const std::string& name : names.all()) {
    while (taken.contains(spare)) ++spare;
    const auto own = recorded.find(ascii_lower(name));
    ids.push_back(own == recorded.end() ? spare++ : own->second);
  }
  return ids;
}

}  // namespace

std::string format_labels(const spec::Inference& spec, std::span<const detect::Detection> objects) {
  std::string text;
  for (const auto& [class_index, box, confidence] : objects) {
    text += fmt::format(
        "{} 0.00 0 0.00 {:.3f} {:.3f} {:.3f} {:.3f} 0.00 0.00 0.00 0.00 0.00 0.00 0.00 {:.3f}\n",
        spec.classes[class_index].label, box.x1, box.y1, box.x2, box.y2, confidence);
  }
  return text;
}

std::string format_yolo_labels(const spec::Inference& spec, const LabelledImage& image) {
  const LabelNames names(spec);
  const double width = image.size.width;
  const double height = image.size.height;
  std::string text;
  for (const detect::Detection& object : image.objects) {
    const Box& box = object.box;
    text += fmt::format("{} {:.6f} {:.6f} {:.6f} {:.6f}\n", names.number_of(object),
                        (box.x1 + box.x2) / 2 / width, (box.y1 + box.y2) / 2 / height,
                        box.width() / width, box.height() / height);
  }
  return text;
}

std::string format_voc_labels(const spec::Inference& spec, const LabelledImage& image) {
  const auto add = [](pugi::xml_node parent, const char* name, const auto& value) {
    parent.append_child(name).text() = fmt::to_string(value).c_str();
  };
  pugi::xml_document document;
  pugi::xml_node annotation = document.append_child("annotation");
  add(annotation, "filename", image.name.filename().string());
  const pugi::xml_node size = annotation.append_child("size");
  add(size, "width", image.size.width);
  add(size, "height", image.size.height);
  add(size, "depth", 3);
  for (const auto& [class_index, box, confidence] : image.objects) {
    pugi::xml_node object = annotation.append_child("object");
    add(object, "name", spec.classes[class_index].label);
    add(object, "difficult", 0);
    const pugi::xml_node corners = object.append_child("bndbox");
    add(corners, "xmin", to_thousandths(box.x1));
    add(corners, "ymin", to_thousandths(box.y1));
    add(corners, "xmax", to_thousandths(box.x2));
    add(corners, "ymax", to_thousandths(box.y2));
  }
  std::ostringstream text;
  document.save(text, "  ");
  return text.str();
}

std::string format_coco_file(const spec::Inference& spec,
                             const std::map<std::string, std::uint32_t>& category_ids,
                             std::span<const LabelledImage> images) {
  const LabelNames names(spec);
  const std::vector<std::uint32_t> ids = choose_category_ids(names, category_ids);
  Json file = {{"info", Json::object()},
               {"licenses", Json::array()},
               {"categories", Json::array()},
               {"images", Json::array()},
               {"annotations", Json::array()}};
  for (std::size_t number = 0; number < ids.size(); ++number) {
    file["categories"].push_back({{"id", ids[number]}, {"name", names.all()[number]}});
  }
  for (const auto& [name, size, objects] : images) {
    const std::size_t image_id = file["images"].size() + 1;
    file["images"].push_back({{"id", image_id},
                              {"file_name", name.string()},
                              {"width", size.width},
                              {"height", size.height}});
    for (const detect::Detection& object : objects) {
      const Box& box = object.box;
      file["annotations"].push_back(
          {{"id", file["annotations"].size() + 1},
           {"image_id", image_id},
           {"category_id", ids[names.number_of(object)]},
           {"bbox", rounded_list({box.x1, box.y1, box.width(), box.height()})},
           {"area", to_thousandths(box.area())},
           {"segmentation", Json::array()},
           {"iscrowd", 0},
           {"score", to_thousandths(object.confidence)}});
    }
  }
  return json_text(file) + '\n';
}

std::string format_class_list(const spec::Inference& spec) {
  return fmt::format("{}\n", fmt::join(LabelNames(spec).all(), "\n"));
}

// Ultralytics needs both splits. init takes two equal ones for none, and draws its own.
std::string format_yolo_description(const spec::Inference& spec) {
  const LabelNames names(spec);
  std::string text = "train: images\nval: images\nnames:\n";
  for (std::size_t number = 0; number < names.all().size(); ++number) {
    text += fmt::format("  {}: {}\n", number,
                        json_text(names.all()[number]));  // JSON's strings are YAML's too
  }
  return text;
}

Json objects_as_json(const spec::Inference& spec, std::span<const detect::Detection> objects) {
  Json list = Json::array();
  for (const auto& [class_index, box, confidence] : objects) {
    list.push_back({{"class", spec.classes[class_index].label},
                    {"confidence", to_thousandths(confidence)},
                    {"box", rounded_list({box.x1, box.y1, box.x2, box.y2})}});
  }
  return list;
}

}  // namespace dnv2::inference
