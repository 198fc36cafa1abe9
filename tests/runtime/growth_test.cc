// What a session costs as graphs get longer and runs add up, counted in allocations and bytes rather than in time.
#include <malloc.h>
#include <pthread.h>

#include "runtime/interpreter/poisoning.h"
#include "support/allocations.h"
#include "support/models.h"

namespace edgeinfer {
namespace {

std::string Chain(int length) {
  std::string text = "input v0 float32[N];";
  for (int i = 0; i < length; ++i) text += fmt::format("v{} = Neg(v{});", i + 1, i);
  return text + fmt::format("return v{}", length);
}

// Every branch is live at once, and has a shape that only a run can tell.
std::string LateFan(int width) {
  std::string text = "input x float32[N]; kept = Compress(x, Greater(x, 0));";
  std::string branches = "kept";
  for (int i = 0; i < width; ++i) {
    text += fmt::format("v{} = Neg(kept);", i);
    branches += fmt::format(", v{}", i);
  }
  return text + "return Sum(" + branches + ")";
}

void OnSmallStack(std::function<void()> body) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  ASSERT_EQ(pthread_attr_setstacksize(&attributes, 256 << 10), 0);
  const auto start = [](void* function) -> void* {
    return (*static_cast<std::function<void()>*>(function))(), nullptr;
  };
  pthread_t thread;
  ASSERT_EQ(pthread_create(&thread, &attributes, start, &body), 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
}

TEST(Growth, PlansInProportionToTheGraphAndWithoutRecursion) {
  const std::vector inputs = {Tensor::FromFloats({{2}})};
  const auto allocations = [&](const std::string& text, double expected) {
    Session session(SourceOf(text), AtLevel(EI_LEVEL_NONE));
    const int64_t before = AllocationCount();
    OnSmallStack([&] { EXPECT_EQ(session.Run(inputs)[0]->Real(0), expected); });
    return AllocationCount() - before;
  };
  EXPECT_LT(allocations(Chain(8000), 2), 15 * allocations(Chain(800), 2));
  EXPECT_LT(allocations(LateFan(8000), 2 - 2 * 8000), 15 * allocations(LateFan(800), 2 - 2 * 800));
}

TEST(Growth, KeepsMemoryFlatWhileShapesChange) {
  Session session(
      SourceOf("input x float32[1,2,H,W]; y = Conv<pads=[1,1,1,1]>(x, float32[2,2,3,3]);"
               "return NonZero(Relu(y)), ConstantOfShape(Slice(Shape(y), [0], [2]))"));
  const auto run = [&](int64_t first, int64_t last) {
    for (int64_t i = first; i < last; ++i) {
      const Shape shape = {1, 2, 7 - i % 7, 11 - i % 11};  // 77 shapes, for 8 cached plans.
      session.Run(std::vector{RandomTensor(DType::kFloat32, shape, 1)});
    }
    return std::pair(MemoryInUse(), mallinfo2().uordblks);
  };
  const auto [early_tensors, early_heap] = run(0, 13 * 77);
  const auto [late_tensors, late_heap] = run(13 * 77, 65 * 77);
  EXPECT_EQ(late_tensors, early_tensors);
  // What malloc caches counts as in use, and varies by tens of KB. One block kept by each run would take 128 KB.
  EXPECT_LE(late_heap, early_heap + 64'000);
}

#ifdef EI_ADDRESS_SANITIZER
TEST(Arena, IsPoisonedAroundItsTensors) {
  Session session(SourceOf("input x float32[16]; return Neg(x), Abs(x), ReduceSum(Exp(x))"));
  const std::vector inputs = {Tensor::Zeros(DType::kFloat32, {16})};
  for (const Tensor* result : session.Run(inputs)) {
    const std::byte* end = result->bytes() + result->byte_count();
    EXPECT_FALSE(__asan_address_is_poisoned(end - 1));
    EXPECT_TRUE(__asan_address_is_poisoned(end + kOverreadBytes));
  }
}
#endif

}  // namespace
}  // namespace edgeinfer
