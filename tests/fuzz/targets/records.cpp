// Fuzzes the TFRecord reader. An input is a shard if it starts like one, else one record's payload.

#include <cmath>

#include "base/files.h"
#include "data/labels/limits.h"
#include "data/records/example.h"
#include "data/records/tfrecord.h"
#include "fuzz/targets/targets.h"
#include "image/image.h"
#include "support/test_files.h"

namespace dnv2::fuzz {
namespace {

void read_records(std::string_view input) {
  std::filesystem::path shard = scratch_file("shard", input);
  if (!data::starts_with_record(shard)) {
    shard = scratch_file("shard", data::wrap_record(input));
  }
  data::RecordReader reader(shard);
  while (const auto payload = reader.next()) {
    const data::AnnotatedFrame frame = data::decode_example(*payload);
    require(image::is_valid_image_size(frame.size.width, frame.size.height), "a valid size");
    for (const data::Object& object : frame.objects) {
      const auto [x1, y1, x2, y2] = object.box;
      require(std::isfinite(double{x1} + y1 + x2 + y2), "finite boxes");
    }
  }
}

std::vector<std::string> record_seeds() {
  const auto shard = test::data_path("vectors/convert/sequence/kitti-fold-000-of-003");
  return {read_file(shard), std::string(data::RecordReader(shard).next().value()),
          read_file(test::data_path("fuzz/polygon_example.pb"))};
}

}  // namespace

Target records_target() { return {"records", read_records, record_seeds}; }

}  // namespace dnv2::fuzz
