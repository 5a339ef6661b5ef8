#include "commands/init/choices.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <span>
#include <utility>

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "model/backbones/detector_graph.h"
#include "model/backbones/pyramid.h"
#include "spec/experiment.h"

namespace dnv2::init {
namespace {

using Frames = std::span<const data::AnnotatedFrame>;

// The input is chosen so that few boxes have less area than a square of this side.
constexpr int kComfortableSide = 16;
constexpr double kFractionAllowedSmaller = 0.05;
constexpr double kLeastInputArea = 320 * 240;  // smaller inputs blur even large objects
constexpr double kMostInputArea = 1920 * 1088;
constexpr int kMostInputSide = 4096;
constexpr int kLeastTileSide = 512;
constexpr int kMostTileSide = 1280;
constexpr double kMostClassWeight = 4;

// A box's size as fractions of its image's size, which resizing to the input does not change.
struct Extent {
  double width = 0;
  double height = 0;

  double area() const { return width * height; }
};

using ExtentsByClass = std::map<std::string, std::vector<Extent>>;

ExtentsByClass measure_boxes(Frames frames) {
  ExtentsByClass extents;
  for (const data::AnnotatedFrame& frame : frames) {
    for (const data::Object& object : frame.objects) {
      const Box box = object.box.clipped_to(frame.size);
      const Extent extent{box.width() / frame.size.width, box.height() / frame.size.height};
      if (extent.area() > 0 && object.ignored == data::Ignored::kNo)
        extents[ascii_lower(object.name)].push_back(extent);
    }
  }
  return extents;
}

// Returns a quantile of `measure` over the boxes, weighted so that every class counts equally.
double quantile(const ExtentsByClass& extents, double fraction, const auto& measure) {
  std::vector<std::pair<double, double>> weighted;
  for (const auto& [name, boxes] : extents) {
    for (const Extent& box : boxes)
      weighted.emplace_back(std::invoke(measure, box), 1.0 / (boxes.size() * extents.size()));
  }
  std::ranges::sort(weighted);
  for (const auto& [value, weight] : weighted) {
    fraction -= weight;
    if (fraction < 0) return value;
  }
  return weighted.back().first;
}

double median(Frames frames, const auto& measure) {
  std::vector<double> values;
  for (const data::AnnotatedFrame& frame : frames) values.push_back(measure(frame.size));
  std::ranges::sort(values);
  return values[values.size() / 2];
}

Size choose_input(Frames frames, const ExtentsByClass& extents, int multiple) {
  const double aspect = median(frames, [](Size size) { return 1.0 * size.width / size.height; });
  const double native = median(frames, [](Size size) { return size.area(); });
  const double needed = kComfortableSide * kComfortableSide /
                        quantile(extents, kFractionAllowedSmaller, &Extent::area);
  const double area = std::min({std::max(needed, kLeastInputArea), native, kMostInputArea});
  const auto whole_cells = [&](double side) {
    return std::clamp(round_up(static_cast<int>(std::lround(side)), multiple), 32, kMostInputSide);
  };
  return {whole_cells(std::sqrt(area * aspect)), whole_cells(std::sqrt(area / aspect))};
}

Size median_size(Frames frames) {
  return {static_cast<int>(median(frames, [](Size size) { return size.width; })),
          static_cast<int>(median(frames, [](Size size) { return size.height; }))};
}

// Returns whether even the largest input would shrink many objects to less than a cell.
bool needs_tiles(Size native, const ExtentsByClass& extents, int stride) {
  constexpr double kFractionLost = 0.1;
  return native.area() > 1.5 * kMostInputArea &&
         quantile(extents, kFractionLost, &Extent::area) * kMostInputArea < stride * stride;
}

// Returns a tile in whose overlap with the next, a quarter, nearly every object is whole.
Size choose_tile(Size native, const ExtentsByClass& extents, int multiple) {
  const double object = quantile(extents, 0.95, [&](const Extent& box) {
    return std::max(box.width * native.width, box.height * native.height);
  });
  const int side = std::clamp(static_cast<int>(4 * object), kLeastTileSide, kMostTileSide);
  return {round_up(std::min(side, native.width), multiple),
          round_up(std::min(side, native.height), multiple)};
}

void choose_view(Frames frames, const ExtentsByClass& extents, const Wishes& wishes,
                 Choices& choices) {
  // A pyramid goes down to stride 32, and at multiples of that its export needs no cropping.
  const bool is_modern = wishes.recipe == spec::Recipe::kModern;
  const Start* start = wishes.start;
  choices.stride = start ? start->model.graph.stride()
                         : backbones::stride_of({.num_layers = 10, .feature_pyramid = is_modern});
  const int multiple = is_modern || start ? 32 : choices.stride;
  const Size native = median_size(frames);
  choices.tiles = is_modern && needs_tiles(native, extents, choices.stride);
  choices.input = choices.tiles ? choose_tile(native, extents, multiple)
                                : choose_input(frames, extents, multiple);

  // A model goes on seeing images like its own as it did, since it knows objects at that scale.
  if (start && start->trained && start->model.metadata.frames &&
      start->model.metadata.frames->is_like(native)) {
    const spec::Preprocessing& earlier = start->trained->augmentation.preprocessing;
    if (earlier.tiles || earlier.auto_resize) {
      choices.tiles = earlier.tiles;
      choices.input = earlier.output_size;
    }
  }
  if (choices.tiles) choices.crops = divide_up(native.area(), choices.input.area());
}

// Returns a minimum box size that drops slivers left by augmentation, unless labels are that thin.
Size choose_smallest_box(const ExtentsByClass& extents, Size input, int stride) {
  const auto bound = [&](double Extent::* side, int pixels) {
    return std::clamp(static_cast<int>(quantile(extents, 0.01, side) * pixels), 1, stride / 4);
  };
  return {bound(&Extent::width, input.width), bound(&Extent::height, input.height)};
}

std::vector<ChosenClass> choose_classes(const ExtentsByClass& training,
                                        const ExtentsByClass& validation,
                                        std::vector<std::string> names, Size input, int stride) {
  std::size_t most = 0;
  for (const auto& [name, boxes] : training) most = std::max(most, boxes.size());
  const auto is_too_small = [&](const Extent& box) {
    return box.area() * input.area() < stride * stride;
  };
  std::vector<ChosenClass> classes;
  for (std::string& spelling : names) {
    const std::string name = spec::name_in_records(spelling);
    const std::vector<Extent> boxes =
        training.contains(name) ? training.at(name) : std::vector<Extent>();
    const double count = std::max<std::size_t>(boxes.size(), 1);
    classes.push_back(
        {.name = std::move(spelling),
         .training_boxes = boxes.size(),
         .validation_boxes = validation.contains(name) ? validation.at(name).size() : 0,
         .weight = std::min(std::sqrt(most / count), kMostClassWeight),
         .fraction_too_small = std::ranges::count_if(boxes, is_too_small) / count});
  }
  return classes;
}

void warn_about_classes(const Choices& choices) {
  std::vector<std::string> untrained;
  std::vector<std::string> unscored;
  std::vector<std::string> too_small;
  for (const ChosenClass& target : choices.classes) {
    if (target.training_boxes == 0) untrained.push_back(target.name);
    if (target.training_boxes > 0 && target.validation_boxes == 0) unscored.push_back(target.name);
    if (target.fraction_too_small > 0.5) {
      too_small.push_back(
          fmt::format("{:.0f}% of the {:?} boxes", 100 * target.fraction_too_small, target.name));
    }
  }
  if (!untrained.empty()) {
    log::warning(
        "The training set has no {:?}. An unused class stays so that the later ones keep their "
        "numbers",
        fmt::join(untrained, " or "));
  }
  if (!unscored.empty())
    log::warning("The validation set has no {:?}, which will not be scored",
                 fmt::join(unscored, " or "));
  if (!too_small.empty() && !choices.tiles) {
    log::warning(
        "{} are smaller than a cell of {} pixels in the {}x{} input, and may be missed; enlarge "
        "the input, or train in tiles",
        fmt::join(too_small, " and "), choices.stride, choices.input.width, choices.input.height);
  }
}

// Without a pyramid, only the heads would be left to learn at the usual rate.
bool knows_any(const model_io::Model& model, std::span<const ChosenClass> classes) {
  const auto is_known = [&](const ChosenClass& target) {
    return std::ranges::count(model.metadata.class_names, spec::name_in_records(target.name),
                              spec::name_in_records) > 0;
  };
  return backbones::find_towers(model.graph) && std::ranges::any_of(classes, is_known);
}

}  // namespace

Choices choose_settings(const std::vector<data::AnnotatedFrame>& training,
                        const std::vector<data::AnnotatedFrame>& validation,
                        const std::vector<std::string>& names, bool keeps_numbers,
                        const Wishes& wishes) {
  ExtentsByClass training_boxes = measure_boxes(training);
  ExtentsByClass validation_boxes = measure_boxes(validation);
  Choices choices{.has_unlabelled_regions = training_boxes.erase(kUnlabelledRegion) > 0};
  validation_boxes.erase(kUnlabelledRegion);
  if (training_boxes.empty()) {
    throw InputError("the {} training images have no box to learn from", training.size());
  }
  std::vector<std::string> kept = names;
  const auto is_untrained = [&](const std::string& name) {
    return !training_boxes.contains(spec::name_in_records(name));
  };
  while (is_untrained(kept.back())) kept.pop_back();
  if (!keeps_numbers) std::erase_if(kept, is_untrained);
  for (const auto& [name, boxes] : validation_boxes) {
    if (std::ranges::count(kept, name, spec::name_in_records) == 0)
      log::warning("{:?} is left out, since only the validation set has it", name);
  }
  if (std::ranges::none_of(validation_boxes, [&](const auto& entry) {
        return training_boxes.contains(entry.first);
      })) {
    throw InputError(
        "the {} validation images have no box of a class that is trained; label more "
        "images, or move some to the validation set",
        validation.size());
  }
  choices.image_extension = training.front().extension;
  choose_view(training, training_boxes, wishes, choices);
  const Size seen = choices.tiles ? median_size(training) : choices.input;
  choices.smallest_box = choose_smallest_box(training_boxes, seen, choices.stride);
  choices.classes = choose_classes(training_boxes, validation_boxes, kept, seen, choices.stride);
  choices.plan = plan_training(wishes, static_cast<int>(training.size()), choices.input,
                               static_cast<int>(kept.size()), choices.crops);
  choices.plan.keeps_knowledge = wishes.recipe == spec::Recipe::kModern && wishes.start &&
                                 knows_any(wishes.start->model, choices.classes);
  warn_about_classes(choices);
  return choices;
}

}  // namespace dnv2::init
