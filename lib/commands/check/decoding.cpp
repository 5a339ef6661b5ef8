#include <future>
#include <vector>

#include "base/diagnostics.h"
#include "base/log.h"
#include "base/stopwatch.h"
#include "base/worker_pool.h"
#include "commands/check/images.h"
#include "report/progress_bar.h"

namespace dnv2::check {

void decode_all(std::span<const image::ImageFile> images, int threads,
                const std::function<void(const image::ImageFile&)>& decode) {
  if (images.empty()) return;
  log::info("Decoding {} images", images.size());
  WorkerPool workers(threads);
  std::vector<std::future<void>> tasks;
  tasks.reserve(images.size());
  for (const image::ImageFile& image : images) {
    tasks.push_back(workers.submit([&] { decode(image); }));
  }

  Diagnostics diagnostics;
  report::ProgressBar bar;
  const Stopwatch stopwatch;
  for (std::size_t i = 0; i < images.size(); ++i) {
    diagnostics.attempt({images[i].path}, [&] { tasks[i].get(); });
    bar.update_images({i + 1, images.size(), stopwatch.elapsed()});
  }
  diagnostics.report();
}

}  // namespace dnv2::check
