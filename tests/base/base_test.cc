#include <cmath>

#include "base/float16.h"
#include "base/text.h"
#include "support/models.h"

namespace edgeinfer {
namespace {

TEST(Float16, RoundTripsEveryValueAndRoundsTiesToEven) {
  for (uint16_t bits = 0; bits < 0x7c00; ++bits) {
    ASSERT_EQ(DoubleToFloat16(Float16ToDouble(bits)), bits);
    const double next = bits == 0x7bff ? 65536 : Float16ToDouble(bits + 1);
    ASSERT_EQ(DoubleToFloat16(-(Float16ToDouble(bits) + next) / 2), 0x8000 | (bits + bits % 2));
  }
  EXPECT_EQ(Float16ToDouble(0x3c00), 1);
  EXPECT_EQ(DoubleToBfloat16(1 + 0x1p-8), 0x3f80);
  EXPECT_TRUE(std::isnan(Float16ToDouble(DoubleToFloat16(std::nan("")))));
}

TEST(Sizes, OverflowIsAnError) {
  EXPECT_TRUE(FailsWith([] { ElementCount(Shape{int64_t{1} << 62, 4}); }, "too large"));
  EXPECT_TRUE(FailsWith([] { ElementCount(Shape{-1, -4}); }, "negative"));
  EXPECT_TRUE(FailsWith([] { return Tensor(DType::kFloat32, {int64_t{1} << 40}); }, "memory"));
}

TEST(Text, CannotSteerTheTerminal) {
  EXPECT_EQ(Printable("a\x1b[2J \xc3\xa9 \xc2\x9b \xff\n"), "a\\x1b[2J \xc3\xa9 \\xc2\\x9b \\xff\n");
}

}  // namespace
}  // namespace edgeinfer
