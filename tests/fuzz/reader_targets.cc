// The readers of input files, each followed by what the commands do with its result.
#include <numeric>

#include "base/compare.h"
#include "base/parse.h"
#include "fuzz/byte_reader.h"
#include "fuzz/targets.h"
#include "media/array/npy.h"
#include "media/array/npz.h"
#include "media/byte_order.h"
#include "media/picture/orientation.h"
#include "media/picture/picture_file.h"
#include "media/picture/png.h"
#include "media/sound/decoder.h"
#include "media/sound/resampler.h"
#include "media/table/table_values.h"
#include "media/text/text_file.h"
#include "media/video/video.h"
#include "onnx/reader.h"
#include "onnx/writer.h"
#include "pipeline/inputs/picture_preparation.h"
#include "pipeline/recipe/exporter_metadata.h"
#include "pipeline/recipe/hub_config.h"

namespace edgeinfer {
namespace {

uint32_t Crc32(ByteSpan bytes) {
  uint32_t crc = ~0U;
  for (const std::byte byte : bytes) {
    crc ^= std::to_integer<uint32_t>(byte);
    for (int bit = 0; bit < 8; ++bit) crc = crc >> 1 ^ (crc % 2 == 1 ? 0xedb88320 : 0);
  }
  return ~crc;
}

// Otherwise nearly every changed PNG would end at its first checksum.
std::vector<std::byte> WithRightChecksums(ByteSpan picture) {
  std::vector<std::byte> bytes(picture.begin(), picture.end());
  for (uint64_t chunk = 8; IsPng(bytes) && chunk + 12 <= bytes.size();) {
    const uint64_t length = ReadUnsigned(bytes, chunk, 4, ByteOrder::kBig);
    if (chunk + 12 + length > bytes.size()) break;
    const uint32_t crc = Crc32(Slice(bytes, chunk + 4, length + 4));
    chunk += 12 + length;
    for (size_t i = 0; i < 4; ++i) bytes[static_cast<size_t>(chunk) - 1 - i] = static_cast<std::byte>(crc >> 8 * i);
  }
  return bytes;
}

void PrepareInSomeWay(const Picture& picture, size_t choice, PictureRecipe recipe = {}) {
  const Shape shapes[] = {{1, 3, 5, 4}, {1, 6, 6, 3}, {1, 1, 1, 9}, {-1, 3, -1, -1}, {3, 7, -1}};
  if (!recipe.fit) recipe.fit = static_cast<Fit>(choice % kFitNames.size());
  if (!recipe.filter) recipe.filter = static_cast<Filter>(choice / 5 % kFilterNames.size());
  if (!recipe.normalization) recipe.normalization = Normalization::kByType;
  const Shape& shape = shapes[choice % std::size(shapes)];
  ShrinkageFor(shape, recipe)(picture.width, picture.height);
  constexpr int64_t kQuickToConvert = 20'000;
  const PictureLayout layout = PictureGeometry(picture.width, picture.height, shape, recipe).layout;
  if (layout.height() * layout.width() <= kQuickToConvert)
    PreparePicture(picture, choice % 2 == 0 ? DType::kFloat32 : DType::kUint8, shape, recipe);
}

void ReadFrame(ByteSpan bytes) {
  ByteReader reader(bytes);
  const FrameFormat format{static_cast<PixelFormat>(reader.Take<uint8_t>() % 8),
                           reader.Take<int8_t>(),
                           reader.Take<int8_t>(),
                           reader.Take<uint8_t>() % 2 == 0,
                           static_cast<ColourMatrix>(reader.Take<uint8_t>() % 3),
                           reader.Take<int8_t>()};
  DecodeFrame(reader.TakeBytes(static_cast<size_t>(FrameBytes(format))), format);
}

void RequireSame(const Tensor& read_again, const Tensor& first) {
  if (const auto mismatch = FindMismatch(read_again, first, {}))
    ReportFinding("it changes when it is written and read again: " + *mismatch);
}

void ReadTensorMessage(ByteSpan bytes) {
  const NamedTensor read = ReadTensorProto(ModelSource::FromBytes(std::string(AsText(bytes))));
  RequireSame(ReadTensorProto(ModelSource::FromBytes(SerializeTensorProto(read))).tensor, read.tensor);
  EncodeNpy(read.tensor);
}

bool IsSound(ByteSpan bytes) {
  ByteStream stream(bytes);
  return StartsWithSound(stream);
}

void ReadSound(ByteSpan bytes) {
  constexpr size_t kResampled = 50;
  ByteStream stream(bytes);
  const std::unique_ptr<SoundDecoder> decoder = OpenSoundFile(stream);
  const std::span<const float> first = decoder->Read();
  Resampler resampler(decoder->rate(), 16000);
  std::vector<float> resampled;
  resampler.Push(first.first(std::min(first.size(), kResampled)), resampled);
  resampler.Finish(resampled);
  for (bool more = !first.empty(); more;) more = !decoder->Read().empty();
}

void ReadTable(ByteSpan bytes) {
  LooksLikeTable(bytes);
  const DType dtypes[] = {DType::kFloat32, DType::kInt64, DType::kUint8, DType::kBool, DType::kString};
  const DType dtype = dtypes[bytes.size() % std::size(dtypes)];
  TableHints hints{{"a", "b"}, dtype == DType::kString};
  hints.column_names.resize(bytes.size() % 3);
  ByteStream stream(bytes);
  Table table(stream, hints);
  table.Summary();
  std::vector<size_t> columns(table.form().column_count);
  std::iota(columns.begin(), columns.end(), 0);
  TableValues values(table, columns, dtype);
  Tensor row = Tensor::Zeros(dtype, {1, values.width()});
  while (const std::optional<Record> record = table.NextRow(bytes.size() % 2 == 0))
    IsAccepted([&] { values.Store(*record, row, 0); });
  table.FindColumns(table.form().header);
}

void ReadVideo(ByteSpan bytes) {
  auto stream = std::make_unique<ByteStream>(bytes);
  if (!IsY4m(bytes) && !IsMjpeg(*stream)) return;
  const std::unique_ptr<Video> video = (IsY4m(bytes) ? OpenY4m : OpenMjpeg)(std::move(stream));
  while (const std::optional<Frame> frame = video->NextFrame())
    IsAccepted([&] { frame->picture(ShrinkageFor({1, 3, 4, 4}, {})); });
}

void UseRecipe(const Recipe& recipe, size_t choice) {
  CheckRecipe(recipe);
  EncodeRecipe(recipe);
  PrepareInSomeWay(AtFullSize(Tensor::Zeros(DType::kUint8, {7, 9, 3})), choice, recipe.picture);
}

// A line per entry, as KEY=VALUE.
Metadata MetadataOf(std::string_view text) {
  Metadata metadata;
  for (const std::string_view line : Split(text, '\n')) {
    if (const size_t equals = line.find('='); equals != std::string_view::npos)
      metadata.emplace_back(line.substr(0, equals), line.substr(equals + 1));
  }
  return metadata;
}

}  // namespace

void FuzzPictures(ByteSpan bytes) {
  IsAccepted([&] { ReadVideo(bytes); });
  IsAccepted([&] {
    if (!IsPicture(bytes)) {
      Upright(Tensor::Zeros(DType::kUint8, {2, 3, 3}), ReadOrientation(bytes));
      return ReadFrame(bytes);
    }
    const Shrinkage shrinkage = bytes.size() % 4 == 0 ? Shrinkage() : ShrinkageFor({1, 3, 4, 4}, {});
    PrepareInSomeWay(DecodePicture(WithRightChecksums(bytes), shrinkage), bytes.size());
  });
}

void FuzzDataFiles(ByteSpan bytes) {
  IsAccepted([&] {
    if (IsSound(bytes)) return ReadSound(bytes);
    if (IsNpz(bytes)) return void(DecodeNpz(AsBytes(EncodeNpz(DecodeNpz(bytes)))));
    if (!IsNpy(bytes)) return ReadTensorMessage(bytes);
    const Tensor tensor = DecodeNpy(bytes);
    RequireSame(DecodeNpy(AsBytes(EncodeNpy(tensor))), tensor);
  });
  if (IsSound(bytes) || IsNpz(bytes) || IsNpy(bytes)) return;
  IsAccepted([&] { ReadTable(bytes); });
  IsAccepted([&] { ClassNames(DecodeLabels(bytes), 3); });
  for (const auto read : {RecipeFromModelConfig, RecipeFromPreprocessorConfig})
    IsAccepted([&] { UseRecipe(read(ParseJson(AsText(bytes))), bytes.size()); });
  IsAccepted([&] { UseRecipe(DecodeRecipe(bytes), bytes.size()); });
  IsAccepted([&] { UseRecipe(RecipeFromExporter(MetadataOf(AsText(bytes)), 2 + bytes.size() % 2), bytes.size()); });
}

}  // namespace edgeinfer
