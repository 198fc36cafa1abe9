#include "kernels/micro/loops/parts.h"

namespace edgeinfer::EI_INSTRUCTION_SET {
namespace {

// The compiler has vector stores that interleave a fixed number of planes. Zero stands for any other number.
template <typename Bits, size_t kPlanes>
void InterleavePlanes(const InterleaveJob job) {
  typedef Bits Element __attribute__((may_alias));  // NOLINT(modernize-use-using): GCC needs this form.
  const size_t planes = kPlanes > 0 ? kPlanes : job.planes;
  const size_t length = job.length;
  const size_t stride = job.plane_stride;
  for (size_t row = 0; row < job.rows; ++row) {
    const Element* x = static_cast<const Element*>(job.x) + row * job.x_stride;
    Element* y = static_cast<Element*>(job.y) + row * job.y_stride;
    EI_VECTORIZE
    for (size_t i = 0; i < length; ++i) {
      for (size_t p = 0; p < planes; ++p) y[i * planes + p] = x[p * stride + i];
    }
  }
}

template <typename Bits>
void InterleaveAs(const InterleaveJob& job) {
  if (job.planes == 2) return InterleavePlanes<Bits, 2>(job);
  if (job.planes == 3) return InterleavePlanes<Bits, 3>(job);
  job.planes == 4 ? InterleavePlanes<Bits, 4>(job) : InterleavePlanes<Bits, 0>(job);
}

void Interleave(const InterleaveJob& job) {
  if (job.element_size == 4) return InterleaveAs<uint32_t>(job);
  job.element_size == 2 ? InterleaveAs<uint16_t>(job) : InterleaveAs<uint8_t>(job);
}

template <typename Bits, size_t kPlanes>
void DeinterleavePlanes(const InterleaveJob job) {
  typedef Bits Element __attribute__((may_alias));  // NOLINT(modernize-use-using): GCC needs this form.
  const auto* x = static_cast<const Element*>(job.x);
  auto* y = static_cast<Element*>(job.y);
  const size_t length = job.length;
  const size_t stride = job.plane_stride;
  EI_VECTORIZE
  for (size_t i = 0; i < length; ++i) {
    for (size_t p = 0; p < kPlanes; ++p) y[p * stride + i] = x[i * kPlanes + p];
  }
}

template <typename Bits>
void DeinterleaveAs(const InterleaveJob& job) {
  if (job.planes == 2) return DeinterleavePlanes<Bits, 2>(job);
  job.planes == 3 ? DeinterleavePlanes<Bits, 3>(job) : DeinterleavePlanes<Bits, 4>(job);
}

void Deinterleave(const InterleaveJob& job) {
  job.element_size == 4 ? DeinterleaveAs<uint32_t>(job) : DeinterleaveAs<uint8_t>(job);
}

}  // namespace

void AddInterleaveLoop(Loops& loops) {
  loops.interleave = Interleave;
  loops.deinterleave = Deinterleave;
}

}  // namespace edgeinfer::EI_INSTRUCTION_SET
