// If, Loop and Scan. A body's results lie in its own arena, which its next run overwrites, so they are copied out:
//   - If copies the results of the branch that ran.
//   - Loop and Scan copy the carried values, which are the next iteration's arguments, and push the others on a Stack.
//     After the last iteration each Stack becomes a tensor with one more axis.
#include "runtime/interpreter/control_flow.h"

#include <cstring>
#include <limits>
#include <utility>

#include "kernels/micro/row_copy.h"
#include "ops/control/control_flow.h"

namespace edgeinfer {
namespace {

int64_t ScalarOf(const Tensor& tensor, const char* role) {
  Require(tensor.count() == 1 && kArithmetic.contains(tensor.dtype()), "{} must be one value, but is {}", role, tensor);
  return tensor.Integer(0);
}

Shape Without(const Shape& shape, size_t axis) {
  Shape rest;
  for (size_t i = 0; i < shape.size(); ++i) {
    if (i != axis) rest.push_back(shape[i]);
  }
  return rest;
}

Tensor SliceAt(const Tensor& x, size_t axis, int64_t index, BufferPool& buffers) {
  Tensor slice = buffers.Make(x.dtype(), Without(x.shape(), axis));
  const AxisSplit split = SplitAround(x.shape(), axis, axis + 1);
  const auto length = static_cast<ptrdiff_t>(ToSize(split.inner) * x.element_size());
  CopyRows(x.bytes() + index * length, static_cast<ptrdiff_t>(split.extent) * length, slice.bytes(), length,
           ToSize(split.outer), static_cast<size_t>(length));
  slice.HoldStrings();
  return slice;
}

// Collects one value per iteration, to become a tensor with one more axis.
class Stack {
 public:
  void Push(const Tensor& item) {
    Require(!kContainers.contains(item.dtype()), "sequences and empty optionals cannot be stacked");
    if (count_++ == 0) item_ = {item.dtype(), item.shape(), nullptr};
    Require(item_.SameTypeAndShape(item), "a per-iteration output changed from {} to {}", item_, item);
    const int64_t used = (count_ - 1) * item.byte_count();
    if (used + item.byte_count() > bytes_.capacity()) {
      const GrowingBuffer old = std::exchange(bytes_, {});
      bytes_.Reserve(2 * used + item.byte_count());
      if (used > 0) std::memcpy(bytes_.data(), old.data(), ToSize(used));
    }
    if (item.count() > 0) std::memcpy(bytes_.data() + used, item.bytes(), item.byte_span().size());
    if (item.dtype() == DType::kString) strings_.push_back(item);
  }

  // `declared` gives the shape when there were no iterations.
  Tensor Finish(const Scan::Direction& direction, const TensorType& declared, BufferPool& buffers) {
    if (count_ == 0) {
      Shape guess;
      for (const Dim& dim : declared.shape.value_or(Dims())) guess.push_back(dim.is_number() ? dim.number() : 0);
      item_ = {declared.dtype != DType::kUndefined ? declared.dtype : DType::kFloat32, guess, nullptr};
    }
    const size_t axis = NormalizeAxis(direction.axis, item_.rank() + 1);
    Shape shape;
    for (size_t i = 0; i <= item_.rank(); ++i) shape.push_back(i == axis ? count_ : item_.dim(i < axis ? i : i - 1));
    Tensor result = buffers.Make(item_.dtype(), shape);
    const AxisSplit split = SplitAround(shape, axis, axis + 1);
    const auto length = static_cast<ptrdiff_t>(ToSize(split.inner) * item_.element_size());
    for (int64_t i = 0; i < count_ && result.count() > 0; ++i) {
      CopyRows(bytes_.data() + i * item_.byte_count(), length,
               result.bytes() + (direction.reverse ? count_ - 1 - i : i) * length,
               static_cast<ptrdiff_t>(count_) * length, ToSize(split.outer), static_cast<size_t>(length));
    }
    result.HoldStrings();
    Clear();
    return result;
  }

  void Clear() {
    count_ = 0;
    strings_.clear();
  }

 private:
  Tensor item_;
  int64_t count_ = 0;
  GrowingBuffer bytes_;
  std::vector<Tensor> strings_;  // Keeps alive those whose handles are in bytes_.
};

class IfRunner : public ControlFlowRunner {
 public:
  IfRunner(const Step& step, RunResources& resources) : ControlFlowRunner(step, resources) {}

  void Run(Inputs in, Outputs out) override {
    const bool first_is_then = bodies_[0].executor->program().name == "then_branch";
    const auto results = bodies_[(ScalarOf(in[0], "the condition") != 0) == first_is_then ? 0 : 1].Run(in);
    for (size_t k = 0; k < out.size(); ++k) {
      if (!out.has(k)) continue;
      out[k] = {};
      out[k] = buffers_.CopyOf(*results[k]);
    }
  }
};

// What Loop and Scan share: values carried from one iteration to the next, and values stacked.
class IterationRunner : public ControlFlowRunner {
 protected:
  IterationRunner(const Step& step, RunResources& resources, size_t carried)
      : ControlFlowRunner(step, resources),
        state_(carried),
        next_state_(carried),
        stacks_(step.outputs.size() - carried) {}

  // The carried values are the body's arguments from `first_argument` on.
  void Start(std::span<const Tensor* const> initial, size_t first_argument) {
    for (size_t k = 0; k < state_.size(); ++k) {
      state_[k] = buffers_.CopyOf(*initial[k]);
      bodies_[0].arguments[first_argument + k] = &state_[k];
    }
    for (Stack& stack : stacks_) stack.Clear();
  }

  // A result may be a view of any carried value, so all are copied before one is replaced.
  void Advance(std::span<const Tensor* const> results) {
    for (size_t k = 0; k < stacks_.size(); ++k) stacks_[k].Push(*results[state_.size() + k]);
    for (size_t k = 0; k < state_.size(); ++k) next_state_[k] = buffers_.CopyOf(*results[k]);
    for (size_t k = 0; k < state_.size(); ++k) state_[k] = std::exchange(next_state_[k], {});
  }

  Tensor Result(size_t k, const Scan::Direction& direction) {
    if (k < state_.size()) return std::exchange(state_[k], {});
    const std::vector<TensorType>& types = bodies_[0].executor->program().output_types;
    const size_t stack = k - state_.size();
    return stacks_[stack].Finish(direction, types[types.size() - stacks_.size() + stack], buffers_);
  }

 private:
  std::vector<Tensor> state_;
  std::vector<Tensor> next_state_;
  std::vector<Stack> stacks_;
};

class LoopRunner : public IterationRunner {
 public:
  LoopRunner(const Step& step, RunResources& resources)
      : IterationRunner(step, resources, step.op->as<Loop>().carried) {
    const std::vector<TensorType>& types = bodies_[0].executor->program().input_types;
    iteration_ = Tensor(DType::kInt64, types[0].StaticShape().value_or(Shape()));
    condition_ = Tensor(DType::kBool, types[1].StaticShape().value_or(Shape()));
    bodies_[0].arguments[0] = &iteration_;
    bodies_[0].arguments[1] = &condition_;
  }

  void Run(Inputs in, Outputs out) override {
    const auto given = [&](size_t i) { return i < operand_count_ && in.has(i); };
    const int64_t trips = given(0) ? ScalarOf(in[0], "the trip count") : std::numeric_limits<int64_t>::max();
    bool proceeds = !given(1) || ScalarOf(in[1], "the condition") != 0;
    Start(in.pointers().subspan(std::min<size_t>(2, in.size())), 2);
    condition_.SetInteger(0, 1);
    for (int64_t i = 0; i < trips && proceeds; ++i) {
      iteration_.SetInteger(0, i);
      const auto results = bodies_[0].Run(in);
      proceeds = ScalarOf(*results[0], "the body's condition") != 0;
      Advance(results.subspan(1));
    }
    for (size_t k = 0; k < out.size(); ++k) {
      if (out.has(k)) out[k] = Result(k, {});
    }
  }

 private:
  Tensor iteration_;
  Tensor condition_;
};

class ScanRunner : public IterationRunner {
 public:
  ScanRunner(const Step& step, RunResources& resources)
      : IterationRunner(step, resources, step.op->as<Scan>().carried),
        op_(step.op->as<Scan>()),
        slices_(op_.scanned.size()) {}

  void Run(Inputs in, Outputs out) override {
    if (op_.batched) return RunBatches(in, out);
    Iterate(in.pointers().first(operand_count_), in);
    for (size_t k = 0; k < out.size(); ++k) {
      if (out.has(k)) out[k] = ScanResult(k);
    }
  }

 private:
  Tensor ScanResult(size_t k) { return Result(k, k < op_.carried ? Scan::Direction() : op_.stacked[k - op_.carried]); }

  void Iterate(std::span<const Tensor* const> operands, Inputs step_inputs) {
    const auto scanned = operands.subspan(op_.carried);
    const auto axis_of = [&](size_t i) { return NormalizeAxis(op_.scanned[i].axis, scanned[i]->rank()); };
    const int64_t length = scanned[0]->dim(axis_of(0));
    for (size_t i = 0; i < scanned.size(); ++i) {
      Require(scanned[i]->dim(axis_of(i)) == length, "the scanned inputs {} and {} differ in length", *scanned[0],
              *scanned[i]);
      bodies_[0].arguments[op_.carried + i] = &slices_[i];
    }
    Start(operands, 0);
    for (int64_t t = 0; t < length; ++t) {
      for (size_t i = 0; i < scanned.size(); ++i)
        slices_[i] = SliceAt(*scanned[i], axis_of(i), op_.scanned[i].reverse ? length - 1 - t : t, buffers_);
      Advance(bodies_[0].Run(step_inputs));
    }
  }

  void RunBatches(Inputs in, Outputs out) {
    std::vector<Tensor> items(operand_count_ - 1);
    std::vector<const Tensor*> operands;
    for (size_t i = 0; i < items.size(); ++i) {
      Require(in[i + 1].rank() > 0 && in[i + 1].dim(0) == in[1].dim(0), "the inputs differ in batch size");
      operands.push_back(&items[i]);
    }
    std::vector<Stack> batches(out.size());
    for (int64_t b = 0; b < in[1].dim(0); ++b) {
      for (size_t i = 0; i < items.size(); ++i) items[i] = SliceAt(in[i + 1], 0, b, buffers_);
      Iterate(operands, in);
      for (size_t k = 0; k < out.size(); ++k) batches[k].Push(ScanResult(k));
    }
    for (size_t k = 0; k < out.size(); ++k) {
      if (out.has(k)) out[k] = batches[k].Finish({}, bodies_[0].executor->program().output_types[k], buffers_);
    }
  }

  const Scan& op_;
  std::vector<Tensor> slices_;
};

class SequenceMapRunner : public ControlFlowRunner {
 public:
  SequenceMapRunner(const Step& step, RunResources& resources) : ControlFlowRunner(step, resources) {}

  void Run(Inputs in, Outputs out) override {
    Require(in[0].dtype() == DType::kSequence, "its first input must be a sequence, but is {}", in[0]);
    std::vector<std::vector<Tensor>> lists(out.size());
    for (size_t position = 0; position < in[0].items().size(); ++position) {
      for (size_t i = 0; i < operand_count_; ++i) {
        const bool is_mapped = in[i].dtype() == DType::kSequence;
        Require(!is_mapped || in[i].count() == in[0].count(), "its sequences have {} and {} items", in[0].count(),
                in[i].count());
        bodies_[0].arguments[i] = is_mapped ? &in[i].items()[position] : &in[i];
      }
      const auto results = bodies_[0].Run(in);
      for (size_t k = 0; k < out.size(); ++k) {
        Require(!kContainers.contains(results[k]->dtype()), "output {} of its body is not a tensor", k);
        lists[k].push_back(results[k]->Clone());
      }
    }
    for (size_t k = 0; k < out.size(); ++k) {
      if (out.has(k)) out[k] = Tensor::Sequence(std::move(lists[k]));
    }
  }
};

}  // namespace

ControlFlowRunner::ControlFlowRunner(const Step& step, RunResources& resources)
    : buffers_(resources.buffers), operand_count_(step.inputs.size()) {
  for (const Program& body : step.bodies) operand_count_ -= body.capture_count;
  size_t next_capture = operand_count_;
  for (const Program& body : step.bodies) {
    const size_t first_capture = std::exchange(next_capture, next_capture + body.capture_count);
    std::vector<const Tensor*> arguments(body.inputs.size());
    bodies_.push_back({std::make_unique<Executor>(body, resources), first_capture, std::move(arguments)});
  }
}

std::span<const Tensor* const> ControlFlowRunner::Body::Run(Inputs step_inputs) {
  const size_t count = executor->program().capture_count;
  for (size_t i = 0; i < count; ++i) arguments[arguments.size() - count + i] = &step_inputs[first_capture + i];
  return executor->Run(arguments);
}

void ControlFlowRunner::AppendProfile(std::vector<ProfileEntry>& entries) const {
  for (const Body& body : bodies_) body.executor->AppendProfile(entries);
}

std::unique_ptr<ControlFlowRunner> MakeControlFlowRunner(const Step& step, RunResources& resources) {
  if (step.op_type == "If") return std::make_unique<IfRunner>(step, resources);
  if (step.op_type == "Loop") return std::make_unique<LoopRunner>(step, resources);
  if (step.op_type == "SequenceMap") return std::make_unique<SequenceMapRunner>(step, resources);
  return std::make_unique<ScanRunner>(step, resources);
}

}  // namespace edgeinfer
