// Chooses the segments of a chain, so that the feature maps between its links stay in the cache.
//   1. Estimate the cost of each run of neighbouring links as one segment, for a few ways to cut it into strips and a
//      few sizes of band: its multiply-adds, with the pixels that neighbouring strips both compute, plus the bytes that
//      would miss the cache.
//   2. Choose the cheapest series of segments, by dynamic programming.
// Threads that share a cache must fit their rings into it together, which narrower strips allow.
#include "kernels/chains/segment_choice.h"

#include <array>
#include <cmath>

namespace edgeinfer {
namespace {

constexpr size_t kMostSegmentLinks = 12;
// The sizes of band that are tried.
constexpr std::array<size_t, 4> kBandPixels = {24, 56, 192, 768};
constexpr size_t kNarrowestStrip = 7;
constexpr size_t kMostStripsPerThread = 64;
// All in multiply-adds.
constexpr double kWorkPerBand = 3000;
constexpr double kWorkPerBarrier = 50'000;
constexpr double kLeastWorkPerThread = 100'000;
constexpr double kWorkPerRereadWeightByte = 0.3;  // Each run of pixels reads its link's weights again, from the cache.
// Starting and ending a row of windows costs as much as this many more pixels, and a pixel this many more channels.
constexpr double kPixelsPerWindowRow = 0.5;
constexpr double kChannelsPerPixel = 2;

// A ring that misses is written and read, but counts as less than twice its feature map since it takes less memory.
constexpr double kMissesPerRingByte = 1.8;
// The feature maps that enter and leave a segment miss in proportion to their size, and wholly at this share.
constexpr double kBorderShareWithOnlyMisses = 2.0 / 3;
constexpr double kLeastBorderMissRate = 0.1;

double Real(size_t n) { return static_cast<double>(n); }

// The longest of `cuts` pieces, placed so that it has as many neighbours as any.
Interval TypicalPiece(size_t size, size_t cuts, size_t step) {
  const size_t length = std::min(size, CeilDiv(CeilDiv(size, step), cuts) * step);
  const size_t begin = cuts > 2 ? (size - length) / 2 / step * step : 0;
  return {begin, begin + length};
}

class SegmentChooser {
 public:
  SegmentChooser(const ChainGeometry& geometry, size_t threads, CacheSize cache)
      : g_(geometry), threads_(threads), cache_(cache) {}

  std::vector<SegmentChoice> Choose() const {
    const size_t count = g_.chain().links.size();
    // Per number of links, the last segment of the cheapest way to run them, and that way's cost.
    std::vector<Priced> best(count + 1);
    best[0].cost = 0;
    // An empty feature map has no rows to pull, though padding may make a later one from it.
    size_t most_links = kMostSegmentLinks;
    for (size_t link = 0; link < count; ++link) {
      if (g_.shape(link).in.pixels() == 0 || g_.shape(link).out.pixels() == 0) most_links = 1;
    }
    for (size_t end = 1; end <= count; ++end) {
      for (size_t begin = end; begin-- > end - std::min(end, most_links);) {
        Priced last = Cheapest({begin, end});
        last.cost += best[begin].cost;
        if (last.cost < best[end].cost) best[end] = last;
      }
    }
    std::vector<SegmentChoice> choices;
    for (size_t end = count; end > 0; end = best[end].choice.links.begin)
      choices.insert(choices.begin(), best[end].choice);
    return choices;
  }

 private:
  struct Priced {
    SegmentChoice choice;
    double cost = HUGE_VAL;
  };
  // Of one strip.
  struct Load {
    double work = 0;
    double weights = 0;
    double own_bytes = 0;  // Its rings, and the scratch of its stages.
    double reread_weights = 0;
  };

  // A cache that is not shared has a larger one behind it.
  double MissCost(double bytes) const { return bytes * kWorkPerMissedByte * (cache_.shared ? 1 : 0.5); }
  double Bytes(size_t buffer) const { return Real(g_.PixelBytes(buffer)) * Real(g_.extent(buffer).pixels()); }

  double Work(size_t link, size_t rows, size_t columns) const {
    const StageTraits& traits = g_.traits(link);
    return traits.work_per_pixel * Real(rows) * (Real(columns) + (traits.window ? kPixelsPerWindowRow : 0));
  }
  double WholeWork(size_t link) const { return Work(link, g_.shape(link).out.rows(), g_.shape(link).out.width); }

  size_t ThreadsFor(Interval links) const {
    double work = 0;
    for (size_t link = links.begin; link < links.end; ++link)
      work += WholeWork(link) + Real(g_.traits(link).weight_bytes);
    return work < kLeastWorkPerThread * Real(threads_) ? 1 : threads_;
  }

  // Strips overlap in everything but the output, so nothing else may be written where another thread could see it.
  bool CanBand(Interval links) const {
    for (size_t link = links.begin; link < links.end; ++link) {
      if (g_.traits(link).runs_whole) return false;
      if (g_.output(link) != g_.output(links.end - 1) && !g_.IsRing(g_.output(link), links)) return false;
    }
    return true;
  }

  // Whether each link after the first takes the whole result of the one before it, and keeps its channels apart.
  bool CanCutChannels(Interval links) const {
    if (g_.traits(links.begin).channel_step == 0) return false;
    for (size_t link = links.begin + 1; link < links.end; ++link) {
      const size_t buffer = g_.output(link - 1);
      const size_t channels = g_.chain().buffers[buffer].channels;
      if (!g_.traits(link).keeps_channels_apart || g_.chain().links[link].in.buffer != buffer ||
          !g_.IsRing(buffer, links) || g_.traits(link).channels != channels || g_.traits(link - 1).channels != channels)
        return false;
    }
    return true;
  }

  // Of the feature maps that enter and leave. Small ones are partly still, or already, in the cache.
  double BorderCost(Interval links) const {
    double bytes = Bytes(g_.output(links.end - 1));
    for (size_t link = links.begin; link < links.end; ++link) {
      const auto add_if_first_read_here = [&](size_t buffer) {
        const auto& readers = g_.users(buffer).readers;
        const auto first =
            std::find_if(readers.begin(), readers.end(), [&](auto reader) { return reader.link >= links.begin; });
        if (first->link == link && !g_.IsRing(buffer, links)) bytes += Bytes(buffer);
      };
      const Chain::Link& ports = g_.chain().links[link];
      add_if_first_read_here(ports.in.buffer);
      if (ports.second && ports.second->buffer != ports.in.buffer) add_if_first_read_here(ports.second->buffer);
    }
    const double room = Real(cache_.bytes) * Real(cache_.shared ? 1 : threads_);
    return MissCost(bytes) * std::clamp(bytes / (kBorderShareWithOnlyMisses * room), kLeastBorderMissRate, 1.0);
  }

  size_t RingRows(const SegmentChoice& choice, std::span<const Area> areas, size_t link, size_t band) const {
    size_t held = 0;
    for (const ChainGeometry::Reader reader : g_.users(g_.output(link)).readers) {
      const Area& area = areas[reader.link - choice.links.begin];
      const size_t end = area.rows.begin + g_.BandRows(reader.link, area.columns.size(), choice.band_pixels);
      held = std::max(held, g_.RowsFor(reader, {area.rows.begin, std::min(end, area.rows.end)}).size());
    }
    return std::min(RoundUp(held + band - 1, band), RoundUp(areas[link - choice.links.begin].rows.size(), band));
  }

  // The strip has this `share` of the channels.
  Load LoadOf(const SegmentChoice& choice, std::span<const Area> areas, double share) const {
    Load load;
    double scratch = 0;
    for (size_t link = choice.links.begin; link < choice.links.end; ++link) {
      const StageTraits& traits = g_.traits(link);
      const auto& [rows, columns] = areas[link - choice.links.begin];
      const size_t band = g_.BandRows(link, columns.size(), choice.band_pixels);
      const double bands = Real(CeilDiv(rows.size(), band));
      const double runs = choice.cuts.columns > 1 && !traits.window ? Real(rows.size()) : bands;
      const double weights = Real(traits.weight_bytes) * share;
      const double short_loops =
          share < 1 && traits.keeps_channels_apart ? kChannelsPerPixel / Real(traits.channels) : 0;
      const size_t computed_rows = RoundUp(rows.end, traits.granule) - rows.begin / traits.granule * traits.granule;
      load.work += Work(link, computed_rows, RoundUp(columns.size(), traits.granule)) * (share + short_loops) +
                   bands * kWorkPerBand + runs * weights * kWorkPerRereadWeightByte;
      load.weights += weights;
      load.reread_weights += bands * weights;
      scratch = std::max(scratch, Real(g_.stage(link).ScratchBytes(g_.Narrowed(link, columns), band)));
      const size_t buffer = g_.output(link);
      if (g_.users(buffer).writers.front() == link && g_.IsRing(buffer, choice.links))
        load.own_bytes +=
            Real(RingRows(choice, areas, link, band)) * Real(columns.size() * g_.PixelBytes(buffer)) * share;
    }
    load.own_bytes += scratch;
    return load;
  }

  // Keeps in `best` the cheapest size of band for these cuts. Returns whether any fits the cache with room to spare.
  bool TryCuts(SegmentChoice choice, Priced& best) const {
    const Interval links = choice.links;
    const Extent& out = g_.shape(links.end - 1).out;
    const size_t granule = g_.Granule(links);
    const std::vector<Area> areas = g_.AreasFor(links, {TypicalPiece(out.rows(), choice.cuts.rows, granule),
                                                        TypicalPiece(out.width, choice.cuts.columns, granule)});
    const StageTraits& first = g_.traits(links.begin);
    const bool cuts_channels = choice.cuts.channels > 1;
    const double share =
        cuts_channels
            ? Real(TypicalPiece(first.channels, choice.cuts.channels, first.channel_step).size()) / Real(first.channels)
            : 1;
    const double sharers = Real(cache_.shared ? choice.threads : 1);
    const double rounds = Real(choice.cuts.strips() / choice.threads);
    double rings = 0;
    for (size_t link = links.begin; link < links.end; ++link) {
      if (g_.users(g_.output(link)).writers.front() == link && g_.IsRing(g_.output(link), links))
        rings += Bytes(g_.output(link));
    }
    // Each round of strips of channels reads the input again.
    const double input = cuts_channels && rounds > 1 ? Bytes(g_.chain().links[links.begin].in.buffer) : 0;
    bool has_room = false;
    for (const size_t pixels : kBandPixels) {
      choice.band_pixels = pixels;
      const Load load = LoadOf(choice, areas, share);
      const double copies = cuts_channels ? sharers : 1;  // Otherwise all threads read the same weights.
      const double footprint = load.weights * copies + load.own_bytes * sharers;
      const double rate = cache_.MissRate(footprint);
      const double missed = rate * (kMissesPerRingByte * rings + load.reread_weights * rounds * Real(choice.threads) -
                                    load.weights / share) +
                            cache_.MissRate(footprint + 2 * input) * input * (rounds - 1);
      // Rings that fit still miss when they are first written, the more so the more of the cache they need.
      const double first_touched = load.own_bytes * sharers * std::min(footprint / Real(cache_.bytes), 1.0);
      const double cost = load.work * rounds * Real(threads_) + MissCost(missed + first_touched);
      if (cost < best.cost) best = {choice, cost};
      if (rate > 0) break;
      has_room = pixels > kBandPixels[0];
    }
    return has_room;
  }

  Priced CheapestStrips(Interval links, size_t threads) const {
    Priced best;
    const size_t width = g_.shape(links.end - 1).out.width;
    const size_t most_columns = std::max<size_t>(width / std::max(kNarrowestStrip, g_.Granule(links)), 1);
    for (size_t columns = 1; columns <= std::min(threads, most_columns); ++columns) {
      if (threads % columns == 0 && columns < threads) TryCuts({links, threads, {threads / columns, columns}}, best);
    }
    for (size_t rounds = 1; rounds <= kMostStripsPerThread && threads * rounds <= most_columns; rounds *= 2) {
      if (TryCuts({links, threads, {.columns = threads * rounds}}, best)) break;
    }
    if (!CanCutChannels(links)) return best;
    const StageTraits& first = g_.traits(links.begin);
    const size_t most_channels = CeilDiv(first.channels, first.channel_step);
    for (size_t cuts = std::max<size_t>(threads, 2); cuts <= std::min(most_channels, threads * kMostStripsPerThread);
         cuts += std::max(threads, cuts / 2 / threads * threads))
      TryCuts({links, threads, {.channels = cuts}}, best);
    return best;
  }

  Priced Cheapest(Interval links) const {
    if (links.size() > 1 && !CanBand(links)) return {};
    const size_t threads = ThreadsFor(links);
    Priced best = links.size() > 1 ? CheapestStrips(links, threads)
                                   : Priced{{links, threads}, WholeWork(links.begin) * Real(threads_) / Real(threads)};
    best.cost += BorderCost(links) + (threads > 1 ? kWorkPerBarrier * Real(threads) : 0);
    return best;
  }

  const ChainGeometry& g_;
  size_t threads_;
  CacheSize cache_;
};

}  // namespace

std::vector<SegmentChoice> ChooseSegments(const ChainGeometry& geometry, size_t threads, CacheSize cache) {
  return SegmentChooser(geometry, threads, cache).Choose();
}

}  // namespace edgeinfer
