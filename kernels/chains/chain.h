// Stages that run as one kernel, so that what passes between them need not leave the cache.
#pragma once

#include <vector>

#include "kernels/chains/stage.h"
#include "kernels/kernel.h"

namespace edgeinfer {

struct Chain {
  // A feature map. Several links may each write some of its channels.
  struct Buffer {
    size_t channels;
    size_t element_size;
    std::optional<size_t> input;  // Of the kernel, if it is one.
  };
  // Some neighbouring channels of a buffer. The stage knows how many.
  struct Port {
    size_t buffer;
    size_t first_channel = 0;
  };
  struct Link {
    StagePtr stage;
    Port in;
    std::optional<Port> second;
    Port out;
  };

  std::vector<Buffer> buffers;
  std::vector<Link> links;  // A buffer's writers come before its readers. The last writes the kernel's output.
  std::vector<bool> packs;  // Per input of the kernel.
};

// The last axis holds the channels. Rank 4 has two spatial axes, rank 3 one, and any other rank none.
KernelPtr MakeChainKernel(Chain chain);

}  // namespace edgeinfer
