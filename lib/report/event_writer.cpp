#include "report/event_writer.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <iterator>
#include <utility>
#include <vector>

#include "data/records/tfrecord.h"
#include "tensorboard/event.pb.h"

namespace dnv2::report {
namespace {

constexpr int kHistogramBuckets = 64;

double unix_time() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

// TensorBoard reads a folder's files in the order of their names, so the time comes first.
std::string event_file_name() {
  return fmt::format("events.out.tfevents.{:.6f}.{}", unix_time(), getpid());
}

std::string event_record(tensorboard::Event event) {
  event.set_wall_time(unix_time());
  return data::wrap_record(event.SerializeAsString());
}

std::string summary_record(std::string_view tag, std::int64_t step, tensorboard::Value value) {
  value.set_tag(tag);
  tensorboard::Event event;
  event.set_step(step);
  *event.mutable_summary()->add_value() = std::move(value);
  return event_record(std::move(event));
}

tensorboard::Histogram histogram_of(std::span<const float> values) {
  std::vector<float> finite;
  std::ranges::copy_if(values, std::back_inserter(finite),
                       [](float value) { return std::isfinite(value); });
  tensorboard::Histogram histogram;
  if (finite.empty()) return histogram;

  const auto [low, high] = std::ranges::minmax(finite);
  const double range = double{high} - low;
  const int buckets = range > 0 ? kHistogramBuckets : 1;
  const double buckets_per_unit = range > 0 ? buckets / range : 0;
  std::vector<double> counts(buckets);
  double sum = 0;
  double sum_of_squares = 0;
  for (const double value : finite) {
    ++counts[std::min(static_cast<int>((value - low) * buckets_per_unit), buckets - 1)];
    sum += value;
    sum_of_squares += value * value;
  }

  histogram.set_min(low);
  histogram.set_max(high);
  histogram.set_num(static_cast<double>(finite.size()));
  histogram.set_sum(sum);
  histogram.set_sum_squares(sum_of_squares);
  for (int bucket = 0; bucket < buckets; ++bucket) {
    histogram.add_bucket_limit(low + range * (bucket + 1) / buckets);
    histogram.add_bucket(counts[bucket]);
  }
  return histogram;
}

}  // namespace

EventWriter::EventWriter(const std::filesystem::path& folder) : file_(folder / event_file_name()) {
  tensorboard::Event header;
  header.set_file_version("brain.Event:2");
  file_.append(event_record(std::move(header)));
}

void EventWriter::start_at(std::int64_t step) {
  tensorboard::Event event;
  event.set_step(step);
  event.mutable_session_log()->set_status(1);
  file_.append(event_record(std::move(event)));
}

void EventWriter::add_scalar(std::string_view tag, std::int64_t step, float value) {
  tensorboard::Value entry;
  entry.set_simple_value(value);
  pending_ += summary_record(tag, step, std::move(entry));
}

void EventWriter::add_histogram(std::string_view tag, std::int64_t step,
                                std::span<const float> values) {
  tensorboard::Value entry;
  *entry.mutable_histo() = histogram_of(values);
  pending_ += summary_record(tag, step, std::move(entry));
}

void EventWriter::add_image(std::string_view tag, std::int64_t step, Size size,
                            std::string_view png) {
  tensorboard::Value entry;
  tensorboard::Image& image = *entry.mutable_image();
  image.set_width(size.width);
  image.set_height(size.height);
  image.set_colorspace(3);
  image.set_encoded_image_string(png);
  pending_ += summary_record(tag, step, std::move(entry));
}

void EventWriter::flush() { file_.append(std::exchange(pending_, {})); }

}  // namespace dnv2::report
