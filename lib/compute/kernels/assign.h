// Assigns targets from the predictions, after TOOD (Feng et al., 2021): each object takes the cells
// that already score it highest and bound it best. Four kernels take turns, so that no two threads
// write one value:
//
//   for each object          choose its best cells
//   for each row of cells    give each chosen cell to one object
//   for each object          find the best of the cells that it kept
//   for each class and row   write the targets, and mask them
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>

#include "compute/device/operations.h"
#include "compute/kernels/cost.h"

namespace dnv2::kernels {

// The columns or rows, [begin, end), of the cells that an object chooses from. Their centres lie in
// its box, after that is widened to 2 cells or narrowed to 8. The upper bound makes the work for an
// object constant.
struct CandidateSpan {
  int begin;
  int end;

  DNV2_HOST_DEVICE CandidateSpan(float low, float high, int pixels, int cells) {
    constexpr float kFewestAcross = 2;
    constexpr float kMostAcross = 8;
    const float cells_per_pixel = static_cast<float>(cells) / pixels;
    const float center = (low + high) / 2 * cells_per_pixel;
    const float length = std::clamp((high - low) * cells_per_pixel, kFewestAcross, kMostAcross);
    begin = std::max(static_cast<int>(std::ceil(center - length / 2 - 0.5F)), 0);
    end = std::min(static_cast<int>(std::ceil(center + length / 2 - 0.5F)), cells);
  }
};

// How well one cell predicts one object.
struct Match {
  int object;  // the object's index in its image, or -1 for none
  int cell;
  float fit;
  float iou;
};

// The cells that one object chose, best first.
struct Choices {
  int count;
  int first_row;
  int end_row;
  // The largest fit and IoU among the cells that no other object took.
  float best_fit;
  float best_iou;
  Match matches[kMostCellsPerObject];
};

// The operation and its scratch memory, with the lookups that its kernels share.
struct Assignment {
  device::Assign op;
  Choices* all_choices;  // laid out like the objects
  Match* all_owners;     // each cell's object, as [image][row][column]

  DNV2_HOST_DEVICE int columns() const { return op.logits.shape.width; }
  DNV2_HOST_DEVICE int rows() const { return op.logits.shape.height; }
  DNV2_HOST_DEVICE std::size_t slot(int image, int index) const {
    return static_cast<std::size_t>(image) * op.room.objects + index;
  }
  DNV2_HOST_DEVICE bool has_object(int image, int index) const {
    return index < op.room.objects && object(image, index).class_index >= 0;
  }
  DNV2_HOST_DEVICE const LabelledBox& object(int image, int index) const {
    return op.objects[slot(image, index)];
  }
  DNV2_HOST_DEVICE Choices& choices(int image, int index) const {
    return all_choices[slot(image, index)];
  }
  DNV2_HOST_DEVICE Match& owner(int image, int cell) const {
    return all_owners[image * rows() * columns() + cell];
  }
  DNV2_HOST_DEVICE const float* channels(const device::Tensor& head, int image, int cell) const {
    const std::size_t pixel = image * rows() * columns() + cell;
    return static_cast<const float*>(head.data) + pixel * head.shape.channels;
  }

  // Returns what a cell would predict for this box. detect::Decoder is the inverse.
  DNV2_HOST_DEVICE Edges encode(const Box& box, int cell) const {
    const auto [input, scale, offset] = op.geometry;
    const int row = cell / columns();
    const float x = static_cast<float>(cell % columns() * input.width) / columns() + offset;
    const float y = static_cast<float>(row * input.height) / rows() + offset;
    return {(x - box.x1) / scale, (y - box.y1) / scale, (box.x2 - x) / scale, (box.y2 - y) / scale};
  }
};

struct ChooseCellsKernel : Assignment {
  DNV2_HOST_DEVICE void operator()(int image, int index) const {
    if (!has_object(image, index)) return;
    const Box& box = object(image, index).box;
    const CandidateSpan across(box.x1, box.x2, op.geometry.input.width, columns());
    const CandidateSpan down(box.y1, box.y2, op.geometry.input.height, rows());
    Choices chosen{.first_row = down.begin, .end_row = down.end};
    for (int row = down.begin; row < down.end; ++row) {
      for (int column = across.begin; column < across.end; ++column) {
        consider(match(image, index, row * columns() + column), chosen);
      }
    }
    choices(image, index) = chosen;
  }

  DNV2_HOST_DEVICE Match match(int image, int index, int cell) const {
    const auto& [class_index, box] = object(image, index);
    const float score = 1 / (1 + std::exp(-channels(op.logits, image, cell)[class_index]));
    const float* edges = channels(op.boxes, image, cell) + 4 * class_index;
    const float iou = overlap_of({edges[0], edges[1], edges[2], edges[3]}, encode(box, cell)).iou;
    const float fit =
        std::pow(score, op.settings.score_power) * std::pow(iou, op.settings.iou_power);
    return {index, cell, fit, iou};
  }

  // Inserts a match in order, unless enough better or equal ones are there already.
  DNV2_HOST_DEVICE void consider(const Match& next, Choices& chosen) const {
    if (!(next.fit > 0)) return;
    const int most = op.settings.cells_per_object;
    int place = chosen.count;
    for (; place > 0 && chosen.matches[place - 1].fit < next.fit; --place) {
      if (place < most) chosen.matches[place] = chosen.matches[place - 1];
    }
    if (place < most) chosen.matches[place] = next;
    chosen.count = std::min(chosen.count + 1, most);
  }
};

// A cell that several objects chose goes to the one that it bounds best.
struct SettleCellsKernel : Assignment {
  DNV2_HOST_DEVICE void operator()(int image, int row) const {
    for (int column = 0; column < columns(); ++column) {
      owner(image, row * columns() + column) = {.object = -1};
    }
    for (int index = 0; has_object(image, index); ++index) {
      const Choices& chosen = choices(image, index);
      if (row < chosen.first_row || row >= chosen.end_row) continue;
      for (int i = 0; i < chosen.count; ++i) {
        const Match& match = chosen.matches[i];
        if (match.cell / columns() == row && match.iou > owner(image, match.cell).iou) {
          owner(image, match.cell) = match;
        }
      }
    }
  }
};

struct BestKeptKernel : Assignment {
  DNV2_HOST_DEVICE void operator()(int image, int index) const {
    if (!has_object(image, index)) return;
    Choices& chosen = choices(image, index);
    for (int i = 0; i < chosen.count; ++i) {
      const Match& match = chosen.matches[i];
      if (owner(image, match.cell).object != index) continue;
      chosen.best_fit = std::max(chosen.best_fit, match.fit);
      chosen.best_iou = std::max(chosen.best_iou, match.iou);
    }
  }
};

struct WriteTargetsKernel : Assignment {
  DNV2_HOST_DEVICE void operator()(int plane, int row) const {
    const int image = plane / op.classes;
    const int class_index = plane % op.classes;
    device::CellTarget* targets =
        op.targets + (static_cast<std::size_t>(plane) * rows() + row) * columns();
    for (int column = 0; column < columns(); ++column) {
      targets[column] = target_of(image, class_index, row * columns() + column);
    }
    const device::MaskedCells* masks = op.masks + static_cast<std::size_t>(image) * op.room.masks;
    for (int i = 0; i < op.room.masks && !masks[i].is_empty(); ++i) {
      masks[i].apply(class_index, row, targets);
    }
  }

  // An object's best cell should score its best IoU, and its other cells less, by their fit. Every
  // class learns the box, so that a rare class gains from the boxes of the others.
  DNV2_HOST_DEVICE device::CellTarget target_of(int image, int class_index, int cell) const {
    const Match& match = owner(image, cell);
    if (match.object < 0) return {};
    const Choices& chosen = choices(image, match.object);
    const LabelledBox& label = object(image, match.object);
    const float quality = match.fit / chosen.best_fit * chosen.best_iou;
    return {label.class_index == class_index ? quality : 0, quality, encode(label.box, cell)};
  }
};

inline std::size_t choices_bytes(const device::Assign& op) {
  return sizeof(Choices) * op.logits.shape.batch * op.room.objects;
}

template <typename Launcher>
std::size_t scratch_bytes(const device::Assign& op) {
  return choices_bytes(op) + sizeof(Match) * op.logits.shape.pixels();
}

template <typename Launcher>
void run(const Launcher& launch, const device::Assign& op, std::byte* scratch) {
  const device::Shape& shape = op.logits.shape;
  const Assignment assignment{op, reinterpret_cast<Choices*>(scratch),
                              reinterpret_cast<Match*>(scratch + choices_bytes(op))};
  launch(Grid{shape.batch, op.room.objects}, ChooseCellsKernel{assignment});
  launch(Grid{shape.batch, shape.height}, SettleCellsKernel{assignment});
  launch(Grid{shape.batch, op.room.objects}, BestKeptKernel{assignment});
  launch(Grid{shape.batch * op.classes, shape.height}, WriteTargetsKernel{assignment});
}

}  // namespace dnv2::kernels
