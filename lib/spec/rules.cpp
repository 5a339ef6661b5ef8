#include "spec/rules.h"

namespace dnv2::spec {
namespace {

// A field of the clustering algorithm that is not in use is refused only in --set, since spec files
// often keep the fields of both NMS and DBSCAN.
void refuse_overridden(const FieldRef& at, std::initializer_list<std::string_view> fields,
                       std::string_view reason) {
  for (const std::string_view field : fields) {
    if ((at / field).is_overridden()) (at / field).no_effect(reason);
  }
}

}  // namespace

void check_channels(int channels, const FieldRef& at) {
  if (channels == 1 || channels == 3) return;
  at.error("must be 1 for grey or 3 for RGB{}",
           at.is_written() ? fmt::format("; found {}", channels) : "");
}

void note_dbscan_fields(const tao::ClusteringConfig& clustering, const FieldRef& at) {
  const float samples = clustering.dbscan_min_samples();
  if (samples > 0 && samples < 1) {
    (at / "dbscan_min_samples").warning("{}, from a spec older than TAO 5, is read as 1", samples);
  }
  if (clustering.clustering_algorithm() == tao::ClusteringConfig::NMS &&
      clustering.dbscan_confidence_threshold() > 0) {
    (at / "dbscan_confidence_threshold").no_effect("NMS takes nms_confidence_threshold");
  }
  if (clustering.clustering_algorithm() == tao::ClusteringConfig::NMS) {
    refuse_overridden(at, {"dbscan_eps", "dbscan_min_samples"}, "this class clusters with NMS");
  }
}

void refuse_nms_overrides(const tao::ClusteringConfig& clustering, const FieldRef& at) {
  if (clustering.clustering_algorithm() != tao::ClusteringConfig::DBSCAN) return;
  refuse_overridden(at, {"nms_confidence_threshold", "nms_iou_threshold"},
                    "this class clusters with DBSCAN, which takes dbscan_confidence_threshold");
}

}  // namespace dnv2::spec
