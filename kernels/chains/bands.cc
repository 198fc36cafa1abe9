// Schedules a chain, so that the feature maps between its links stay in the cache.
//   1. Estimate the cost of each run of neighbouring links as one segment, for a few band heights: its multiply-adds,
//      with the rows that neighbouring strips both compute, plus the bytes that would miss the cache.
//   2. Choose the cheapest way to cut the chain into segments, by dynamic programming.
//   3. For each thread's strip of a segment, list the bands in the order in which the last link pulls them. That also
//      shows how many rows each ring must hold.
//   4. Place the feature maps that pass between segments in the scratch memory.
#include "kernels/chains/bands.h"

#include <array>
#include <cmath>

#include "base/memory.h"

namespace edgeinfer {
namespace {

constexpr size_t kMostSegmentLinks = 12;
// The sizes of band that are tried.
constexpr std::array<size_t, 3> kBandPixels = {48, 192, 768};
// All in multiply-adds.
constexpr double kWorkPerBand = 3000;
constexpr double kWorkPerBarrier = 50'000;
constexpr double kLeastWorkPerThread = 100'000;
constexpr double kWorkPerRereadWeightByte = 0.5;  // Each band reads its link's weights again, from the cache.

// A segment starts to miss once its weights and rings fill the first share of the cache, and always misses at the
// second. Other data, and the cache's limited associativity, take the rest.
constexpr double kCacheShareWithoutMisses = 0.55;
constexpr double kCacheShareWithOnlyMisses = 0.95;
// A ring that misses is written and read, but counts as less than twice its feature map since it takes less memory.
constexpr double kMissesPerRingByte = 1.8;
// The feature maps that enter and leave a segment miss in proportion to their size, and wholly at this share.
constexpr double kBorderShareWithOnlyMisses = 2.0 / 3;
constexpr double kLeastBorderMissRate = 0.1;

double Real(size_t n) { return static_cast<double>(n); }

Interval Hull(Interval a, Interval b) {
  return a.empty() ? b : b.empty() ? a : Interval{std::min(a.begin, b.begin), std::max(a.end, b.end)};
}

int64_t Padded(int64_t bytes) { return RoundUp<int64_t>(CheckedAdd(bytes, kOverreadBytes), kAlignment); }

class Scheduler {
 public:
  Scheduler(const Chain& chain, std::span<const StageShape> shapes, std::span<const Extent> extents, size_t threads,
            CacheSize cache)
      : chain_(chain), shapes_(shapes), extents_(extents), threads_(threads), cache_(cache), users_(extents.size()) {
    for (size_t i = 0; i < chain.links.size(); ++i) {
      const Chain::Link& link = chain.links[i];
      users_[link.out.buffer].writers.push_back(i);
      users_[link.in.buffer].readers.push_back({i, false});
      if (link.second) users_[link.second->buffer].readers.push_back({i, true});
    }
    schedule_.placements.resize(extents.size());
  }

  Schedule Make() && {
    for (const Choice& choice : ChooseSegments()) AddSegment(choice);
    PlaceWholeBuffers();
    return std::move(schedule_);
  }

 private:
  struct Reader {
    size_t link;
    bool second;
  };
  struct Users {
    std::vector<size_t> writers;
    std::vector<Reader> readers;
  };
  struct Choice {
    Interval links;
    size_t band_pixels = 0;
    double cost = HUGE_VAL;
  };

  const StageTraits& TraitsOf(size_t link) const { return chain_.links[link].stage->traits(); }
  size_t OutputOf(size_t link) const { return chain_.links[link].out.buffer; }
  Interval Needs(Reader reader, Interval rows) const {
    return InputRows(TraitsOf(reader.link), shapes_[reader.link], reader.second, rows);
  }
  size_t RowBytes(size_t buffer) const {
    return extents_[buffer].width * chain_.buffers[buffer].channels * chain_.buffers[buffer].element_size;
  }
  double Bytes(size_t buffer) const { return Real(RowBytes(buffer)) * Real(extents_[buffer].rows()); }
  double Work(size_t link, size_t rows) const {
    return TraitsOf(link).work_per_pixel * Real(shapes_[link].out.width) * Real(rows);
  }

  bool IsRing(size_t buffer, Interval links) const {
    const Users& users = users_[buffer];
    return !users.writers.empty() && !users.readers.empty() && users.writers.front() >= links.begin &&
           users.readers.back().link < links.end;
  }

  // Strips overlap in everything but the output, so nothing else may be written where another thread could see it.
  bool CanBand(Interval links) const {
    for (size_t link = links.begin; link < links.end; ++link) {
      if (OutputOf(link) != OutputOf(links.end - 1) && !IsRing(OutputOf(link), links)) return false;
    }
    return true;
  }

  size_t ThreadsFor(Interval links) const {
    double work = 0;
    for (size_t link = links.begin; link < links.end; ++link)
      work += Work(link, shapes_[link].out.rows()) + Real(TraitsOf(link).weight_bytes);
    return work < kLeastWorkPerThread * Real(threads_) ? 1 : threads_;
  }

  size_t BandRows(size_t link, size_t pixels) const {
    const Extent& out = shapes_[link].out;
    const size_t rows = RoundUp(std::max<size_t>((pixels + out.width / 2) / out.width, 1), TraitsOf(link).granule);
    return rows < out.height ? rows : std::min(std::max<size_t>(rows / out.height, 1), out.batch) * out.height;
  }

  // Per link of the chain, the rows that it computes for these rows of the segment's output.
  std::vector<Interval> RowsFor(Interval links, Interval output_rows) const {
    std::vector<Interval> rows(links.end);
    for (size_t link = links.end; link-- > links.begin;) {
      if (OutputOf(link) == OutputOf(links.end - 1)) {
        rows[link] = output_rows;
        continue;
      }
      for (const Reader reader : users_[OutputOf(link)].readers)
        rows[link] = Hull(rows[link], Needs(reader, rows[reader.link]));
    }
    return rows;
  }

  Interval Strip(Interval links, size_t strip, size_t strips) const {
    return Interval{0, shapes_[links.end - 1].out.rows()}.Share(strip, strips, TraitsOf(links.end - 1).granule);
  }

  // Of the feature maps that enter and leave. Small ones are partly still, or already, in the cache.
  double BorderCost(Interval links) const {
    double bytes = Bytes(OutputOf(links.end - 1));
    for (size_t buffer = 0; buffer < users_.size(); ++buffer) {
      const auto reads_here = [&](Reader reader) { return reader.link >= links.begin && reader.link < links.end; };
      const std::vector<Reader>& readers = users_[buffer].readers;
      if (!IsRing(buffer, links) && std::any_of(readers.begin(), readers.end(), reads_here)) bytes += Bytes(buffer);
    }
    const double room = Real(cache_.bytes) * Real(cache_.shared ? 1 : threads_);
    return kWorkPerMissedByte * bytes *
           std::clamp(bytes / (kBorderShareWithOnlyMisses * room), kLeastBorderMissRate, 1.0);
  }

  // Of one link, or of several in bands of about this many pixels.
  double Cost(Interval links, size_t band_pixels) const {
    const size_t threads = ThreadsFor(links);
    const double fixed = BorderCost(links) + (threads > 1 ? kWorkPerBarrier * Real(threads) : 0);
    if (links.size() == 1)
      return fixed + Work(links.begin, shapes_[links.begin].out.rows()) * Real(threads_) / Real(threads);

    // The last strip is the longest, and one in the middle would have its neighbours' rows on both sides.
    Interval strip = Strip(links, threads - 1, threads);
    if (threads > 2) strip = {strip.begin / 2, strip.begin / 2 + strip.size()};
    const std::vector<Interval> rows = RowsFor(links, strip);
    double work = 0;
    double weights = 0;
    double rings = 0;
    double stage_scratch = 0;
    double missed_if_too_large = 0;
    for (size_t link = links.begin; link < links.end; ++link) {
      const size_t band = BandRows(link, band_pixels);
      const double bands = Real(CeilDiv(rows[link].size(), band));
      const double own_weights = Real(TraitsOf(link).weight_bytes);
      work += Work(link, rows[link].size()) + bands * (kWorkPerBand + own_weights * kWorkPerRereadWeightByte);
      weights += own_weights;
      stage_scratch = std::max(stage_scratch, Real(chain_.links[link].stage->ScratchBytes(shapes_[link], band)));
      missed_if_too_large += std::max(bands - 1, 0.0) * own_weights;
      const size_t buffer = OutputOf(link);
      if (users_[buffer].writers.front() != link || !IsRing(buffer, links)) continue;
      size_t held = band;
      for (const Reader reader : users_[buffer].readers) {
        const size_t first = rows[reader.link].begin;
        held = std::max(
            held,
            Needs(reader, {first, std::min(first + BandRows(reader.link, band_pixels), rows[reader.link].end)}).size() +
                band);
      }
      rings += Real(std::min(held, extents_[buffer].rows())) * Real(RowBytes(buffer));
      missed_if_too_large += kMissesPerRingByte * Bytes(buffer);
    }
    const double footprint = weights + (rings + stage_scratch) * Real(cache_.shared ? threads : 1);
    const double missed_share = std::clamp((footprint / Real(cache_.bytes) - kCacheShareWithoutMisses) /
                                               (kCacheShareWithOnlyMisses - kCacheShareWithoutMisses),
                                           0.0, 1.0);
    return fixed + work * Real(threads_) + kWorkPerMissedByte * missed_share * missed_if_too_large;
  }

  std::vector<Choice> ChooseSegments() const {
    // Per number of links, the last segment of the cheapest way to run them, and that way's cost.
    std::vector<Choice> best(chain_.links.size() + 1);
    best[0].cost = 0;
    // An empty feature map has no rows to pull, though padding may make a later one from it.
    const auto is_empty = [](const StageShape& shape) { return shape.in.pixels() == 0 || shape.out.pixels() == 0; };
    const size_t most_links = std::any_of(shapes_.begin(), shapes_.end(), is_empty) ? 1 : kMostSegmentLinks;
    for (size_t end = 1; end < best.size(); ++end) {
      for (size_t begin = end; begin-- > end - std::min(end, most_links);) {
        const Interval links = {begin, end};
        if (!CanBand(links)) continue;
        for (const size_t pixels : std::span(kBandPixels).first(links.size() == 1 ? 1 : kBandPixels.size())) {
          const double cost = best[begin].cost + Cost(links, pixels);
          if (cost < best[end].cost) best[end] = {links, pixels, cost};
        }
      }
    }
    std::vector<Choice> choices;
    for (size_t end = chain_.links.size(); end > 0; end = best[end].links.begin)
      choices.insert(choices.begin(), best[end]);
    return choices;
  }

  // One thread's walk through a segment.
  struct Walk {
    const Choice& choice;
    std::vector<Interval> left;  // Per link, the rows that it has yet to compute.
    std::vector<Band> bands;
  };

  // Runs `link` until it has computed the rows before `end`, and before it whatever it needs for that.
  void Pull(Walk& walk, size_t link, size_t end) {
    Interval& left = walk.left[link];
    const size_t height = shapes_[link].out.height;
    const size_t band = BandRows(link, walk.choice.band_pixels);
    while (!left.empty() && left.begin < end) {
      const size_t top = band < height ? left.begin - left.begin % height : 0;
      const size_t next = top + RoundUp(left.begin - top + 1, band);
      const Interval rows = {left.begin, std::min({next, band < height ? top + height : next, left.end})};
      const auto pull_input = [&](size_t buffer, bool second) {
        if (!IsRing(buffer, walk.choice.links)) return;
        for (const size_t writer : users_[buffer].writers) Pull(walk, writer, Needs({link, second}, rows).end);
      };
      pull_input(chain_.links[link].in.buffer, false);
      if (const auto& second = chain_.links[link].second) pull_input(second->buffer, true);
      walk.bands.push_back({link, rows});
      left.begin = rows.end;
      if (IsRing(OutputOf(link), walk.choice.links)) WidenRing(walk, OutputOf(link), rows, band);
    }
  }

  void WidenRing(const Walk& walk, size_t buffer, Interval written, size_t band) {
    size_t oldest = written.begin;
    for (const Reader reader : users_[buffer].readers) {
      if (!walk.left[reader.link].empty()) oldest = std::min(oldest, Needs(reader, walk.left[reader.link]).begin);
    }
    // A multiple of the band, so that no band wraps around.
    size_t& ring_rows = schedule_.placements[buffer].ring_rows;
    ring_rows = std::max(ring_rows, std::min(RoundUp(written.end - oldest, band), extents_[buffer].rows()));
  }

  void AddSegment(const Choice& choice) {
    const Interval links = choice.links;
    Segment segment{links, ThreadsFor(links)};
    for (size_t strip = 0; links.size() > 1 && strip < segment.threads; ++strip) {
      const Interval rows = Strip(links, strip, segment.threads);
      Walk walk{choice, RowsFor(links, rows)};
      for (size_t row = rows.begin; row < rows.end; row = walk.left[links.end - 1].begin) {
        for (const size_t writer : users_[OutputOf(links.end - 1)].writers) {
          if (writer >= links.begin && writer < links.end) Pull(walk, writer, row + 1);
        }
      }
      for (size_t link = links.begin; link < links.end; ++link) {
        if (OutputOf(link) == OutputOf(links.end - 1)) Pull(walk, link, rows.end);
      }
      segment.strips.push_back(std::move(walk.bands));
    }
    int64_t ring_bytes = 0;
    size_t stage_scratch = 0;
    for (size_t link = links.begin; link < links.end; ++link) {
      const size_t rows = links.size() > 1 ? BandRows(link, choice.band_pixels) : shapes_[link].out.rows();
      stage_scratch = std::max(stage_scratch, chain_.links[link].stage->ScratchBytes(shapes_[link], rows));
      const size_t buffer = OutputOf(link);
      if (users_[buffer].writers.front() != link || !IsRing(buffer, links)) continue;
      Placement& ring = schedule_.placements[buffer];
      ring = {ToSize(ring_bytes), std::max<size_t>(ring.ring_rows, 1)};
      ring_bytes += Padded(static_cast<int64_t>(ring.ring_rows * RowBytes(buffer)));
    }
    segment.ring_bytes = ToSize(ring_bytes);
    schedule_.thread_bytes =
        std::max(schedule_.thread_bytes, ToSize(ring_bytes + Padded(static_cast<int64_t>(stage_scratch))));
    schedule_.segments.push_back(std::move(segment));
  }

  // Each goes at the lowest offset that is free from the segment that first writes it to the one that last reads it.
  void PlaceWholeBuffers() {
    struct Placed {
      Interval bytes;
      size_t last_reader;
    };
    std::vector<Placed> live;  // By offset.
    const size_t base =
        ToSize(CheckedMul(static_cast<int64_t>(schedule_.thread_bytes), static_cast<int64_t>(threads_)));
    schedule_.scratch_bytes = static_cast<int64_t>(base);
    for (const Segment& segment : schedule_.segments) {
      std::erase_if(live, [&](const Placed& placed) { return placed.last_reader < segment.links.begin; });
      const size_t buffer = OutputOf(segment.links.end - 1);
      const Users& users = users_[buffer];
      if (buffer == chain_.links.back().out.buffer || users.writers.front() < segment.links.begin) continue;
      const int64_t size = Padded(static_cast<int64_t>(RowBytes(buffer) * extents_[buffer].rows()));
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

  const Chain& chain_;
  std::span<const StageShape> shapes_;
  std::span<const Extent> extents_;
  size_t threads_;
  CacheSize cache_;
  std::vector<Users> users_;  // Per buffer, in the order of the links.
  Schedule schedule_;
};

}  // namespace

Interval InputRows(const StageTraits& traits, const StageShape& shape, bool second, Interval rows) {
  if (rows.empty()) return {};
  const size_t height = shape.out.height;
  if (second && traits.second_is_gate) return {rows.begin / height, (rows.end - 1) / height + 1};
  if (second || !traits.window) return rows;
  const auto within = [&](size_t row, ptrdiff_t input_row) {
    return row / height * shape.in.height +
           std::min(static_cast<size_t>(std::max<ptrdiff_t>(input_row, 0)), shape.in.height);
  };
  const size_t first = rows.begin % height / traits.granule * traits.granule;
  const size_t last = RoundUp((rows.end - 1) % height + 1, traits.granule) - 1;
  return {within(rows.begin, shape.down.InputAt(first)),
          within(rows.end - 1, shape.down.InputAt(last, shape.down.kernel - 1) + 1)};
}

Schedule ScheduleChain(const Chain& chain, std::span<const StageShape> shapes, std::span<const Extent> extents,
                       size_t threads, CacheSize cache) {
  return Scheduler(chain, shapes, extents, threads, cache).Make();
}

}  // namespace edgeinfer
