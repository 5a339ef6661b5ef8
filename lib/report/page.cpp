#include "report/page.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <string_view>
#include <vector>

#include "base/text.h"
#include "report/chart.h"
#include "report/html.h"
#include "report/scene_picture.h"
#include "report/score_table.h"

namespace dnv2::report {
namespace {

constexpr std::string_view kStyleSheet =
#include "page_css.inc"
    ;

constexpr Size kCurveSize{340, 210};
constexpr Size kClassCurveSize{200, 160};

// section(), figure() and key() take HTML, so escape any user's text with html_text() first.
std::string section(std::string_view heading, std::string_view note, std::string_view layout,
                    std::string_view content) {
  if (content.empty()) return {};
  return fmt::format(
      "<section>\n<h2>{}</h2>\n<p class=\"note\">{}</p>\n<div "
      "class=\"{}\">\n{}</div>\n</section>\n",
      heading, note, layout, content);
}

std::string figure(std::string_view title, std::string_view remark, std::string_view svg) {
  return fmt::format("<figure><figcaption><b>{}</b><span>{}</span></figcaption>{}</figure>\n",
                     title, remark, svg);
}

std::string key(std::string_view style, std::string_view meaning) {
  return fmt::format(R"(<span class="key {}">{}</span>)", style, meaning);
}

std::string heading(const spec::Experiment& experiment, const Page& page) {
  const Size input = experiment.augmentation.preprocessing.output_size;
  const std::size_t classes = experiment.classes.size();
  return fmt::format(
      "<header>\n<h1>{}</h1>\n<p class=\"note\">{} epoch {} of {} · {} {} at {}×{} · "
      "{}</p>\n</header>\n",
      html_text(page.run_name), page.is_final ? "Finished after" : "As of",
      page.history.back().epoch, experiment.training.num_epochs, classes,
      noun_for(classes, "class", "es"), input.width, input.height,
      html_text(experiment.source.file));
}

std::string headline_figures(const Page& page) {
  std::string tiles;
  const auto add = [&](std::string_view name, std::string_view value) {
    tiles += fmt::format("<div><dt>{}</dt><dd>{}</dd></div>\n", name, value);
  };
  if (!page.metrics.classes.empty()) {
    const EpochRecord best =
        std::ranges::max(page.history, {}, &EpochRecord::mean_average_precision);
    add("mAP", format_percent(page.metrics.mean_average_precision));
    add(fmt::format("Best mAP, in epoch {}", best.epoch),
        format_percent(best.mean_average_precision));
  }
  if (page.metrics.coco) {
    add("COCO AP50", format_percent(page.metrics.coco->ap50));
    add("COCO AP50:95", format_percent(page.metrics.coco->ap50_95));
  }
  add("Loss", fmt::format("{:.3g}", page.history.back().loss));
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
  const auto series = [&](std::string_view style, auto member, double factor = 1) {
    Series line{style};
    for (const EpochRecord& record : page.history) {
      const std::optional<double> value = record.*member;
      if (value) line.points.push_back({static_cast<double>(record.epoch), factor * *value});
    }
    return line;
  };
  const Axis epochs = counting_axis(experiment.training.num_epochs);
  const auto chart = [&](std::string_view title, std::string_view keys, const Axis& up,
                         std::span<const Series> lines) {
    return figure(title, keys, draw_chart(title, kCurveSize, epochs, up, lines));
  };
  const std::array losses = {series("second", &EpochRecord::validation_cost),
                             series("first", &EpochRecord::loss)};
  const std::array rates = {series("first", &EpochRecord::learning_rate)};
  const std::array precisions = {series("second", &EpochRecord::coco_ap50_95, 100),
                                 series("first", &EpochRecord::mean_average_precision, 100)};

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
  const std::vector<TableRow> rows = score_rows(metrics);
  std::string table = "<table>\n";
  for (const TableRow& row : rows) {
    table += "<tr>";
    for (const std::string& cell : row) {
      table += fmt::format("<{0}>{1}</{0}>", &row == &rows.front() ? "th" : "td", html_text(cell));
    }
    table += "</tr>\n";
  }
  return section("Classes",
                 "Scores are percentages. AP is TAO's, and AP50 and AP50:95 are COCO's. " +
                     where_thresholds_go(experiment),
                 "scores", table + "</table>\n");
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
  const std::string body = heading(experiment, page) + headline_figures(page) +
                           diagnosis_section(page) + curves_section(experiment, page) +
                           table_section(experiment, page.metrics) + recall_section(page.metrics) +
                           scene_sections(experiment, page);
  return fmt::format(R"(<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>{} · DetectNet_v2</title>
<style>
{}</style>
</head>
<body>
{}</body>
</html>
)",
                     html_text(page.run_name), kStyleSheet, body);
}

}  // namespace dnv2::report
