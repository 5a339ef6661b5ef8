# The modules, row by row. docs/architecture.md says what each is for.

set(opencv opencv_core opencv_imgcodecs opencv_imgproc)
set(json nlohmann_json::nlohmann_json)

dnv2_row()
dnv2_module(base PUBLIC fmt::fmt Threads::Threads PRIVATE spdlog::spdlog)

dnv2_row()
dnv2_module(graph USES base)

dnv2_module(device USES base)

dnv2_row()
dnv2_module(backbones USES graph)

dnv2_module(model_io USES graph PRIVATE HDF5::HDF5 dnv2_proto_onnx ${json})

dnv2_module(kernels USES device)

dnv2_row()
dnv2_module(spec USES backbones PRIVATE dnv2_proto_tao)
dnv2_embed_text(spec specs/kitti_resnet18.txt builtin_experiment.inc)

if(DNV2_SANITIZE)
  # With these checks, GCC cannot compile the Abseil maps in protobuf's MessageDifferencer.
  target_compile_options(dnv2_spec
    PRIVATE -fno-sanitize=null,nonnull-attribute,returns-nonnull-attribute)
endif()

dnv2_module(backend_cpu USES kernels PRIVATE DNNL::dnnl OpenMP::OpenMP_CXX)
# The kernels' loops over lanes vectorise only if a square root need not set errno.
target_compile_options(dnv2_backend_cpu PRIVATE -fno-math-errno -fno-trapping-math)

dnv2_module(backend_cuda USES kernels)
if(DNV2_WITH_CUDA)
  add_subdirectory(backend_cuda/module)
endif()

dnv2_module(comm USES device PRIVATE ${CMAKE_DL_LIBS})
add_subdirectory(comm/module)

dnv2_row()
dnv2_module(dataset USES spec
  PRIVATE dnv2_proto_tensorflow Crc32c::crc32c pugixml::pugixml yaml-cpp::yaml-cpp ${json} ${opencv})

if(DNV2_SANITIZE)
  # The instrumentation makes GCC see this, wrongly, in <regex>.
  target_compile_options(dnv2_dataset PRIVATE -Wno-maybe-uninitialized)
endif()

dnv2_module(detect USES spec device)

dnv2_module(checkpoint USES spec graph device PRIVATE dnv2_proto_checkpoint Crc32c::crc32c)

dnv2_module(pretrained USES spec model_io PRIVATE CURL::libcurl OpenSSL::Crypto ${json})

dnv2_module(devices USES backend_cpu backend_cuda PRIVATE ${CMAKE_DL_LIBS})
if(DNV2_WITH_CUDA)
  add_dependencies(dnv2_devices detectnet_v2_cuda)
  target_compile_definitions(dnv2_devices PRIVATE DNV2_CUDA_MAJOR=${CUDAToolkit_VERSION_MAJOR})
else()
  target_compile_definitions(dnv2_devices PRIVATE DNV2_CUDA_MAJOR=0)
endif()

dnv2_row()
dnv2_module(loader USES dataset detect)

dnv2_module(report USES graph dataset detect kernels
  PRIVATE dnv2_proto_tensorboard ${json} ${opencv})
dnv2_embed_text(report lib/report/page.css page_css.inc)

dnv2_module(runtime USES checkpoint detect kernels)

dnv2_row()
dnv2_module(launch USES comm report)
target_compile_definitions(dnv2_launch PRIVATE DNV2_MPIRUN="${MPIEXEC_EXECUTABLE}")

dnv2_module(evaluate USES runtime kernels loader report model_io)

dnv2_module(init USES report)

dnv2_module(prune USES report model_io)

dnv2_module(infer USES runtime loader report model_io PRIVATE ${opencv})

dnv2_row()
dnv2_module(export USES evaluate infer PRIVATE ${json} ${opencv})

dnv2_module(train USES evaluate comm pretrained)
target_compile_definitions(dnv2_train PRIVATE DNV2_VERSION="${PROJECT_VERSION}")

dnv2_row()
dnv2_module(check USES train infer PRIVATE ${opencv})
