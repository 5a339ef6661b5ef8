# Declares the modules. Each may use only those above it. docs/architecture.md says what they are
# for.

set(opencv opencv_core opencv_imgcodecs opencv_imgproc)
set(json nlohmann_json::nlohmann_json)

dnv2_module(base PUBLIC fmt::fmt Threads::Threads ${json} PRIVATE absl::strings spdlog::spdlog)

dnv2_module(image USES base PRIVATE ${opencv} TIFF::TIFF)

dnv2_module(model/graph USES base)
dnv2_module(model/backbones USES base model/graph)
dnv2_module(model/io USES base model/graph PRIVATE HDF5::HDF5 dnv2_proto_onnx)
dnv2_module(model/pretrained USES base model/graph model/backbones model/io
  PRIVATE CURL::libcurl OpenSSL::Crypto)

dnv2_module(spec USES base model/backbones PRIVATE dnv2_proto_tao)
dnv2_embed_text(spec specs/kitti_resnet18.txt builtin_experiment.inc)

dnv2_module(compute/device USES base)
dnv2_module(compute/kernels USES base compute/device)
dnv2_module(compute/backend_cpu USES base compute/device compute/kernels
  PRIVATE DNNL::dnnl OpenMP::OpenMP_CXX)
# The kernels' loops over lanes vectorise only if a square root need not set errno. Their tests
# of an operation's settings are hoisted out of the loops, which halves some kernels' time.
target_compile_options(dnv2_backend_cpu
  PRIVATE -fno-math-errno -fno-trapping-math -funswitch-loops -fpeel-loops)
dnv2_module(compute/backend_cuda USES base compute/device compute/kernels)
dnv2_module(compute/backend_choice USES base compute/device compute/backend_cpu
    compute/backend_cuda
  PRIVATE ${CMAKE_DL_LIBS})
if(DNV2_WITH_CUDA)
  add_subdirectory(compute/backend_cuda/module)
  add_dependencies(dnv2_backend_choice detectnet_v2_cuda)
endif()
target_compile_definitions(dnv2_backend_choice
  PRIVATE DNV2_CUDA_MAJOR=$<IF:$<BOOL:${DNV2_WITH_CUDA}>,${CUDAToolkit_VERSION_MAJOR},0>)
dnv2_module(compute/runtime USES base model/graph compute/device compute/kernels)

dnv2_module(distributed/comm USES base compute/device PRIVATE ${CMAKE_DL_LIBS})
add_subdirectory(distributed/comm/module)
dnv2_module(distributed/launch USES base distributed/comm)
target_compile_definitions(dnv2_launch PRIVATE DNV2_MPIRUN="${MPIEXEC_EXECUTABLE}")

dnv2_module(detect/targets USES base spec compute/device compute/kernels)
dnv2_module(detect/boxes USES base spec compute/device)
dnv2_module(detect/metrics USES base spec detect/boxes)
dnv2_module(detect/errors USES base detect/boxes detect/metrics)
dnv2_module(detect/detector USES base image model/graph model/io spec compute/runtime detect/boxes)

dnv2_module(data/labels USES base image spec PRIVATE pugixml::pugixml yaml-cpp::yaml-cpp)
dnv2_module(data/layout USES base image spec data/labels)
dnv2_module(data/records USES base image model/io spec data/labels
  PRIVATE dnv2_proto_tensorflow Crc32c::crc32c)
dnv2_module(data/loader USES base image spec compute/device detect/targets data/records)
dnv2_module(data/calibration USES base image model/io compute/device compute/runtime
    detect/detector data/records data/loader)

dnv2_module(evaluation USES base image spec detect/targets detect/boxes detect/metrics
    detect/errors detect/detector data/labels data/records data/loader)

dnv2_module(report USES base image model/graph spec compute/device compute/kernels detect/boxes
    detect/metrics data/records evaluation
  PRIVATE dnv2_proto_tensorboard ${opencv})
dnv2_embed_text(report lib/report/page.css page_css.inc)

dnv2_module(training/checkpoint USES base model/graph model/io spec compute/runtime
  PRIVATE dnv2_proto_checkpoint Crc32c::crc32c)
dnv2_module(training/setup USES base model/graph model/backbones model/io model/pretrained spec
    compute/runtime distributed/comm detect/targets detect/detector data/records data/loader
    training/checkpoint)
dnv2_module(training/preflight USES base image model/graph spec compute/device compute/runtime
    detect/targets detect/boxes detect/metrics data/records data/loader training/setup)
dnv2_module(training/loop USES base model/graph model/io spec compute/device compute/runtime
    distributed/comm detect/targets detect/boxes data/records data/loader evaluation report
    training/checkpoint training/setup training/preflight)
target_compile_definitions(dnv2_loop PRIVATE DNV2_VERSION="${PROJECT_VERSION}")

# All subcommands with their flags, for the executable to link. --help lists them in this order.
add_library(dnv2_commands INTERFACE)
dnv2_module(commands/cli USES base model/graph spec compute/device compute/backend_choice
    distributed/comm report)
add_subdirectory(commands/init)
add_subdirectory(commands/dataset_convert)
add_subdirectory(commands/check)
add_subdirectory(commands/train)
add_subdirectory(commands/evaluate)
add_subdirectory(commands/compare)
add_subdirectory(commands/prune)
add_subdirectory(commands/inference)
add_subdirectory(commands/calibration_tensorfile)
add_subdirectory(commands/export)
add_subdirectory(commands/benchmark)

if(DNV2_SANITIZE)
  # With these checks, GCC cannot compile the Abseil maps in protobuf's MessageDifferencer.
  target_compile_options(dnv2_spec
    PRIVATE -fno-sanitize=null,nonnull-attribute,returns-nonnull-attribute)
  # The sanitizers make GCC give this warning, wrongly, in <regex>.
  foreach(module base pretrained records export image layout)
    target_compile_options(dnv2_${module} PRIVATE -Wno-maybe-uninitialized)
  endforeach()
endif()
