#include "commands/export/trtexec.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cstdint>
#include <string_view>
#include <utility>

#include "base/error.h"
#include "base/files.h"
#include "base/log.h"
#include "base/process.h"
#include "base/shell_words.h"
#include "base/stop_signal.h"
#include "base/temp_folder.h"
#include "commands/export/tensorrt.h"
#include "model/io/onnx_terms.h"

namespace dnv2::exporter {
namespace {

constexpr const char* kNoCacheIn11 = "cannot read a calibration cache; export with --qdq";

// TensorRT 11 has no flags for precision: it computes in the types that the ONNX file has.
std::vector<std::string> precision_flags(const EngineSettings& engine, const ConfigFiles& files) {
  if (engine.has_qdq) return {"--stronglyTyped"};
  std::vector<std::string> flags;
  if (engine.uses_cache()) flags = {"--int8", "--calib=" + files.cache.string()};
  if (engine.precision != Precision::kFp32) flags.emplace_back("--fp16");
  if (engine.strict_types) flags.emplace_back("--precisionConstraints=obey");
  return flags;
}

std::vector<std::string> trtexec_words(const Deployment& deployment, const EngineSettings& engine,
                                       const ConfigFiles& files, bool takes_precision_flags) {
  std::vector<std::string> words = {"trtexec", "--onnx=" + files.onnx.string(),
                                    "--saveEngine=" + files.engine.string()};
  const auto add_shape = [&](std::string_view bound, int batch) {
    const auto [channels, size, stride] = deployment.graph.input_shape();
    // trtexec needs these quotes around a name that has a colon.
    words.push_back(fmt::format("--{}Shapes='{}':{}x{}x{}x{}", bound, model_io::kOnnxInput, batch,
                                channels, size.height, size.width));
  };
  if (!deployment.batch_size) {
    add_shape("min", engine.min_batch);
    add_shape("opt", std::max(engine.min_batch, engine.opt_batch));
    add_shape("max", engine_batch_size(deployment, engine));
  }
  if (engine.workspace_bytes) {
    words.push_back(fmt::format("--memPoolSize=workspace:{}",
                                divide_up<std::int64_t>(*engine.workspace_bytes, kMebibyte)));
  }
  if (takes_precision_flags) {
    std::ranges::move(precision_flags(engine, files), std::back_inserter(words));
  }
  return words;
}

}  // namespace

std::vector<std::string> trtexec_commands(const Deployment& deployment,
                                          const EngineSettings& engine, const ConfigFiles& files) {
  const std::string newer = shell_command(trtexec_words(deployment, engine, files, false));
  const std::string older = shell_command(trtexec_words(deployment, engine, files, true));
  if (newer == older) return {"TensorRT 10 and 11: " + newer};
  return {"TensorRT 10: " + older, "TensorRT 11: " + (engine.uses_cache() ? kNoCacheIn11 : newer)};
}

Trtexec::Trtexec(const Deployment& deployment, EngineSettings engine) : engine_(std::move(engine)) {
  // JetPack and NVIDIA's Debian packages do not put it on PATH.
  const auto found = find_program("trtexec", "/usr/src/tensorrt/bin");
  if (!found) {
    throw InputError(
        "--engine_file needs TensorRT's trtexec, which is not on PATH. Nothing was exported. "
        "Install TensorRT (NVIDIA's package libnvinfer-bin has trtexec), or leave that flag out "
        "and then build the engine on the machine that will run it:\n{}",
        fmt::join(
            trtexec_commands(deployment, engine_, {deployment.file, engine_.file, engine_.cache}),
            "\n"));
  }
  program_ = *found;
  Process help({program_, "--help"});
  help.finish();
  takes_precision_flags_ = help.messages().find("--calib=") != std::string::npos;
  if (engine_.uses_cache() && !takes_precision_flags_) {
    throw InputError("{} is of TensorRT 11 or later, which {}", program_.string(), kNoCacheIn11);
  }
}

std::string Trtexec::build(const Deployment& deployment, const std::string& onnx,
                           const std::string& cache) const {
  catch_stop_signals();
  const TempFolder work;
  const ConfigFiles files{work.path() / "model.onnx", work.path() / "model.engine",
                          work.path() / "cal.bin"};
  write_file(files.onnx, onnx);
  write_file(files.cache, cache);
  std::vector<std::string> words =
      trtexec_words(deployment, engine_, files, takes_precision_flags_);
  words.front() = program_;
  log::info("Building the engine with {}, which can take minutes", program_.string());

  Process process(std::move(words));
  if (process.finish() && exists(files.engine)) return read_file(files.engine);
  constexpr std::size_t kShownBytes = 2000;
  const std::string messages = process.messages();
  throw Error(
      "{} built no engine, so nothing was exported. To export the ONNX file alone, leave out "
      "--engine_file. Its output ends:\n{}",
      program_.string(), messages.substr(messages.size() - std::min(messages.size(), kShownBytes)));
}

}  // namespace dnv2::exporter
