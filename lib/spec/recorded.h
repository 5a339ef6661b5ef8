// Derives the settings for running a model from the training spec recorded in its file.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "base/geometry.h"
#include "spec/experiment.h"

namespace dnv2::spec {

// Returns the box coding used in training, or nothing if `recorded` is empty, as in TAO's models.
std::optional<BoxCoding> recorded_box_coding(const std::string& recorded);

// Returns the preprocessing used in training, or nothing if `recorded` is empty.
std::optional<Preprocessing> recorded_preprocessing(const std::string& recorded);

// Returns each class's id in the COCO file that it was trained on, by its name in lower case.
std::map<std::string, std::uint32_t> recorded_category_ids(const std::string& recorded);

// Returns the pixel_range used in training, if there was one.
std::optional<PixelRange> recorded_pixel_range(const std::string& recorded);

// Warns, and gives the remedy, if the model was not trained for this kind of clustering.
void warn_about_clustering_for(const std::string& recorded, ClusteringAlgorithm algorithm,
                               const Location& where, std::string_view remedy);

// Generates an inference spec with the recorded classes and clustering, and both kinds of output.
std::string implied_inference_spec(const std::string& recorded, Size input_size, int channels);

}  // namespace dnv2::spec
