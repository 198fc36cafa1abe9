#include "pipeline/answers/instance_mask.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/checked.h"

namespace edgeinfer {
namespace {

// One axis of a box: its pixels of the input, and the prototype cells between which each of them lies.
struct MaskAxis {
  // A pixel counts if it starts in the box, as in Ultralytics, and its centre lies on the picture.
  MaskAxis(double start, double end, double seen_start, double seen_end, int64_t pixels, int64_t cells)
      : step(static_cast<double>(cells) / static_cast<double>(pixels)), last_cell(cells - 1) {
    const auto bounded = [&](double edge) {
      return static_cast<int64_t>(std::clamp(std::ceil(edge), 0.0, static_cast<double>(pixels)));
    };
    first = bounded(std::max(start, seen_start - 0.5));
    count = std::max<int64_t>(bounded(std::min(end, seen_end - 0.5)) - first, 0);
    first_cell = static_cast<int64_t>(InCells(0));
    // One more than the last that is needed, so that every pixel has two.
    cell_count = static_cast<int64_t>(InCells(count)) + 2 - first_cell;
  }

  double InCells(int64_t pixel) const {
    return std::clamp((static_cast<double>(first + pixel) + 0.5) * step - 0.5, 0.0, static_cast<double>(last_cell));
  }

  double step;
  int64_t last_cell;
  int64_t first = 0;
  int64_t count = 0;
  int64_t first_cell = 0;
  int64_t cell_count = 0;
};

std::vector<float> WeightedCells(const Tensor& prototypes, std::span<const float> weights, const MaskAxis& down,
                                 const MaskAxis& across) {
  std::vector<float> sums(ToSize(down.cell_count * across.cell_count));
  const bool is_float32 = prototypes.dtype() == DType::kFloat32;
  for (int64_t k = 0; k < std::ssize(weights); ++k) {
    float* sum = sums.data();
    for (int64_t y = 0; y < down.cell_count; ++y) {
      const int64_t row = (k * prototypes.dim(2) + std::min(down.first_cell + y, down.last_cell)) * prototypes.dim(3);
      for (int64_t x = 0; x < across.cell_count; ++x) {
        const int64_t i = row + std::min(across.first_cell + x, across.last_cell);
        *sum++ += weights[k] * (is_float32 ? prototypes.data<float>()[i] : static_cast<float>(prototypes.Real(i)));
      }
    }
  }
  return sums;
}

// Walks along the sides of cells, with the inside on its right, until it is back. Each side gives its middle as a
// vertex, which turns a staircase into a straight line.
class OutlineTracer {
 public:
  explicit OutlineTracer(const Tensor& inside) : inside_(inside), top_side_walked_(ToSize(inside.count())) {}

  // Empty unless the top side of this cell is part of an outline that has not been traced.
  std::vector<Point> TraceFrom(int64_t x, int64_t y) {
    if (!IsInside(x, y) || IsInside(x, y - 1) || top_side_walked_[Index(x, y)]) return {};
    std::vector<Point> outline;
    for (size_t heading = 0; heading != 0 || !top_side_walked_[Index(x, y)];) {
      if (heading == 0) top_side_walked_[Index(x, y)] = true;
      const auto [dx, dy] = kHeadings[heading];
      Append(outline, {static_cast<double>(x) + 0.5 * (1 + dy), static_cast<double>(y) + 0.5 * (1 - dx)});
      if (!IsInside(x + dx, y + dy)) {
        heading = (heading + 1) % 4;
      } else if (IsInside(x + dx + dy, y + dy - dx)) {
        x += dx + dy;
        y += dy - dx;
        heading = (heading + 3) % 4;
      } else {
        x += dx;
        y += dy;
      }
    }
    return outline;
  }

 private:
  // Right, down, left and up.
  static constexpr std::array<std::array<int, 2>, 4> kHeadings = {{{1, 0}, {0, 1}, {-1, 0}, {0, -1}}};

  size_t Index(int64_t x, int64_t y) const { return static_cast<size_t>(y * inside_.dim(1) + x); }
  bool IsInside(int64_t x, int64_t y) const {
    return x >= 0 && y >= 0 && x < inside_.dim(1) && y < inside_.dim(0) && inside_.data<bool>()[Index(x, y)];
  }

  static void Append(std::vector<Point>& outline, Point next) {
    if (outline.size() >= 2) {
      const Point& a = outline[outline.size() - 2];
      const Point& b = outline.back();
      if ((b.x - a.x) * (next.y - b.y) == (b.y - a.y) * (next.x - b.x)) outline.pop_back();
    }
    outline.push_back(next);
  }

  const Tensor& inside_;
  std::vector<bool> top_side_walked_;
};

}  // namespace

InstanceMask MakeInstanceMask(const Tensor& prototypes, std::span<const float> weights, const Rectangle& box,
                              const Placement& placement) {
  const auto& [width, height, seen, covered] = placement;
  const double x_step = covered.width() / static_cast<double>(width);
  const double y_step = covered.height() / static_cast<double>(height);
  const MaskAxis across(box.left, box.right, (seen.left - covered.left) / x_step, (seen.right - covered.left) / x_step,
                        width, prototypes.dim(3));
  const MaskAxis down(box.top, box.bottom, (seen.top - covered.top) / y_step, (seen.bottom - covered.top) / y_step,
                      height, prototypes.dim(2));
  const auto corner = [&](int64_t x, int64_t y) {
    return placement.OnPicture({static_cast<double>(x), static_cast<double>(y)},
                               {placement.input_width, placement.input_height});
  };
  const Point first = corner(across.first, down.first);
  const Point last = corner(across.first + across.count, down.first + down.count);
  InstanceMask mask{Tensor(DType::kBool, {down.count, across.count}), {first.x, first.y, last.x, last.y}};

  const std::vector<float> sums = WeightedCells(prototypes, weights, down, across);
  const auto between = [](double a, double b, double position) {
    return a + (b - a) * (position - std::floor(position));
  };
  bool* inside = mask.inside.data<bool>();
  for (int64_t y = 0; y < down.count; ++y) {
    const double row = down.InCells(y);
    const float* upper = sums.data() + (static_cast<int64_t>(row) - down.first_cell) * across.cell_count;
    const float* lower = upper + across.cell_count;
    for (int64_t x = 0; x < across.count; ++x) {
      const double column = across.InCells(x);
      const int64_t i = static_cast<int64_t>(column) - across.first_cell;
      *inside++ = between(between(upper[i], upper[i + 1], column), between(lower[i], lower[i + 1], column), row) > 0;
    }
  }
  mask.area = static_cast<double>(std::count(mask.inside.data<bool>(), inside, true)) * x_step * y_step;
  return mask;
}

std::vector<std::vector<Point>> InstanceMask::Outlines() const {
  const Placement cells{.covered = place};
  std::vector<std::vector<Point>> outlines;
  OutlineTracer tracer(inside);
  for (int64_t y = 0; y < inside.dim(0); ++y) {
    for (int64_t x = 0; x < inside.dim(1); ++x) {
      std::vector<Point> outline = tracer.TraceFrom(x, y);
      for (Point& point : outline) point = cells.OnPicture(point, {inside.dim(1), inside.dim(0)});
      if (!outline.empty()) outlines.push_back(std::move(outline));
    }
  }
  return outlines;
}

}  // namespace edgeinfer
