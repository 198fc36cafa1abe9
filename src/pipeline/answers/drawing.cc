#include "pipeline/answers/drawing.h"

#include <algorithm>
#include <array>
#include <cmath>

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

// The mask's row or column under the centre of a pixel.
int64_t CellUnder(int64_t pixel, double start, double length, int64_t cells) {
  const double cell = (static_cast<double>(pixel) + 0.5 - start) / length * static_cast<double>(cells);
  return std::clamp<int64_t>(static_cast<int64_t>(cell), 0, cells - 1);
}

}  // namespace

void DrawBoxes(std::span<const Box> boxes, Tensor& pixels) {
  Canvas canvas(pixels);
  for (const Box& box : boxes) canvas.Outline(box.place, ColourOf(box.index));
  // The best comes last, and so lies on top.
  for (size_t i = boxes.size(); i-- > 0;) {
    const Box& box = boxes[i];
    canvas.Tag(std::llround(box.place.left), std::llround(box.place.top) - canvas.tag_height(),
               fmt::format("{} {:.2f}", ShortName(box.label), box.score), ColourOf(box.index));
  }
}

void DrawMask(const Mask& mask, const Placement& placement, Tensor& pixels) {
  Canvas canvas(pixels);
  const Rectangle& covered = placement.covered;
  const int64_t right = std::min<int64_t>(std::llround(placement.seen.right), canvas.width());
  const int64_t bottom = std::min<int64_t>(std::llround(placement.seen.bottom), canvas.height());
  int32_t last_index = 0;
  Colour colour{};
  for (int64_t y = std::llround(placement.seen.top); y < bottom; ++y) {
    const int32_t* row = mask.classes.data<int32_t>() +
                         CellUnder(y, covered.top, covered.height(), mask.classes.dim(0)) * mask.classes.dim(1);
    for (int64_t x = std::llround(placement.seen.left); x < right; ++x) {
      const int32_t index = row[CellUnder(x, covered.left, covered.width(), mask.classes.dim(1))];
      if (index == 0) continue;
      if (index != last_index) colour = ColourOf(last_index = index);
      uint8_t* pixel = canvas.at(x, y);
      for (size_t c = 0; c < 3; ++c) pixel[c] = static_cast<uint8_t>((pixel[c] + colour[c]) / 2);
    }
  }
  int64_t top = 0;
  for (const MaskPart& part : mask.parts) {
    if (part.index == 0 || 2 * (top + canvas.tag_height()) > canvas.height()) continue;
    canvas.Tag(0, top, fmt::format("{} {:.0f}%", ShortName(part.label), 100 * part.share), ColourOf(part.index));
    top += canvas.tag_height();
  }
}

}  // namespace edgeinfer
