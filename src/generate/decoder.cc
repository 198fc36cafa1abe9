#include "generate/decoder.h"

#include <algorithm>

#include "base/checked.h"
#include "runtime/input_binding.h"
#include "runtime/input_shapes.h"

namespace edgeinfer {
namespace {

// In tokens. A piece of a prompt is long enough to make reading the weights cheap, and bounds the working memory.
constexpr size_t kLongestPiece = 128;
// A cache grows by this much. Each growth copies it once, and makes one new plan.
constexpr int64_t kCapacityStep = 256;

Shape ShapeWithLength(const InputInfo& cache, int64_t length) {
  return ShapeWithFreeSizes(cache, [&](size_t /*axis*/, size_t /*rank*/) { return length; });
}

}  // namespace

Decoder::Decoder(DecoderModel model, int64_t context, bool context_is_known, int threads)
    : model_(std::move(model)),
      session_(model_.loaded, threads),
      context_(context),
      // Padding is what these two inputs are for. A table of the model may be only as long as its context.
      pads_left_(model_.in_place && model_.in_place->added && interface_.mask && interface_.positions &&
                 context_is_known),
      inputs_(session_.inputs().size()) {
  std::vector<StateLink> links;
  for (const DecoderInterface::Cache& cache : interface_.caches) {
    if (!cache.is_of_encoder) links.push_back({cache.output, cache.input, has_cache_in_place()});
  }
  session_.CarryState(links);
}

void Decoder::SetInput(std::string_view name, const Tensor& value) {
  const size_t input = FindInput(session_.inputs(), name);
  if (std::ranges::count(interface_.given_by_caller, input) == 0) {
    std::vector<InputInfo> others;
    for (const size_t i : interface_.given_by_caller) others.push_back(session_.inputs()[i]);
    Fail("'{}' is not an input to give; besides what generating fills in, {}", name, ListInputs(others));
  }
  CheckInput(session_.inputs()[input], value);
  inputs_[input] = value;
  cached_.clear();
}

size_t Decoder::Reusable(std::span<const int32_t> tokens) const {
  // The last token is run in any case, for its scores.
  const auto shared =
      static_cast<size_t>(std::ranges::mismatch(cached_, tokens.first(tokens.size() - 1)).in1 - cached_.begin());
  // Other caches may hold a summary of all their tokens, from which none can be taken back.
  return has_cache_in_place() || shared == cached_.size() ? shared : 0;
}

std::span<float> Decoder::Score(std::span<const int32_t> tokens, Cancellation* cancellation) {
  cached_.resize(Reusable(tokens));
  const auto& declared = session_.inputs()[interface_.tokens].shape;
  const bool takes_one = declared && !declared->empty() && declared->back().size == 1;
  const Tensor* scores = nullptr;
  try {
    do {
      // A merged export may have been traced with one token in its branch with a cache, and then has no causal mask.
      const bool takes_all = interface_.caches.empty() || (interface_.use_cache && cached_.empty());
      const size_t longest = takes_all ? tokens.size() : takes_one || interface_.use_cache ? 1 : kLongestPiece;
      const auto piece = tokens.subspan(cached_.size(), std::min(longest, tokens.size() - cached_.size()));
      scores = &RunPiece(piece, cancellation);
      cached_.insert(cached_.end(), piece.begin(), piece.end());
    } while (cached_.size() < tokens.size());
  } catch (...) {
    cached_.clear();
    capacity_ = 0;
    throw;
  }
  if (interface_.caches.empty()) cached_.clear();

  if (!IsFloat(scores->dtype()) || scores->rank() == 0 || scores->count() == 0)
    Fail("{}: 'logits' is {}, which holds no scores", session_.source().name(), *scores);
  const int64_t vocabulary = scores->shape().back();
  if (scores_.count() != vocabulary) scores_ = Tensor(DType::kFloat32, {vocabulary});
  const int64_t last = (scores->count() - vocabulary) * static_cast<int64_t>(scores->element_size());
  scores_.ConvertFrom({scores->dtype(), {vocabulary}, {scores->memory(), scores->memory().get() + last}});
  return {scores_.data<float>(), ToSize(vocabulary)};
}

const Tensor& Decoder::RunPiece(std::span<const int32_t> piece, Cancellation* cancellation) {
  if (has_cache_in_place()) {
    InContext([&] { return session_.source().name(); }, [&] { GrowCaches(std::ssize(cached_) + std::ssize(piece)); });
  } else if (cached_.empty()) {
    StartCaches();
  }
  SetTokenInputs(piece);
  const std::span<const Tensor* const> results = session_.Run(inputs_, cancellation);
  for (const DecoderInterface::Cache& cache : interface_.caches) {
    if (!cache.is_of_encoder) inputs_[cache.input] = {};
    if (cache.is_of_encoder && cached_.empty()) inputs_[cache.input] = *results[cache.output];
  }
  return *results[interface_.scores];
}

void Decoder::StartCaches() {
  for (const DecoderInterface::Cache& cache : interface_.caches) {
    const InputInfo& info = session_.inputs()[cache.input];
    inputs_[cache.input] = Tensor::Zeros(info.dtype, ShapeWithLength(info, 0));
  }
}

// One at a time, so that the whole is never held twice.
void Decoder::GrowCaches(int64_t needed) {
  const int64_t capacity = std::min(RoundUp(needed, kCapacityStep), context_);
  if (capacity == capacity_) return;
  for (size_t k = 0; k < interface_.caches.size(); ++k) {
    const Tensor old = session_.state().value(k);
    const Shape shape = ShapeWithLength(session_.inputs()[interface_.caches[k].input], capacity);
    Tensor grown = session_.ReplaceState(k, DType::kFloat32, shape);
    const int64_t size = shape.back();
    for (int64_t head = 0; !cached_.empty() && head < shape[1]; ++head) {
      std::copy_n(old.data<float>() + head * capacity_ * size, std::ssize(cached_) * size,
                  grown.data<float>() + head * capacity * size);
    }
  }
  capacity_ = capacity;
}

// Every axis but the last has size 1.
template <typename Element>
void Decoder::Fill(std::optional<size_t> input, int64_t count, const Element& element) {
  if (!input) return;
  const InputInfo& info = session_.inputs()[*input];
  Shape shape(info.shape ? info.shape->size() : 2, 1);
  if (!shape.empty()) shape.back() = count;
  Tensor& tensor = inputs_[*input];
  if (!tensor.defined() || tensor.shape() != shape) tensor = Tensor(info.dtype, shape);
  for (int64_t i = 0; i < tensor.count(); ++i) tensor.SetInteger(i, element(i));
}

void Decoder::SetTokenInputs(std::span<const int32_t> piece) {
  const int64_t start = std::ssize(cached_);
  const int64_t count = std::ssize(piece);
  const bool pads_right = model_.in_place && !model_.in_place->added;
  const int64_t total = pads_left_ || pads_right ? capacity_ : start + count;
  const int64_t padding = pads_left_ ? total - start - count : 0;
  Fill(interface_.tokens, count, [&](int64_t i) { return piece[static_cast<size_t>(i)]; });
  Fill(interface_.mask, total, [&](int64_t i) { return i >= padding && i < padding + start + count ? 1 : 0; });
  Fill(interface_.positions, count, [&](int64_t i) { return start + i; });
  Fill(interface_.cache_positions, count, [&](int64_t i) { return padding + start + i; });
  Fill(interface_.use_cache, 1, [&](int64_t /*i*/) { return start > 0 ? 1 : 0; });
  Fill(interface_.scores_kept, 1, [](int64_t /*i*/) { return 1; });
  if (!model_.in_place || !model_.in_place->added) return;
  const InPlaceCache::Added& added = *model_.in_place->added;
  Fill(added.start, 1, [&](int64_t /*i*/) { return start; });
  Fill(added.length, 1, [&](int64_t /*i*/) { return start + count; });
  const auto set_length = [&](const std::vector<size_t>& stand_ins, int64_t length) {
    for (const size_t i : stand_ins)
      inputs_[i] = {DType::kUint8, ShapeWithLength(session_.inputs()[i], length), nullptr};
  };
  set_length(added.pasts, total - count);
  set_length(added.presents, total);
}

}  // namespace edgeinfer
