#include "distributed/launch/mpirun.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <set>

#include "base/error.h"
#include "base/host.h"
#include "base/log.h"
#include "base/outcome.h"

namespace dnv2::launch {
namespace {

// Returns mpirun's path. A release archive bundles Open MPI, which must be told its location.
std::string find_mpirun(Environment& environment) {
  const std::filesystem::path bundled = install_prefix() / "bin" / "mpirun";
  if (!std::filesystem::exists(install_prefix() / "share" / "prte")) return DNV2_MPIRUN;
  for (const char* name : {"OPAL_PREFIX", "PRTE_PREFIX", "PMIX_PREFIX"}) {
    environment[name] = install_prefix();
  }
  return bundled;
}

// Returns the environment variables for mpirun to forward, since ranks on other hosts inherit no
// others. Passing only the names keeps access tokens off the command line.
std::set<std::string> variables_to_pass_on(const Environment& settings, bool multi_node) {
  constexpr std::array kPrefixes = {"NCCL_",
                                    "CUDA_",
                                    "HF_",
                                    "DATA_BASE_PATH=",
                                    "VIRTUAL_ENV=",
                                    "CONDA_PREFIX=",
                                    "LD_LIBRARY_PATH=",
                                    "NVIDIA_TF32_OVERRIDE="};
  std::set<std::string> names;
  for (const auto& [name, value] : settings) names.insert(name);
  for (char** entry = environ; *entry; ++entry) {
    const std::string_view text = *entry;
    if (std::ranges::any_of(kPrefixes, [&](auto start) { return text.starts_with(start); })) {
      names.emplace(text.substr(0, text.find('=')));
    }
  }
  if (multi_node) names.erase("CUDA_VISIBLE_DEVICES");  // each host has its own GPUs
  return names;
}

bool user_config_lists_interfaces() {
  const char* home = std::getenv("HOME");
  std::ifstream file(std::filesystem::path(home ? home : "/") / ".openmpi/mca-params.conf");
  for (std::string line; std::getline(file >> std::ws, line);) {
    if (line.starts_with("btl_tcp_if_")) return true;
  }
  return false;
}

// Keeps MPI off container bridges: they have the same addresses on every host, so a rank that tries
// one reaches its own host. A user's own list wins, as Open MPI rejects include with exclude.
void avoid_container_bridges(const Options& options, Environment& settings) {
  const auto lists_interfaces = [](std::string_view word) {
    return word.find("btl_tcp_if_") != word.npos;
  };
  if (std::getenv("OMPI_MCA_btl_tcp_if_include") || std::getenv("OMPI_MCA_btl_tcp_if_exclude") ||
      std::ranges::any_of(options.mpirun_arguments, lists_interfaces) ||
      user_config_lists_interfaces()) {
    return;
  }
  // Open MPI matches each interface name as a prefix.
  settings["OMPI_MCA_btl_tcp_if_exclude"] = "127.0.0.1/8,sppp,docker,br-,virbr,podman,lxcbr,lxdbr";
}

// Appends an argument. A lone ":" is joined to its flag, or mpirun would read it as a separator.
void append_argument(std::vector<std::string>& words, const std::string& argument) {
  if (argument != ":") return words.push_back(argument);
  std::string& flag = words.back();
  if (!flag.starts_with('-')) throw InputError("the argument \":\" follows no flag; remove it");
  flag += flag.starts_with("--") ? "=:" : ":";
}

}  // namespace

ChildCommand command_for_ranks(const Options& options, Environment settings) {
  settings[kLaunchedVariable] = "1";
  // mpirun gives ranks a terminal even if its own output is a file, so tell them to print plainly.
  if (!log::is_terminal()) settings["TERM"] = "dumb";
  if (options.multi_node) avoid_container_bridges(options, settings);

  ChildCommand command{.environment = settings};
  std::vector<std::string>& words = command.arguments;
  if (options.ranks > 1) {
    Environment& environment = command.environment;
    environment["OMPI_ALLOW_RUN_AS_ROOT"] = environment["OMPI_ALLOW_RUN_AS_ROOT_CONFIRM"] = "1";
    if (!std::getenv("HOME")) environment["HOME"] = "/";  // mpirun does not start without HOME
    if (!options.multi_node && !std::getenv("OMPI_MCA_btl")) {
      environment["OMPI_MCA_btl"] = "self,sm";
    }

    words = {find_mpirun(environment), "-np", std::to_string(options.ranks)};
    // Disable core binding, or a rank's threads may share one core. --mpirun-arg can override this.
    environment["PRTE_MCA_hwloc_default_binding_policy"] = "none";
    if (!options.multi_node) words.emplace_back("--oversubscribe");
    for (const std::string& name : variables_to_pass_on(settings, options.multi_node)) {
      words.insert(words.end(), {"-x", name});
    }
    words.insert(words.end(), options.mpirun_arguments.begin(), options.mpirun_arguments.end());
  }
  words.push_back(program_path());
  for (const std::string& argument : options.arguments) append_argument(words, argument);
  return command;
}

}  // namespace dnv2::launch
