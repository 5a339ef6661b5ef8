// Our kernels, built for the host: the headers in include/ take the place of CUDA's.
#include "compute/backend_cuda/module/launcher.cu"
