// The search, which stops at the first inputs that the caller accepts:
//   1. Take the next set of sizes for the free dimensions: the caller's, and then each of kUsualSizes.
//   2. Try values of both signs, and then positive ones, which suit a logarithm, a length or a divisor.
//   3. If neither runs, let ImpliedSizes correct the sizes, and try those.
#include "runtime/seeded_inputs.h"

#include <algorithm>
#include <exception>
#include <optional>
#include <random>

#include "runtime/cancellation.h"
#include "runtime/implied_sizes.h"
#include "runtime/input_shapes.h"

namespace edgeinfer {
namespace {

// Networks that halve an image five times take multiples of 32, Silero takes 288 or 576 samples, and speech models
// take a second at 16 kHz. Sizes above 1 come first, as they show an axis that was wrongly fixed.
constexpr FreeSizes kUsualSizes[] = {
    {.batch = 2, .other = 32},
    {.batch = 1, .other = 32},
    {.batch = 2, .other = 2},
    {.batch = 1, .other = 64},
    {.batch = 2, .other = 288, .first_free_is_batch = true},
    {.batch = 1, .other = 224},
    {.batch = 2, .other = 32, .channels = 3},
    {.batch = 2, .other = 28, .channels = 1},
    {.batch = 1, .other = 224, .channels = 3},
    {.batch = 1, .other = 512, .first_free_is_batch = true},
    {.batch = 1, .other = 1024, .first_free_is_batch = true},
    {.batch = 1, .other = 4096, .first_free_is_batch = true},
    {.batch = 1, .other = 16000, .first_free_is_batch = true},
    {.batch = 1, .other = 48000, .first_free_is_batch = true},
    {.batch = 1, .other = 1},
};
// In free elements of one input. It keeps the lengths that suit sound from being tried as the sides of an image.
constexpr int64_t kLargestGuess = 600'000;
// Where this many run and none is accepted, more sizes will not help.
constexpr int kMostSizesThatRun = 2;

enum class Signs { kBoth, kPositive };

void Fill(Tensor& tensor, std::mt19937& engine, Signs signs) {
  if (tensor.dtype() == DType::kString) return;
  const bool is_byte = tensor.element_size() == 1 && tensor.dtype() != DType::kBool;
  for (int64_t i = 0; i < tensor.count(); ++i) {
    const auto draw = static_cast<uint32_t>(engine());
    const double share = (draw >> 8) * 0x1p-24;
    IsFloat(tensor.dtype()) ? tensor.SetReal(i, signs == Signs::kBoth ? 2 * share - 1 : 1 - share)
                            : tensor.SetInteger(i, is_byte                 ? draw
                                                   : signs == Signs::kBoth ? draw & 1
                                                                           : 1);
  }
}

// Two items, whose free sizes are 2; or a map of two keys.
Tensor SeededSequence(const InputInfo& input, std::mt19937& engine, Signs signs) {
  const ValueInfo item{.shape = input.item_shape};
  const bool has_shape = item.shape && !input.is_map();
  const Shape shape = has_shape ? ShapeWithFreeSizes(item, [](size_t, size_t) { return 2; }) : Shape{2};
  std::vector<Tensor> items = {Tensor::Zeros(input.item_dtype, shape), Tensor::Zeros(input.item_dtype, shape)};
  for (Tensor& tensor : items) Fill(tensor, engine, signs);
  if (input.is_map()) {
    const std::string names[] = {"a", "b"};
    items[0] = input.key_dtype == DType::kString ? Tensor::FromStrings(names)
                                                 : Tensor::FromInts(Shape{0, 1}).ConvertedTo(input.key_dtype);
  }
  return Tensor::Sequence(std::move(items));
}

// Empty for an input that has a default, and for a sequence.
template <typename FreeSize>
std::vector<Shape> ShapesWith(std::span<const InputInfo> inputs, const FreeSize& free_size) {
  std::vector<Shape> shapes(inputs.size());
  for (size_t k = 0; k < inputs.size(); ++k) {
    const InputInfo& input = inputs[k];
    if (input.has_default || input.dtype == DType::kSequence) continue;
    Require(input.shape.has_value(), "input '{}' declares no shape; give it as a file, or set it with --input-shape",
            input.name);
    Require(input.shape->size() <= kMaxRank, "input '{}': more axes than the limit of rank {}", input.name, kMaxRank);
    size_t earlier_free = 0;
    for (const DeclaredDim& dim : *input.shape)
      shapes[k].push_back(dim.size ? *dim.size : free_size(shapes[k].size(), earlier_free++));
  }
  return shapes;
}

std::vector<Shape> ShapesAt(std::span<const InputInfo> inputs, const FreeSizes& sizes) {
  std::vector<Shape> shapes = ShapesWith(inputs, [&](size_t axis, size_t earlier_free) {
    if (axis == 1 && sizes.channels > 0) return sizes.channels;
    return axis == 0 || (sizes.first_free_is_batch && earlier_free == 0) ? sizes.batch : sizes.other;
  });
  // A language model's mask covers both the cached tokens and the new ones.
  const bool has_cache =
      std::ranges::any_of(inputs, [](const InputInfo& input) { return input.name.starts_with("past"); });
  for (size_t k = 0; k < inputs.size() && has_cache; ++k) {
    if (inputs[k].name == "attention_mask" && shapes[k].size() == 2 && !inputs[k].shape->back().size)
      shapes[k][1] = 2 * sizes.other;
  }
  return shapes;
}

// Like ShapesAt(), but a last axis that is the only free one is a length, even if it is axis 0.
std::vector<Shape> LongShapesAt(std::span<const InputInfo> inputs, const FreeSizes& sizes) {
  std::vector<Shape> shapes = ShapesAt(inputs, sizes);
  for (size_t k = 0; k < inputs.size(); ++k) {
    if (shapes[k].empty()) continue;
    const std::vector<DeclaredDim>& dims = *inputs[k].shape;
    const auto first_free = std::ranges::find_if(dims, [](const DeclaredDim& dim) { return !dim.size; });
    if (first_free == dims.end() - 1) shapes[k].back() = sizes.other;
  }
  return shapes;
}

bool IsModest(std::span<const InputInfo> inputs, std::span<const Shape> shapes) {
  for (size_t k = 0; k < inputs.size(); ++k) {
    double free_elements = 1;
    for (size_t axis = 0; axis < shapes[k].size(); ++axis) {
      if (!(*inputs[k].shape)[axis].size) free_elements *= static_cast<double>(shapes[k][axis]);
    }
    if (free_elements > kLargestGuess) return false;
  }
  return true;
}

std::vector<Tensor> SeededTensors(std::span<const InputInfo> inputs, std::span<const Shape> shapes, Signs signs) {
  std::mt19937 engine(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  std::vector<Tensor> tensors(inputs.size());
  for (size_t k = 0; k < inputs.size(); ++k) {
    const InputInfo& input = inputs[k];
    if (input.has_default) continue;
    tensors[k] = InContext([&] { return fmt::format("input '{}'", input.name); },
                           [&] {
                             if (input.dtype == DType::kSequence) return SeededSequence(input, engine, signs);
                             Tensor tensor = Tensor::Zeros(TypeOf(input), shapes[k]);
                             Fill(tensor, engine, signs);
                             return tensor;
                           });
  }
  return tensors;
}

class SeededSearch {
 public:
  SeededSearch(const LoadedModel& model, const SeededTrial& trial) : model_(model), trial_(trial) {}

  bool is_over() const { return accepted_ || sizes_that_ran_ >= kMostSizesThatRun; }

  void Try(std::vector<Shape> shapes, bool may_correct) {
    if (Runs(shapes) || !may_correct) return;
    if (!implied_) implied_.emplace(model_);
    if (implied_->Correct(shapes)) Runs(shapes);
  }

  std::vector<Tensor> Result() && {
    if (sizes_that_ran_ == 0) std::rethrow_exception(first_error_);
    return std::move(last_that_ran_);
  }

 private:
  bool Runs(const std::vector<Shape>& shapes) {
    const auto known = std::ranges::find(tried_, shapes, &Tried::shapes);
    if (known != tried_.end()) return known->ran;
    bool ran = false;
    for (const Signs signs : {Signs::kBoth, Signs::kPositive}) {
      if (!accepted_ && RunsWith(shapes, signs)) ran = true;
    }
    sizes_that_ran_ += ran ? 1 : 0;
    tried_.push_back({shapes, ran});
    return ran;
  }

  bool RunsWith(const std::vector<Shape>& shapes, Signs signs) {
    try {
      std::vector<Tensor> inputs = InContext([&] { return model_.source().name(); },
                                             [&] { return SeededTensors(model_.inputs(), shapes, signs); });
      accepted_ = trial_(inputs);
      last_that_ran_ = std::move(inputs);
      return true;
    } catch (const Interrupted&) {
      throw;
    } catch (const Error&) {
      if (!first_error_) first_error_ = std::current_exception();
      return false;
    }
  }

  struct Tried {
    std::vector<Shape> shapes;
    bool ran;
  };

  const LoadedModel& model_;
  const SeededTrial& trial_;
  std::optional<ImpliedSizes> implied_;
  std::vector<Tried> tried_;
  std::vector<Tensor> last_that_ran_;
  std::exception_ptr first_error_;
  int sizes_that_ran_ = 0;
  bool accepted_ = false;
};

}  // namespace

std::vector<Tensor> SeededInputs(std::span<const InputInfo> inputs,
                                 const std::function<int64_t(size_t axis, size_t earlier_free)>& free_size) {
  return SeededTensors(inputs, ShapesWith(inputs, free_size), Signs::kBoth);
}

std::vector<Tensor> FindSeededInputs(const LoadedModel& model, const FreeSizes& first, const SeededTrial& trial) {
  const std::vector<InputInfo>& inputs = model.inputs();
  SeededSearch search(model, trial);
  // Sizes of 1 are not corrected: they broadcast, and so hide the size that a weight implies.
  search.Try(InContext([&] { return model.source().name(); }, [&] { return ShapesAt(inputs, first); }),
             first.other > 1);
  for (const auto shapes_at : {ShapesAt, LongShapesAt}) {
    for (FreeSizes sizes : kUsualSizes) {
      sizes.batch = std::min(sizes.batch, first.batch);
      const std::vector<Shape> shapes = shapes_at(inputs, sizes);
      if (!search.is_over() && IsModest(inputs, shapes)) search.Try(shapes, sizes.other > 1);
    }
  }
  return std::move(search).Result();
}

}  // namespace edgeinfer
