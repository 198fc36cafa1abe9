// Who writes and reads each feature map of a chain, and what part of it a part of the result needs.
#pragma once

#include <span>
#include <vector>

#include "kernels/chains/chain.h"

namespace edgeinfer {

struct Area {
  Interval rows;
  Interval columns;
};

class ChainGeometry {
 public:
  struct Reader {
    size_t link;
    bool second;
  };
  struct Users {  // In the order of the links.
    std::vector<size_t> writers;
    std::vector<Reader> readers;
  };

  // `shapes` has an entry per link, and `extents` per buffer. It refers to all three.
  ChainGeometry(const Chain& chain, std::span<const StageShape> shapes, std::span<const Extent> extents);

  const Chain& chain() const { return chain_; }
  const Stage& stage(size_t link) const { return *chain_.links[link].stage; }
  const StageTraits& traits(size_t link) const { return stage(link).traits(); }
  const StageShape& shape(size_t link) const { return shapes_[link]; }
  size_t output(size_t link) const { return chain_.links[link].out.buffer; }
  const Extent& extent(size_t buffer) const { return extents_[buffer]; }
  const Users& users(size_t buffer) const { return users_[buffer]; }
  size_t PixelBytes(size_t buffer) const {
    return chain_.buffers[buffer].channels * chain_.buffers[buffer].element_size;
  }

  // Whether only these links write and read it, so that a few rows of it at a time will do.
  bool IsRing(size_t buffer, Interval links) const;
  // The rows and columns at which the output of these links may be cut.
  size_t Granule(Interval links) const { return GranuleOf(output(links.end - 1)); }

  // What a reader needs of its input for these rows, or columns, of its output.
  Interval RowsFor(Reader reader, Interval rows) const;
  Interval ColumnsFor(Reader reader, Interval columns) const;
  // What each of the links computes for this area of their output. The first entry is that of `links.begin`.
  std::vector<Area> AreasFor(Interval links, Area output_area) const;
  // The shape of a link that computes only these columns, from ColumnsFor() them.
  StageShape Narrowed(size_t link, Interval columns) const;
  // Of a band of about `pixels` pixels in a strip of this width.
  size_t BandRows(size_t link, size_t width, size_t pixels) const;

 private:
  size_t GranuleOf(size_t buffer) const;

  const Chain& chain_;
  std::span<const StageShape> shapes_;
  std::span<const Extent> extents_;
  std::vector<Users> users_;
};

}  // namespace edgeinfer
