// A ResNet of timm or torchvision, restated as TAO's.
#pragma once

#include "model/io/model_file.h"
#include "model/pretrained/safetensors.h"

namespace dnv2::pretrained {

// Layers get TAO's names and Keras's layouts, and compute what they did: conv1 takes in ImageNet's
// normalisation of the image, and each norm's scale makes up for Keras's larger epsilon. Layers
// that TAO's ResNet lacks keep their names. Throws InputError if the tensors are not a ResNet's.
model_io::StoredWeights from_torch_resnet(NamedTensors tensors);

}  // namespace dnv2::pretrained
