#include "distributed/launch/launcher.h"

#include <gmock/gmock.h>

#include <csignal>
#include <cstdlib>
#include <span>

#include "base/log.h"
#include "base/outcome.h"
#include "distributed/launch/banner_filter.h"
#include "distributed/launch/mpirun.h"

namespace dnv2::launch {
namespace {

using testing::Contains;
using testing::Key;
using testing::Not;

// A fake for run_child(), which records each command and returns the next of `statuses`.
struct Attempts {
  std::vector<int> statuses;
  std::vector<ChildCommand> commands;

  int launch(const Options& options) {
    const log::Capture quiet;
    return launch_ranks(options, [this](const ChildCommand& command) {
      commands.push_back(command);
      return statuses.at(commands.size() - 1);
    });
  }
};

TEST(Child, KeepsItsStatusUnderAParentThatIgnoresChildren) {
  std::signal(SIGCHLD, SIG_IGN);
  EXPECT_EQ(run_child({.arguments = {"/bin/sh", "-c", "exit 3"}}), 3);
}

TEST(Launcher, TurnsTransportsOffOneByOneAndThenGivesUp) {
  Attempts attempts{{kTransportFailure, kTransportFailure, kTransportFailure}};
  EXPECT_EQ(attempts.launch({.ranks = 2, .on_gpus = true}), kTransportFailure);
  ASSERT_EQ(attempts.commands.size(), 3U);
  EXPECT_THAT(attempts.commands[0].environment, Not(Contains(Key("NCCL_P2P_DISABLE"))));
  EXPECT_THAT(attempts.commands[1].environment, Contains(Key("NCCL_P2P_DISABLE")));
  EXPECT_THAT(attempts.commands[1].environment, Not(Contains(Key("NCCL_SHM_DISABLE"))));
  EXPECT_THAT(attempts.commands[2].arguments,
              testing::IsSupersetOf({"NCCL_P2P_DISABLE", "NCCL_SHM_DISABLE"}));
}

TEST(Launcher, RestartsAfterCrashesOnlySoOften) {
  Attempts attempts{{137, kFailure, kFailure}};
  EXPECT_EQ(attempts.launch({.max_restarts = 2}), kFailure);
  EXPECT_EQ(attempts.commands.size(), 3U);
}

TEST(Launcher, DoesNotRetryMistakesOrStops) {
  for (const int status : {0, kMistake, 143}) {
    EXPECT_EQ(Attempts{{status}}.launch({.ranks = 2, .max_restarts = 5}), status);
  }
}

TEST(Launcher, PassesArgumentsOnAsTheyAre) {
  const Options options{.arguments = {"train", "-r", "my run; $(x)"}, .ranks = 3};
  const std::vector<std::string> words = command_for_ranks(options, {}).arguments;
  EXPECT_THAT(std::span(words).subspan(1, 2), testing::ElementsAre("-np", "3"));
  EXPECT_EQ(words.back(), "my run; $(x)");
  EXPECT_EQ(command_for_ranks({.arguments = {"train"}}, {}).arguments.size(), 2U);
}

TEST(Launcher, GivesOtherHostsTheEnvironmentByNameButNotThisHostsGpus) {
  for (const char* name :
       {"HF_TOKEN", "CONDA_PREFIX", "NVIDIA_TF32_OVERRIDE", "CUDA_VISIBLE_DEVICES"}) {
    setenv(name, "made-up", 1);
  }
  const auto words = command_for_ranks({.ranks = 2, .multi_node = true}, {}).arguments;
  EXPECT_THAT(words, testing::IsSupersetOf({"HF_TOKEN", "CONDA_PREFIX", "NVIDIA_TF32_OVERRIDE"}));
  EXPECT_THAT(words, Not(Contains("CUDA_VISIBLE_DEVICES")));
  EXPECT_THAT(words, Not(Contains(testing::HasSubstr("made-up"))));
}

TEST(Launcher, KeepsHostsOffTheirContainerBridgesUnlessTheUserHasAList) {
  const std::string variable = "OMPI_MCA_btl_tcp_if_exclude";
  Options options{.ranks = 2, .multi_node = true};
  EXPECT_THAT(command_for_ranks(options, {}).environment[variable], testing::HasSubstr("docker"));
  options.mpirun_arguments = {"--mca", "btl_tcp_if_include", "eth0"};
  EXPECT_THAT(command_for_ranks(options, {}).environment, Not(Contains(Key(variable))));
}

TEST(BannerFilter, DropsOnlyTheBannersThatRepeatOurOwnError) {
  const auto banner = [](const std::string& text) {
    const std::string frame = std::string(74, '-') + "\n";
    return frame + text + "\n" + frame;
  };
  const std::string killed = banner("process rank 1 exited on signal 9");
  const std::string stream = "one\n" + banner("MPI_ABORT was invoked on rank 0") + killed + "two";
  BannerFilter filter;
  std::string shown;
  for (const char letter : stream) shown += filter.pass({&letter, 1});
  EXPECT_EQ(shown + filter.rest(), "one\n" + killed + "two");
}

}  // namespace
}  // namespace dnv2::launch
