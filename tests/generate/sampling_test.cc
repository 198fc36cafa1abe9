#include "generate/sampling.h"

#include <cmath>

#include "support/models.h"

namespace edgeinfer {
namespace {

// How often each token is drawn from scores whose softmax is 0.1, 0.4, 0.2, 0.3 and 0.
std::vector<double> Shares(const SamplingOptions& options) {
  constexpr int kDraws = 3000;
  Sampler sampler(options);
  std::vector<double> shares(5);
  for (int i = 0; i < kDraws; ++i) {
    float scores[] = {std::log(0.1F), std::log(0.4F), std::log(0.2F), std::log(0.3F), -HUGE_VALF};
    shares.at(static_cast<size_t>(sampler.Choose(scores, {}))) += 1.0 / kDraws;
  }
  return shares;
}

void ExpectShares(const SamplingOptions& options, const std::vector<double>& wanted) {
  const std::vector<double> shares = Shares(options);
  // Three standard deviations.
  for (size_t i = 0; i < wanted.size(); ++i) EXPECT_NEAR(shares[i], wanted[i], wanted[i] == 0 ? 0 : 0.028) << i;
}

TEST(Sampling, DrawsAsTheOptionsSay) {
  ExpectShares({}, {0, 1, 0, 0, 0});
  ExpectShares({.temperature = 1}, {0.1, 0.4, 0.2, 0.3, 0});
  ExpectShares({.temperature = 0.5F}, {1 / 30.0, 16 / 30.0, 4 / 30.0, 9 / 30.0, 0});
  ExpectShares({.temperature = 1, .top_k = 2}, {0, 4 / 7.0, 0, 3 / 7.0, 0});
  ExpectShares({.temperature = 1, .top_p = 0.75F}, {0, 4 / 9.0, 2 / 9.0, 3 / 9.0, 0});
  ExpectShares({.temperature = 1, .top_k = 2, .top_p = 0.5F}, {0, 1, 0, 0, 0});
}

TEST(Sampling, FollowsItsSeed) {
  EXPECT_EQ(Shares({.temperature = 1, .seed = 5}), Shares({.temperature = 1, .seed = 5}));
  EXPECT_NE(Shares({.temperature = 1, .seed = 5}), Shares({.temperature = 1, .seed = 6}));
}

TEST(Sampling, PenalizesEachEarlierTokenOnce) {
  float scores[] = {4, -1, 3, 1};
  EXPECT_EQ(Sampler({.repetition_penalty = 2}).Choose(scores, std::vector{0, 1, 0, 1}), 2);
  EXPECT_EQ(std::vector(scores, scores + 4), (std::vector<float>{2, -2, 3, 1}));
}

TEST(Sampling, RefusesBadScoresAndOptions) {
  float scores[] = {4, NAN, 5};
  EXPECT_TRUE(FailsWith([&] { Sampler().Choose(scores, {}); }, "no token can be chosen"));
  EXPECT_TRUE(FailsWith([] { Sampler({.temperature = -1}); }, "temperature"));
  EXPECT_TRUE(FailsWith([] { Sampler({.top_p = 1.5F}); }, "top_p"));
}

}  // namespace
}  // namespace edgeinfer
