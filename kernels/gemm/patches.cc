#include "kernels/gemm/patches.h"

#include <cstring>

#include "kernels/micro/row_copy.h"

namespace edgeinfer {
namespace {

// Taps of one row of the window that lie together in the input too.
struct TapRun {
  const std::byte* row;  // Null in the padding.
  ptrdiff_t first;
  ptrdiff_t count;
};

void GatherRun(const StageJob& job, Interval columns, const Patch& patch, const TapRun& run, std::byte* to,
               size_t to_stride) {
  const Slide& across = job.shape.across;
  const auto width = static_cast<ptrdiff_t>(job.shape.in.width);
  const auto pixel_bytes = static_cast<ptrdiff_t>(job.in.byte_stride());
  const auto tap_bytes = static_cast<ptrdiff_t>(patch.channels.size() * job.in.element_size);
  const auto run_bytes = static_cast<size_t>(run.count * tap_bytes);
  const auto gather_at_edge = [&](size_t column) {
    std::byte* y = to + (column - columns.begin) * to_stride;
    std::memset(y, static_cast<int>(patch.padding), run_bytes);
    const ptrdiff_t x = across.InputAt(column, run.first);
    const ptrdiff_t begin = std::max<ptrdiff_t>(x, 0);
    const ptrdiff_t end = std::min(x + run.count, width);
    if (run.row != nullptr && begin < end)
      std::memcpy(y + (begin - x) * tap_bytes, run.row + begin * pixel_bytes,
                  static_cast<size_t>((end - begin) * tap_bytes));
  };
  Interval inside = columns;
  while (!inside.empty() && (run.row == nullptr || across.InputAt(inside.begin, run.first) < 0))
    gather_at_edge(inside.begin++);
  while (!inside.empty() && across.InputAt(inside.end - 1, run.first) + run.count > width) gather_at_edge(--inside.end);
  if (inside.empty()) return;
  CopyRows(run.row + across.InputAt(inside.begin, run.first) * pixel_bytes, across.stride * pixel_bytes,
           to + (inside.begin - columns.begin) * to_stride, static_cast<ptrdiff_t>(to_stride), inside.size(),
           run_bytes);
}

}  // namespace

bool MayReachInput(const StageShape& shape, Interval pixels, Interval taps) {
  const Extent& out = shape.out;
  const size_t top = pixels.begin / out.width;
  const size_t bottom = (pixels.end - 1) / out.width;
  const bool is_one_image = top / out.height == bottom / out.height;
  const Interval rows = is_one_image ? Interval{top % out.height, bottom % out.height + 1} : Interval{0, out.height};
  const auto reaches = [](const Slide& slide, Interval outputs, ptrdiff_t tap, size_t size) {
    return slide.InputAt(outputs.end - 1, tap) >= 0 && slide.InputAt(outputs.begin, tap) < static_cast<ptrdiff_t>(size);
  };
  for (auto tap = static_cast<ptrdiff_t>(taps.begin); tap < static_cast<ptrdiff_t>(taps.end); ++tap) {
    if (reaches(shape.down, rows, tap / shape.across.kernel, shape.in.height) &&
        reaches(shape.across, {0, out.width}, tap % shape.across.kernel, shape.in.width))
      return true;
  }
  return false;
}

void GatherPatches(const StageJob& job, Interval pixels, const Patch& patch, std::byte* matrix) {
  const Slide& across = job.shape.across;
  const size_t tap_bytes = patch.channels.size() * job.in.element_size;
  const size_t stride = patch.taps.size() * tap_bytes;
  const bool taps_adjoin = across.dilation == 1 && job.in.stride == patch.channels.size();
  const ptrdiff_t first_row = static_cast<ptrdiff_t>(patch.taps.begin) / across.kernel;
  job.ForEachRow(pixels, [&](size_t pixel, size_t image, size_t y, Interval columns) {
    std::byte* to = matrix + (pixel - pixels.begin) * stride;
    ptrdiff_t tap = static_cast<ptrdiff_t>(patch.taps.begin) - first_row * across.kernel;
    auto left = static_cast<ptrdiff_t>(patch.taps.size());
    for (ptrdiff_t window_row = first_row; left > 0; ++window_row, tap = 0) {
      const std::byte* row = job.InputRow(image, job.shape.down.InputAt(y, window_row));
      if (row != nullptr) row += patch.channels.begin * job.in.element_size;
      while (left > 0 && tap < across.kernel) {
        const ptrdiff_t count = taps_adjoin ? std::min(left, across.kernel - tap) : 1;
        GatherRun(job, columns, patch, {row, tap, count}, to, stride);
        to += static_cast<size_t>(count) * tap_bytes;
        tap += count;
        left -= count;
      }
    }
  });
}

}  // namespace edgeinfer
