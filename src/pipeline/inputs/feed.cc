#include "pipeline/inputs/feed.h"

#include <algorithm>
#include <utility>

#include "base/parse.h"
#include "base/text.h"
#include "media/text/text_file.h"
#include "pipeline/batch_axis.h"
#include "pipeline/inputs/folder.h"
#include "pipeline/recipe/model_recipe.h"
#include "runtime/input_shapes.h"
#include "runtime/stand_in_inputs.h"

namespace edgeinfer {
namespace {

// A model that is told a rate must get sound of that rate.
std::optional<int64_t> RateAmong(std::span<const InputInfo> inputs, std::span<const Tensor> tensors) {
  for (size_t i = 0; i < inputs.size(); ++i) {
    const std::string name = Lowercase(inputs[i].name);
    if (name != "sr" && name != "sample_rate" && name != "sampling_rate") continue;
    if (tensors[i].count() != 1 || !kNumbers.contains(tensors[i].dtype())) continue;
    const int64_t rate = tensors[i].Integer(0);
    if (rate >= kLowestRate && rate <= kHighestRate) return rate;
  }
  return std::nullopt;
}

// 0 if it is free.
int64_t FixedBatchSize(const InputInfo& input) {
  return input.shape && !input.shape->empty() ? input.shape->front().size.value_or(0) : 0;
}

// Hugging Face's detectors take a mask of the pixels that are not padding. All of ours count.
bool IsPixelMask(const InputInfo& input) {
  return input.name == "pixel_mask" && input.shape && input.shape->size() == 3;
}

Tensor FullPixelMask(const InputInfo& input, const Tensor& pictures) {
  Require(pictures.rank() == 4, "input '{0}' ({1}) is missing; give it as '{0}=FILE'", input.name, input);
  const Shape shape =
      ShapeWithFreeSizes(input, [&](size_t axis, size_t /*rank*/) { return pictures.dim(axis == 0 ? 0 : axis + 1); });
  Tensor mask(TypeOf(input), shape);
  for (int64_t i = 0; i < mask.count(); ++i) mask.SetInteger(i, 1);
  return mask;
}

bool CanJoin(const Batch& a, const Batch& b) {
  const bool new_recording = b.restarts && b.items[0].start;
  return b.stackable && !new_recording &&
         std::equal(a.tensors.begin(), a.tensors.end(), b.tensors.begin(),
                    [](const Tensor& x, const Tensor& y) { return CanStack(x, y); });
}

}  // namespace

Feed::Feed(const Session& session, const PipelineOptions& options, Recipe recipe, InputInMemory in_memory)
    : session_(session),
      options_(options),
      recipe_(std::move(recipe)),
      in_memory_(std::move(in_memory)),
      state_(session, recipe_.state) {
  const bool has_memory = !std::holds_alternative<std::monostate>(in_memory_);
  if (options.inputs.empty() && !has_memory) {
    StandInInputs stand_in = MakeStandInInputs(session, options);
    if (!stand_in.note.empty()) options.Note("{}", stand_in.note);
    fixed_ = std::move(stand_in.tensors);
  } else {
    std::vector<bool> optional = state_.FedInputs();
    const auto& inputs = session.inputs();
    const bool has_arrays = std::ranges::any_of(options.inputs, [](const std::string& text) {
      return text.ends_with(".npy") || text.ends_with(".npz") || text.ends_with(".pb");
    });
    for (size_t i = 1; i < inputs.size() && !has_arrays; ++i) optional[i] = optional[i] || IsPixelMask(inputs[i]);
    Arguments arguments = BindArguments(session, options, recipe_.inputs, optional, NameOf(in_memory_));
    fixed_ = std::move(arguments.tensors);
    if (!recipe_.rate) recipe_.rate = RateAmong(session.inputs(), fixed_);
    OpenFiles(std::move(arguments.files));
  }
  if (leading_.paths.empty()) held_ = Batch{.items = {{}}};
  capacity_ = ChooseCapacity();
}

void Feed::OpenFiles(std::vector<FileArgument> files) {
  const auto series =
      std::stable_partition(files.begin(), files.end(), std::not_fn(std::mem_fn(&FileArgument::is_series)));
  Require(files.end() - series <= 1, "only one input can take a folder or several files");
  if (series != files.end()) leading_ = std::move(*series);
  for (const std::string& path : leading_.paths) AddLikelyContent(path, series_.contents);
  for (auto file = files.begin(); file != series; ++file) {
    std::unique_ptr<Reader> reader = Open(*file, file->paths[0]);
    if (!is_series() && (!reader_ || file->in_memory || (!leading_.in_memory && reader->kind() > reader_->kind()))) {
      std::swap(reader, reader_);
      std::swap(*file, leading_);
    }
    if (reader) TakeAsFixed(*file, *reader);
  }
  if (!reader_) return;
  next_file_ = 1;
  kind_ = reader_->kind();
  live_ = reader_->is_live();
}

std::unique_ptr<Reader> Feed::Open(const FileArgument& argument, const std::string& path) {
  ReadRequest request{path, {}, recipe_, options_, session_, series_, argument.is_series};
  for (const size_t i : argument.inputs) request.inputs.push_back(&session_.inputs()[i]);
  request.quiet = has_told_ || (argument.is_series && next_file_ > failed_ + 1 && !HasTableEnding(path));
  return InContext([&] { return NameOfFile(path); },
                   [&] { return argument.in_memory ? OpenReader(request, in_memory_) : OpenReader(request); });
}

void Feed::Put(InputInMemory input) {
  EI_ASSERT(leading_.in_memory);
  const auto* piece = std::get_if<SoundPiece>(&input);
  if (piece != nullptr && reader_ && reader_->awaits_sound()) return reader_->Append(*piece);
  reader_.reset();
  held_.reset();
  has_told_ = true;
  in_memory_ = std::move(input);
  leading_.paths = {NameOf(in_memory_)};
  reader_ = Open(leading_, leading_.paths[0]);
  kind_ = reader_->kind();
  live_ = reader_->is_live();
}

void Feed::EndSound() {
  if (reader_) reader_->EndSound();
}

void Feed::TakeAsFixed(const FileArgument& argument, Reader& reader) {
  InContext([&] { return NameOfFile(argument.paths[0]); },
            [&] {
              const std::optional<Batch> batch = reader.Next(reader.kind() == Reader::kTable ? INT64_MAX : 0);
              Require(batch && !reader.Next(0),
                      "it takes several inferences, but only one input can; give the others as single arrays");
              for (size_t k = 0; k < argument.inputs.size(); ++k)
                CheckInput(session_.inputs()[argument.inputs[k]], fixed_[argument.inputs[k]] = batch->tensors[k]);
            });
}

int64_t Feed::ChooseCapacity() const {
  Require(state_.empty() || options_.batch <= 1,
          "--batch cannot go with --state, as each step needs the one before it");
  Require(!options_.only_changes || options_.batch <= 1,
          "--batch cannot go with --changes, which compares each answer with those before it");
  if (leading_.inputs.empty() || !state_.empty()) return 1;
  const InputInfo& input = session_.inputs()[leading_.inputs[0]];
  const int64_t fixed = FixedBatchSize(input);
  if (fixed > 0 && options_.batch > 0 && options_.batch != fixed)
    options_.Note("--batch {} has no effect, as input '{}' ({}) fixes its first axis", options_.batch, input.name,
                  input);
  return options_.only_changes ? 1 : fixed > 0 ? fixed : options_.batch;
}

std::optional<Batch> Feed::NextPiece(int64_t most_items) {
  if (held_) return std::exchange(held_, std::nullopt);
  while (reader_ || next_file_ < files().size()) {
    try {
      if (!reader_) reader_ = Open(leading_, files()[next_file_++]);
      const auto file = [&] { return NameOfFile(files()[next_file_ - 1]); };
      std::optional<Batch> piece = InContext(file, [&] { return reader_->Next(most_items); });
      for (size_t k = 0; piece && k < piece->tensors.size(); ++k) {
        const InputInfo& input = session_.inputs()[leading_.inputs[k]];
        Shape shape = piece->tensors[k].shape();
        if (piece->stackable) shape[0] = std::max(shape[0], FixedBatchSize(input));
        InContext(file, [&] { CheckInput(input, Tensor(piece->tensors[k].dtype(), shape, nullptr)); });
      }
      if (piece || reader_->awaits_sound()) return piece;
    } catch (const Error& error) {
      if (!is_series()) throw;
      options_.Note("{}", error.what());
      ++failed_;
    }
    reader_.reset();
  }
  return std::nullopt;
}

std::optional<Inference> Feed::Next() {
  std::vector<Batch> pieces;
  int64_t count = 0;
  do {
    std::optional<Batch> piece = NextPiece(capacity_ - count);
    if (!piece) break;
    if (!pieces.empty() && !CanJoin(pieces[0], *piece)) {
      held_ = std::move(piece);
      break;
    }
    count += std::ssize(pieces.emplace_back(std::move(*piece)).items);
  } while (pieces[0].stackable && count < capacity_);
  return pieces.empty() ? std::nullopt : std::optional(Assemble(std::move(pieces)));
}

Inference Feed::Assemble(std::vector<Batch> pieces) {
  Inference inference{.inputs = fixed_, .restarts = pieces[0].restarts, .is_part = pieces[0].is_part};
  if (pieces[0].stackable) inference.batched_inputs = leading_.inputs;
  for (Batch& piece : pieces) std::move(piece.items.begin(), piece.items.end(), std::back_inserter(inference.items));
  inference.batch_size = std::ssize(inference.items);
  for (size_t k = 0; k < leading_.inputs.size(); ++k) {
    const size_t input = leading_.inputs[k];
    if (pieces[0].stackable)
      inference.batch_size = std::max(inference.batch_size, FixedBatchSize(session_.inputs()[input]));
    std::vector<Tensor> parts;
    parts.reserve(pieces.size());
    for (const Batch& piece : pieces) parts.push_back(piece.tensors[k]);
    const bool complete = !pieces[0].stackable || parts[0].dim(0) == inference.batch_size;
    inference.inputs[input] = complete ? parts[0] : Stacked(parts, inference.batch_size);
  }
  // An array may be a batch in itself, whose items are decoded one by one.
  const auto first = std::find_if(inference.inputs.begin(), inference.inputs.end(), std::mem_fn(&Tensor::defined));
  if (recipe_.decode && !pieces[0].stackable && !inference.items[0].placement && first != inference.inputs.end() &&
      first->rank() > 1 && first->count() > 0) {
    inference.batch_size = first->dim(0);
    inference.items.resize(static_cast<size_t>(first->dim(0)), Item(inference.items[0]));
  }
  for (size_t i = 1; i < inference.inputs.size(); ++i) {
    const InputInfo& input = session_.inputs()[i];
    if (!IsPixelMask(input) || input.has_default || inference.inputs[i].defined()) continue;
    inference.inputs[i] = FullPixelMask(input, inference.inputs[0]);
    if (!inference.batched_inputs.empty()) inference.batched_inputs.push_back(i);
  }
  if (inference.restarts) state_.Restart();
  state_.Fill(inference.inputs);
  return inference;
}

std::vector<Tensor> ReadInputs(const Session& session, const PipelineOptions& options) {
  Recipe recipe = ModelRecipe(session, options).for_pictures;
  if (!recipe.picture.states_normalization()) recipe.picture.normalization = Normalization::kByType;
  Feed feed(session, options, std::move(recipe));
  std::optional<Inference> first = feed.Next();
  Require(first && feed.files_failed() == 0, "{}: not every INPUT could be read", session.source().name());
  return std::move(first->inputs);
}

}  // namespace edgeinfer
