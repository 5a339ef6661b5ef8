// Our kernels, built for the host: the headers in include/ take the place of CUDA's.
#include "backend_cuda/module/launcher.cu"
