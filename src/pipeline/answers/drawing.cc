#include "pipeline/answers/drawing.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "media/picture/font.h"

namespace edgeinfer {
namespace {

using Colour = std::array<uint8_t, 3>;

// Steps of the golden angle keep neighbouring classes apart. All are light enough for black letters.
Colour ColourOf(int64_t index) {
  const double hue = 2.39996 * static_cast<double>(index % 1000);
  const auto level = [&](double offset) {
    return static_cast<uint8_t>(std::clamp(165 + 140 * std::cos(hue - offset), 0.0, 255.0));
  };
  return {level(0), level(2.0944), level(4.1888)};
}

// A map's row or column under the centre of a pixel.
int64_t CellUnder(int64_t pixel, double start, double length, int64_t cells) {
  const double cell = (static_cast<double>(pixel) + 0.5 - start) / length * static_cast<double>(cells);
  return std::clamp<int64_t>(static_cast<int64_t>(cell), 0, cells - 1);
}

class Canvas {
 public:
  explicit Canvas(Tensor& pixels) : pixels_(pixels), dot_(std::max<int64_t>(1, (width() + height()) / 500)) {}

  int64_t width() const { return pixels_.dim(1); }
  int64_t height() const { return pixels_.dim(0); }
  int64_t tag_height() const { return (kGlyphHeight + 2) * dot_; }
  uint8_t* at(int64_t x, int64_t y) { return pixels_.data<uint8_t>() + (y * width() + x) * 3; }

  void Outline(const Rectangle& box, const Colour& colour) {
    const int64_t left = std::llround(box.left);
    const int64_t top = std::llround(box.top);
    const int64_t across = std::llround(box.right) - left;
    const int64_t down = std::llround(box.bottom) - top;
    Fill(left, top, across, dot_, colour);
    Fill(left, top + down - dot_, across, dot_, colour);
    Fill(left, top, dot_, down, colour);
    Fill(left + across - dot_, top, dot_, down, colour);
  }

  void Line(Point from, Point to, const Colour& colour) {
    // A turned box may reach far outside.
    const double steps = std::clamp(std::ceil(std::max(std::abs(to.x - from.x), std::abs(to.y - from.y))), 1.0,
                                    4.0 * static_cast<double>(width() + height()));
    for (int step = 0; step <= steps; ++step)
      Dot({std::lerp(from.x, to.x, step / steps), std::lerp(from.y, to.y, step / steps)}, 1, colour);
  }

  // `size` is in thicknesses of a line.
  void Dot(Point centre, int64_t size, const Colour& colour) {
    if (!(std::abs(centre.x) + std::abs(centre.y) < kMostPixels)) return;
    const int64_t side = size * dot_;
    Fill(std::llround(centre.x) - side / 2, std::llround(centre.y) - side / 2, side, side, colour);
  }

  // Mixes a map's colours into the pixels of `part`. The map lies on `place`, and colour_of(cell) may be empty.
  template <typename ColourOfCell>
  void Tint(const Rectangle& part, const Rectangle& place, const Tensor& map, const ColourOfCell& colour_of) {
    const int64_t right = std::min<int64_t>(std::llround(part.right), width());
    const int64_t bottom = std::min<int64_t>(std::llround(part.bottom), height());
    for (int64_t y = std::max<int64_t>(std::llround(part.top), 0); y < bottom && map.count() > 0; ++y) {
      const int64_t row = CellUnder(y, place.top, place.height(), map.dim(0)) * map.dim(1);
      for (int64_t x = std::max<int64_t>(std::llround(part.left), 0); x < right; ++x) {
        const std::optional<Colour> colour = colour_of(row + CellUnder(x, place.left, place.width(), map.dim(1)));
        uint8_t* pixel = at(x, y);
        for (size_t c = 0; colour && c < 3; ++c) pixel[c] = static_cast<uint8_t>((pixel[c] + (*colour)[c]) / 2);
      }
    }
  }

  // It is moved to stay on the picture.
  void Tag(int64_t left, int64_t top, std::string_view text, const Colour& colour) {
    const std::string letters = DrawableLetters(text);
    const int64_t advance = (kGlyphWidth + 1) * dot_;
    const int64_t tag_width = std::ssize(letters) * advance + dot_;
    left = std::max<int64_t>(0, std::min(left, width() - tag_width));
    top = std::max<int64_t>(0, top);
    Fill(left, top, tag_width, tag_height(), colour);
    for (const char letter : letters) {
      for (int row = 0; row < kGlyphHeight; ++row) {
        for (int column = 0; column < kGlyphWidth; ++column) {
          if (HasInk(letter, row, column))
            Fill(left + (column + 1) * dot_, top + (row + 1) * dot_, dot_, dot_, {0, 0, 0});
        }
      }
      left += advance;
    }
  }

 private:
  void Fill(int64_t left, int64_t top, int64_t across, int64_t down, const Colour& colour) {
    for (int64_t y = std::max<int64_t>(top, 0); y < std::min(top + down, height()); ++y) {
      for (int64_t x = std::max<int64_t>(left, 0); x < std::min(left + across, width()); ++x)
        std::copy(colour.begin(), colour.end(), at(x, y));
    }
  }

  Tensor& pixels_;
  int64_t dot_;  // The thickness of lines, which grows with the picture.
};

// Synset names go on with their synonyms.
std::string_view ShortName(std::string_view label) { return label.substr(0, std::min<size_t>(label.find(", "), 60)); }

// The limbs between COCO's 17 key points: nose, eyes, ears, shoulders, elbows, wrists, hips, knees and ankles.
constexpr size_t kCocoKeypoints = 17;
constexpr std::pair<size_t, size_t> kCocoLimbs[] = {{0, 1},   {0, 2},   {1, 3},   {2, 4},  {5, 6},  {5, 7},
                                                    {7, 9},   {6, 8},   {8, 10},  {5, 11}, {6, 12}, {11, 12},
                                                    {11, 13}, {13, 15}, {12, 14}, {14, 16}};

void DrawKeypoints(const std::vector<Keypoint>& points, const Colour& colour, Canvas& canvas) {
  for (const auto& [from, to] : kCocoLimbs) {
    if (points.size() == kCocoKeypoints && std::min(points[from].score, points[to].score) >= kLeastShownKeypoint)
      canvas.Line(points[from], points[to], colour);
  }
  for (size_t k = 0; k < points.size(); ++k) {
    if (points[k].score >= kLeastShownKeypoint) canvas.Dot(points[k], 3, ColourOf(static_cast<int64_t>(k) + 1));
  }
}

void DrawBoxes(std::span<const Box> boxes, Canvas& canvas) {
  for (const Box& box : boxes) {
    const std::optional<Colour> colour = ColourOf(box.index);
    if (const auto& mask = box.mask)
      canvas.Tint(mask->place, mask->place, mask->inside,
                  [&](int64_t cell) { return mask->inside.data<bool>()[cell] ? colour : std::nullopt; });
  }
  for (const Box& box : boxes) {
    const Colour colour = ColourOf(box.index);
    if (box.corners.empty()) canvas.Outline(box.place, colour);
    for (size_t k = 0; k < box.corners.size(); ++k)
      canvas.Line(box.corners[k], box.corners[(k + 1) % box.corners.size()], colour);
    DrawKeypoints(box.keypoints, colour, canvas);
  }
  // The best comes last, and so lies on top.
  for (size_t i = boxes.size(); i-- > 0;) {
    const Box& box = boxes[i];
    canvas.Tag(std::llround(box.place.left), std::llround(box.place.top) - canvas.tag_height(),
               fmt::format("{} {:.2f}", ShortName(box.label), box.score), ColourOf(box.index));
  }
}

// Tints everything but the background, and lists the classes in a corner.
void DrawMask(const Mask& mask, const Placement& placement, Canvas& canvas) {
  int32_t last_index = 0;
  std::optional<Colour> colour;
  canvas.Tint(placement.seen, placement.covered, mask.classes, [&](int64_t cell) {
    const int32_t index = mask.classes.data<int32_t>()[cell];
    if (std::exchange(last_index, index) != index) colour = index == 0 ? std::nullopt : std::optional(ColourOf(index));
    return colour;
  });
  int64_t top = 0;
  for (const MaskPart& part : mask.parts) {
    if (part.index == 0 || 2 * (top + canvas.tag_height()) > canvas.height()) continue;
    canvas.Tag(0, top, fmt::format("{} {:.0f}%", ShortName(part.label), 100 * part.share), ColourOf(part.index));
    top += canvas.tag_height();
  }
}

// From blue for the least value, through green, to red for the most.
void DrawDepth(const DepthMap& map, const Placement& placement, Canvas& canvas) {
  const auto colour_at = [](float share) {
    const auto level = [&](float peak) {
      return static_cast<uint8_t>(std::clamp(510 - 1020 * std::abs(share - peak), 0.0F, 255.0F));
    };
    return Colour{level(1), level(0.5F), level(0)};
  };
  canvas.Tint(placement.seen, map.place, map.values, [&](int64_t cell) {
    const float share =
        map.most > map.least ? (map.values.data<float>()[cell] - map.least) / (map.most - map.least) : 0;
    return std::isfinite(share) ? std::optional(colour_at(share)) : std::nullopt;
  });
  canvas.Tag(0, 0, fmt::format("blue {:.3g}, red {:.3g}", map.least, map.most), {255, 255, 255});
}

}  // namespace

void DrawAnswer(const Answers& answers, size_t item, Tensor& pixels) {
  Canvas canvas(pixels);
  const Placement& placement = *answers.items[item].placement;
  if (!answers.boxes.empty()) DrawBoxes(answers.boxes[item], canvas);
  if (!answers.masks.empty()) DrawMask(answers.masks[item], placement, canvas);
  if (!answers.depths.empty()) DrawDepth(answers.depths[item], placement, canvas);
}

}  // namespace edgeinfer
