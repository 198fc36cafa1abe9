// From the command line's INPUT arguments to the inputs of one inference after another.
#pragma once

#include "pipeline/inputs/arguments.h"
#include "pipeline/inputs/reader.h"
#include "pipeline/inputs/state.h"
#include "pipeline/options.h"

namespace edgeinfer {

struct Inference {
  std::vector<Tensor> inputs;  // Per input of the model. One that keeps its default is undefined.
  std::vector<Item> items;
  int64_t batch_size = 1;              // More than there are items, where the model fixes it.
  std::vector<size_t> batched_inputs;  // Those whose first axis counts the items.
  bool restarts = false;
  bool is_part = false;  // See Batch.
};

// One argument, the leading one, gives the items. The others are the same for every inference.
class Feed {
 public:
  // With no INPUT at all, the inputs are random, and a note says so.
  Feed(const Session& session, const PipelineOptions& options, Recipe recipe, InputInMemory in_memory = {});

  // Empty at the end. In a series, a file that cannot be read is reported, counted and passed over.
  std::optional<Inference> Next();

  // For a feed that began with an input in memory: that input's successor, or the next piece of its sound.
  void Put(InputInMemory input);
  void EndSound();
  // Whether an empty Next() means only that the program has put nothing more yet.
  bool awaits_input() const { return reader_ ? reader_->awaits_sound() : options_.inputs_follow && !has_many_items(); }

  // The inputs of an inference on pieces of the leading argument.
  Inference Assemble(std::vector<Batch> pieces);

  const InputContents& contents() const { return series_.contents; }
  State& state() { return state_; }
  const State& state() const { return state_; }
  // Several files, or a folder.
  bool is_series() const { return leading_.is_series; }
  // Each answer must say what it is for.
  bool has_many_items() const { return is_series() || kind_ >= Reader::kTable; }
  // It comes through a pipe, and may never end.
  bool is_live() const { return live_; }
  // Frames or windows of sound from such a pipe.
  bool is_stream() const { return live_ && kind_ == Reader::kSteps; }
  const std::vector<std::string>& files() const { return leading_.paths; }
  size_t files_opened() const { return next_file_; }
  // Of the sound that the model gets or gives, where anything says so.
  std::optional<int64_t> sound_rate() const { return recipe_.rate ? recipe_.rate : series_.first_rate; }
  int64_t damaged_frames() const { return series_.damaged_frames; }
  size_t files_failed() const { return failed_; }

 private:
  void OpenFiles(std::vector<FileArgument> files);
  std::unique_ptr<Reader> Open(const FileArgument& argument, const std::string& path);
  void TakeAsFixed(const FileArgument& argument, Reader& reader);
  int64_t ChooseCapacity() const;
  std::optional<Batch> NextPiece(int64_t most_items);

  const Session& session_;
  const PipelineOptions& options_;
  Recipe recipe_;
  InputInMemory in_memory_;
  SeriesState series_;
  State state_;
  std::vector<Tensor> fixed_;

  FileArgument leading_;
  Reader::Kind kind_ = Reader::kArray;
  bool live_ = false;
  int64_t capacity_ = 0;  // 0 leaves it to the reader.
  std::unique_ptr<Reader> reader_;
  size_t next_file_ = 0;
  size_t failed_ = 0;
  bool has_told_ = false;      // How an input in memory is prepared.
  std::optional<Batch> held_;  // It did not fit the last batch.
};

// The inputs of the first inference, to time or to verify a model with. Any normalization serves for that.
std::vector<Tensor> ReadInputs(const Session& session, const PipelineOptions& options);

}  // namespace edgeinfer
