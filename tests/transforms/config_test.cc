#include <cstring>
#include <random>

#include "transforms/saved.h"

namespace edgeinfer {
namespace {

using namespace std::string_view_literals;

// One image for every target, as offsets and bytes; the rest is zero. It must never change.
std::string GoldenImage() {
  std::string image(18472, '\0');
  const std::pair<size_t, std::string_view> parts[] = {{0,
                                                        "\x28\x48\0\0"
                                                        "\x01\0\0\0"
                                                        "\x01\0\0\0"
                                                        "\x01\0\0\0"
                                                        "\x08\x07\x06\x05\x04\x03\x02\x01"
                                                        "\x02\0\0\0"
                                                        "\x01\0\0\0"sv},
                                                       {32,
                                                        "\0\0\0\0"
                                                        "\0\0\0\0"
                                                        "\x08\0\0\0\x01\0\0\0"
                                                        "batch"sv},
                                                       {160,
                                                        "\x01\0\0\0"
                                                        "\0\0\0\0"
                                                        "\x02\0\0\0\0\0\0\0"
                                                        "DATA_TIME"sv},
                                                       {4128,
                                                        "\x02\0\0\0"
                                                        "\0\0\0\0"
                                                        "\xe0\0\0\0\0\0\0\0"
                                                        "\xff\xff\xff\xff\xff\xff\xff\xff"sv},
                                                       {4232, "image"},
                                                       {12320,
                                                        "\x01\0\0\0"
                                                        "\x01\0\0\0"
                                                        "fuse-gelu"sv},
                                                       {15400, "fold-constants"}};
  for (const auto& [offset, bytes] : parts) image.replace(offset, bytes.size(), bytes);
  return image;
}

TEST(Config, ReadsAndWritesTheGoldenImage) {
  ei_transform_config built = TransformConfig().fields();
  built.level = EI_LEVEL_BASIC;
  built.flags = EI_FLAG_FREEZE_INITIALIZERS;
  built.growth_budget = 0x0102030405060708;
  AddDimOverride(built, EI_DIM_BY_NAME, "batch", 0x100000008);
  AddDimOverride(built, EI_DIM_BY_DENOTATION, "DATA_TIME", 2);
  AddInputShape(built, "image", Shape{224, -1});
  AddSkippedPass(built, "fuse-gelu");
  AddOnlyPass(built, "fold-constants");
  EXPECT_TRUE(AsText(std::as_bytes(std::span(&built, 1))) == GoldenImage());

  const std::string misaligned = " " + GoldenImage();
  const TransformConfig read(AsBytes(misaligned).subspan(1));
  EXPECT_EQ(std::memcmp(&read.fields(), &built, sizeof built), 0);
}

TEST(Config, TakesAnOlderShorterStructAndReadsNoFurther) {
  std::string image = GoldenImage();
  image.replace(0, 2, "\x18\0"sv);
  for (const size_t available : {size_t{24}, image.size()}) {
    const TransformConfig config(AsBytes(image).first(available));
    EXPECT_EQ(config.fields().level, uint32_t{EI_LEVEL_BASIC});
    EXPECT_TRUE(config.dim_overrides().empty());
    EXPECT_TRUE(config.Enables("fold-shapes", EI_LEVEL_BASIC));
  }
}

TEST(Config, NamesEachKindOfCorruption) {
  const auto refuses = [](size_t offset, std::string_view bytes, std::string_view fragment) {
    const std::string image = GoldenImage().replace(offset, bytes.size(), bytes) + std::string(64, '\0');
    return FailsWith([&] { return TransformConfig(AsBytes(image)); }, fragment);
  };
  EXPECT_TRUE(refuses(0, "\x27", "struct_size 18471"));
  EXPECT_TRUE(refuses(0, "\x30", "struct_size 18480"));
  EXPECT_TRUE(refuses(4, "\x02", "version 2"));
  EXPECT_TRUE(refuses(8, "\x03", "level 3"));
  EXPECT_TRUE(refuses(15, "\x80", "reserved bits"));
  EXPECT_TRUE(refuses(24, "\x21", "room for 32"));
  EXPECT_TRUE(refuses(24, "\x01", "past its count"));
  EXPECT_TRUE(refuses(36, "\x01", "dim_overrides[0]: the reserved field"));
  EXPECT_TRUE(refuses(47, "\x80", "negative"));
  EXPECT_TRUE(refuses(48, std::string(112, 'n'), "not terminated"));
  EXPECT_TRUE(refuses(100, "x", "after the name"));
  EXPECT_TRUE(refuses(4128, "\x0d", "rank 13"));
  EXPECT_TRUE(refuses(12328, "F", "no pass 'Fuse-gelu'"));
  EXPECT_TRUE(FailsWith([] { return TransformConfig(AsBytes(GoldenImage()).first(100)); }, "struct_size"));
  ei_transform_config config = TransformConfig().fields();
  EXPECT_TRUE(FailsWith([&] { AddDimOverride(config, EI_DIM_BY_NAME, std::string(112, 'n'), 1); }, "longer than"));
}

TEST(Config, SurvivesRandomBytes) {
  std::mt19937 engine(7);
  const ModelSource source = SourceOf("input image float32[batch,T]; return Relu(image)");
  int refused = 0;
  for (int trial = 0; trial < 600; ++trial) {
    std::string image = GoldenImage();
    const size_t start = trial % 3 == 0 ? 0 : trial % 3 == 1 ? 8 : engine() % 300;
    const size_t length = trial % 3 == 2 ? 1 + engine() % 3 : trial < 60 ? image.size() - start : 400;
    for (size_t i = start; i < start + length; ++i) image[i] = static_cast<char>(engine());
    try {
      const Session session(source, {TransformConfig(AsBytes(image)), 1});
    } catch (const Error&) {
      ++refused;
    }
  }
  EXPECT_EQ(refused, 600) << "even the intact image names a denotation that this model lacks";
}

constexpr const char* kDynamic =
    "input x float32[N,T,6]; input y float32[N,1]; return Reshape(x, Concat<axis=0>(Slice(Shape(x), [1], [2]), "
    "Slice(Shape(x), [0], [1]), [6])), Neg(y)";

TEST(FreeDimensions, StayFreeWithoutAnOverride) {
  const Saved saved(kDynamic, TransformConfig().fields());
  EXPECT_EQ(ToString(saved.model.graph->output_infos[0]), "float32 [T,N,6]");
  EXPECT_TRUE(saved.MatchesOriginal());
}

TEST(FreeDimensions, PropagateToTheOutputsAndFoldShapeArithmetic) {
  ei_transform_config by_name = TransformConfig().fields();
  AddDimOverride(by_name, EI_DIM_BY_NAME, "N", 2);
  AddDimOverride(by_name, EI_DIM_BY_NAME, "T", 5);
  ei_transform_config by_shape = TransformConfig().fields();
  AddInputShape(by_shape, "x", Shape{2, 5, -1});
  for (const ei_transform_config* config : {&by_name, &by_shape}) {
    const Saved saved(kDynamic, *config);
    EXPECT_EQ(saved.operators, "Reshape Neg");
    EXPECT_EQ(ToString(saved.model.graph->output_infos[0]), "float32 [5,2,6]");
    EXPECT_EQ(ToString(saved.model.graph->output_infos[1]), "float32 [2,1]");
    EXPECT_TRUE(saved.MatchesOriginal());
  }
}

TEST(FreeDimensions, RefuseWhatTheModelLacks) {
  const auto refuses = [](const std::function<void(ei_transform_config&)>& fill, std::string_view fragment) {
    ei_transform_config config = TransformConfig().fields();
    fill(config);
    return FailsWith([&] { return Saved(kDynamic, config); }, fragment);
  };
  EXPECT_TRUE(
      refuses([](auto& c) { AddDimOverride(c, EI_DIM_BY_NAME, "batch", 1); }, "the free dimensions are 'N', 'T'"));
  EXPECT_TRUE(refuses([](auto& c) { AddInputShape(c, "z", Shape{1}); }, "the inputs are 'x', 'y'"));
  EXPECT_TRUE(refuses([](auto& c) { AddInputShape(c, "x", Shape{1, 1, 7}); }, "only free dimensions"));
  EXPECT_TRUE(refuses([](auto& c) { AddInputShape(c, "x", Shape{1, 6}); }, "only free dimensions"));
}

}  // namespace
}  // namespace edgeinfer
