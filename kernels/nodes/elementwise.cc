#include "kernels/nodes/elementwise.h"

#include <array>
#include <cmath>

namespace edgeinfer {
namespace {

class UnaryKernel : public CopyableKernel<UnaryKernel> {
 public:
  explicit UnaryKernel(const Activation& activation) : activation_(activation) {}
  std::string_view name() const override { return "vector/unary"; }
  bool works_in_place() const override { return true; }
  OrRefusal<int64_t> Prepare(Inputs /*in*/, Outputs /*out*/, ThreadPool& /*threads*/) override { return 0; }

  void Run(Inputs in, Outputs out, Workspace workspace) override {
    workspace.threads.ForChunks(out[0].count(), [&](size_t first, size_t count) {
      activation_(in[0].data<float>() + first, out[0].data<float>() + first, count);
    });
  }

 private:
  Activation activation_;
};

class CastKernel : public CopyableKernel<CastKernel> {
 public:
  CastKernel(CastFunction cast, std::string_view name) : cast_(cast), name_(name) {}
  std::string_view name() const override { return name_; }
  OrRefusal<int64_t> Prepare(Inputs /*in*/, Outputs /*out*/, ThreadPool& /*threads*/) override { return 0; }

  void Run(Inputs in, Outputs out, Workspace workspace) override {
    workspace.threads.ForChunks(out[0].count(), [&](size_t first, size_t count) {
      cast_(in[0].bytes() + first * in[0].element_size(), out[0].bytes() + first * out[0].element_size(), count);
    });
  }

 private:
  CastFunction cast_;
  std::string_view name_;
};

class ClipKernel : public CopyableKernel<ClipKernel> {
 public:
  ClipKernel(ClipFunction clip, DType dtype) : clip_(clip), limits_(dtype, {2}) {
    if (IsFloat(dtype)) {
      limits_.SetReal(0, -HUGE_VAL);
      limits_.SetReal(1, HUGE_VAL);
    } else {
      limits_.SetInteger(0, INT64_MIN >> (64 - StoredBits(dtype)));
      limits_.SetInteger(1, ~limits_.Integer(0));
    }
  }
  std::string_view name() const override { return "vector/clip"; }
  OrRefusal<int64_t> Prepare(Inputs /*in*/, Outputs /*out*/, ThreadPool& /*threads*/) override { return 0; }

  void Run(Inputs in, Outputs out, Workspace workspace) override {
    const size_t size = in[0].element_size();
    workspace.threads.ForChunks(out[0].count(), [&](size_t first, size_t count) {
      clip_(in[0].bytes() + first * size, out[0].bytes() + first * size, count,
            in.has(1) ? in[1].bytes() : limits_.bytes(), in.has(2) ? in[2].bytes() : limits_.bytes() + size);
    });
  }

 private:
  ClipFunction clip_;
  Tensor limits_;  // For bounds that are left out.
};

// Merges the axes along which every operand is either dense or repeated, and hands the last two to a RowFunction.
class BroadcastKernel : public CopyableKernel<BroadcastKernel> {
 public:
  BroadcastKernel(RowFunction rows, const RowBlock& parameters, std::string_view name = "vector/broadcast")
      : rows_(rows), parameters_(parameters), name_(name) {}
  std::string_view name() const override { return name_; }
  bool works_in_place() const override { return true; }

  OrRefusal<int64_t> Prepare(Inputs in, Outputs out, ThreadPool& /*threads*/) override {
    const Shape& shape = out[0].shape();
    std::array<Shape, 3> full;
    for (size_t i = 0; i < in.size(); ++i) full[i] = BroadcastStrides(in[i].shape(), shape.size());
    sizes_ = {};
    strides_ = {};
    for (size_t axis = shape.size(); axis-- > 0;) {
      if (shape[axis] == 1) continue;
      bool merges = !sizes_.empty();
      for (size_t i = 0; merges && i < in.size(); ++i) merges = full[i][axis] == strides_[i].back() * sizes_.back();
      if (merges) {
        sizes_.back() *= shape[axis];
        continue;
      }
      sizes_.push_back(shape[axis]);
      for (size_t i = 0; i < in.size(); ++i) strides_[i].push_back(full[i][axis]);
    }
    while (sizes_.size() < 2) {
      sizes_.push_back(1);
      for (size_t i = 0; i < in.size(); ++i) strides_[i].push_back(1);
    }
    return 0;
  }

  void Run(Inputs in, Outputs out, Workspace workspace) override {
    const int64_t length = sizes_[0];
    const int64_t rows = out[0].count() / length;
    if (rows == 1) {
      return workspace.threads.ForChunks(
          length, [&](size_t first, size_t count) { RunBlock(in, out[0], 0, 1, static_cast<int64_t>(first), count); });
    }
    workspace.threads.ParallelFor(rows, length * kElementWork, [&](int64_t row, int64_t end) {
      for (int64_t count = 0; row < end; row += count) {
        count = std::min(end - row, sizes_[1] - row % sizes_[1]);
        RunBlock(in, out[0], row, count, 0, static_cast<size_t>(length));
      }
    });
  }

 private:
  void RunBlock(Inputs in, Tensor& y, int64_t row, int64_t rows, int64_t column, size_t length) const {
    RowBlock block = parameters_;
    block.out = y.bytes() + static_cast<size_t>(row * sizes_[0] + column) * y.element_size();
    block.rows = static_cast<size_t>(rows);
    block.length = length;
    for (size_t i = 0; i < in.size(); ++i) {
      const Shape& strides = strides_[i];
      int64_t offset = column * strides[0];
      int64_t rest = row;
      for (size_t axis = 1; rest > 0; rest /= sizes_[axis++]) offset += rest % sizes_[axis] * strides[axis];
      block.in[i] = {in[i].bytes() + static_cast<size_t>(offset) * in[i].element_size(),
                     static_cast<size_t>(strides[0]), static_cast<size_t>(strides[1])};
    }
    rows_(block);
  }

  RowFunction rows_;
  RowBlock parameters_;
  std::string_view name_;
  Shape sizes_;  // Innermost first.
  std::array<Shape, 3> strides_;
};

}  // namespace

std::optional<LoopType> ToLoopType(DType dtype) {
  switch (dtype) {
    case DType::kFloat32:
      return LoopType::kFloat32;
    case DType::kFloat64:
      return LoopType::kFloat64;
    case DType::kInt32:
      return LoopType::kInt32;
    case DType::kInt64:
      return LoopType::kInt64;
    case DType::kUint8:
      return LoopType::kUint8;
    case DType::kInt8:
      return LoopType::kInt8;
    case DType::kBool:
      return LoopType::kBool;
    default:
      return std::nullopt;
  }
}

KernelPtr MakeUnaryKernel(const Activation& activation) { return std::make_unique<UnaryKernel>(activation); }

KernelChoice MakeBinaryKernel(BinaryLoop kind, DType dtype, Clamp clamp) {
  EI_ASSERT(clamp.is_identity() || (kind == BinaryLoop::kAdd && dtype == DType::kFloat32));
  const std::optional<LoopType> type = ToLoopType(dtype);
  const RowFunction rows = type ? BestLoops().binary(kind, *type) : nullptr;
  if (rows == nullptr) return kNoLoopForType;
  return std::make_unique<BroadcastKernel>(rows, RowBlock{.min = clamp.min, .max = clamp.max});
}

KernelChoice MakeWhereKernel(DType dtype) {
  const RowFunction rows = BestLoops().where(ElementSize(dtype));
  if (rows == nullptr) return kNoLoopForType;
  return std::make_unique<BroadcastKernel>(rows, RowBlock());
}

KernelChoice MakeInt8ArithmeticKernel(BinaryLoop kind, std::span<const float> scales,
                                      std::span<const int64_t> zero_points) {
  RowBlock parameters{};
  std::copy_n(scales.begin(), 3, parameters.scales);
  std::copy_n(zero_points.begin(), 3, parameters.zero_points);
  const RowFunction rows = BestLoops().int8_arithmetic(kind);
  if (rows == nullptr) return kNoLoopForType;
  return std::make_unique<BroadcastKernel>(rows, parameters, "vector/arithmetic-int8");
}

KernelChoice MakeCastKernel(DType from, DType to) {
  const std::optional<LoopType> from_type = ToLoopType(from);
  const std::optional<LoopType> to_type = ToLoopType(to);
  const CastFunction cast = from_type && to_type ? BestLoops().cast(*from_type, *to_type) : nullptr;
  if (cast == nullptr) return kNoLoopForType;
  return std::make_unique<CastKernel>(cast, "vector/cast");
}

KernelChoice MakeMapKernel(MapLoop kind, DType dtype) {
  const std::optional<LoopType> type = ToLoopType(dtype);
  const CastFunction map = type ? BestLoops().map(kind, *type) : nullptr;
  if (map == nullptr) return kNoLoopForType;
  return std::make_unique<CastKernel>(map, "vector/map");
}

KernelChoice MakeClipKernel(DType dtype) {
  const std::optional<LoopType> type = ToLoopType(dtype);
  const ClipFunction clip = type ? BestLoops().clip(*type) : nullptr;
  if (clip == nullptr) return kNoLoopForType;
  return std::make_unique<ClipKernel>(clip, dtype);
}

}  // namespace edgeinfer
