extern "C" int stand_in_cudnn_minor() { return 99; }
