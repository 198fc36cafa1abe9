// Turns the chosen segments of a chain into a schedule.
//   1. For each strip of a segment, list the bands in the order in which the last link pulls them. That also shows how
//      many rows each ring must hold.
//   2. Place the feature maps that pass between segments in the scratch memory.
#include "kernels/chains/bands.h"

#include "base/memory.h"
#include "kernels/chains/segment_choice.h"

namespace edgeinfer {
namespace {

int64_t Padded(size_t bytes) {
  return RoundUp<int64_t>(CheckedAdd(static_cast<int64_t>(bytes), kOverreadBytes), kAlignment);
}

class Scheduler {
 public:
  explicit Scheduler(const ChainGeometry& geometry) : g_(geometry) {
    schedule_.placements.resize(g_.chain().buffers.size());
  }

  Schedule Make(size_t threads, CacheSize cache) && {
    for (const SegmentChoice& choice : ChooseSegments(g_, threads, cache))
      choice.links.size() > 1 ? AddStrips(choice) : AddWholeLink(choice);
    PlaceWholeBuffers(threads);
    return std::move(schedule_);
  }

 private:
  // One strip's walk through a segment.
  struct Walk {
    const SegmentChoice& choice;
    std::vector<Area> areas;  // Per link of the segment. Their rows are those that it has yet to compute.
    Strip strip;

    Interval& Left(size_t link) { return areas[link - choice.links.begin].rows; }
  };

  // Runs `link` until it has computed the rows before `end`, and before it whatever it needs for that.
  void Pull(Walk& walk, size_t link, size_t end) {
    Interval& left = walk.Left(link);
    const StageShape& shape = walk.strip.views[link - walk.choice.links.begin].shape;
    const size_t height = shape.out.height;
    const size_t band = g_.BandRows(link, shape.out.width, walk.choice.band_pixels);
    while (!left.empty() && left.begin < end) {
      const size_t top = band < height ? left.begin - left.begin % height : 0;
      const size_t next = top + RoundUp(left.begin - top + 1, band);
      const Interval rows = {left.begin, std::min({next, band < height ? top + height : next, left.end})};
      const auto pull_input = [&](size_t buffer, bool second) {
        if (!g_.IsRing(buffer, walk.choice.links)) return;
        for (const size_t writer : g_.users(buffer).writers) Pull(walk, writer, g_.RowsFor({link, second}, rows).end);
      };
      pull_input(g_.chain().links[link].in.buffer, false);
      if (const auto& second = g_.chain().links[link].second) pull_input(second->buffer, true);
      walk.strip.bands.push_back({link, rows});
      left.begin = rows.end;
      if (g_.IsRing(g_.output(link), walk.choice.links)) DeepenRing(walk, g_.output(link), rows, band);
    }
  }

  void DeepenRing(Walk& walk, size_t buffer, Interval written, size_t band) {
    size_t oldest = written.begin;
    for (const ChainGeometry::Reader reader : g_.users(buffer).readers) {
      if (!walk.Left(reader.link).empty()) oldest = std::min(oldest, g_.RowsFor(reader, walk.Left(reader.link)).begin);
    }
    // A multiple of the band, so that no band wraps around.
    size_t& ring_rows = schedule_.placements[buffer].ring_rows;
    ring_rows = std::max(ring_rows, std::min(RoundUp(written.end - oldest, band), g_.extent(buffer).rows()));
  }

  Strip MakeStrip(const SegmentChoice& choice, Area area, Interval channels) {
    const Interval links = choice.links;
    Walk walk{choice, g_.AreasFor(links, area), {.channels = channels}};
    walk.strip.ring_columns.resize(g_.chain().buffers.size());
    for (size_t link = links.begin; link < links.end; ++link) {
      const Interval columns = walk.strip.ring_columns[g_.output(link)] = walk.areas[link - links.begin].columns;
      walk.strip.views.push_back(
          {g_.Narrowed(link, columns), g_.ColumnsFor({link, false}, columns).begin, columns.begin});
    }
    const auto pull_output = [&](size_t end) {
      for (const size_t writer : g_.users(g_.output(links.end - 1)).writers) {
        if (writer >= links.begin && writer < links.end) Pull(walk, writer, end);
      }
    };
    while (!walk.Left(links.end - 1).empty()) pull_output(walk.Left(links.end - 1).begin + 1);
    pull_output(area.rows.end);
    return std::move(walk.strip);
  }

  // The bytes of one row of a ring, in the widest of the strips.
  size_t RingRowBytes(const Segment& segment, size_t buffer) const {
    const Chain::Buffer& whole = g_.chain().buffers[buffer];
    size_t elements = 0;
    for (const Strip& strip : segment.strips) {
      const size_t channels = strip.channels.empty() ? whole.channels : strip.channels.size();
      elements = std::max(elements, strip.ring_columns[buffer].size() * channels);
    }
    return elements * whole.element_size;
  }

  void AddStrips(const SegmentChoice& choice) {
    const auto [links, threads, cuts, band_pixels] = choice;
    const Extent& out = g_.shape(links.end - 1).out;
    const StageTraits& first = g_.traits(links.begin);
    Segment segment{links, threads};
    for (size_t i = 0; i < cuts.strips(); ++i) {
      const Area area = {Interval{0, out.rows()}.Share(i / cuts.columns % cuts.rows, cuts.rows, g_.Granule(links)),
                         Interval{0, out.width}.Share(i % cuts.columns, cuts.columns, g_.Granule(links))};
      const Interval channels =
          cuts.channels > 1 ? Interval{0, first.channels}.Share(i, cuts.channels, first.channel_step) : Interval();
      if (!area.rows.empty()) segment.strips.push_back(MakeStrip(choice, area, channels));
    }
    int64_t ring_bytes = 0;
    size_t stage_scratch = 0;
    for (size_t link = links.begin; link < links.end; ++link) {
      for (const Strip& strip : segment.strips) {
        const StageShape& shape = strip.views[link - links.begin].shape;
        const size_t rows = g_.BandRows(link, shape.out.width, band_pixels);
        stage_scratch = std::max(stage_scratch, g_.stage(link).ScratchBytes(shape, rows));
      }
      const size_t buffer = g_.output(link);
      if (g_.users(buffer).writers.front() != link || !g_.IsRing(buffer, links)) continue;
      Placement& ring = schedule_.placements[buffer];
      ring = {ToSize(ring_bytes), std::max<size_t>(ring.ring_rows, 1)};
      ring_bytes += Padded(ring.ring_rows * RingRowBytes(segment, buffer));
    }
    segment.ring_bytes = ToSize(ring_bytes);
    Add(std::move(segment), stage_scratch);
  }

  void AddWholeLink(const SegmentChoice& choice) {
    const size_t link = choice.links.begin;
    const StageShape& shape = g_.shape(link);
    if (shape.out.pixels() == 0) return Add({.links = choice.links, .phases = 0}, 0);
    Strip whole = {.views = {{shape, 0, 0}}, .bands = {{link, {0, shape.out.rows()}}}};
    shared_bytes_ = std::max(shared_bytes_, g_.stage(link).SharedBytes(shape));
    Add({choice.links, choice.threads, {std::move(whole)}, g_.stage(link).Phases(shape)},
        g_.stage(link).ScratchBytes(shape, shape.out.rows()));
  }

  void Add(Segment segment, size_t stage_scratch) {
    const int64_t bytes = CheckedAdd(static_cast<int64_t>(segment.ring_bytes), Padded(stage_scratch));
    schedule_.thread_bytes = std::max(schedule_.thread_bytes, ToSize(bytes));
    schedule_.segments.push_back(std::move(segment));
  }

  // Each goes at the lowest offset that is free from the segment that first writes it to the one that last reads it.
  void PlaceWholeBuffers(size_t threads) {
    struct Placed {
      Interval bytes;
      size_t last_reader;
    };
    std::vector<Placed> live;  // By offset.
    schedule_.shared_offset =
        ToSize(CheckedMul(static_cast<int64_t>(schedule_.thread_bytes), static_cast<int64_t>(threads)));
    const size_t base = ToSize(CheckedAdd(static_cast<int64_t>(schedule_.shared_offset), Padded(shared_bytes_)));
    schedule_.scratch_bytes = static_cast<int64_t>(base);
    for (const Segment& segment : schedule_.segments) {
      std::erase_if(live, [&](const Placed& placed) { return placed.last_reader < segment.links.begin; });
      const size_t buffer = g_.output(segment.links.end - 1);
      const ChainGeometry::Users& users = g_.users(buffer);
      if (buffer == g_.chain().links.back().out.buffer || users.writers.front() < segment.links.begin) continue;
      const int64_t size = Padded(g_.PixelBytes(buffer) * g_.extent(buffer).pixels());
      size_t offset = base;
      auto after = live.begin();
      for (; after != live.end() && static_cast<int64_t>(after->bytes.begin - offset) < size; ++after)
        offset = after->bytes.end;
      const int64_t end = CheckedAdd(static_cast<int64_t>(offset), size);
      live.insert(after,
                  {{offset, ToSize(end)}, users.readers.empty() ? users.writers.back() : users.readers.back().link});
      schedule_.placements[buffer].offset = offset;
      schedule_.scratch_bytes = std::max(schedule_.scratch_bytes, end);
    }
  }

  const ChainGeometry& g_;
  Schedule schedule_;
  size_t shared_bytes_ = 0;
};

}  // namespace

Schedule ScheduleChain(const Chain& chain, std::span<const StageShape> shapes, std::span<const Extent> extents,
                       size_t threads, CacheSize cache) {
  const ChainGeometry geometry(chain, shapes, extents);
  return Scheduler(geometry).Make(threads, cache);
}

}  // namespace edgeinfer
