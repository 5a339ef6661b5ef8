// The stand-in's settings, from the value of DETECTNET_V2_STAND_IN_GPU: "late=1,memory_mib=900".
#pragma once

namespace dnv2::stand_in {

// A setting that is 0 is off.
struct Settings {
  int gpus = 2;
  int sm_version = 90;  // the GPU that cuDNN plans for: 90 is an H100, and 80 an A100
  int memory_mib = 16384;
  int threads = 1;  // CPU threads for convolutions

  // `late` and `seed` set the order of the streams' work. With neither, it runs as it is queued.
  int late = 0;  // nothing runs until the host waits for it, and the host cannot touch GPU memory
  int seed = 0;  // the streams take turns at random

  // The next five settings inject faults.

  // Usable memory drops to this size once the free memory has been read, as if another program had
  // taken the rest.
  int shrink_to_mib = 0;
  int fail_capture = 0;  // recording a graph fails
  int break_sum = 0;     // the last rank's link breaks during this sum, counted from 1
  // cuDNN engines that accumulate in 16 bits give results that are 2% off.
  int spoil_narrow_sums = 0;
  // The CUDA module's nth stream or event wait, in order of first use, is skipped.
  int skip_wait = 0;

  int report = 0;  // prints the stand-in GPU's usage counters at exit
};

const Settings& settings();

}  // namespace dnv2::stand_in
