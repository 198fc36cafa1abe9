#include <string_view>

#include "kernels/micro/loops/backward.h"
#include "kernels/micro/loops/loops.h"

namespace edgeinfer {

#ifdef __x86_64__
namespace sse2 {
extern const BackwardLoops kBackwardLoops;
}
namespace avx2 {
extern const BackwardLoops kBackwardLoops;
}
namespace avx512 {
extern const BackwardLoops kBackwardLoops;
}

const BackwardLoops& BestBackwardLoops() {
  const std::string_view set = BestLoops().instruction_set;
  return set == "avx512" ? avx512::kBackwardLoops : set == "sse2" ? sse2::kBackwardLoops : avx2::kBackwardLoops;
}
#else
namespace neon {
extern const BackwardLoops kBackwardLoops;
}

const BackwardLoops& BestBackwardLoops() { return neon::kBackwardLoops; }
#endif

}  // namespace edgeinfer
