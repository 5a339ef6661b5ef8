#include <CLI/CLI.hpp>
#include <malloc.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <memory>

#include "base/outcome.h"
#include "commands/cli/command.h"
#include "commands/cli/help_formatter.h"
#include "compute/backend_choice/backends.h"

namespace dnv2::cli {
namespace {

std::string describe_version() {
  return "detectnet_v2 " DNV2_VERSION "\nBuilt with " DNV2_LIBRARIES "\n" +
         backend_choice::describe_backends();
}

int execute(Command& command, const CommonFlags& flags) {
  try {
    apply_common_flags(flags);
    return command.run(flags);
  } catch (...) {
    return report_failure(current_failure());
  }
}

int run(std::vector<std::string> arguments) {
  CLI::App program("Trains and evaluates DetectNet_v2 object detectors.", "detectnet_v2");
  program.option_defaults()->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
  program.require_subcommand(1);
  program.formatter(std::make_shared<HelpFormatter>());
  program.set_version_flag("--version", describe_version, "Show the backends, libraries and GPUs");

  CommonFlags flags;
  Command* chosen = nullptr;
  for (Command* command : registered_commands()) {
    CLI::App* declared = command->declare(program);
    declare_common_flags(*declared, flags);
    declared->callback([&, command, declared] {
      check_common_flags(*declared, flags);
      chosen = command;
    });
  }

  set_examples(
      program,
      {"init --data photos -o project", "train -e project/train.txt -r project/run",
       "inference -m project/run/weights/model.hdf5 -i clip.mp4 -r found", "train --help"});

  // This comes before parsing, so that wrong flags get a document too.
  const auto has = [&](const char* flag) { return std::ranges::count(arguments, flag) > 0; };
  if (has("--json") && !has("--help") && !has("-h") && !is_launched())
    json_output::begin(arguments.front());

  try {
    arguments = expand_abbreviations(program, std::move(arguments));
    flags.arguments = arguments;
    std::ranges::reverse(arguments);  // CLI11 takes the arguments in reverse order
    program.parse(arguments);
  } catch (const CLI::ParseError& error) {
    const int status = program.exit(error) == 0 ? 0 : kUsageError;
    json_output::set_error(error.what());
    json_output::finish(status);
    return status;
  }
  return print_final_status(execute(*chosen, flags));
}

// Restarts the program with a short OpenMP spin time, since OpenMP reads it before main(). By
// default idle threads spin for milliseconds, which on a busy machine takes the core from the very
// thread that they wait for.
void limit_spinning(char** argv) {
  constexpr const char* kSpins = "1000";
  if (std::getenv("GOMP_SPINCOUNT") || std::getenv("OMP_WAIT_POLICY")) return;
  setenv("GOMP_SPINCOUNT", kSpins, 1);
  std::error_code failure;
  execv(std::filesystem::read_symlink("/proc/self/exe", failure).c_str(), argv);
}

}  // namespace
}  // namespace dnv2::cli

// NOLINTNEXTLINE(bugprone-exception-escape): only a flag that we declared wrongly could throw.
int main(int argc, char** argv) {
  dnv2::cli::limit_spinning(argv);
  // A closed log pipe must not kill the job, and exceeding `ulimit -f` should give an error.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  // With one malloc arena per thread, memory freed by short-lived threads is never released.
  mallopt(M_ARENA_MAX, 1);
  return dnv2::cli::run({argv + 1, argv + argc});
}
