
#include "base/log.h"
#include "commands/cli/command.h"
#include "commands/export/export.h"
#include "model/io/format.h"

namespace dnv2::cli {
namespace {

constexpr int kLargestExportBatch = 65'536;

class ExportCommand final : public Command {
 public:
  CLI::App* declare(CLI::App& program) override {
    CLI::App* command = program.add_subcommand("export", "Write a model as ONNX, for deployment");
    set_examples(*command, {"export -m model.hdf5 -o deploy/model.onnx --gen_ds_config",
                            "export -m model.hdf5 -o int8/model.onnx --gen_ds_config --qdq"});
    declare_model_flags(*command);
    declare_engine_flags(*command);
    declare_int8_flags(*command);
    command->parse_complete_callback([this, command] { resolve_int8_flags(*command); });
    return command;
  }

  int run(const CommonFlags& common) override {
    if (names_cache_ && !request_.engine.uses_cache()) {
      log::warning("--cal_cache_file is written only with --data_type int8, and without --qdq");
    }
    request_.overrides = common.overrides;
    if (static_batch_size_ > 0) request_.batch_size = static_batch_size_;
    if (calibration_batch_size_) {
      request_.calibration.batch_size = *calibration_batch_size_;
      request_.engine.max_batch = std::max(request_.engine.max_batch, *calibration_batch_size_);
    }

    report::StatusLog status(results_folder_, report::StatusLog::Mode::kAppend);
    // Export runs on the CPU: it computes few images, and they should be in plain fp32.
    run_with_status(status, "Starting DetectNet_v2 Export", "Export finished successfully.",
                    [&] { exporter::export_model(request_, *open_cpu_backend(common), status); });
    return 0;
  }

 private:
  void declare_model_flags(CLI::App& command) {
    command.add_option("-m,--model", request_.model, "An .hdf5 or .onnx model")->required();
    command.add_option("-o,--output_file", request_.output, "Default: the model's, with .onnx");
    command.add_option("-e,--experiment_spec", request_.spec,
                       "The training spec (default: the one that the model records)");
    CLI::Option* deepstream =
        command.add_flag("--gen_ds_config", request_.for_deepstream,
                         "Also write DeepStream's files, a model card and a sample");
    command.add_option("--target_opset", request_.opset, "Default: 12, or 13 with --qdq")
        ->check(CLI::Range(model_io::kOldestOpset, model_io::kNewestOpset));
    command.add_option("--static_batch_size", static_batch_size_, "Default: -1, for any")
        ->check(CLI::Range(1, kLargestExportBatch) | CLI::IsMember({-1}));
    command.add_option("-r,--results_dir", results_folder_, "Where status.json goes");
    command.add_option("--onnx_route", "Either gives the tensor names of tf2onnx")
        ->check(CLI::IsMember({"tf2onnx", "keras2onnx"}));
    declare_key_flag(command);

    command
        .add_option_function<std::string>(
            "--input_size",
            [this](const std::string& text) {
              request_.input_size = parse_size("--input_size", text);
            },
            "Another size than the model's")
        ->type_name("WxH");
    command.add_flag("--decode", request_.decode, "Add the outputs boxes, scores and classes");
    command
        .add_option("--max_loss", request_.max_loss,
                    "Points of mAP that the export may lose (default: 3)")
        ->check(real_range(0, 100));
    command.add_option("--sample_image", request_.sample_image, "Default: a drawn pattern")
        ->needs(deepstream);
  }

  void declare_engine_flags(CLI::App& command) {
    using enum exporter::Precision;
    constexpr const char* kGroup = "For the engine";
    exporter::EngineSettings& engine = request_.engine;
    add_choice(command, "--data_type", engine.precision,
               {{"fp32", kFp32}, {"fp16", kFp16}, {"int8", kInt8}},
               "fp16 writes the model in FP16, and int8 adds a calibration cache")
        ->group(kGroup);
    const auto add_batch = [&](const char* flag, int& size, const char* help) {
      command.add_option(flag, size, help)
          ->check(CLI::Range(1, kLargestExportBatch))
          ->group(kGroup);
    };
    add_batch("--min_batch_size", engine.min_batch, "The engine's smallest batch");
    add_batch("--opt_batch_size", engine.opt_batch, "The batch that it is tuned for");
    add_batch("--max_batch_size", engine.max_batch, "Its largest batch");

    command.add_option("--max_workspace_size", engine.workspace_bytes, "In bytes")
        ->check(CLI::Range(std::int64_t{1}, std::int64_t{1} << 48))
        ->group(kGroup);
    command.add_flag("-s,--strict_type_constraints", engine.strict_types, "Obey the precision")
        ->group(kGroup);
    command
        .add_option("--engine_file", engine.file, "Also build this engine, with TensorRT's trtexec")
        ->group(kGroup);
  }

  void declare_int8_flags(CLI::App& command) {
    constexpr const char* kGroup = "For INT8";
    exporter::Calibration& calibration = request_.calibration;
    const auto add_path = [&](const char* flag, std::filesystem::path& path, const char* help) {
      command.add_option(flag, path, help)->group(kGroup);
    };
    add_path("--cal_cache_file", request_.engine.cache, "TensorRT's cache (default: ./cal.bin)");
    add_path("--cal_json_file", request_.range_json, "Also write the ranges as JSON");
    add_path("--cal_image_dir", calibration.image_folder,
             "Calibrate on these images, not the spec's");
    add_path("--cal_data_file", calibration.tensorfile,
             "Calibrate on this tensorfile; made if missing");
    command.add_option("--batches", calibration.batches, "How many to calibrate on (default: 10)")
        ->check(CLI::Range(1, kLargestExportBatch))
        ->group(kGroup);
    command
        .add_option("--batch_size", calibration_batch_size_,
                    "Images in each (default: 16); raises --max_batch_size")
        ->check(CLI::Range(1, kLargestExportBatch))
        ->group(kGroup);
    command
        .add_flag("--force_ptq", calibration.is_forced,
                  "Calibrate even a model trained with enable_qat")
        ->group(kGroup);
    command.add_flag("--qdq", request_.engine.has_qdq, "INT8 as Q/DQ nodes in the ONNX file")
        ->group(kGroup);
  }

  void resolve_int8_flags(const CLI::App& command) {
    exporter::EngineSettings& engine = request_.engine;
    if (!engine.cache.has_filename()) {
      throw CLI::ValidationError("--cal_cache_file", "needs a file name");
    }
    names_cache_ = command.count("--cal_cache_file") > 0;
    if (!engine.has_qdq) return;
    if (command.count("--data_type") > 0 && engine.precision != exporter::Precision::kInt8) {
      throw CLI::ValidationError("--qdq", "makes an INT8 model; leave out --data_type");
    }
    if (command.count("--target_opset") > 0 && request_.opset < model_io::kOldestQdqOpset) {
      throw CLI::ValidationError(
          "--qdq", fmt::format("needs --target_opset {} or more", model_io::kOldestQdqOpset));
    }
    engine.precision = exporter::Precision::kInt8;
    request_.opset = std::max(request_.opset, model_io::kOldestQdqOpset);
  }

  exporter::Request request_;
  std::filesystem::path results_folder_;
  int static_batch_size_ = -1;
  std::optional<int> calibration_batch_size_;
  bool names_cache_ = false;
};

const Registration<ExportCommand> export_registration;

}  // namespace
}  // namespace dnv2::cli
