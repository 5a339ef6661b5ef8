#include "check/decoding.h"

#include <future>
#include <vector>

#include "base/log.h"
#include "base/stopwatch.h"
#include "dataset/annotations.h"
#include "loader/worker_pool.h"
#include "report/progress_bar.h"

namespace dnv2::check {

void decode_all(std::span<const infer::ImageFile> images, int threads,
                const std::function<void(const infer::ImageFile&)>& decode) {
  if (images.empty()) return;
  log::info("Decoding {} images", images.size());
  loader::WorkerPool workers(threads);
  std::vector<std::future<void>> tasks;
  tasks.reserve(images.size());
  for (const infer::ImageFile& image : images) {
    tasks.push_back(workers.submit(std::packaged_task<void()>([&] { decode(image); })));
  }

  dataset::Findings findings;
  report::ProgressBar bar;
  const Stopwatch stopwatch;
  for (std::size_t i = 0; i < images.size(); ++i) {
    findings.attempt(images[i].path.string(), [&] { tasks[i].get(); });
    bar.update_images({i + 1, images.size(), stopwatch.elapsed()});
  }
  findings.report();
}

}  // namespace dnv2::check
