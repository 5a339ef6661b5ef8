#include "training/checkpoint/folder.h"

#include <gmock/gmock.h>

#include <set>

#include "base/files.h"
#include "base/log.h"
#include "support/errors.h"
#include "support/test_files.h"
#include "training/checkpoint/example.h"
#include "training/checkpoint/faulty_disk.h"
#include "training/checkpoint/format.h"

namespace dnv2::checkpoint {
namespace {

using test::DiskFault;
using testing::AnyOf;
using testing::ElementsAre;
using testing::HasSubstr;

// A folder with the checkpoints of steps 8, 9 and 10.
struct SavedRun : test::TempFolder {
  SavedRun() {
    test::arm_disk_fault({}, -1);
    for (const int step : {8, 9, 10}) save_step(step);
  }

  void save_step(int step) const { save(path(), example_checkpoint(step)); }
  std::int64_t newest_step() const { return decode(find_newest(path())->bytes, "").progress.steps; }

  std::set<std::string> names() const {
    std::set<std::string> found;
    for (const auto& entry : std::filesystem::directory_iterator(path())) {
      found.insert(entry.path().filename());
    }
    return found;
  }
};

int calls_in_a_save() {
  const SavedRun run;
  test::arm_disk_fault({}, -1);
  run.save_step(11);
  return test::disk_calls_since_armed();
}

TEST(Folder, KeepsTheNewestThreeAndOtherPeoplesFiles) {
  const SavedRun run;
  run.write("step-1.ckpt.mine", "keep");
  run.write(".step-5.ckpt.partial", "left by a crash");
  run.save_step(100);
  EXPECT_THAT(run.names(),
              ElementsAre("step-1.ckpt.mine", "step-10.ckpt", "step-100.ckpt", "step-9.ckpt"));
  EXPECT_EQ(run.newest_step(), 100);
}

TEST(Folder, PassesOverADamagedCheckpointAndNamesIt) {
  const SavedRun run;
  std::filesystem::resize_file(run.path() / "step-10.ckpt", 100);
  const log::Capture log;
  EXPECT_EQ(run.newest_step(), 9);
  EXPECT_THAT(log.text(), HasSubstr("step-10.ckpt is cut short or damaged"));
  run.save_step(11);
  EXPECT_THAT(run.names(),
              ElementsAre("step-10.ckpt.damaged", "step-11.ckpt", "step-8.ckpt", "step-9.ckpt"));
}

TEST(Folder, StopsEveryTimeIfNoneIsSound) {
  const SavedRun run;
  for (const std::string& name : run.names()) run.write(name, "");
  for (int attempt = 0; attempt < 2; ++attempt) {
    EXPECT_THAT(test::error_of<InputError>([&] { run.newest_step(); }), HasSubstr("is intact"));
  }
  EXPECT_FALSE(find_newest(run.path() / "absent"));
}

TEST(Folder, AFailureAtAnyCallIsReportedAndCostsNoCheckpoint) {
  const int calls = calls_in_a_save();
  ASSERT_GE(calls, 4);  // A save at least writes, syncs the file, renames it, and syncs the folder.
  for (int call = 0; call < calls; ++call) {
    const SavedRun run;
    test::arm_disk_fault(DiskFault::kError, call);
    EXPECT_THAT(test::error_of([&] { run.save_step(11); }),
                AnyOf(HasSubstr("No space left"), HasSubstr("Input/output error")));
    EXPECT_THAT(run.names(), testing::IsSupersetOf({"step-8.ckpt", "step-9.ckpt", "step-10.ckpt"}));
    EXPECT_GE(run.newest_step(), 10);
  }
}

TEST(Folder, AShortWriteIsFinishedOrReported) {
  const SavedRun run;
  test::arm_disk_fault(DiskFault::kShortWrite, 0);
  EXPECT_THAT(test::error_of([&] { run.save_step(11); }), HasSubstr("step-11.ckpt: cannot write"));
  EXPECT_THAT(run.names(), ElementsAre("step-10.ckpt", "step-8.ckpt", "step-9.ckpt"));

  test::arm_disk_fault(DiskFault::kSlowWrite, 0);
  run.save_step(11);
  EXPECT_EQ(run.newest_step(), 11);
}

TEST(Folder, APowerCutAtAnyCallLeavesOnlySoundCheckpoints) {
  const int calls = calls_in_a_save();
  for (int call = 0; call <= calls; ++call) {
    const SavedRun run;
    const auto save_then_cut = [&] {
      test::arm_disk_fault(DiskFault::kPowerCut, call);
      run.save_step(11);
      test::cut_power();
    };
    EXPECT_EXIT(save_then_cut(), testing::ExitedWithCode(0), "");
    const log::Capture log;
    EXPECT_EQ(run.newest_step(), call == calls ? 11 : 10) << "call " << call;
    EXPECT_EQ(log.text(), "");
  }
}

}  // namespace
}  // namespace dnv2::checkpoint
