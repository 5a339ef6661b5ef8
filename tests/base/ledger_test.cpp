#include "base/ledger.h"

#include <gmock/gmock.h>

#include <array>

#include "base/error.h"
#include "support/test_files.h"

namespace dnv2 {
namespace {

class LedgerRule : public testing::Test {
 protected:
  Ledger open(const std::string& author = "prune") const { return {folder.path(), author, "stop"}; }

  test::TempFolder folder;
  std::filesystem::path path = folder.path() / "a \"b\" c.txt";
};

TEST_F(LedgerRule, ReplacesOnlyTheAuthorsOwnUnchangedFile) {
  open().write(path, "first");
  open().write(path, "second");
  EXPECT_THROW(open("train").write(path, "third"), InputError);

  write_file(path, "first");  // restoring an earlier output also counts as an edit
  EXPECT_EQ(open().ownership_of(path), Ledger::Ownership::kEdited);
  EXPECT_THROW(open().write(path, "third"), InputError);
  EXPECT_EQ(read_file(path), "first");
}

TEST_F(LedgerRule, LeavesAUsersFileTheUsersEvenIfItIsWhatWouldBeWritten) {
  write_file(path, "same");
  open().write(path, "same");
  EXPECT_THROW(open().write(path, "other"), InputError);
}

TEST_F(LedgerRule, DoesNotFollowALink) {
  const std::filesystem::path target = folder.write("target", "first");
  open().write(path, "first");
  std::filesystem::remove(path);
  std::filesystem::create_symlink(target, path);
  EXPECT_THROW(open().write(path, "second"), InputError);
}

TEST_F(LedgerRule, RefusesWhatARivalWroteMeanwhile) {
  open().write(path, "rival's");
  std::filesystem::remove(path);
  Ledger slow = open();
  open().write(path, "rival's");
  EXPECT_THROW(slow.write(path, "mine"), InputError);
}

TEST_F(LedgerRule, ChangesNothingIfOneFileOfSeveralIsRefused) {
  const std::filesystem::path users = folder.write("users", "kept");
  std::array files = {StagedFile(path, "new"), StagedFile(users, "lost")};
  EXPECT_THROW(open().commit(files), InputError);
  EXPECT_FALSE(std::filesystem::exists(path));
}

TEST_F(LedgerRule, StaysSmallOverManyRuns) {
  for (int run = 0; run < 50; ++run) open().write(path, std::to_string(run));
  EXPECT_LT(std::filesystem::file_size(folder.path() / ".detectnet_v2-files"), 400);
  EXPECT_EQ(open().ownership_of(path), Ledger::Ownership::kOwn);
}

}  // namespace
}  // namespace dnv2
