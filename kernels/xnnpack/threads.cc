// The functions of pthreadpool.h that XNNPACK calls, on our own ThreadPool. The real library is not linked, because
// each of its jobs waits for every worker, even one that has no core to run on.
#include "kernels/xnnpack/threads.h"

#include <array>
#include <span>
#include <utility>

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

namespace edgeinfer {
namespace {

// XNNPACK aims at five tiles per thread, and each should be a piece of its own.
constexpr size_t kXnnPiecesPerThread = 16;
constexpr size_t kMostGridAxes = 6;

#if defined(__x86_64__)
constexpr uint32_t kFlushDenormals = 0x8040;  // MXCSR's flush-to-zero and denormals-are-zero bits.
uint32_t FloatControl() { return _mm_getcsr(); }
void SetFloatControl(uint32_t bits) { _mm_setcsr(bits); }
#else
constexpr uint32_t kFlushDenormals = 1U << 24;  // The flush-to-zero bit of FPCR and of FPSCR.
#ifdef __aarch64__
#define EI_READ_FLOAT_CONTROL "mrs %0, fpcr"
#define EI_WRITE_FLOAT_CONTROL "msr fpcr, %0"
#else
#define EI_READ_FLOAT_CONTROL "vmrs %0, fpscr"
#define EI_WRITE_FLOAT_CONTROL "vmsr fpscr, %0"
#endif
uint32_t FloatControl() {
  uintptr_t bits = 0;
  asm volatile(EI_READ_FLOAT_CONTROL : "=r"(bits));
  return static_cast<uint32_t>(bits);
}
void SetFloatControl(uint32_t bits) { asm volatile(EI_WRITE_FLOAT_CONTROL : : "r"(uintptr_t{bits}) : "memory"); }
#endif

struct GridAxis {
  size_t range;
  size_t tile = 1;
};

// Tiles are numbered with the last axis running fastest.
struct TileGrid {
  using Index = std::array<size_t, kMostGridAxes>;

  void Visit(size_t thread, size_t begin, size_t end) const {
    const uint32_t control = FloatControl();
    if (flushes_denormals) SetFloatControl(control | kFlushDenormals);
    Index start{};
    for (size_t axis = axes.size(), rest = begin; rest > 0;) {
      const auto [range, tile] = axes[--axis];
      start[axis] = rest % CeilDiv(range, tile) * tile;
      rest /= CeilDiv(range, tile);
    }
    for (size_t number = begin; number < end; ++number) {
      call(*this, thread, start);
      for (size_t axis = axes.size(); axis-- > 0 && (start[axis] += axes[axis].tile) >= axes[axis].range;)
        start[axis] = 0;
    }
    if (flushes_denormals) SetFloatControl(control);
  }

  void Run(ThreadPool* threads) const {
    size_t count = 1;
    for (const GridAxis& axis : axes) count *= CeilDiv(axis.range, axis.tile);
    if (threads == nullptr || count <= 1) return Visit(0, 0, count);
    const ThreadPool::Task task = [](const void* grid, size_t thread, size_t begin, size_t end) {
      static_cast<const TileGrid*>(grid)->Visit(thread, begin, end);
    };
    threads->Distribute(count, kXnnPiecesPerThread, task, this);
  }

  size_t TileSize(size_t axis, const Index& start) const {
    return std::min(axes[axis].tile, axes[axis].range - start[axis]);
  }

  std::span<const GridAxis> axes;
  bool flushes_denormals;
  const void* body;
  void (*call)(const TileGrid& grid, size_t thread, const Index& start);
};

ThreadPool* PoolOf(pthreadpool_t handle) { return reinterpret_cast<ThreadPool*>(handle); }

// Calls body(thread, the tile's start on each axis..., its size on each of the last kTiled axes...).
template <size_t kTiled, size_t kAxes, typename Body>
void ForEachTile(pthreadpool_t handle, const GridAxis (&axes)[kAxes], uint32_t flags, const Body& body) {
  const auto call = [](const TileGrid& grid, size_t thread, const TileGrid::Index& start) {
    [&]<size_t... kAxis, size_t... kSized>(std::index_sequence<kAxis...>, std::index_sequence<kSized...>) {
      (*static_cast<const Body*>(grid.body))(thread, start[kAxis]..., grid.TileSize(kAxes - kTiled + kSized, start)...);
    }
    (std::make_index_sequence<kAxes>(), std::make_index_sequence<kTiled>());
  };
  TileGrid{axes, (flags & PTHREADPOOL_FLAG_DISABLE_DENORMALS) != 0, &body, call}.Run(PoolOf(handle));
}

}  // namespace

pthreadpool_t XnnThreadsFor(ThreadPool& threads, int64_t work) {
  return threads.Shares(work) ? reinterpret_cast<pthreadpool_t>(&threads) : nullptr;
}

extern "C" {

size_t pthreadpool_get_threads_count(pthreadpool_t threadpool) {
  return threadpool != nullptr ? static_cast<size_t>(PoolOf(threadpool)->size()) : 1;
}

void pthreadpool_parallelize_1d(pthreadpool_t threadpool, pthreadpool_task_1d_t function, void* context, size_t range,
                                uint32_t flags) {
  ForEachTile<0>(threadpool, {{range}}, flags, [=](size_t /*thread*/, auto... tile) { function(context, tile...); });
}

void pthreadpool_parallelize_1d_with_thread(pthreadpool_t threadpool, pthreadpool_task_1d_with_thread_t function,
                                            void* context, size_t range, uint32_t flags) {
  ForEachTile<0>(threadpool, {{range}}, flags,
                 [=](size_t thread, auto... tile) { function(context, thread, tile...); });
}

void pthreadpool_parallelize_1d_tile_1d(pthreadpool_t threadpool, pthreadpool_task_1d_tile_1d_t function, void* context,
                                        size_t range, size_t tile, uint32_t flags) {
  ForEachTile<1>(threadpool, {{range, tile}}, flags,
                 [=](size_t /*thread*/, auto... tile) { function(context, tile...); });
}

void pthreadpool_parallelize_2d(pthreadpool_t threadpool, pthreadpool_task_2d_t function, void* context, size_t range_i,
                                size_t range_j, uint32_t flags) {
  ForEachTile<0>(threadpool, {{range_i}, {range_j}}, flags,
                 [=](size_t /*thread*/, auto... tile) { function(context, tile...); });
}

void pthreadpool_parallelize_2d_with_thread(pthreadpool_t threadpool, pthreadpool_task_2d_with_thread_t function,
                                            void* context, size_t range_i, size_t range_j, uint32_t flags) {
  ForEachTile<0>(threadpool, {{range_i}, {range_j}}, flags,
                 [=](size_t thread, auto... tile) { function(context, thread, tile...); });
}

void pthreadpool_parallelize_2d_tile_1d(pthreadpool_t threadpool, pthreadpool_task_2d_tile_1d_t function, void* context,
                                        size_t range_i, size_t range_j, size_t tile_j, uint32_t flags) {
  ForEachTile<1>(threadpool, {{range_i}, {range_j, tile_j}}, flags,
                 [=](size_t /*thread*/, auto... tile) { function(context, tile...); });
}

void pthreadpool_parallelize_2d_tile_2d(pthreadpool_t threadpool, pthreadpool_task_2d_tile_2d_t function, void* context,
                                        size_t range_i, size_t range_j, size_t tile_i, size_t tile_j, uint32_t flags) {
  ForEachTile<2>(threadpool, {{range_i, tile_i}, {range_j, tile_j}}, flags,
                 [=](size_t /*thread*/, auto... tile) { function(context, tile...); });
}

void pthreadpool_parallelize_3d(pthreadpool_t threadpool, pthreadpool_task_3d_t function, void* context, size_t range_i,
                                size_t range_j, size_t range_k, uint32_t flags) {
  ForEachTile<0>(threadpool, {{range_i}, {range_j}, {range_k}}, flags,
                 [=](size_t /*thread*/, auto... tile) { function(context, tile...); });
}

void pthreadpool_parallelize_3d_tile_1d(pthreadpool_t threadpool, pthreadpool_task_3d_tile_1d_t function, void* context,
                                        size_t range_i, size_t range_j, size_t range_k, size_t tile_k, uint32_t flags) {
  ForEachTile<1>(threadpool, {{range_i}, {range_j}, {range_k, tile_k}}, flags,
                 [=](size_t /*thread*/, auto... tile) { function(context, tile...); });
}

void pthreadpool_parallelize_3d_tile_1d_with_thread(pthreadpool_t threadpool,
                                                    pthreadpool_task_3d_tile_1d_with_thread_t function, void* context,
                                                    size_t range_i, size_t range_j, size_t range_k, size_t tile_k,
                                                    uint32_t flags) {
  ForEachTile<1>(threadpool, {{range_i}, {range_j}, {range_k, tile_k}}, flags,
                 [=](size_t thread, auto... tile) { function(context, thread, tile...); });
}

void pthreadpool_parallelize_3d_tile_2d(pthreadpool_t threadpool, pthreadpool_task_3d_tile_2d_t function, void* context,
                                        size_t range_i, size_t range_j, size_t range_k, size_t tile_j, size_t tile_k,
                                        uint32_t flags) {
  ForEachTile<2>(threadpool, {{range_i}, {range_j, tile_j}, {range_k, tile_k}}, flags,
                 [=](size_t /*thread*/, auto... tile) { function(context, tile...); });
}

void pthreadpool_parallelize_4d(pthreadpool_t threadpool, pthreadpool_task_4d_t function, void* context, size_t range_i,
                                size_t range_j, size_t range_k, size_t range_l, uint32_t flags) {
  ForEachTile<0>(threadpool, {{range_i}, {range_j}, {range_k}, {range_l}}, flags,
                 [=](size_t /*thread*/, auto... tile) { function(context, tile...); });
}

void pthreadpool_parallelize_4d_tile_2d(pthreadpool_t threadpool, pthreadpool_task_4d_tile_2d_t function, void* context,
                                        size_t range_i, size_t range_j, size_t range_k, size_t range_l, size_t tile_k,
                                        size_t tile_l, uint32_t flags) {
  ForEachTile<2>(threadpool, {{range_i}, {range_j}, {range_k, tile_k}, {range_l, tile_l}}, flags,
                 [=](size_t /*thread*/, auto... tile) { function(context, tile...); });
}

void pthreadpool_parallelize_5d(pthreadpool_t threadpool, pthreadpool_task_5d_t function, void* context, size_t range_i,
                                size_t range_j, size_t range_k, size_t range_l, size_t range_m, uint32_t flags) {
  ForEachTile<0>(threadpool, {{range_i}, {range_j}, {range_k}, {range_l}, {range_m}}, flags,
                 [=](size_t /*thread*/, auto... tile) { function(context, tile...); });
}

void pthreadpool_parallelize_5d_tile_2d(pthreadpool_t threadpool, pthreadpool_task_5d_tile_2d_t function, void* context,
                                        size_t range_i, size_t range_j, size_t range_k, size_t range_l, size_t range_m,
                                        size_t tile_l, size_t tile_m, uint32_t flags) {
  ForEachTile<2>(threadpool, {{range_i}, {range_j}, {range_k}, {range_l, tile_l}, {range_m, tile_m}}, flags,
                 [=](size_t /*thread*/, auto... tile) { function(context, tile...); });
}

void pthreadpool_parallelize_6d_tile_2d(pthreadpool_t threadpool, pthreadpool_task_6d_tile_2d_t function, void* context,
                                        size_t range_i, size_t range_j, size_t range_k, size_t range_l, size_t range_m,
                                        size_t range_n, size_t tile_m, size_t tile_n, uint32_t flags) {
  ForEachTile<2>(threadpool, {{range_i}, {range_j}, {range_k}, {range_l}, {range_m, tile_m}, {range_n, tile_n}}, flags,
                 [=](size_t /*thread*/, auto... tile) { function(context, tile...); });
}

// On ARM, XNNPACK can have kernels for each kind of core. All the cores of a Pi are alike.

void pthreadpool_parallelize_2d_tile_1d_with_uarch(pthreadpool_t threadpool,
                                                   pthreadpool_task_2d_tile_1d_with_id_t function, void* context,
                                                   uint32_t default_uarch_index, uint32_t /*max_uarch_index*/,
                                                   size_t range_i, size_t range_j, size_t tile_j, uint32_t flags) {
  ForEachTile<1>(threadpool, {{range_i}, {range_j, tile_j}}, flags,
                 [=](size_t /*thread*/, auto... tile) { function(context, default_uarch_index, tile...); });
}

void pthreadpool_parallelize_2d_tile_2d_with_uarch(pthreadpool_t threadpool,
                                                   pthreadpool_task_2d_tile_2d_with_id_t function, void* context,
                                                   uint32_t default_uarch_index, uint32_t /*max_uarch_index*/,
                                                   size_t range_i, size_t range_j, size_t tile_i, size_t tile_j,
                                                   uint32_t flags) {
  ForEachTile<2>(threadpool, {{range_i, tile_i}, {range_j, tile_j}}, flags,
                 [=](size_t /*thread*/, auto... tile) { function(context, default_uarch_index, tile...); });
}

void pthreadpool_parallelize_3d_tile_1d_with_uarch(pthreadpool_t threadpool,
                                                   pthreadpool_task_3d_tile_1d_with_id_t function, void* context,
                                                   uint32_t default_uarch_index, uint32_t /*max_uarch_index*/,
                                                   size_t range_i, size_t range_j, size_t range_k, size_t tile_k,
                                                   uint32_t flags) {
  ForEachTile<1>(threadpool, {{range_i}, {range_j}, {range_k, tile_k}}, flags,
                 [=](size_t /*thread*/, auto... tile) { function(context, default_uarch_index, tile...); });
}

void pthreadpool_parallelize_3d_tile_1d_with_uarch_with_thread(
    pthreadpool_t threadpool, pthreadpool_task_3d_tile_1d_with_id_with_thread_t function, void* context,
    uint32_t default_uarch_index, uint32_t /*max_uarch_index*/, size_t range_i, size_t range_j, size_t range_k,
    size_t tile_k, uint32_t flags) {
  ForEachTile<1>(threadpool, {{range_i}, {range_j}, {range_k, tile_k}}, flags,
                 [=](size_t thread, auto... tile) { function(context, default_uarch_index, thread, tile...); });
}

void pthreadpool_parallelize_3d_tile_2d_with_uarch(pthreadpool_t threadpool,
                                                   pthreadpool_task_3d_tile_2d_with_id_t function, void* context,
                                                   uint32_t default_uarch_index, uint32_t /*max_uarch_index*/,
                                                   size_t range_i, size_t range_j, size_t range_k, size_t tile_j,
                                                   size_t tile_k, uint32_t flags) {
  ForEachTile<2>(threadpool, {{range_i}, {range_j, tile_j}, {range_k, tile_k}}, flags,
                 [=](size_t /*thread*/, auto... tile) { function(context, default_uarch_index, tile...); });
}

void pthreadpool_parallelize_4d_tile_2d_with_uarch(pthreadpool_t threadpool,
                                                   pthreadpool_task_4d_tile_2d_with_id_t function, void* context,
                                                   uint32_t default_uarch_index, uint32_t /*max_uarch_index*/,
                                                   size_t range_i, size_t range_j, size_t range_k, size_t range_l,
                                                   size_t tile_k, size_t tile_l, uint32_t flags) {
  ForEachTile<2>(threadpool, {{range_i}, {range_j}, {range_k, tile_k}, {range_l, tile_l}}, flags,
                 [=](size_t /*thread*/, auto... tile) { function(context, default_uarch_index, tile...); });
}

}  // extern "C"

}  // namespace edgeinfer
