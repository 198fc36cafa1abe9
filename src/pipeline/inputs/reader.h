// One file, as tensors for a model's input.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <variant>

#include "base/usage_error.h"
#include "media/byte_stream.h"
#include "media/video/video.h"
#include "pipeline/inputs/picture_geometry.h"
#include "pipeline/options.h"
#include "runtime/session.h"

namespace edgeinfer {

// Where one entry of a batch came from.
struct Item {
  std::string file;
  std::optional<int64_t> line;     // Of a table.
  std::optional<int64_t> frame;    // Of a video, from 0.
  std::optional<double> time;      // Of a live frame: when it arrived, in seconds since 1970.
  std::optional<int64_t> dropped;  // The frames before it that were passed over for newer ones.
  std::optional<double> start;     // In seconds: the sound that is new in this window.
  std::optional<double> end;
  std::optional<Placement> placement;
  std::function<Tensor()> pixels;  // At full size, to draw on.
};

struct Batch {
  std::vector<Tensor> tensors;
  std::vector<Item> items;
  bool stackable = false;  // The first axis counts the items.
  bool restarts = false;   // A new recording begins, so any state starts again.
  bool is_part = false;    // Of a table that was split for its size or its pauses, and not at the user's word.
};

// Nothing says how a picture is normalized for a float input.
struct UnknownNormalization : UsageError {
  using UsageError::UsageError;
  std::vector<std::pair<std::string_view, Batch>> by_preset;
};

struct InputPath {
  std::string path;
};

// The next samples of a recording.
struct SoundPiece {
  SoundFormat format;  // A rate of 0 is the model's.
  std::string bytes;
};

// What a program passes: nothing, a file's content, pixels as media/picture/pixels.h describes them, or one of those.
using InputInMemory = std::variant<std::monostate, std::string, Tensor, InputPath, SoundPiece>;

// For messages. Empty for nothing.
std::string NameOf(const InputInMemory& input);

// What the inputs of a command turned out to be.
struct InputContents {
  bool pictures = false;
  bool sound = false;
  bool tables = false;
  bool raw = false;
  bool live_frames = false;
};

// What the files of a command leave for those after them.
struct SeriesState {
  InputContents contents;
  int64_t damaged_frames = 0;
  std::vector<std::string> column_names;  // Those in use, from the first table of a series that had a header.
  std::optional<int64_t> first_rate;      // Of the first sound.
};

class Reader {
 public:
  // Of several files, the one of the highest kind says what the answers are about.
  enum Kind { kArray, kPicture, kTable, kSteps };

  virtual ~Reader() = default;
  virtual Kind kind() const = 0;
  virtual bool is_live() const { return false; }
  // Up to `most_items`, or for 0 as many as belong together. Empty at the end.
  virtual std::optional<Batch> Next(int64_t most_items) = 0;

  // For a recording that comes in pieces. While it awaits more, an empty Next() is not its end.
  virtual bool awaits_sound() const { return false; }
  virtual void Append(const SoundPiece& /*piece*/) {}
  virtual void EndSound() {}
};

struct ReadRequest {
  std::string path;
  std::vector<const InputInfo*> inputs;  // Only a table can fill several, by its columns' names.
  const Recipe& recipe;
  const PipelineOptions& options;
  const Session& session;
  SeriesState& series;
  bool in_series = false;
  bool quiet = false;  // An earlier file has said how they are prepared.

  const InputInfo& input() const { return *inputs[0]; }
  DType dtype() const;
  // With -1 for a free size, or `otherwise` if the model declares none.
  Shape WantedShape(const Shape& otherwise) const;
  // A note on how the file was read.
  void Tell(const std::string& what) const;
  // The context for an error in fitting the file to the input.
  std::string ForInput() const;
};

// Recognizes the file by its content. Errors do not name it; callers do.
std::unique_ptr<Reader> OpenReader(const ReadRequest& request, const InputInMemory& content = {});

// Whether --window steps through a table's rows. A stored window with a rate, or of version 1, is for sound alone.
bool HasRowWindow(const ReadRequest& request);

bool HasTableEnding(const std::string& path);

// Rounds float64, which NumPy makes unless it is told otherwise, to the input's float type.
Tensor NarrowedFor(const InputInfo& input, const Tensor& tensor, const std::string& origin,
                   const PipelineOptions& options);

// The kinds that OpenReader() chooses from.
std::unique_ptr<Reader> OpenPicture(const ReadRequest& request, LazyPicture picture);
std::unique_ptr<Reader> OpenFrames(const ReadRequest& request, std::unique_ptr<Video> video, bool is_camera = false);
// Without a `format`, the stream starts with a WAV, FLAC or MP3 header.
std::unique_ptr<Reader> OpenSound(const ReadRequest& request, std::unique_ptr<ByteStream> stream,
                                  std::optional<SoundFormat> format);
std::unique_ptr<Reader> OpenSoundPieces(const ReadRequest& request, const SoundPiece& first);
std::unique_ptr<Reader> OpenTable(const ReadRequest& request, std::unique_ptr<ByteStream> stream);
std::unique_ptr<Reader> ReaderOfOne(Reader::Kind kind, Batch batch);

}  // namespace edgeinfer
