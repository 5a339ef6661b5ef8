#include <algorithm>
#include <string>
#include <string_view>

#include "base/text.h"
#include "spec/class_names.h"
#include "spec/rules.h"

namespace dnv2::spec {
namespace {

void check_tensorrt(const tao::TensorrtConfig& tensorrt, const FieldRef& at) {
  if (!tensorrt.trt_engine().empty() || !(at / "trt_engine").is_valid()) return;
  const auto require = [&](std::string_view name, const std::string& path) {
    if (path.empty()) (at / name).error("must be set for this parser, unless trt_engine is");
  };
  if (tensorrt.parser() == tao::TensorrtConfig::CAFFE) {
    require("caffemodel", tensorrt.caffemodel());
    require("prototxt", tensorrt.prototxt());
  } else if (tensorrt.parser() == tao::TensorrtConfig::UFF) {
    require("uff_model", tensorrt.uff_model());
  } else {
    require("etlt_model", tensorrt.etlt_model());
  }
}

ClassNames check_inferencer(const tao::InferencerConfig& inferencer, const FieldRef& at) {
  check_channels(inferencer.image_channels(), at / "image_channels");
  if (inferencer.has_tensorrt_config()) {
    check_tensorrt(inferencer.tensorrt_config(), at / "tensorrt_config");
  } else if (inferencer.tlt_config().model().empty()) {
    at.warning("names no model in tlt_config or tensorrt_config, so inference will need -m");
  }

  ClassNames classes;
  const FieldRef list = at / "target_classes";
  if (!list.is_valid()) classes.mark_incomplete();
  for (int i = 0; i < inferencer.target_classes_size(); ++i) {
    classes.declare(inferencer.target_classes(i), list[i]);
  }
  return classes;
}

void check_class_handler(std::string_view key, const tao::ClassHandler& handler,
                         const FieldRef& at) {
  note_dbscan_fields(handler.clustering_config(), at / "clustering_config");
  refuse_nms_overrides(handler.clustering_config(), at / "clustering_config");
  const FieldRef old_threshold = at / "confidence_threshold";
  if (handler.confidence_threshold() > 0) {
    if (handler.clustering_config().clustering_algorithm() == tao::ClusteringConfig::NMS) {
      old_threshold.no_effect("NMS takes clustering_config.nms_confidence_threshold");
    } else if (handler.clustering_config().dbscan_confidence_threshold() > 0) {
      old_threshold.no_effect("clustering_config.dbscan_confidence_threshold is set");
    } else {
      old_threshold.warning("is TLT 2's name for clustering_config.dbscan_confidence_threshold");
    }
  }
  if (ascii_lower(key) == kDefaultHandler && !handler.output_map().empty()) {
    (at / "output_map").no_effect(R"(the classes that "default" serves keep their names)");
  }
}

void check_handlers(const tao::BboxHandlerConfig& config, const ClassNames& classes,
                    const FieldRef& at) {
  ClassNames written;
  for (int i = 0; i < config.postproc_classes_size(); ++i) {
    const std::string& name = config.postproc_classes(i);
    if (classes.is_unknown(name)) {
      (at / "postproc_classes")[i].error("{}", not_a_target(name, classes));
    } else {
      written.add(name);
    }
  }

  if (config.disable_overlay() && !config.kitti_dump()) {
    (at / "disable_overlay").warning("leaves nothing to write, since kitti_dump is not set");
  }

  const FieldRef table = at / "classwise_bbox_handler_config";
  const ClassNames keys = table_keys(config.classwise_bbox_handler_config(), table);
  for (const std::string& name : (config.postproc_classes().empty() ? classes : written).all()) {
    if (keys.is_unknown(name) && keys.is_unknown(kDefaultHandler)) {
      table.error(R"(has no entry for the target class {:?}, and none for "default")", name);
    }
  }
  for (const auto& [key, handler] : in_key_order(config.classwise_bbox_handler_config())) {
    const auto is_served = [&](const std::string& name) { return keys.is_unknown(name); };
    if (ascii_lower(key) != kDefaultHandler) {
      if (classes.is_unknown(key)) table[key].no_effect(not_a_target(key, classes));
    } else if (table[key].is_overridden() && std::ranges::none_of(classes.all(), is_served)) {
      table[key].error("has no effect: every class has an entry of its own; name the class");
      table[key].mark_invalid();
    }
    check_class_handler(key, handler, table[key]);
  }
}

}  // namespace

void require_runnable_model(const tao::InferencerConfig& inferencer, const FieldRef& at) {
  if (!inferencer.has_tensorrt_config()) {
    if (inferencer.tlt_config().model().empty()) at.error("needs -m, or tlt_config.model");
    return;
  }
  const tao::TensorrtConfig& tensorrt = inferencer.tensorrt_config();
  std::string_view found = "an encrypted .etlt model";
  if (tensorrt.parser() == tao::TensorrtConfig::CAFFE) {
    found = "a Caffe model";
  } else if (tensorrt.parser() == tao::TensorrtConfig::UFF) {
    found = "a UFF model";
  } else if (tensorrt.etlt_model().empty()) {
    found = "a TensorRT engine";
  }
  (at / "tensorrt_config")
      .error(
          "names {}, which only TensorRT can run. Pass the .hdf5 or .onnx model that it was made "
          "from with -m; the rest of the spec can stay",
          found);
}

void check_rules(const tao::Inference& spec, const FieldRef& root) {
  const ClassNames classes = check_inferencer(spec.inferencer_config(), root / "inferencer_config");
  check_handlers(spec.bbox_handler_config(), classes, root / "bbox_handler_config");
}

}  // namespace dnv2::spec
