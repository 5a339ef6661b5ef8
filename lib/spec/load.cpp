#include "spec/load.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "spec/binder.h"
#include "spec/exported.h"
#include "spec/load_any.h"
#include "spec/path_fields.h"
#include "spec/recipe.h"
#include "spec/relocation.h"
#include "spec/resolved.h"
#include "spec/rules.h"
#include "spec/spec_diagnostics.h"
#include "spec/syntax.h"
#include "spec/trained.h"
#include "spec/translate.h"

namespace dnv2::spec {
namespace {

constexpr std::size_t kLargestSpec = 4 * kMebibyte;

constexpr std::string_view kBuiltinExperiment =
#include "builtin_experiment.inc"
    ;

struct KindTraits {
  std::string_view name;
  std::string_view article;
  std::string_view commands;
  const Descriptor* schema;
};

// Returns the traits of each kind of spec, indexed by SpecKind.
const std::array<KindTraits, 3>& kinds() {
  static const std::array<KindTraits, 3> traits = {
      {{"experiment", "an", "train and evaluate", tao::Experiment::descriptor()},
       {"dataset_convert", "a", "dataset_convert", tao::Convert::descriptor()},
       {"inference", "an", "inference", tao::Inference::descriptor()}}};
  return traits;
}

const KindTraits& traits_of(SpecKind kind) { return kinds().at(static_cast<std::size_t>(kind)); }

// Scores how well the top-level names match a kind of spec. A misspelt first name counts half.
int resemblance(const SyntaxTree& tree, const KindTraits& kind) {
  const std::vector<std::string> names = field_names(*kind.schema);
  int score = !tree.entries.empty() && closest_match(tree.entries.front().name, names) ? 1 : 0;
  for (const std::string& name : names) {
    if (std::ranges::count(tree.entries, name, &Entry::name) > 0) score += 2;
  }
  return score;
}

// Parses and checks one spec, collecting its errors and warnings.
class SpecReader {
 public:
  explicit SpecReader(const std::filesystem::path& path)
      : SpecReader(path.string(), read_text(path, kLargestSpec), real_path(path).parent_path()) {}

  // `folder` is where relative paths start if the spec has paths_relative_to_spec.
  SpecReader(const std::string& file, std::string_view text,
             std::filesystem::path folder = real_path("."))
      : diagnostics_(file), folder_(std::move(folder)) {
    tree_ = parse_syntax(text, {.file = file, .line = 1}, diagnostics_);
  }

  SpecKind kind() const {
    const auto score = [&](const KindTraits& kind) { return resemblance(tree_, kind); };
    const auto* best = std::ranges::max_element(kinds(), {}, score);
    if (score(*best) == 0) {
      throw InputError(
          "{}: this is not a spec: it has no block such as dataset_config {{ }}, kitti_config "
          "{{ }} or inferencer_config {{ }}",
          diagnostics_.source().file);
    }
    return static_cast<SpecKind>(best - kinds().begin());
  }

  void require_kind(SpecKind needed) const {
    const KindTraits& found = traits_of(kind());
    const KindTraits& wanted = traits_of(needed);
    if (resemblance(tree_, wanted) == resemblance(tree_, found)) return;
    throw InputError("{}: this is {} {} spec, for {}; this command needs {} {} spec",
                     diagnostics_.source().file, found.article, found.name, found.commands,
                     wanted.article, wanted.name);
  }

  // Parses and checks the spec. The result may be invalid until finish() has returned.
  template <typename Spec>
  Spec read(const Overrides& overrides) {
    auto spec = bind<Spec>(overrides);
    check(spec);
    return spec;
  }

  template <typename Spec>
  Spec bind(const Overrides& overrides = {}) {
    Spec spec;
    bind_tree(tree_, {&spec, root()}, Quotes::kRequired);
    apply(overrides, spec);
    return spec;
  }

  void apply(const Overrides& overrides, Message& spec) {
    for (const std::string& assignment : overrides) apply_override(assignment, spec, diagnostics_);
  }

  void check(const auto& spec) {
    check_fields(spec, root());
    check_rules(spec, root());
    warn_about_values(spec, root());
    warn_about_texts(spec, root());
  }

  FieldRef root() { return FieldRef(diagnostics_); }

  // Logs the warnings and throws the errors, if there are any.
  void finish() { diagnostics_.report(); }

  // Like finish(), but logs the warnings only if there are errors too.
  void finish_quietly() {
    if (!diagnostics_.errors().empty()) diagnostics_.report();
  }

  // Converts a finished spec to its struct. `written` becomes Source::text, and `in_effect` is the
  // same spec with any recipe applied.
  template <typename Spec>
  auto result(Spec written, Spec in_effect) const {
    Source source = diagnostics_.source();
    if (written.extensions().paths_relative_to_spec()) {
      source.folder = folder_;
      const auto start_of = [&](const PathField& field) {
        return is_override(source.locate(field.name)) ? real_path(".") : folder_;
      };
      for (const PathField& field : relative_paths(in_effect)) field.make_absolute(start_of(field));
      for (const PathField& field : relative_paths(written)) {
        if (start_of(field) != folder_) field.rebase(start_of(field), folder_);
      }
    }
    source.text = print_spec(written);
    return translate(in_effect, std::move(source));
  }

 private:
  SpecDiagnostics diagnostics_;
  std::filesystem::path folder_;
  SyntaxTree tree_;
};

struct ExperimentMessages {
  tao::Experiment written;
  tao::Experiment in_effect;  // the spec after the recipe is applied
};

ExperimentMessages read_messages(SpecReader& reader, const Overrides& overrides, Purpose purpose,
                                 const Trained& model = {}) {
  auto written = reader.bind<tao::Experiment>();
  follow_model(model, (reader.root() / "extensions" / "recipe").is_written(), written);
  reader.apply(overrides, written);
  refuse_replaced_overrides(written, reader.root(), purpose == Purpose::kTrain);
  ExperimentMessages messages{written, with_recipe_for_rules(written, reader.root())};
  reader.check(messages.in_effect);
  return messages;
}

Experiment read_experiment(SpecReader reader, const Overrides& overrides, Purpose purpose,
                           const Trained& model = {}) {
  reader.require_kind(SpecKind::kExperiment);
  const auto [written, spec] = read_messages(reader, overrides, purpose, model);
  if (purpose == Purpose::kEvaluate &&
      spec.dataset_config().validation_case() == tao::DatasetConfig::VALIDATION_NOT_SET) {
    (reader.root() / "dataset_config")
        .error("evaluation needs validation_fold or validation_data_source");
  }
  for (const auto& [key, entry] : spec.postprocessing_config().target_class_config()) {
    const FieldRef at = (reader.root() / "postprocessing_config" / "target_class_config")[key];
    refuse_nms_overrides(entry.clustering_config(), at / "clustering_config");
  }
  reader.finish();
  Experiment experiment = reader.result(written, spec);
  if (purpose == Purpose::kTrain) announce_recipe(written, reader.root());
  return experiment;
}

Convert read_convert(SpecReader reader, const Overrides& overrides) {
  reader.require_kind(SpecKind::kConvert);
  const auto spec = reader.read<tao::Convert>(overrides);
  reader.finish();
  return reader.result(spec, spec);
}

Inference read_inference(SpecReader reader, const Overrides& overrides,
                         const std::filesystem::path& model) {
  reader.require_kind(SpecKind::kInference);
  auto spec = reader.bind<tao::Inference>(overrides);
  if (!model.empty() && spec.has_inferencer_config()) {
    spec.mutable_inferencer_config()->mutable_tlt_config()->set_model(model.string());
  }
  reader.check(spec);
  require_runnable_model(spec.inferencer_config(), reader.root() / "inferencer_config");
  reader.finish();
  Inference inference = reader.result(spec, spec);
  if (!model.empty()) inference.model = model;  // a flag's path starts at the working directory
  return inference;
}

}  // namespace

std::string_view kind_name(SpecKind kind) { return traits_of(kind).name; }

Experiment load_experiment(const std::filesystem::path& path, const Overrides& overrides,
                           Purpose purpose, const Trained& model) {
  return read_experiment(SpecReader(path), overrides, purpose, model);
}

Experiment load_builtin_experiment(const Overrides& overrides) {
  return read_experiment(SpecReader("built-in kitti_resnet18.txt", kBuiltinExperiment), overrides,
                         Purpose::kTrain);
}

Experiment load_exported_experiment(const std::filesystem::path& path, const Overrides& overrides,
                                    const Trained& model) {
  SpecReader reader(path);
  if (const SpecKind kind = reader.kind(); kind != SpecKind::kExperiment) {
    throw InputError(Location{path},
                     "this is a spec for {}; export needs the one that trained the model",
                     kind_name(kind));
  }
  const auto [written, spec] = read_messages(reader, overrides, Purpose::kEvaluate, model);
  reader.finish();
  return reader.result(written, spec);
}

Experiment load_recorded_experiment(const Trained& model, const std::filesystem::path& file,
                                    const Overrides& overrides) {
  SpecReader reader(fmt::format("the spec recorded in {}", file.string()),
                    print_spec(parse_resolved(model.spec_text)), results_folder_of(file));
  const auto [written, spec] = read_messages(reader, overrides, Purpose::kEvaluate, model);
  reader.finish_quietly();
  return reader.result(written, spec);
}

Convert load_convert(const std::filesystem::path& path, const Overrides& overrides) {
  return read_convert(SpecReader(path), overrides);
}

Convert load_recorded_convert(const std::string& text, const std::filesystem::path& file) {
  SpecReader reader(fmt::format("the spec recorded in {}", file.string()), text,
                    real_path(file).parent_path());
  const auto spec = reader.read<tao::Convert>({});
  reader.finish_quietly();
  return reader.result(spec, spec);
}

Inference load_inference(const std::filesystem::path& path, const Overrides& overrides,
                         const std::filesystem::path& model) {
  return read_inference(SpecReader(path), overrides, model);
}

Inference load_implied_inference(std::string_view text, const Overrides& overrides,
                                 const std::filesystem::path& model) {
  return read_inference(SpecReader(fmt::format("the spec implied by {}", model.string()), text),
                        overrides, model);
}

AnySpec load_any(const std::filesystem::path& path, const Overrides& overrides,
                 const std::filesystem::path& model) {
  SpecReader reader(path);
  const SpecKind kind = reader.kind();
  if (kind == SpecKind::kConvert) return read_convert(std::move(reader), overrides);
  if (kind == SpecKind::kInference) return read_inference(std::move(reader), overrides, model);
  return read_experiment(std::move(reader), overrides, Purpose::kTrain);
}

SpecKind check_spec(const std::filesystem::path& path, const Overrides& overrides) {
  SpecReader reader(path);
  const SpecKind kind = reader.kind();
  switch (kind) {
    case SpecKind::kExperiment:
      read_messages(reader, overrides, Purpose::kTrain);
      break;
    case SpecKind::kConvert:
      reader.read<tao::Convert>(overrides);
      break;
    case SpecKind::kInference:
      reader.read<tao::Inference>(overrides);
      break;
  }
  reader.finish();
  return kind;
}

}  // namespace dnv2::spec
