#include "data/loader/loader.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <chrono>
#include <thread>

#include "base/files.h"
#include "base/log.h"
#include "compute/backend_cpu/cpu_backend.h"
#include "data/loader/augmentation.h"
#include "data/loader/boxes.h"
#include "data/loader/mosaic.h"
#include "detect/targets/rasterizer.h"
#include "support/encoded_images.h"
#include "support/errors.h"
#include "support/test_files.h"

namespace dnv2::loader {
namespace {

using testing::ElementsAre;

constexpr Size kGrid{4, 2};
constexpr std::size_t kTargetsPerImage = 2 * kGrid.area();

template <typename Value>
bool same_bytes(std::span<const Value> left, std::span<const Value> right) {
  return std::ranges::equal(std::as_bytes(left), std::as_bytes(right));
}

class LoaderTest : public testing::Test {
 protected:
  // Creates seven frames, each with a different size and content.
  LoaderTest() {
    for (int i = 0; i < 7; ++i) {
      const Size size{56 + 2 * i, 34 - i};
      pixels.push_back(test::random_rgb(size, i));
      const std::string png = test::encode_rgb(".png", size, pixels.back());
      frames.push_back(
          {folder.write(fmt::format("{}.png", i), png), size, {{i % 2, {8.0F + i, 4, 40, 26}}}});
    }
  }

  Loader make_loader(LoaderOptions options) {
    options.grid = kGrid;
    return {experiment, frames, *backend, options};
  }

  void expect_image(const Batch& batch, std::size_t image, std::size_t index, const Draws& draws) {
    const spec::Preprocessing& preprocessing = experiment.augmentation.preprocessing;
    const data::Frame& frame = frames[index];
    const device::ImageWarp& warp = batch.images.warps[image];
    const device::ImageWarp want = make_warp(experiment.augmentation, frame.size, {68, 34}, draws);
    ASSERT_EQ(batch.samples[image].frame, index);
    EXPECT_EQ(std::tie(warp.stored, warp.canvas, warp.to_canvas, warp.color),
              std::tie(want.stored, want.canvas, want.to_canvas, want.color));
    ASSERT_LE(warp.offset + pixels[index].size(), batch.images.pixels.size());
    EXPECT_TRUE(std::ranges::equal(batch.images.pixels.subspan(warp.offset, pixels[index].size()),
                                   pixels[index]));

    const std::vector<LabelledBox> boxes = network_labels(preprocessing, want, frame.boxes);
    EXPECT_EQ(batch.samples[image].boxes, boxes);
    std::vector<device::CellTarget> targets(kTargetsPerImage);
    detect::Rasterizer(experiment, kGrid).rasterize(boxes, targets);
    EXPECT_TRUE(same_bytes<device::CellTarget>(batch.labels_of(image).targets, targets));
  }

  // Expects the batch to match what the augmentation functions give for positions from `first` on.
  void expect_training_batch(const Batch& batch, Position first) {
    const auto order = epoch_order(experiment.random_seed, first.epoch, frames.size());
    ASSERT_EQ(batch.samples.size(), batch.images.warps.size());
    for (std::size_t image = 0; image < batch.samples.size(); ++image) {
      const Position position{first.epoch, first.sample + image};
      expect_image(batch, image, order[position.sample % order.size()],
                   draw_augmentation(experiment.augmentation, experiment.random_seed, position));
    }
  }

  test::TempFolder folder;
  std::vector<test::Pixels> pixels;
  std::vector<data::Frame> frames;
  std::unique_ptr<device::Backend> backend = backend_cpu::create_backend({});
  spec::Experiment experiment{
      .random_seed = 42,
      .augmentation = {.preprocessing = {.output_size = {64, 32}},
                       .spatial = {.hflip_probability = 0.5, .translate_max_x = 8},
                       .color = {.hue_rotation_max = 25}},
      .classes = {{"crate"}, {"drum"}}};
};

TEST(EpochOrder, IsAPermutationThatChangesWithSeedAndEpoch) {
  const std::vector<std::size_t> order = epoch_order(42, 0, 100);
  for (std::size_t frame = 0; frame < 100; ++frame) EXPECT_EQ(std::ranges::count(order, frame), 1);
  EXPECT_EQ(order, epoch_order(42, 0, 100));
  EXPECT_NE(order, epoch_order(42, 1, 100));
  EXPECT_NE(order, epoch_order(43, 0, 100));
}

TEST(EvenEpochOrder, DrawsEachSourceAndEachOfItsFramesEquallyOften) {
  const std::vector<std::vector<std::size_t>> sources = {{0, 1, 2, 3, 4, 5, 6, 7}, {8, 9}, {10}};
  std::vector<int> draws(11);
  for (int epoch = 0; epoch < 24; ++epoch) {
    const std::vector<std::size_t> order = even_epoch_order(42, epoch, sources);
    ASSERT_EQ(order.size(), draws.size());
    EXPECT_THAT(std::ranges::count(order, 10), testing::AnyOf(3, 4));
    for (const std::size_t frame : order) ++draws[frame];
  }
  EXPECT_THAT(draws, ElementsAre(11, 11, 11, 11, 11, 11, 11, 11, 44, 44, 88));
  EXPECT_NE(even_epoch_order(42, 0, sources), even_epoch_order(43, 0, sources));
}

TEST_F(LoaderTest, EvenSamplingResumesAnywhereAndHasRoomForRepeatsOfTheLargestFrame) {
  experiment.dataset.sampling = spec::Sampling::kEachSource;
  std::ranges::sort(frames, {}, [](const data::Frame& frame) { return frame.size.area(); });
  frames.back().source = 1;
  const std::vector<std::vector<std::size_t>> sources = {{0, 1, 2, 3, 4, 5}, {6}};
  for (const Position start : {Position{0, 0}, {3, 4}}) {
    const auto order = even_epoch_order(experiment.random_seed, start.epoch, sources);
    Loader loader = make_loader({.batch_size = 7, .threads = 2, .start = start});
    const Batch& batch = loader.next();
    for (std::size_t image = 0; image < 7; ++image) {
      EXPECT_EQ(batch.samples[image].frame, order[(start.sample + image) % 7]);
    }
    EXPECT_LE(batch.images.pixels.size(), loader.shape().max_pixel_bytes);
  }
}

TEST_F(LoaderTest, MasksFollowTheWarpAndCarryTheWeightOfTheSource) {
  experiment.augmentation.spatial = {.hflip_probability = 1};
  experiment.loss_masks = {.rules = {{spec::NameFilter{}, {1}}}, .multiplier = 0.25};
  frames.resize(1);
  frames[0].regions = {{0, {0, 0, 16, 16}}};
  frames[0].weight = 2;
  Loader loader = make_loader({});
  std::vector<float> masks;
  for (const device::CellTarget& cell : loader.next().labels.targets)
    masks.push_back(cell.box_mask);
  EXPECT_THAT(masks, ElementsAre(2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 0.5, 2, 2, 2, 2));
}

TEST_F(LoaderTest, AnIgnoredBoxMasksItsClassButNoObjectAndFollowsTheWarp) {
  experiment.augmentation.spatial = {.hflip_probability = 1};
  frames.resize(1);
  frames[0].boxes = {{1, {20, 4, 28, 12}}};
  experiment.classes[1].ellipse.min_radius = 0.25;
  Loader plain = make_loader({});
  const std::span<const device::CellTarget> before = plain.next().labels.targets;
  std::vector<data::Frame> crowded = frames;
  crowded[0].ignored = {{1, {0, 0, 32, 32}, /*is_crowd=*/true}};
  Loader loader(experiment, crowded, *backend, {.grid = kGrid});
  const std::span<const device::CellTarget> after = loader.next().labels.targets;

  int objects_in_crowd = 0;
  for (int cell = 0; cell < std::ssize(after); ++cell) {
    const bool is_in_crowd = cell >= kGrid.area() && cell % kGrid.width >= 2;
    const float mask = is_in_crowd && before[cell].coverage == 0 ? 0 : 1;
    EXPECT_EQ(after[cell].coverage, before[cell].coverage);
    EXPECT_EQ(after[cell].coverage_mask, mask) << cell;
    objects_in_crowd += is_in_crowd && mask == 1 ? 1 : 0;
  }
  EXPECT_EQ(objects_in_crowd, 1);
}

class MosaicTest : public LoaderTest {
 protected:
  MosaicTest() {
    experiment.augmentation.mosaic_epochs = 2;
    experiment.augmentation.preprocessing.auto_resize = true;
    experiment.augmentation.preprocessing.resizes_on_reading = true;
    experiment.training.loss.kind = LossKind::kAligned;
  }

  // Returns the network's inputs, as [image][row][column][channel].
  std::vector<float> inputs_of(const Batch& batch) const {
    const auto& [bytes, warps, mosaics] = batch.images;
    const device::Shape shape{static_cast<int>(warps.size()), 32, 64, 3};
    std::vector<float> values(shape.elements());
    backend->prepare(
        device::Warp{bytes.data(), 3, warps.data(), {values.data(), shape}, mosaics.data()})();
    return values;
  }
};

TEST_F(MosaicTest, DependsOnlyOnTheSeedAndThePosition) {
  Loader whole = make_loader({.batch_size = 6, .threads = 2, .start = {1, 0}});
  Loader part = make_loader({.batch_size = 2, .rank = 1, .rank_count = 2, .start = {1, 2}});
  const Batch& all = whole.next();
  const Batch& last = part.next();
  const std::vector<float> want = inputs_of(all);
  EXPECT_TRUE(std::ranges::equal(inputs_of(last), device::equal_part(std::span(want), 2, 3)));
  EXPECT_TRUE(std::ranges::equal(last.labels.objects, all.labels.part(2, 3).objects));
  EXPECT_LE(all.images.pixels.size(), whole.shape().max_pixel_bytes);
}

TEST_F(MosaicTest, EndsBeforeTheLastEpochs) {
  Loader loader = make_loader({.batch_size = 7, .start = {1, 0}});
  for (const device::Mosaic& mosaic : loader.next().images.mosaics) {
    EXPECT_TRUE(mosaic.x >= 16 && mosaic.x <= 48 && mosaic.y >= 8 && mosaic.y <= 24);
  }
  for (const device::Mosaic& mosaic : loader.next().images.mosaics) EXPECT_GT(mosaic.x, 64);
}

// Each frame is black but for its box, which is pure red for class 0 and pure green for class 1.
TEST_F(MosaicTest, EachLabelLiesOnItsObjectAndEachMaskOnItsFrame) {
  experiment.augmentation.color = {};
  for (data::Frame& frame : frames) {
    const auto [class_index, box] = frame.boxes[0];
    test::Pixels drawn(3 * frame.size.area());
    for (int y = box.y1; y < box.y2; ++y) {
      for (int x = box.x1; x < box.x2; ++x)
        drawn[3 * (y * frame.size.width + x) + class_index] = 255;
    }
    write_file(frame.image_path, test::encode_rgb(".png", frame.size, drawn));
    frame.ignored = {{class_index, box}};
    frame.weight = 2;
  }

  Loader loader = make_loader({.batch_size = 14});
  const Batch& batch = loader.next();
  const std::vector<float> inputs = inputs_of(batch);
  int labels = 0;
  for (int image = 0; image < 14; ++image) {
    for (const auto& [class_index, box] : batch.labels_of(image).objects) {
      if (class_index < 0) continue;
      ++labels;
      for (const int y : {static_cast<int>(box.y1 + 1), static_cast<int>(box.y2 - 1.5)}) {
        for (const int x : {static_cast<int>(box.x1 + 1), static_cast<int>(box.x2 - 1.5)}) {
          EXPECT_GT(inputs[3 * ((image * 32 + y) * 64 + x) + class_index], 0.7) << image;
        }
      }
    }
    const auto masks = batch.labels_of(image).masks;
    EXPECT_EQ(std::ranges::count(masks, 2, &device::MaskedCells::factor), 4);
  }
  EXPECT_GT(labels, 2 * 14);
}

TEST(MosaicDrawer, ShowsMostlyWholeObjectsAndLiftsARareClass) {
  constexpr Size kSquare{200, 200};
  constexpr Box kObject{150, 20, 170, 40};
  // Class 0 is in 81 frames, class 1 in none, class 2 in one, and 18 frames are empty.
  std::vector<data::Frame> frames(100);
  for (int i = 0; i < 82; ++i) frames[i].boxes = {{i == 0 ? 2 : 0, kObject}};
  const std::vector<std::size_t> order = epoch_order(1, 0, frames.size());
  const MosaicDrawer drawer(1, frames, order, kSquare);

  constexpr int kSamples = 2000;
  double rare = 0;
  double empty = 0;
  for (std::size_t sample = 0; sample < kSamples; ++sample) {
    const std::vector<Tile> tiles = drawer.draw({0, sample});
    EXPECT_GT(std::ranges::count(tiles, order[sample % 100], &Tile::frame), 0);
    for (const Tile& tile : tiles) {
      rare += tile.frame == 0 ? 1 : 0;
      empty += tile.frame >= 82 ? 1 : 0;
      const auto [x, y] = tile.shift(kSquare, tile.focus);
      const Box crop{tile.area.x1 + x, tile.area.y1 + y, tile.area.x2 + x, tile.area.y2 + y};
      EXPECT_EQ(crop.clipped_to(kSquare), crop);
      EXPECT_EQ(tile.focus ? kObject.clipped_to(crop) : kObject, kObject);
    }
  }
  // Of a sample's 4 tiles, 3 · 0.75 are chosen by class, and the rest evenly by frame.
  EXPECT_NEAR(rare / kSamples, 2.25 * 1 / (1 + 9) + 1.75 * 0.01, 0.03);
  EXPECT_NEAR(empty / kSamples, 1.75 * 0.18, 0.04);
}

TEST(SideLengths, AnImageKeepsItsShapeWithinBothLengths) {
  const spec::Preprocessing input{.output_size = {640, 368}, .resize_to = {{368, 640}}};
  const auto content = [&](Size image) { return make_warp({input}, image, image).content; };
  EXPECT_EQ(content({1000, 750}), (Size{490, 368}));
  EXPECT_EQ(content({1242, 375}), (Size{640, 193}));
  EXPECT_EQ(content({49, 70}), (Size{368, 525}));
  EXPECT_EQ(content({9000, 2}), (Size{640, 1}));
  EXPECT_EQ(to_network(input, {2560, 720}, {40, 80, 400, 720}), (Box{10, 20, 100, 180}));
  const std::vector<data::Frame> frames = {{.size = {4000, 1000}}, {.size = {49, 70}}};
  EXPECT_EQ(canvas_size(input, frames), (Size{640, 525}));
}

TEST_F(LoaderTest, APositionYieldsTheSameForAnyThreadsRanksAndBatchSize) {
  for (const auto& [batch_size, rank_count, threads, steps] :
       {std::array{1, 1, 1, 7}, {3, 1, 4, 3}, {2, 3, 2, 2}, {7, 1, 3, 1}, {16, 2, 2, 1}}) {
    for (int rank = 0; rank < rank_count; ++rank) {
      Loader loader = make_loader(
          {.batch_size = batch_size, .threads = threads, .rank = rank, .rank_count = rank_count});
      ASSERT_EQ(loader.steps(), steps);
      for (int step = 0; step < 3 * steps; ++step) {
        const Batch& batch = loader.next();
        const std::size_t run = step % steps * rank_count + rank;
        expect_training_batch(batch, {step / steps, run * batch_size});
        const std::size_t consumed = (step + 1) % steps * rank_count * batch_size;
        EXPECT_EQ(batch.end, (Position{(step + 1) / steps, consumed}));
        EXPECT_LE(batch.images.pixels.size(), loader.shape().max_pixel_bytes);
      }
    }
  }
}

TEST_F(LoaderTest, ResumesAtAnyPosition) {
  Loader loader = make_loader({.batch_size = 3, .start = {5, 2}});
  for (const Position first : {Position{5, 2}, {5, 5}, {6, 0}}) {
    expect_training_batch(loader.next(), first);
  }
  expect_training_batch(make_loader({.start = {5, 8}}).next(), {6, 0});
}

TEST_F(LoaderTest, ABatchOutlivesTheFollowingCall) {
  Loader loader = make_loader({.threads = 2});
  const Batch* previous = &loader.next();
  for (std::size_t sample = 0; sample < frames.size(); ++sample) {
    const Batch* current = &loader.next();
    std::this_thread::sleep_for(std::chrono::milliseconds(5));  // lets the workers run ahead
    expect_training_batch(*previous, {0, sample});
    previous = current;
  }
}

TEST_F(LoaderTest, EvaluationVisitsEachFrameOnceInOrder) {
  for (const int rank_count : {1, 3, 9}) {
    std::size_t index = 0;
    for (int rank = 0; rank < rank_count; ++rank) {
      Loader loader = make_loader(
          {.mode = Mode::kEvaluation, .batch_size = 2, .rank = rank, .rank_count = rank_count});
      for (int step = 0; step < loader.steps(); ++step) {
        const Batch& batch = loader.next();
        for (std::size_t image = 0; image < batch.samples.size(); ++image) {
          expect_image(batch, image, index++, Draws{});
        }
      }
      EXPECT_THROW(loader.next(), std::logic_error);
    }
    EXPECT_EQ(index, frames.size());
  }
}

TEST_F(LoaderTest, EvaluationPadsAReusedSlotWithBlanks) {
  frames.insert(frames.end(), {frames[0], frames[1]});
  Loader loader = make_loader({.mode = Mode::kEvaluation, .batch_size = 2});
  for (int step = 0; step < 4; ++step) loader.next();
  const Batch& last = loader.next();

  ASSERT_EQ(last.samples.size(), 1);
  ASSERT_EQ(last.images.warps.size(), 2);
  EXPECT_EQ(last.images.warps[1].content, (Size{1, 1}));
  const auto blank = last.images.pixels.subspan(last.images.warps[1].offset);
  EXPECT_THAT(test::Pixels(blank.begin(), blank.end()), ElementsAre(0, 0, 0));
  EXPECT_TRUE(same_bytes<device::CellTarget>(last.labels.targets.last(kTargetsPerImage),
                                             std::vector<device::CellTarget>(kTargetsPerImage)));
}

TEST_F(LoaderTest, GreyImagesTakeOneByteAPixel) {
  experiment.augmentation.preprocessing.channels = 1;
  Loader loader = make_loader({.mode = Mode::kEvaluation, .batch_size = 2});
  EXPECT_EQ(loader.next().images.pixels.size(), frames[0].size.area() + frames[1].size.area());
}

TEST_F(LoaderTest, AnErrorComesWithItsOwnBatch) {
  std::filesystem::remove(frames[2].image_path);
  frames[5].size = {20, 10};
  Loader loader = make_loader({.mode = Mode::kEvaluation, .batch_size = 2, .threads = 4});
  const auto error = [&] { return test::error_of<InputError>([&] { loader.next(); }); };
  EXPECT_EQ(loader.next().samples[1].frame, 1);
  EXPECT_THAT(error(), testing::HasSubstr("2.png: cannot read"));
  EXPECT_THAT(error(), testing::HasSubstr("5.png: the image is 66x29, but its record says 20x10"));
  EXPECT_EQ(loader.next().samples[0].frame, 6);
}

TEST_F(LoaderTest, CanBeDestroyedWithWorkQueued) {
  for (int attempt = 0; attempt < 50; ++attempt) {
    Loader loader = make_loader({.batch_size = 32, .threads = 1 + attempt % 4});
    if (attempt % 2 == 1) {
      EXPECT_EQ(loader.next().samples.size(), 32);
    }
  }
}

}  // namespace
}  // namespace dnv2::loader
