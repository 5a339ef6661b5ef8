#include "report/text.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <limits>

#include "examples.h"
#include "report/table.h"

namespace dnv2::report {
namespace {

TEST(Text, EvaluationHasTaosForm) {
  EXPECT_EQ(format_evaluation(test::example_metrics(), 0.00012346, Seconds(0.0054)), R"(
Validation cost: 0.000123
Mean average_precision (in %): 43.2110

+------------+--------------------------+
| class name | average precision (in %) |
+------------+--------------------------+
|    bus     |           0.0            |
|    car     |       79.63294123        |
| pedestrian |           50.0           |
+------------+--------------------------+

Median Inference Time: 0.005400)");
  EXPECT_EQ(format_epoch_heading(10, 120), "Epoch 10/120\n=========================");
}

TEST(Text, ColumnsFitTheirCharactersAndAbsentLinesAreLeftOut) {
  const detect::Metrics metrics{{{"fußgängerübergang", 1.0 / 3}, {"ox", 1}}, 2.0 / 3};
  EXPECT_EQ(format_evaluation(metrics, {}, {}), R"(
Mean average_precision (in %): 66.6667

+-------------------+--------------------------+
|    class name     | average precision (in %) |
+-------------------+--------------------------+
| fußgängerübergang |    33.33333333333333     |
|        ox         |          100.0           |
+-------------------+--------------------------+)");
}

TEST(Text, LayerTableEndsInTheParameterCounts) {
  EXPECT_EQ('\n' + format_layers(test::example_graph()), R"(
____________________________________________________________________________
Layer (type)                   Output Shape         Param #  Connected to
============================================================================
input_1 (InputLayer)           (None, 3, 32, 64)    0
conv1 (Conv2D)                 (None, 256, 16, 32)  12544    input_1
bn_conv1 (BatchNormalization)  (None, 256, 16, 32)  1024     conv1
add_1 (Add)                    (None, 256, 16, 32)  0        conv1, bn_conv1
============================================================================
Total params: 13,568
Trainable params: 13,056
Non-trainable params: 512)");
}

TEST(Text, FiguresLineUpAtTheRight) {
  const std::vector<TableRow> rows = {{"class", "n", "boxes"}, {"bär", "12", "7"}};
  EXPECT_THAT(align_figures(rows), testing::ElementsAre("class   n  boxes", "bär    12      7"));
  EXPECT_THAT(align_figures(rows, 4),
              testing::ElementsAre("class     n  boxes", "bär      12      7"));
}

TEST(Text, Durations) {
  EXPECT_EQ(format_duration(Seconds(1.947606)), "0:00:01.947606");
  EXPECT_EQ(format_duration(Seconds(59.9999999)), "0:01:00.000000");
  EXPECT_EQ(format_duration(Seconds(30 * 3600 + 62.5)), "30:01:02.500000");
  EXPECT_EQ(format_duration(Seconds(-1)), "0:00:00.000000");
  using Limits = std::numeric_limits<double>;
  EXPECT_EQ(format_duration(Seconds(Limits::quiet_NaN())), "0:00:00.000000");
  EXPECT_EQ(format_duration(Seconds(Limits::infinity())), "99999:00:00.000000");
}

TEST(Text, NumbersAreAsPythonWritesThem) {
  EXPECT_EQ(format_number(-3.0), "-3.0");
  EXPECT_EQ(format_number(0.0001), "0.0001");
  EXPECT_EQ(format_number(5e-6F), "5e-06");
  EXPECT_EQ(format_number(0.00049999997F), "0.00049999997");
}

}  // namespace
}  // namespace dnv2::report
