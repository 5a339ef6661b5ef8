// Prints what init read and chose, in about ten lines.

#include <fmt/ranges.h>

#include <algorithm>

#include "base/json.h"
#include "base/log.h"
#include "commands/init/init.h"
#include "report/next_step.h"

namespace dnv2::init {
namespace {

// Joins the first `most` texts, and counts the rest.
std::string first_few(const std::vector<std::string>& texts, std::size_t most) {
  const std::size_t shown = std::min(texts.size(), most);
  return fmt::format("{}{}", fmt::join(std::span(texts).first(shown), ", "),
                     shown < texts.size() ? fmt::format(" and {} more", texts.size() - shown) : "");
}

std::string describe_parts(const std::vector<spec::FolderPart>& parts,
                           const std::vector<std::string>& lists) {
  std::vector<std::string> texts;
  texts.reserve(parts.size());
  for (const spec::FolderPart& part : parts) {
    texts.push_back(part.labels.empty() ? part.images + " (no objects)"
                    : part.labels == part.images
                        ? part.images
                        : fmt::format("{} with {}", part.images, part.labels));
  }
  if (lists.empty()) return first_few(texts, 3);
  return fmt::format("{}{}listed in {}", first_few(texts, 3), parts.empty() ? "" : ", ",
                     first_few(lists, 2));
}

std::vector<std::string> class_lists_of(const spec::Folder& folder) {
  std::set<std::string> lists = {folder.class_names_file};
  for (const auto* parts : {&folder.train, &folder.validation}) {
    for (const spec::FolderPart& part : *parts) lists.insert(part.class_names_file);
  }
  lists.erase("");
  return {lists.begin(), lists.end()};
}

std::string describe_network(const Choices& choices) {
  const TrainingPlan& plan = choices.plan;
  const backbones::Design& design = plan.design;
  const std::string network =
      plan.fine_tunes
          ? "fine-tunes " + plan.pretrained
          : fmt::format(
                "{} from {}",
                design.arch == "resnet" ? fmt::format("ResNet-{}", design.num_layers) : design.arch,
                plan.pretrained.empty() ? "scratch" : "ImageNet's weights");
  const auto& range = choices.pixel_range;
  return fmt::format(
      "{} {} {}x{}, in batches of {}, for {} epochs ({:.3g} PFLOP){}", network,
      choices.tiles ? "in tiles of" : "at", choices.input.width, choices.input.height,
      plan.batch_size, plan.epochs, plan.flops / 1e15,
      range ? fmt::format(", on 16-bit values from {} to {}", range->min, range->max) : "");
}

}  // namespace

void print_result(const Result& result) {
  const spec::Folder& folder = result.folder;
  const Choices& choices = result.choices;
  std::vector<std::string> classes;
  classes.reserve(choices.classes.size());
  for (const ChosenClass& target : choices.classes) {
    classes.push_back(
        fmt::format("{} {}/{}", target.name, target.training_boxes, target.validation_boxes));
  }
  std::vector<std::string> lines;
  const auto add = [&](std::string_view heading, const std::string& text) {
    lines.push_back(fmt::format("  {:<12}{}", heading, text));
  };
  const std::vector<std::string> lists = class_lists_of(folder);
  add("Labels",
      folder.format + (lists.empty() ? "" : ", with the classes of " + first_few(lists, 3)));
  add("Training", fmt::format("{} images: {}", result.training_images,
                              describe_parts(folder.train, folder.train_lists)));
  add("Validation", fmt::format("{} images: {}", result.validation_images,
                                folder.val_split > 0
                                    ? "drawn at random, with the copies of each scene together"
                                    : describe_parts(folder.validation, folder.validation_lists)));
  add("Classes", first_few(classes, 20) + " (training/validation boxes)");
  constexpr std::size_t kMostReasons = 4;
  const std::size_t before = lines.size();
  for (const auto& [reason, files] : result.left_out) {
    if (lines.size() == before + kMostReasons) break;
    add("Left out", fmt::format("{}: {}", first_few(files, 1), reason));
  }
  add("Network", describe_network(choices));
  log::info("Read {}\n{}", folder.root_directory_path, fmt::join(lines, "\n"));

  if (!result.leaks.empty()) {
    std::vector<std::string> pairs;
    pairs.reserve(result.leaks.size());
    for (const auto& [training, validation] : result.leaks)
      pairs.push_back(fmt::format("{} ({})", validation, training));
    log::warning(
        "{} of the {} validation images show the same scene as a training image, so the AP may be "
        "too high: {}",
        pairs.size(), result.validation_images, first_few(pairs, 5));
  }
  log::info("Wrote convert.txt, train.txt, inference.txt{} and records/ in {}",
            result.left_out.empty() ? "" : ", left_out.txt", result.output.string());
  report::suggest_next(
      "train", {"train", "-e", result.output / "train.txt", "-r", result.output / result.run});
}

Json as_json(const Result& result) {
  const Choices& choices = result.choices;
  Json classes = Json::array();
  for (const ChosenClass& target : choices.classes) {
    classes.push_back({{"name", target.name},
                       {"training_boxes", target.training_boxes},
                       {"validation_boxes", target.validation_boxes}});
  }
  return {{"spec", (result.output / "train.txt").string()},
          {"format", result.folder.format},
          {"training_images", result.training_images},
          {"validation_images", result.validation_images},
          {"classes", classes},
          {"arch", choices.plan.design.arch},
          {"pretrained", choices.plan.pretrained.empty() ? Json() : Json(choices.plan.pretrained)},
          {"width", choices.input.width},
          {"height", choices.input.height},
          {"tiles", choices.tiles},
          {"batch", choices.plan.batch_size},
          {"epochs", choices.plan.epochs},
          {"left_out", result.left_out}};
}

}  // namespace dnv2::init
