// The stand-in's settings, from the value of DETECTNET_V2_STAND_IN_GPU: "late=1,memory_mib=900".
#pragma once

namespace dnv2::stand_in {

// A setting that is 0 is off.
struct Settings {
  int gpus = 2;
  int sm_version = 90;  // cuDNN plans for an H100, or with 80 for an A100
  int memory_mib = 16384;
  int threads = 1;  // CPU threads for convolutions

  // `late` and `seed` set the order of the streams' work. With neither, it runs as it is queued.
  int late = 0;  // nothing runs until the host waits for it, and the host cannot touch GPU memory
  int seed = 0;  // the streams take turns at random

  // Faults to inject.
  int shrink_to_mib = 0;      // another program takes the rest, once the free memory has been read
  int fail_capture = 0;       // recording a graph fails
  int break_sum = 0;          // the last rank's link breaks during this sum, counted from 1
  int spoil_narrow_sums = 0;  // engines with 16-bit sums are 2% off
  int skip_wait = 0;          // skips the module's nth wait, counted in order of first use

  int report = 0;  // prints the counters at exit
};

const Settings& settings();

}  // namespace dnv2::stand_in
