// Checks that an export, run as DeepStream would run it, detects what the trained model detects.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "commands/export/check_set.h"
#include "commands/export/nvinfer.h"

namespace dnv2::exporter {

struct Verdict {
  std::string images;  // CheckSet::description
  bool has_labels = true;
  Precision precision = Precision::kFp32;
  std::optional<double> evaluated_ap50;  // CheckSet::evaluated_ap50
  Score trained;
  Score exported;
  double allowed = 0;  // the points that may be lost

  // Returns the larger loss: over the whole curve, or at the config's thresholds.
  double loss() const {
    return std::max(trained.ap50 - exported.ap50,
                    trained.ap50_at_thresholds - exported.ap50_at_thresholds);
  }
  bool passes() const { return loss() <= allowed; }
  // Returns whether the loss is so small that no remedy is worth its cost.
  bool is_close() const {
    return passes() && trained.ap50 - exported.ap50 <= allowed / 2 &&
           trained.ap50_95 - exported.ap50_95 <= allowed;
  }
};

class SelfCheck {
 public:
  // `config` is the text for nvinfer. The set and the backend must outlive this object.
  SelfCheck(const CheckSet& set, const Deployment& deployment, const std::string& config,
            double max_loss, device::Backend& backend);

  // Runs the bytes of an ONNX file with the config.
  Verdict judge(const std::string& onnx) const { return judge(onnx, nvinfer_); }

  // Returns the cause and the remedy, for an ONNX file in FP32 that does not pass.
  std::string explain(const std::string& onnx) const;

  // Returns a few of the images, as the network gets them.
  std::vector<Pixels> sample() const;

 private:
  Verdict judge(const std::string& onnx, const Nvinfer& nvinfer) const;

  const CheckSet& set_;
  const Deployment& deployment_;
  Nvinfer nvinfer_;
  double allowed_;
  device::Backend& backend_;
};

// Returns a table of both models' scores, with a sentence above it.
std::vector<std::string> describe_verdict(const Verdict& verdict);

}  // namespace dnv2::exporter
