#include "kernels/chains/chain_geometry.h"

namespace edgeinfer {
namespace {

Interval Hull(Interval a, Interval b) {
  return a.empty() ? b : b.empty() ? a : Interval{std::min(a.begin, b.begin), std::max(a.end, b.end)};
}

size_t Within(ptrdiff_t position, size_t size) {
  return std::min(static_cast<size_t>(std::max<ptrdiff_t>(position, 0)), size);
}

// The first input under the granule of `position`, and the one after the last.
size_t FirstUnder(const Slide& slide, size_t position, size_t granule, size_t size) {
  return Within(slide.InputAt(position - position % granule), size);
}
size_t EndUnder(const Slide& slide, size_t position, size_t granule, size_t size) {
  return Within(slide.InputAt(RoundUp(position + 1, granule) - 1, slide.kernel - 1) + 1, size);
}

}  // namespace

ChainGeometry::ChainGeometry(const Chain& chain, std::span<const StageShape> shapes, std::span<const Extent> extents)
    : chain_(chain), shapes_(shapes), extents_(extents), users_(extents.size()) {
  for (size_t i = 0; i < chain.links.size(); ++i) {
    const Chain::Link& link = chain.links[i];
    users_[link.out.buffer].writers.push_back(i);
    users_[link.in.buffer].readers.push_back({i, false});
    if (link.second) users_[link.second->buffer].readers.push_back({i, true});
  }
}

bool ChainGeometry::IsRing(size_t buffer, Interval links) const {
  const Users& users = users_[buffer];
  return !users.writers.empty() && !users.readers.empty() && users.writers.front() >= links.begin &&
         users.readers.back().link < links.end;
}

// Granules are powers of two, so the largest suits all.
size_t ChainGeometry::GranuleOf(size_t buffer) const {
  size_t granule = 1;
  for (const size_t writer : users_[buffer].writers) granule = std::max(granule, traits(writer).granule);
  return granule;
}

Interval ChainGeometry::RowsFor(Reader reader, Interval rows) const {
  if (rows.empty()) return {};
  const StageTraits& stage = traits(reader.link);
  const StageShape& shape = shapes_[reader.link];
  const size_t height = shape.out.height;
  const size_t last = rows.end - 1;
  if (reader.second && stage.second_is_gate) return {rows.begin / height, last / height + 1};
  if (reader.second || !stage.window) return rows;
  const size_t size = shape.in.height;
  return {rows.begin / height * size + FirstUnder(shape.down, rows.begin % height, stage.granule, size),
          last / height * size + EndUnder(shape.down, last % height, stage.granule, size)};
}

Interval ChainGeometry::ColumnsFor(Reader reader, Interval columns) const {
  const StageTraits& stage = traits(reader.link);
  const StageShape& shape = shapes_[reader.link];
  if (reader.second && stage.second_is_gate) return {0, 1};
  if (reader.second || !stage.window) return columns;
  const size_t size = shape.in.width;
  if (columns.size() == shape.out.width) return {0, size};
  // Windows that lie wholly in the padding still get a column.
  const size_t begin = FirstUnder(shape.across, columns.begin, stage.granule, size - 1);
  return {begin, std::max(EndUnder(shape.across, columns.end - 1, stage.granule, size), begin + 1)};
}

std::vector<Area> ChainGeometry::AreasFor(Interval links, Area output_area) const {
  std::vector<Area> areas(links.size());
  for (size_t link = links.end; link-- > links.begin;) {
    Area& area = areas[link - links.begin];
    if (output(link) == output(links.end - 1)) {
      area = output_area;
      continue;
    }
    for (const Reader reader : users_[output(link)].readers) {
      const Area& read = areas[reader.link - links.begin];
      area = {Hull(area.rows, RowsFor(reader, read.rows)), Hull(area.columns, ColumnsFor(reader, read.columns))};
    }
    area.columns.begin -= area.columns.begin % GranuleOf(output(link));
  }
  return areas;
}

StageShape ChainGeometry::Narrowed(size_t link, Interval columns) const {
  StageShape shape = shapes_[link];
  const Interval inputs = ColumnsFor({link, false}, columns);
  shape.across.pad = static_cast<ptrdiff_t>(inputs.begin) - shape.across.InputAt(columns.begin);
  shape.in.width = inputs.size();
  shape.out.width = columns.size();
  return shape;
}

size_t ChainGeometry::BandRows(size_t link, size_t width, size_t pixels) const {
  const Extent& out = shapes_[link].out;
  const size_t rows = RoundUp(std::max<size_t>((pixels + width / 2) / width, 1), traits(link).granule);
  return rows < out.height ? rows : std::min(std::max<size_t>(rows / out.height, 1), out.batch) * out.height;
}

}  // namespace edgeinfer
