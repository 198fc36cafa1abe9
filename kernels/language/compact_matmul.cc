// Multiplies by a CompactMatrix, in one of three ways:
//   - With int8 input, which is rounded here or arrives so, on integer tiles that unpack the codes in registers.
//   - A few rows of floats, as decoding has, on a loop that unpacks likewise.
//   - Many rows of floats on the float tiles, for which a piece of the matrix at a time is unpacked into the cache.
// Threads share out the columns, so each reads only its own part of the weights.
#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

#include "base/memory.h"
#include "kernels/language/language_kernels.h"
#include "kernels/micro/tiles/tiles.h"
#include "kernels/platform/cpu.h"

namespace edgeinfer {
namespace {

class CompactMatMulKernel : public CopyableKernel<CompactMatMulKernel> {
 public:
  explicit CompactMatMulKernel(std::shared_ptr<const CompactMatrix> weights) : weights_(std::move(weights)) {}

  std::string_view name() const override {
    if (weights_->arithmetic() != CompactArithmetic::kFloat) return "tiles/compact-int8";
    return "tiles/compact";
  }
  bool Packs(size_t input) const override { return input >= kCodes && input < kBias; }

  OrRefusal<int64_t> Prepare(Inputs in, Outputs /*out*/, ThreadPool& threads) override {
    rows_ = ToSize(in[kData].count()) / weights_->depth();
    const bool is_float = weights_->arithmetic() == CompactArithmetic::kFloat;
    unpacks_ = is_float && rows_ > kMostDirectRows;
    // The rows that stay in the cache while the weights pass by. A half is left for those, and for the results.
    const size_t row_bytes = padded_depth_ * (is_float ? sizeof(float) : 1) + panels_.blocks * sizeof(InputBlock);
    band_ = std::min(rows_, RoundUp(std::max(NearCache().bytes / 2 / row_bytes, kLeastBand), kLeastBand));
    const size_t part_floats = unpacks_ ? (kUnpackedDepth + 1) * strip_ : padded_depth_;
    part_bytes_ = RoundUp(part_floats * sizeof(float), kAlignment);
    blocks_offset_ = part_bytes_ * static_cast<size_t>(threads.size());
    rows_offset_ = blocks_offset_ + RoundUp(band_ * panels_.blocks * sizeof(InputBlock), kAlignment);
    return static_cast<int64_t>(unpacks_ ? blocks_offset_ : rows_offset_ + band_ * row_bytes);
  }

  void Run(Inputs in, Outputs out, Workspace workspace) override {
    CompactJob job = {.weights = panels_, .bias = in.has(kBias) ? in[kBias].data<float>() : nullptr};
    if (weights_->arithmetic() == CompactArithmetic::kExactInt8) {
      const int64_t zero = in.has(kDataZero) ? in[kDataZero].Integer(0) : 0;
      job.x_zero = static_cast<int32_t>(in[kData].dtype() == DType::kUint8 ? zero - 128 : zero);
      job.factors = in[kFactor].data<float>();
      job.factor_per_column = in[kFactor].count() > 1;
    }
    for (size_t first = 0; first < rows_; first += band_) {
      job.rows = std::min(band_, rows_ - first);
      job.y = out[0].data<float>() + first * panels_.columns;
      job.x = in[kData].bytes() + first * weights_->depth() * in[kData].element_size();
      unpacks_ ? MultiplyUnpacked(job, workspace)
               : MultiplyPacked(WithPreparedRows(job, in[kData], workspace), workspace);
    }
  }

 private:
  enum Input { kData, kCodes, kBias = 4, kDataZero, kFactor };
  static constexpr size_t kMostDirectRows = 3;
  static constexpr size_t kLeastBand = 48;  // Every tile's rows divide it.
  static constexpr size_t kUnpackedDepth = 256;

  CompactJob WithPreparedRows(CompactJob job, const Tensor& data, Workspace workspace) const {
    auto* about = reinterpret_cast<InputBlock*>(workspace.scratch + blocks_offset_);
    std::byte* prepared = workspace.scratch + rows_offset_;
    const size_t depth = weights_->depth();
    const auto prepare = [&](int64_t part, int64_t begin, int64_t end) {
      for (auto row = static_cast<size_t>(begin); row < static_cast<size_t>(end); ++row) {
        const std::byte* x = static_cast<const std::byte*>(job.x) + row * depth * data.element_size();
        auto* bytes = reinterpret_cast<int8_t*>(prepared) + row * padded_depth_;
        InputBlock* blocks = about + row * panels_.blocks;
        if (weights_->arithmetic() == CompactArithmetic::kExactInt8) {
          CopyByteRow(x, data.dtype(), job.x_zero, bytes, *blocks);
        } else if (weights_->arithmetic() == CompactArithmetic::kInt8Blocks) {
          const float* whole =
              depth == padded_depth_ ? reinterpret_cast<const float*>(x) : Padded(x, PartOf(workspace, part));
          loops_.compact->round_row(whole, panels_.blocks, panels_.block, panels_.bits, weights_->offset(), bytes,
                                    blocks);
        } else {
          SumBlocks(Padded(x, reinterpret_cast<float*>(prepared) + row * padded_depth_), blocks);
        }
      }
    };
    workspace.threads.ForParts(static_cast<int64_t>(job.rows), static_cast<int64_t>(depth) * kElementWork, prepare);
    job.x = prepared;
    job.x_blocks = about;
    return job;
  }

  float* PartOf(Workspace workspace, int64_t part) const {
    return reinterpret_cast<float*>(workspace.scratch + static_cast<size_t>(part) * part_bytes_);
  }

  const float* Padded(const std::byte* x, float* copy) const {
    std::memcpy(copy, x, weights_->depth() * sizeof(float));
    std::fill(copy + weights_->depth(), copy + padded_depth_, 0.0F);
    return copy;
  }

  void SumBlocks(const float* x, InputBlock* blocks) const {
    if (panels_.integer_zeros == nullptr && panels_.real_zeros == nullptr) return;
    for (size_t block = 0; block < panels_.blocks; ++block)
      loops_.reduce_rows(ReduceLoop::kSum, x + block * panels_.block, &blocks[block].sum, 1, panels_.block, 1);
  }

  void CopyByteRow(const std::byte* x, DType dtype, int32_t zero, int8_t* copy, InputBlock& about) const {
    const size_t depth = weights_->depth();
    const int32_t sum =
        loops_.compact->copy_bytes(reinterpret_cast<const uint8_t*>(x), depth, dtype == DType::kUint8 ? 0x80 : 0, copy);
    std::fill(copy + depth, copy + padded_depth_, 0);
    about.start = -weights_->offset() * sum;
    about.total = sum - zero * static_cast<int32_t>(depth);
  }

  int64_t WorkPerStrip(const CompactJob& job, size_t strip) const {
    // With few rows, the time goes into reading the weights.
    return static_cast<int64_t>(strip * padded_depth_) * static_cast<int64_t>(job.rows + 1);
  }

  void MultiplyPacked(const CompactJob& job, Workspace workspace) const {
    const IntegerProducts& integers = *loops_.integer_products;
    const auto multiply = weights_->arithmetic() == CompactArithmetic::kFloat        ? loops_.compact->multiply
                          : weights_->arithmetic() == CompactArithmetic::kInt8Blocks ? integers.by_block
                                                                                     : integers.exact;
    const size_t strip = integers.columns;
    workspace.threads.ParallelFor(static_cast<int64_t>(CeilDiv(panels_.columns, strip)), WorkPerStrip(job, strip),
                                  [&](int64_t begin, int64_t end) {
                                    CompactJob share = job;
                                    share.first_column = static_cast<size_t>(begin) * strip;
                                    share.end_column = std::min(static_cast<size_t>(end) * strip, panels_.columns);
                                    multiply(share);
                                  });
  }

  void MultiplyUnpacked(const CompactJob& job, Workspace workspace) const {
    workspace.threads.ForParts(static_cast<int64_t>(CeilDiv(panels_.columns, strip_)), WorkPerStrip(job, strip_),
                               [&](int64_t part, int64_t begin, int64_t end) {
                                 for (int64_t strip = begin; strip < end; ++strip)
                                   MultiplyStrip(job, static_cast<size_t>(strip) * strip_, PartOf(workspace, part));
                               });
  }

  void MultiplyStrip(const CompactJob& job, size_t column, float* scratch) const {
    const size_t depth = weights_->depth();
    const size_t count = std::min(strip_, panels_.columns - column);
    float* bias = scratch + kUnpackedDepth * strip_;
    std::fill_n(bias, strip_, 0.0F);
    if (job.bias != nullptr) std::copy_n(job.bias + column, count, bias);
    for (size_t first = 0; first < depth; first += kUnpackedDepth) {
      const size_t steps = std::min(kUnpackedDepth, depth - first);
      loops_.compact->unpack(panels_, column, RoundUp(count, tiles_.lanes), first,
                             panels_.bits > 8 ? steps : RoundUp(steps, kCodeStep), scratch);
      tiles_.gemm({static_cast<const float*>(job.x) + first, depth, scratch, steps, 0, steps,
                   first == 0 ? bias : nullptr, job.y + column, panels_.columns, job.rows, count,
                   Finish{.min = -HUGE_VALF, .max = HUGE_VALF}});
    }
  }

  std::shared_ptr<const CompactMatrix> weights_;
  const Loops& loops_ = weights_->loops();
  const Tiles& tiles_ = *loops_.float_tiles;
  const CompactPanels& panels_ = weights_->panels();
  size_t padded_depth_ = panels_.blocks * panels_.block;
  size_t strip_ = tiles_.panel;
  size_t rows_ = 0;
  size_t band_ = 0;
  bool unpacks_ = false;
  // The scratch memory holds a part for each thread, then the band's InputBlocks, and then its rows.
  size_t part_bytes_ = 0;
  size_t blocks_offset_ = 0;
  size_t rows_offset_ = 0;
};

}  // namespace

KernelPtr MakeCompactMatMulKernel(std::shared_ptr<const CompactMatrix> weights) {
  return std::make_unique<CompactMatMulKernel>(std::move(weights));
}

}  // namespace edgeinfer
