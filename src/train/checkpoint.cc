// A checkpoint is the same on every target. After its magic and its format version come, as little-endian 64-bit
// numbers and as blocks of bytes that follow their length:
//   the configuration, the steps, the passes, the notes, the trainable names, the reported names, the model as ONNX,
//   the moments, and last a checksum of all that.
#include "train/checkpoint.h"

#include <bit>
#include <cstring>

#include "base/checked.h"
#include "base/file.h"
#include "graph/clone.h"
#include "onnx/writer.h"
#include "runtime/load.h"
#include "train/checksum.h"
#include "train/config.h"
#include "transforms/gradients/weights.h"

namespace edgeinfer {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view kCheckpointMagic = "edgeinfer checkpoint\n";
constexpr int64_t kCheckpointVersion = 1;

class CheckpointWriter {
 public:
  explicit CheckpointWriter(const std::string& path) : file_(path) { file_.Write(AsBytes(kCheckpointMagic)); }

  void Number(int64_t value) { Raw(std::as_bytes(std::span(&value, 1))); }
  void Block(ByteSpan bytes) {
    Number(std::ssize(bytes));
    Raw(bytes);
  }
  void Names(const std::vector<std::string>& names) {
    Number(std::ssize(names));
    for (const std::string& name : names) Block(AsBytes(name));
  }
  void Finish() {
    Number(checksum_.value());
    file_.Commit();
  }

 private:
  void Raw(ByteSpan bytes) {
    checksum_.Add(bytes);
    file_.Write(bytes);
  }

  AtomicFile file_;
  Checksum checksum_;
};

class CheckpointReader {
 public:
  explicit CheckpointReader(const std::string& path) : file_(path) {
    std::string magic(kCheckpointMagic.size(), ' ');
    if (Left() >= std::ssize(magic)) file_.Read(0, std::as_writable_bytes(std::span(magic)));
    Require(magic == kCheckpointMagic, "it is not a checkpoint of edgeinfer");
    offset_ = std::ssize(magic);
  }

  int64_t Number() {
    int64_t value = 0;
    Raw(std::as_writable_bytes(std::span(&value, 1)));
    return value;
  }
  // Of items that take at least a byte each.
  int64_t Count() {
    const int64_t count = Number();
    RequireWhole(count >= 0 && count <= Left());
    return count;
  }
  std::string Text() {
    std::string text(ToSize(Count()), '\0');
    Raw(std::as_writable_bytes(std::span(text)));
    return text;
  }
  std::vector<std::string> Names() {
    std::vector<std::string> names;
    for (int64_t left = Count(); left > 0; --left) names.push_back(Text());
    return names;
  }
  Tensor Floats() {
    const int64_t bytes = Count();
    Tensor floats(DType::kFloat32, {bytes / int64_t{sizeof(float)}});
    Raw({floats.bytes(), ToSize(floats.byte_count())});
    return floats;
  }
  void Finish() {
    const int64_t expected = checksum_.value();
    RequireWhole(Number() == expected && Left() == 0);
  }
  static void RequireWhole(bool condition) {
    Require(condition, "the checkpoint is damaged or cut short; use an earlier copy, or remove it and start anew");
  }

 private:
  int64_t Left() const { return file_.stamp().size - offset_; }
  void Raw(std::span<std::byte> bytes) {
    RequireWhole(std::ssize(bytes) <= Left());
    file_.Read(offset_, bytes);
    offset_ += std::ssize(bytes);
    checksum_.Add(bytes);
  }

  InputFile file_;
  int64_t offset_ = 0;
  Checksum checksum_;
};

TrainingState ReadState(CheckpointReader& reader) {
  const int64_t version = reader.Number();
  Require(version == kCheckpointVersion,
          "the checkpoint has format version {}, but this edgeinfer reads {}; upgrade it", version, kCheckpointVersion);
  TrainingState state{};
  const std::string config = reader.Text();
  state.optimizer.steps = reader.Number();
  state.passes = reader.Number();
  state.notes = reader.Text();
  state.trainable = reader.Names();
  state.reported = reader.Names();
  std::string model = reader.Text();
  for (int64_t left = reader.Count(); left > 0; --left) state.optimizer.moments.push_back(reader.Floats());
  reader.Finish();

  CheckpointReader::RequireWhole(config.size() == sizeof state.config && state.optimizer.steps >= 0);
  std::memcpy(&state.config, config.data(), config.size());
  CheckTrainConfig(state.config);
  state.model = ReadWholeModel(ModelSource::FromBytes(std::move(model)));
  const std::map<std::string, Value*> stored = StoredWeights(*state.model.graph);
  const size_t per_weight = MomentsPerWeight(state.config);
  const std::vector<Tensor>& moments = state.optimizer.moments;
  CheckpointReader::RequireWhole(moments.empty() || moments.size() == state.trainable.size() * per_weight);
  for (size_t k = 0; k < moments.size(); ++k) {
    const auto weight = stored.find(state.trainable[k / per_weight]);
    CheckpointReader::RequireWhole(weight != stored.end() &&
                                   weight->second->initializer()->count() == moments[k].count());
  }
  return state;
}

}  // namespace

void WriteCheckpoint(const TrainingState& state, const std::string& path, bool with_optimizer) {
  Model model = CloneModel(state.model);
  const std::string bytes = InContext([&] { return path; }, [&] { return SerializeModel(model); });
  CheckpointWriter writer(path);
  writer.Number(kCheckpointVersion);
  writer.Block(std::as_bytes(std::span(&state.config, 1)));
  writer.Number(with_optimizer ? state.optimizer.steps : 0);
  writer.Number(state.passes);
  writer.Block(AsBytes(state.notes));
  writer.Names(state.trainable);
  writer.Names(state.reported);
  writer.Block(AsBytes(bytes));
  const std::span<const Tensor> moments = with_optimizer ? state.optimizer.moments : std::span<const Tensor>();
  writer.Number(std::ssize(moments));
  for (const Tensor& moment : moments) writer.Block(moment.byte_span());
  writer.Finish();
}

TrainingState ReadCheckpoint(const std::string& path) {
  return InContext([&] { return path; },
                   [&] {
                     CheckpointReader reader(path);
                     return ReadState(reader);
                   });
}

bool IsCheckpoint(const std::string& path) {
  try {
    const CheckpointReader reader(path);
    return true;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace edgeinfer
