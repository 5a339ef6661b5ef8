#include "detect/detector/image_detector.h"

#include <algorithm>
#include <deque>
#include <memory>
#include <mutex>
#include <utility>

#include "base/worker_pool.h"
#include "detect/boxes/tiles.h"

namespace dnv2::detect {
namespace {

std::size_t bytes_of(const graph::FeatureShape& input) {
  return std::size_t{1} * input.channels * input.size.area();
}

}  // namespace

// An image on its way through the detector.
struct ImageDetector::Passage {
  Passage(Image given, Size input)
      : image(std::move(given)),
        tiles(cut_into_tiles(image.content, input)),
        by_tile(tiles.size()) {}

  // Takes one tile's result. After the last, hands on the image's.
  void add(std::size_t tile, Size input, Detector::Result result) {
    const Size shown = tiles[tile].size;
    // Drop what starts in the input's padding.
    std::erase_if(result.detections, [&](const Detection& object) {
      return shown != input && (object.box.x1 >= shown.width || object.box.y1 >= shown.height);
    });
    const std::scoped_lock lock(mutex);
    by_tile[tile] = std::move(result.detections);
    found.time += result.time;
    found.traces.resize(result.traces.size());
    for (std::size_t c = 0; c < found.traces.size(); ++c) found.traces[c].merge(result.traces[c]);
    if (++tiles_done < tiles.size()) return;
    found.objects = in_source_pixels(
        tiles.size() == 1 ? std::move(by_tile.front()) : merge_tiles(tiles, by_tile), image.content,
        image.size);
    image.consume(std::move(found));
  }

  Image image;
  std::vector<Region> tiles;
  std::future<void> reading;
  std::vector<std::uint8_t> pixels;  // resized; held until the last tile is in a batch

  std::mutex mutex;  // guards the rest
  std::vector<std::vector<Detection>> by_tile;
  std::size_t tiles_done = 0;
  Found found;
};

// Fills batches with the tiles of successive images, which workers read and resize meanwhile.
class ImageDetector::Batcher {
 public:
  Batcher(const ImageDetector& owner, const Source& source, int threads)
      : owner_(owner), source_(source), workers_(threads) {}

  std::optional<Detector::Batch> next() {
    const std::size_t slots = owner_.shape_.images;
    const std::size_t bytes = bytes_of(owner_.input_);
    const std::span pixels(
        owner_.pixels_.at(batches_++ % owner_.pixels_.size()).data<std::uint8_t>(), slots * bytes);
    read_ahead(2 * slots);
    std::vector<Slot> batch;
    while (batch.size() < slots && !waiting_.empty()) {
      batch.push_back(take_tile(pixels.subspan(batch.size() * bytes, bytes)));
    }
    if (batch.empty()) return std::nullopt;

    const auto consume = [batch, input = owner_.input_.size](std::size_t slot,
                                                             Detector::Result result) {
      batch[slot].passage->add(batch[slot].tile, input, std::move(result));
    };
    const auto finish = [this, batch] {
      for (const auto& [passage, tile] : batch) {
        if (tile + 1 < passage->tiles.size()) continue;
        passage->image.finish();
        ++images_done_;
      }
    };
    // A short last batch is padded with old pixels.
    return {{{pixels, {owner_.warps_.data<device::ImageWarp>(), slots}},
             batch.size(),
             consume,
             finish}};
  }

  std::size_t images_done() const { return images_done_; }

 private:
  struct Slot {
    std::shared_ptr<Passage> passage;
    std::size_t tile = 0;
  };

  // Starts reading images until so many tiles wait, and at least one image beyond the current one.
  void read_ahead(std::size_t tiles) {
    while (!has_ended_ && (waiting_tiles_ < tiles || waiting_.size() < 2)) {
      std::optional<Image> image = source_();
      has_ended_ = !image;
      if (has_ended_) return;
      Passage& passage =
          *waiting_.emplace_back(std::make_shared<Passage>(*std::move(image), owner_.input_.size));
      waiting_tiles_ += passage.tiles.size();
      passage.reading = workers_.submit([this, &passage] {
        const Size content = passage.image.content;
        passage.pixels = image::to_network_input(passage.image.read(), content, content,
                                                 owner_.input_.channels, owner_.filter_);
      });
    }
  }

  Slot take_tile(std::span<std::uint8_t> pixels) {
    Slot slot{waiting_.front(), next_tile_++};
    Passage& passage = *slot.passage;
    if (slot.tile == 0) passage.reading.get();
    const Region region = passage.tiles[slot.tile];
    if (region.size != owner_.input_.size) std::ranges::fill(pixels, 0);
    image::copy_region(passage.pixels, passage.image.content, owner_.input_.channels, region,
                       pixels, owner_.input_.size.width);
    --waiting_tiles_;
    if (next_tile_ == passage.tiles.size()) {
      passage.pixels = std::vector<std::uint8_t>();
      waiting_.pop_front();
      next_tile_ = 0;
    }
    return slot;
  }

  const ImageDetector& owner_;
  const Source& source_;
  std::deque<std::shared_ptr<Passage>> waiting_;
  std::size_t waiting_tiles_ = 0;
  std::size_t next_tile_ = 0;  // of the first waiting image
  std::size_t batches_ = 0;
  std::size_t images_done_ = 0;
  bool has_ended_ = false;
  WorkerPool workers_;  // declared last, so that its tasks end before other members are destroyed
};

ImageDetector::ImageDetector(const runtime::Network& network, int batch_size,
                             Postprocessing settings, image::Filter filter)
    : input_(network.graph().input_shape()),
      filter_(filter),
      shape_{batch_size, batch_size * bytes_of(input_)},
      warps_(network.backend().allocate_host(batch_size * sizeof(device::ImageWarp))),
      detector_(network, shape_, std::move(settings)) {
  for (device::Buffer& pixels : pixels_)
    pixels = network.backend().allocate_host(shape_.max_pixel_bytes);
  const Size size = input_.size;
  for (int slot = 0; slot < batch_size; ++slot) {
    warps_.data<device::ImageWarp>()[slot] = {
        .offset = slot * bytes_of(input_), .stored = size, .content = size, .canvas = size};
  }
}

void ImageDetector::run(const Source& source, int threads, const Detector::Observer& observer) {
  Batcher batcher(*this, source, threads);
  detector_.run([&] { return batcher.next(); }, threads,
                [&](std::size_t /*tiles_done*/) { return observer(batcher.images_done()); });
}

}  // namespace dnv2::detect
