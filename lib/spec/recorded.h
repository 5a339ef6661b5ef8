// What the spec that a model was trained with, and that its file records, says about running it.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/geometry.h"
#include "spec/experiment.h"

namespace dnv2::spec {

// Nothing if `recorded` is empty, as it is for TAO's models.
std::optional<BoxCoding> recorded_box_coding(const std::string& recorded);

// How training made the network's input from an image. Nothing if `recorded` is empty.
std::optional<Preprocessing> recorded_preprocessing(const std::string& recorded);

// Warns, and gives the remedy, if the model was not trained for this kind of clustering.
void warn_about_clustering_for(const std::string& recorded, ClusteringAlgorithm algorithm,
                               const Location& where, std::string_view remedy);

// An inference spec with the recorded classes and clustering, which asks for labels and pictures.
std::string implied_inference_spec(const std::string& recorded, Size input_size, int channels);

}  // namespace dnv2::spec
