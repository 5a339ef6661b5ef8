#include "base/json_output.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>
#include <mutex>
#include <utility>

#include "base/json.h"

namespace dnv2::json_output {
namespace {

struct Document {
  std::mutex mutex;
  std::FILE* stream = nullptr;
  std::string command;
  Json result;
  std::string error = "the command failed; its log says why";
};

Document& document() {
  static Document instance;
  return instance;
}

}  // namespace

void begin(std::string_view command) {
  const std::scoped_lock lock(document().mutex);
  document().command = command;
  document().stream = fdopen(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0), "w");
  dup2(STDERR_FILENO, STDOUT_FILENO);
}

void set_result(const Json& result) {
  const std::scoped_lock lock(document().mutex);
  document().result = result;
}

void set_error(std::string_view message) {
  const std::scoped_lock lock(document().mutex);
  document().error = message;
}

void finish(int exit_status) {
  const std::scoped_lock lock(document().mutex);
  std::FILE* stream = std::exchange(document().stream, nullptr);
  if (!stream) return;
  const Json whole = {{"command", document().command},
                      {"exit_status", exit_status},
                      {"error", exit_status == 0 ? Json() : Json(document().error)},
                      {"result", document().result}};
  std::fputs((json_text(whole, 2) + '\n').c_str(), stream);
  std::fclose(stream);
}

}  // namespace dnv2::json_output
