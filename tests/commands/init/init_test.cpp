#include "commands/init/init.h"

#include <gmock/gmock.h>

#include "base/log.h"
#include "datasets/dataset_fixtures.h"
#include "support/errors.h"
#include "support/test_files.h"

namespace dnv2::init {
namespace {

TEST(Initialise, LeavesTheLogOnIfTheRecordsCannotBeWritten) {
  using namespace std::string_view_literals;
  constexpr auto kEndsOfPng =
      "\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x20\0\0\0\x10IEND\xae\x42\x60\x82"sv;
  test::TempFolder folder;
  for (const std::string stem : {"data/a", "data/b"}) {
    folder.write(stem + ".png", kEndsOfPng);
    folder.write(stem + ".txt", "crate 0 0 0 4 3 12 9 0 0 0 0 0 0 0\n");
  }
  folder.write("out/records", "a file in the folder's place");

  const log::Capture captured;
  const Request request{.data = folder.path() / "data", .output = folder.path() / "out"};
  EXPECT_THAT(test::error_of([&] { initialise(request); }),
              test::mentions("cannot create the folder"));
  log::print("the last line");
  EXPECT_THAT(captured.text(), test::mentions("the last line"));
}

}  // namespace
}  // namespace dnv2::init
