// Converts the weights of a timm or torchvision ResNet to those of TAO's ResNet.
#pragma once

#include "model/io/model_file.h"
#include "model/pretrained/safetensors.h"

namespace dnv2::pretrained {

// Returns the weights under TAO's names, in Keras's layouts, computing the same function: conv1
// absorbs ImageNet's input normalisation, and each batch norm's scale makes up for Keras's larger
// epsilon. Layers that TAO lacks keep their names. Throws InputError if this is not a ResNet.
model_io::StoredWeights from_torch_resnet(NamedTensors tensors);

}  // namespace dnv2::pretrained
