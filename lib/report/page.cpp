#include "report/page.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <string_view>
#include <vector>

#include "base/text.h"
#include "report/chart.h"
#include "report/error_sections.h"
#include "report/html.h"
#include "report/scene_picture.h"
#include "report/score_table.h"

namespace dnv2::report {
namespace {

constexpr Size kClassCurveSize{200, 160};

std::string subtitle(const spec::Experiment& experiment, const Page& page) {
  const spec::Preprocessing& input = experiment.augmentation.preprocessing;
  const std::size_t classes = experiment.classes.size();
  const std::string when =
      page.history.empty()
          ? "Evaluation"
          : fmt::format("{} epoch {} of {}", page.is_final ? "Finished after" : "As of",
                        page.history.back().epoch, experiment.training.num_epochs);
  return fmt::format("{} · {} {} {} {}×{} · {}", when, classes, noun_for(classes, "class", "es"),
                     input.tiles ? "in tiles of" : "at", input.output_size.width,
                     input.output_size.height, html_text(experiment.source.file));
}

std::string headline_figures(const Page& page) {
  std::string tiles;
  const auto add = [&](std::string_view name, std::string_view value) {
    tiles += fmt::format("<div><dt>{}</dt><dd>{}</dd></div>\n", name, value);
  };
  const bool has_scores = !page.metrics.classes.empty();
  if (has_scores) add("mAP", format_percent(page.metrics.mean_average_precision));
  if (has_scores && !page.history.empty()) {
    const EpochRecord best =
        std::ranges::max(page.history, {}, &EpochRecord::mean_average_precision);
    add(fmt::format("Best mAP, in epoch {}", best.epoch),
        format_percent(best.mean_average_precision));
  }
  if (page.metrics.coco) {
    add("COCO AP50", format_percent(page.metrics.coco->ap50));
    add("COCO AP50:95", format_percent(page.metrics.coco->ap50_95));
  }
  if (!page.history.empty()) add("Loss", fmt::format("{:.3g}", page.history.back().loss));
  return fmt::format("<dl class=\"headline\">\n{}</dl>\n", tiles);
}

std::string diagnosis_card(const evaluation::Diagnosis& diagnosis, bool is_early) {
  return fmt::format(
      "<article class=\"{}\"><h3>{} <span>AP {}, lost at the {}</span></h3><p "
      "class=\"note\">{}</p><p>{} {}</p></article>\n",
      is_early && diagnosis.may_need_only_training() ? "early" : "alert",
      html_text(diagnosis.class_name), format_percent(diagnosis.average_precision),
      evaluation::stage_name(diagnosis.stage), diagnosis.counts, html_text(diagnosis.finding),
      html_text(diagnosis.advice));
}

std::string diagnosis_section(const Page& page) {
  constexpr std::size_t kOpenCards = 4;
  std::vector<evaluation::Diagnosis> diagnoses(page.diagnoses.begin(), page.diagnoses.end());
  std::ranges::stable_sort(diagnoses, {}, &evaluation::Diagnosis::stage);
  std::string cards;
  std::string folded;
  for (std::size_t index = 0; index < diagnoses.size(); ++index) {
    (index < kOpenCards ? cards : folded) += diagnosis_card(diagnoses[index], page.is_early);
  }
  if (!folded.empty()) {
    cards += fmt::format(
        "<details><summary>{} more</summary><div class=\"findings\">\n{}</div></details>\n",
        diagnoses.size() - kOpenCards, folded);
  }
  return section("Classes with a low AP",
                 page.is_early ? "A low AP is usual in the first half of a run. Only a class that "
                                 "is lost at the labels needs attention now."
                               : "An object goes from a label to candidate cells, to a cluster, to "
                                 "a match. This is where each class is lost.",
                 "findings", cards);
}

std::string curves_section(const spec::Experiment& experiment, const Page& page) {
  if (page.history.empty()) return {};
  const Axis epochs = counting_axis(experiment.training.num_epochs);
  const auto chart = [&](std::string_view title, std::string_view keys, const Axis& up,
                         std::span<const Series> lines) {
    return figure(title, keys, draw_chart(title, kCurveSize, epochs, up, lines));
  };
  const std::array losses = {series_of("second", page.history, &EpochRecord::validation_cost),
                             series_of("first", page.history, &EpochRecord::loss)};
  const std::array rates = {series_of("first", page.history, &EpochRecord::learning_rate)};
  const std::array precisions = {
      series_of("second", page.history, &EpochRecord::coco_ap50_95, 100),
      series_of("first", page.history, &EpochRecord::mean_average_precision, 100)};

  const bool is_validated = !precisions.back().points.empty();
  std::string charts =
      chart("Loss", is_validated ? key("first", "training") + key("second", "validation") : "",
            logarithmic_axis(losses), losses);
  charts += chart("Learning rate", "", logarithmic_axis(rates), rates);
  if (is_validated) {
    charts += chart("Average precision", key("first", "mAP") + key("second", "AP50:95"),
                    counting_axis(100), precisions);
    return section("Training", "By epoch. The validation cost leaves out the regulariser.",
                   "curves", charts);
  }
  return section("Training",
                 experiment.dataset.has_validation()
                     ? "By epoch. Scores and pictures follow with the first validation."
                     : "By epoch. For scores and pictures, give the spec a validation_fold or a "
                       "validation_data_source.",
                 "curves", charts);
}

std::string table_section(const spec::Experiment& experiment, const detect::Metrics& metrics) {
  if (metrics.classes.empty()) return {};
  return section("Classes",
                 "Scores are percentages. AP is TAO's, and AP50 and AP50:95 are COCO's. " +
                     where_thresholds_go(experiment),
                 "table scores", html_table(score_rows(metrics)));
}

std::string recall_section(const detect::Metrics& metrics) {
  const Axis percent{{0, 50, 100}};
  std::string charts;
  for (const detect::ClassMetrics& target : metrics.classes) {
    std::array lines = {Series{"first"}, Series{"second"}};
    const std::vector<double>& curve = target.precision_curve;
    for (std::size_t level = 0; level < curve.size(); ++level) {
      lines[0].points.push_back({100.0 * level / (curve.size() - 1), 100 * curve[level]});
      if (curve[level] == 0) break;
    }
    if (const auto& best = target.best_f1) {
      lines[1].points = {{100 * best->recall, 100 * best->precision}};
    }
    charts += figure(html_text(target.name), "AP " + format_percent(target.average_precision),
                     draw_chart(target.name, kClassCurveSize, percent, percent, lines));
  }
  return section("Precision and recall",
                 "Recall runs across, and precision up. " + key("second dot", "the best F1"),
                 "classes", charts);
}

// Returns a frame's boxes to draw, omitting false detections below the class's best-F1 threshold.
std::vector<detect::MatchedBox> boxes_to_show(const evaluation::Scene& scene,
                                              const detect::Metrics& metrics) {
  std::vector<detect::MatchedBox> boxes = scene.boxes;
  std::erase_if(boxes, [&](const detect::MatchedBox& judged) {
    const auto& best = metrics.classes[judged.class_index].best_f1;
    return judged.outcome == detect::Outcome::kFalseAlarm && best &&
           judged.confidence <= best->threshold;
  });
  return boxes;
}

std::string scene_sections(const spec::Experiment& experiment, const Page& page) {
  const auto picture = [&](const evaluation::Scene& scene) {
    return figure(html_text(std::filesystem::path(scene.image_path).filename().string()),
                  fmt::format("{} of {} found", scene.labels - scene.missed, scene.labels),
                  draw_scene(experiment, scene, boxes_to_show(scene, page.metrics)));
  };
  std::string samples;
  for (const evaluation::Scene& scene : page.gallery.samples) samples += picture(scene);
  std::string worst;
  for (const evaluation::Scene& scene : page.gallery.worst) {
    const auto shown = boxes_to_show(scene, page.metrics);
    const auto alarms =
        std::ranges::count(shown, detect::Outcome::kFalseAlarm, &detect::MatchedBox::outcome);
    if (scene.missed > 0 || alarms > 0) worst += picture(scene);
  }

  const Size input = experiment.augmentation.preprocessing.output_size;
  const char* layout = input.width > 2 * input.height ? "scenes wide" : "scenes";
  const std::string keys = key("match", "match") +
                           key("false", "false, above the best-F1 threshold") +
                           key("missed", "missed label") + key("excluded", "excluded label");
  return section("Sample predictions", "The same frames at every validation. " + keys, layout,
                 samples) +
         section("Worst misses",
                 "The frames with the most missed labels, then those with the most confident false "
                 "detection.",
                 layout, worst);
}

}  // namespace

std::string format_page(const spec::Experiment& experiment, const Page& page) {
  const std::string errors = page.errors ? error_sections(experiment, *page.errors) : "";
  return html_document(html_text(page.run_name), subtitle(experiment, page),
                       headline_figures(page) + diagnosis_section(page) +
                           curves_section(experiment, page) +
                           table_section(experiment, page.metrics) + errors +
                           recall_section(page.metrics) + scene_sections(experiment, page));
}

}  // namespace dnv2::report
