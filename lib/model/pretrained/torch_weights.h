// Converts the weights of a PyTorch classifier to those of our backbone of the same design.
#pragma once

#include "model/io/model_file.h"
#include "model/pretrained/safetensors.h"

namespace dnv2::pretrained {

// Returns the weights under our layers' names, in Keras's layouts, computing the same function: the
// first convolution absorbs ImageNet's input normalisation, and in a ResNet each batch norm's scale
// makes up for Keras's larger epsilon. Layers that we lack keep their names. Throws InputError
// unless this is a ResNet of timm or torchvision, or timm's MobileNetV4.
model_io::StoredWeights from_torch(NamedTensors tensors);

}  // namespace dnv2::pretrained
