// The texts that DeepStream's nvinfer reads. The deployment must have an experiment.
#pragma once

#include <string>

#include "commands/export/deployment.h"

namespace dnv2::exporter {

// Of files that lie beside the config.
struct FileNames {
  std::filesystem::path labels;
  std::filesystem::path cache;
};

// Throws InputError for a class name that the file cannot hold.
std::string format_label_file(const Deployment& deployment);

// TAO's nvinfer_config.txt: some keys for a [property] group.
std::string format_tao_fragment(const Deployment& deployment);

// A whole config, to lie beside the model and the labels. Logs what DeepStream cannot reproduce.
std::string format_nvinfer_config(const Deployment& deployment, const EngineSettings& engine,
                                  const FileNames& names);

}  // namespace dnv2::exporter
