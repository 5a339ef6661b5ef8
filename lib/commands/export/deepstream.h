// Formats the files that DeepStream's nvinfer reads.
#pragma once

#include <string>

#include "commands/export/deployment.h"

namespace dnv2::exporter {

// Returns the class names, one per line. Throws InputError for a name with ';' or a line break.
std::string format_label_file(const Deployment& deployment);

// Returns TAO's nvinfer_config.txt, which is only some keys of a [property] group.
std::string format_tao_fragment(const Deployment& deployment);

// Returns a complete config, to be saved beside its files.
std::string format_nvinfer_config(const Deployment& deployment, const EngineSettings& engine,
                                  const ConfigFiles& files = {});

}  // namespace dnv2::exporter
