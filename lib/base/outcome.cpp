#include "base/outcome.h"

#include <algorithm>
#include <cstdlib>
#include <new>

#include "base/json_output.h"
#include "base/log.h"
#include "base/stop_signal.h"

namespace dnv2 {

Failure current_failure() {
  try {
    throw;
  } catch (const Interrupted& stop) {
    return {stop.what(), kStoppedBySignal + stop.signal()};
  } catch (const InputError& mistake) {
    return {mistake.what(), kMistake};
  } catch (const std::bad_alloc&) {
    return {"out of memory; lower batch_size_per_gpu, or the input size"};
  } catch (const std::exception& failure) {
    return {failure.what()};
  }
}

bool is_orderly_stop(int status) {
  return std::ranges::count(kStopSignals, status - kStoppedBySignal) > 0;
}

int report_failure(const Failure& failure) {
  json_output::set_error(failure.message);
  if (is_orderly_stop(failure.status)) {
    log::warning("{}", failure.message);
  } else {
    log::error("{}", failure.message);
  }
  return failure.status;
}

int print_final_status(int status) {
  if (is_launched()) return status;
  log::end_redirection();
  log::print(status == 0 ? "Execution status: PASS" : "Execution status: FAIL");
  const int exit_status = status == 0 || is_orderly_stop(status) ? status : kFailure;
  if (!log::is_muted()) json_output::finish(exit_status);
  return exit_status;
}

bool is_launched() { return std::getenv(kLaunchedVariable) != nullptr; }

}  // namespace dnv2
