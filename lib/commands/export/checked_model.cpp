#include "commands/export/checked_model.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/log.h"
#include "commands/export/deepstream.h"
#include "commands/export/encoding.h"
#include "commands/export/int8_search.h"
#include "model/io/onnx_terms.h"

namespace dnv2::exporter {
namespace {

enum class RangeSource { kNone, kTraining, kCalibration };

RangeSource choose_range_source(const Request& request, const Deployment& deployment) {
  const bool is_learnt = is_quantized(deployment.graph);
  const bool is_forced = request.calibration.is_forced;
  const bool has_json = !request.range_json.empty();
  if (request.engine.precision == Precision::kInt8 || (has_json && (is_learnt || is_forced))) {
    return is_learnt && !is_forced ? RangeSource::kTraining : RangeSource::kCalibration;
  }
  if (has_json) {
    log::warning(
        "--cal_json_file is not written: the model was trained without enable_qat. To calibrate "
        "it, add --force_ptq");
  } else if (is_learnt) {
    log::warning(
        "The model's INT8 ranges are left out. To keep them, add --qdq, --data_type int8 or "
        "--cal_json_file");
  }
  return RangeSource::kNone;
}

// Returns the dataset's frames if they can be read, or else the calibration images, if any.
std::optional<CheckSet> find_check_set(const Request& request, const Deployment& deployment,
                                       std::optional<CalibrationImages> calibrated_on,
                                       device::Backend& backend) {
  std::string problem = "The model records no spec; give it with -e";
  std::vector<data::Frame> frames;
  try {
    if (deployment.experiment) frames = load_checked_frames(*deployment.experiment);
  } catch (const InputError& error) {
    problem = fmt::format("The spec's dataset cannot be read: {}", error.what());
  }
  if (!frames.empty()) return labelled_check_set(deployment, std::move(frames), backend);
  if (!calibrated_on && request.calibration.names_images()) {
    calibrated_on =
        open_calibration_images(request.calibration, deployment, kMostCheckedImages, backend);
  }
  if (calibrated_on) {
    return unlabelled_check_set(deployment, std::move(calibrated_on->first), backend);
  }
  log::warning(
      "Nothing was checked, and no threshold was measured. --cal_image_dir can give images to "
      "check on. {}",
      problem);
  return std::nullopt;
}

// A model lacks these if it is TAO's, or was validated with DBSCAN or not at all.
void take_missing_thresholds(const CheckSet& set, model_io::Metadata& metadata) {
  for (std::size_t c = 0; c < set.measured.size(); ++c) {
    if (metadata.thresholds[c].nms == 0) metadata.thresholds[c].nms = set.measured[c].nms;
  }
}

// The check computes in FP32, with FP16's weights, so it would not notice an overflow itself.
void refuse_half_overflow(const Deployment& deployment, const SelfCheck& check,
                          device::Backend& backend) {
  for (const auto& [layer, largest] :
       largest_magnitudes(float_graph_of(deployment), check.sample(), backend)) {
    if (largest <= model_io::kLargestHalf) continue;
    throw InputError(
        "layer {} reaches {:.3g}, which overflows FP16. Nothing was exported. Export with "
        "--data_type fp32, or train with use_batch_norm",
        layer, largest);
  }
}

void warn_about_check(const Deployment& deployment, const Verdict& verdict) {
  if (verdict.trained.ap50 <= verdict.allowed) {
    log::warning("The trained model finds so little in these images that any export would pass");
  } else if (verdict.trained.ap50_at_thresholds < verdict.trained.ap50 / 2 - verdict.allowed) {
    log::warning("The thresholds drop most of the objects that the model finds; lower them");
  }
  const double best = std::max(verdict.trained.ap50, verdict.exported.ap50);
  if (verdict.evaluated_ap50.value_or(0) - best <= verdict.allowed) return;
  const char* cause = "It rounds to INT8 as training did; so does an export with --qdq";
  if (!deployment.suits_frames) {
    cause =
        "This input size suits only frames in which it leaves objects as large as in "
        "training";
  } else if (has_dbscan(deployment)) {
    cause = "It clusters with DBSCAN, and the config with NMS. Try another nms_iou_threshold";
  }
  log::warning("evaluate gives these images an AP50 of {:.1f}, not {:.1f}. {}",
               *verdict.evaluated_ap50, best, cause);
}

// Checks the export, and may change its ranges to make it pass.
Verdict check_or_throw(const Request& request, const Deployment& deployment, const CheckSet& set,
                       const std::vector<RangeSet>& candidates, graph::Ranges& ranges,
                       device::Backend& backend) {
  const SelfCheck check(set, deployment, format_nvinfer_config(deployment, request.engine),
                        request.max_loss, backend);
  const bool is_half = request.engine.precision == Precision::kFp16;
  if (is_half) refuse_half_overflow(deployment, check, backend);
  Verdict verdict;
  std::string cause = "FP16 is too coarse for this model. Export with --data_type fp32";
  if (candidates.empty()) {
    verdict = check.judge(encode_float(request, deployment, is_half));
  } else {
    Int8Choice choice = search_ranges(request, deployment, candidates, check, backend);
    ranges = std::move(choice.ranges);
    verdict = std::move(choice.verdict);
    cause = std::move(choice.cause);
  }
  verdict.precision = candidates.empty() ? request.engine.precision : Precision::kInt8;
  log::print(fmt::format("\n{}\n", fmt::join(describe_verdict(verdict), "\n  ")));
  if (!verdict.passes()) {
    // The precision is to blame only if FP32 would have passed.
    const std::string exact = encode_float(request, deployment, /*is_half=*/false);
    if (verdict.precision == Precision::kFp32 || !check.judge(exact).passes()) {
      cause = check.explain(exact);
    }
    throw InputError(
        "the export loses {:.1f} points of mAP, and may lose {:.1f}, so nothing was exported. {}. "
        "To accept the loss, raise --max_loss",
        verdict.loss(), verdict.allowed, cause);
  }
  if (!candidates.empty() && !verdict.is_close())
    log::warning("INT8 passes, but not by far. {}", cause);
  warn_about_check(deployment, verdict);
  return verdict;
}

}  // namespace

CheckedModel make_checked_model(const Request& request, Deployment& deployment,
                                device::Backend& backend, report::StatusLog& status) {
  const RangeSource source = choose_range_source(request, deployment);
  std::optional<CalibrationImages> images;
  std::vector<RangeSet> candidates;
  if (source == RangeSource::kCalibration) {
    status.running("Calibration takes time especially if number of batches is large.");
    images = open_calibration_images(request.calibration, deployment, kMostCheckedImages, backend);
    candidates = ranked_calibrations(deployment, *images, backend);
  } else if (source == RangeSource::kTraining) {
    status.running("Extracting scales generated during QAT.");
    candidates = {{"training", at_least_usable(ranges_of(fold_for_inference(deployment.graph)))}};
  }

  CheckedModel model{.is_calibrated = images.has_value()};
  if (!candidates.empty()) model.ranges = candidates.front().ranges;
  if (const auto set = find_check_set(request, deployment, std::move(images), backend)) {
    if (set->has_labels && !model.is_calibrated && request.calibration.names_images()) {
      log::warning("The calibration images are not read: {}",
                   source == RangeSource::kTraining
                       ? "the model has its own ranges, unless --force_ptq is given"
                       : "that needs --qdq or --data_type int8");
    }
    take_missing_thresholds(*set, deployment.metadata);
    model.verdict = check_or_throw(request, deployment, *set, candidates, model.ranges, backend);
  }
  model.onnx = request.engine.has_qdq ? encode_qdq(request, deployment, model.ranges)
                                      : encode_float(request, deployment,
                                                     request.engine.precision == Precision::kFp16);
  return model;
}

}  // namespace dnv2::exporter
