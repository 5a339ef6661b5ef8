#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <vector>

#include "compute/conformance/fixture.h"
#include "support/quality_loss.h"

namespace dnv2::conformance {
namespace {

using device::CellTarget;
using device::DataType;

constexpr int kClasses = 3;
constexpr int kRows = 10;
constexpr int kColumns = 14;
constexpr int kCells = kRows * kColumns;
constexpr int kStride = 8;
constexpr device::GridGeometry kGeometry{{kStride * kColumns, kStride * kRows}, 35, 0.5F};
constexpr AssignmentSettings kSettings = test::kAlignedLoss.assignment;

using Objects = std::vector<LabelledBox>;

struct Claim {
  std::size_t object = 0;
  int cell = 0;
  double fit = 0;
  double iou = 0;
};

// The assignment of one image, in pixels and by sorting, as docs/training.md describes it.
struct ReferenceAssignment {
  const Values& logits;
  const Values& boxes;
  int image;
  const Objects& objects;

  static bool is_candidate(int index, double low, double high) {
    const double half = std::clamp<double>(high - low, 2 * kStride, 8 * kStride) / 2;
    const double distance = kStride * (index + 0.5) - (low + high) / 2;
    return distance >= -half && distance < half;
  }

  Claim claim(std::size_t object, int y, int x) const {
    const auto& [class_index, box] = objects[object];
    const auto reach = [&](int edge) { return 35 * boxes.at(image, y, x, 4 * class_index + edge); };
    const double left = kStride * x + 0.5 - reach(0);
    const double top = kStride * y + 0.5 - reach(1);
    const double right = kStride * x + 0.5 + reach(2);
    const double bottom = kStride * y + 0.5 + reach(3);
    const double shared =
        std::max(std::min<double>(right, box.x2) - std::max<double>(left, box.x1), 0.0) *
        std::max(std::min<double>(bottom, box.y2) - std::max<double>(top, box.y1), 0.0);
    const double iou = shared / ((right - left) * (bottom - top) + box.area() - shared);
    const double score = 1 / (1 + std::exp(-logits.at(image, y, x, class_index)));
    return {object, y * kColumns + x,
            std::pow(score, kSettings.score_power) * std::pow(iou, kSettings.iou_power), iou};
  }

  std::vector<Claim> best_claims(std::size_t object) const {
    const Box& box = objects[object].box;
    std::vector<Claim> claims;
    for (int cell = 0; cell < kCells; ++cell) {
      if (is_candidate(cell % kColumns, box.x1, box.x2) &&
          is_candidate(cell / kColumns, box.y1, box.y2)) {
        claims.push_back(claim(object, cell / kColumns, cell % kColumns));
      }
    }
    std::ranges::stable_sort(claims, std::greater(), &Claim::fit);
    claims.resize(std::min<std::size_t>(claims.size(), kSettings.cells_per_object));
    return claims;
  }

  std::vector<CellTarget> targets() const {
    std::map<int, Claim> owners;
    for (std::size_t object = 0; object < objects.size(); ++object) {
      for (const Claim& next : best_claims(object)) {
        if (next.iou > (owners.contains(next.cell) ? owners[next.cell].iou : 0))
          owners[next.cell] = next;
      }
    }
    std::vector<Claim> best(objects.size());
    for (const auto& [cell, owner] : owners) {
      best[owner.object].fit = std::max(best[owner.object].fit, owner.fit);
      best[owner.object].iou = std::max(best[owner.object].iou, owner.iou);
    }

    std::vector<CellTarget> result(kClasses * kCells);
    for (const auto& [cell, owner] : owners) {
      const auto& [class_index, box] = objects[owner.object];
      const auto quality =
          static_cast<float>(owner.fit / best[owner.object].fit * best[owner.object].iou);
      const int row = cell / kColumns;
      const float x = kStride * (cell % kColumns) + 0.5F;
      const float y = kStride * row + 0.5F;
      for (int c = 0; c < kClasses; ++c) {
        result[c * kCells + cell] = {
            c == class_index ? quality : 0,
            quality,
            {(x - box.x1) / 35, (y - box.y1) / 35, (box.x2 - x) / 35, (box.y2 - y) / 35}};
      }
    }
    return result;
  }
};

Values values_of(const std::vector<CellTarget>& targets) {
  Values values({1, 1, static_cast<int>(targets.size()), 8});
  values.data.clear();
  for (const auto& [coverage, box_weight, box, coverage_mask, box_mask] : targets) {
    values.data.insert(values.data.end(), {coverage, box_weight, box[0], box[1], box[2], box[3],
                                           coverage_mask, box_mask});
  }
  return values;
}

class Assigning : public Fixture {
 protected:
  Objects random_objects(int count, double largest) {
    Objects objects;
    const auto draw = [&](double low, double high) {
      return static_cast<float>(random().uniform(low, high));
    };
    for (int i = 0; i < count; ++i) {
      const float x = draw(0, kGeometry.input.width - 3);
      const float y = draw(0, kGeometry.input.height - 3);
      objects.push_back(
          {i % kClasses,
           Box{x, y, x + draw(2, largest), y + draw(2, largest)}.clipped_to(kGeometry.input)});
    }
    return objects;
  }

  // Assigns the objects of two images. `masks` holds the same number for each.
  Values assign(const std::array<Objects, 2>& images,
                const std::vector<device::MaskedCells>& masks = {}) {
    const auto room = std::max(images[0].size(), images[1].size());
    Objects objects(2 * room, device::kNoObject);
    for (const int image : {0, 1})
      std::ranges::copy(images.at(image), objects.begin() + image * room);
    float* targets = output_floats(2 * kClasses * kCells * 8);
    run(device::Assign{.settings = kSettings,
                       .geometry = kGeometry,
                       .classes = kClasses,
                       .logits = input(logits, DataType::kFloat32),
                       .boxes = input(boxes, DataType::kFloat32),
                       .room = {static_cast<int>(room), static_cast<int>(masks.size() / 2)},
                       .objects = room > 0 ? array(objects) : nullptr,
                       .masks = masks.empty() ? nullptr : array(masks),
                       .targets = reinterpret_cast<CellTarget*>(targets)});
    Values result = read(targets);
    result.shape = {1, 1, 2 * kClasses * kCells, 8};
    return result;
  }

  std::vector<CellTarget> reference(const std::array<Objects, 2>& images) const {
    std::vector<CellTarget> targets = ReferenceAssignment{logits, boxes, 0, images[0]}.targets();
    std::ranges::copy(ReferenceAssignment{logits, boxes, 1, images[1]}.targets(),
                      std::back_inserter(targets));
    return targets;
  }

  // Returns the number of cells that should have an object.
  int check(const std::array<Objects, 2>& images) {
    const std::vector<CellTarget> want = reference(images);
    EXPECT_TRUE(is_close(assign(images), values_of(want)));
    return std::ranges::count_if(want, [](const CellTarget& cell) { return cell.coverage > 0; });
  }

  Values logits = random_values(random(), {2, kRows, kColumns, 8}, DataType::kFloat32, -6, 2);
  Values boxes = random_values(random(), {2, kRows, kColumns, 16}, DataType::kFloat32, 0.05, 0.8);
};

TEST_P(Assigning, SmallAndLargeObjects) {
  EXPECT_GT(check({random_objects(9, 30), random_objects(4, 110)}), 50);
}

TEST_P(Assigning, NoObjectLeavesOnlyBackground) {
  EXPECT_EQ(check({}), 0);
  EXPECT_GT(check({Objects{}, random_objects(1, 30)}), 0);
}

TEST_P(Assigning, AThousandObjectsShareTheCells) {
  EXPECT_GT(check({random_objects(1000, 40), Objects{}}), 0.9 * kCells);
}

TEST_P(Assigning, ABoxOfOnePixelGetsTheCellsAroundIt) {
  std::ranges::fill(boxes.data, 0.5);
  EXPECT_EQ(check({Objects{{0, {33, 41, 34, 42}}}, Objects{{2, {0, 0, 1, 1}}}}), 4 + 1);
}

TEST_P(Assigning, PredictionsThatAreNotFiniteAreNotChosen) {
  std::ranges::fill(boxes.data, std::nan(""));
  EXPECT_EQ(assign({random_objects(3, 30), Objects{}}).data, values_of(reference({})).data);
}

TEST_P(Assigning, MasksApplyInOrderAndMaySpareObjects) {
  const std::array images = {Objects{}, Objects{{1, {8, 8, 40, 40}}}};
  const device::MaskedCells weight{.right = kColumns, .bottom = kRows, .factor = 2};
  const device::MaskedCells crowd{
      1, 0, 0, 4, 3, 0, true, /*masks_box=*/false, /*spares_objects=*/true};
  std::vector<CellTarget> want = reference(images);
  int spared = 0;
  for (int i = 0; i < kClasses * kCells; ++i) {
    CellTarget& cell = want[kClasses * kCells + i];
    const bool is_in_crowd = i / kCells == 1 && i % kColumns < 4 && i % kCells / kColumns < 3;
    cell.box_mask = 2;
    cell.coverage_mask = is_in_crowd && cell.coverage == 0 ? 0 : 2;
    spared += is_in_crowd && cell.coverage > 0 ? 1 : 0;
  }
  EXPECT_GT(spared, 0);
  EXPECT_TRUE(is_close(assign(images, {{}, {}, weight, crowd}), values_of(want)));
}

DNV2_RUN_ON_EVERY_SUBJECT(Assigning);

}  // namespace
}  // namespace dnv2::conformance
