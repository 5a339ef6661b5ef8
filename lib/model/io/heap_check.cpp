#include "model/io/heap_check.h"

#include <algorithm>
#include <cstdint>
#include <fstream>
#include <optional>
#include <string>
#include <string_view>

#include "base/geometry.h"

namespace dnv2::model_io {
namespace {

// The header of an HDF5 "global heap collection", and of each of its entries; both end with a size.
// Entry 0 is the free space, whose size includes its header.
struct HeapHeader {
  std::uint16_t entry;
  std::uint16_t references;
  std::uint32_t reserved;
  std::uint64_t size;
};

// Reads a file through a buffer that holds one piece of it at a time.
class PieceReader {
 public:
  explicit PieceReader(const std::filesystem::path& path)
      : file_(path, std::ios::binary), size_(file_size(path)) {}

  bool has_header_at(std::uint64_t offset) const { return offset + sizeof(HeapHeader) <= size_; }

  // Returns the buffered bytes from `offset` on, which are at least one HeapHeader long.
  std::string_view from(std::uint64_t offset) {
    if (offset < start_ || offset + sizeof(HeapHeader) > start_ + piece_.size()) {
      start_ = offset;
      piece_.resize(std::min<std::uint64_t>(size_ - offset, 1 << 16));
      file_.seekg(static_cast<std::streamoff>(offset)).read(piece_.data(), std::ssize(piece_));
    }
    return std::string_view(piece_).substr(offset - start_);
  }

  HeapHeader header_at(std::uint64_t offset) {
    HeapHeader header{};
    from(offset).copy(reinterpret_cast<char*>(&header), sizeof header);
    return header;
  }

  std::uint64_t size() const { return size_; }

 private:
  std::ifstream file_;
  std::uint64_t size_;
  std::uint64_t start_ = 0;
  std::string piece_;
};

// Walks the heap at `start`, and returns the offset of its end, or nothing if HDF5 would loop.
std::optional<std::uint64_t> walk_heap(PieceReader& file, std::uint64_t start) {
  const std::uint64_t end = start + std::min(file.header_at(start).size, file.size() - start);
  std::uint64_t at = start + sizeof(HeapHeader);
  while (at + sizeof(HeapHeader) <= end) {
    const HeapHeader header = file.header_at(at);
    if (header.size > end - at) break;  // HDF5 reports an oversized entry itself
    if (header.entry == 0 && header.size == 0) return std::nullopt;
    at += header.entry == 0 ? header.size : sizeof header + round_up<std::uint64_t>(header.size, 8);
  }
  return at;
}

}  // namespace

bool has_endless_heap(const std::filesystem::path& path) {
  constexpr std::string_view kMark("GCOL\1\0\0\0", 8);
  PieceReader file(path);
  for (std::uint64_t at = 0; file.has_header_at(at);) {
    const std::string_view piece = file.from(at);
    if (!piece.starts_with(kMark)) {
      at += std::min(piece.find(kMark), piece.size() - kMark.size());
    } else if (const std::optional<std::uint64_t> end = walk_heap(file, at)) {
      at = *end;
    } else {
      return true;
    }
  }
  return false;
}

}  // namespace dnv2::model_io
