// Decision trees, forests and boosted trees. The attributes list all nodes side by side; they are linked once, by
// position.
#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "base/checked.h"
#include "ops/ml/common.h"
#include "ops/table.h"

namespace edgeinfer {
namespace {

class TreeEnsemble : public Predictor {
 public:
  TreeEnsemble(NodeView& node, bool classifies)
      : Predictor(node, classifies ? ReadLabels(node, "classlabels_int64s") : Tensor(), classifies),
        base_(ReadReals(node, "base_values")) {
    node.Ignore({"nodes_hitrates", "nodes_hitrates_as_tensor"});
    if (!classifies) aggregate_ = node.Choice<Aggregate>("aggregate_function", {"SUM", "AVERAGE", "MIN", "MAX"});
    score_count_ = classifies ? class_count() : ToSize(node.Positive("n_targets", 1));
    needs_exact_features_ = false;
    const Index index = ReadNodes(node);
    ReadLeaves(node, classifies ? "class" : "target", index);
    one_score_for_two_ = classifies && score_count_ == 2 && one_score_for_two_;
    Require(base_.empty() || base_.size() == score_count_ || (one_score_for_two_ && base_.size() == 1),
            "base_values does not match the number of scores");
  }

  // The operator of opset 5, whose choices are numbers, and which lists its leaves apart from its branches.
  explicit TreeEnsemble(NodeView& node)
      : Predictor(static_cast<Transform>(Numbered(node.Int("post_transform", 0), 5, "post_transform"))),
        aggregate_(std::array{Aggregate::kAverage, Aggregate::kSum, Aggregate::kMin,
                              Aggregate::kMax}[Numbered(node.Int("aggregate_function", 1), 4, "aggregate_function")]),
        one_score_for_two_(false) {
    node.Ignore({"nodes_hitrates"});
    score_count_ = ToSize(node.Positive("n_targets", 1));
    needs_exact_features_ = false;
    const std::vector<int64_t> targets = node.Ints("leaf_targetids");
    const Tensor weights = node.TensorValue("leaf_weights");
    Require(weights.count() == std::ssize(targets), "the leaf_* attributes differ in length");
    ReadBranches(node, targets.size());
    for (const int64_t root : node.Ints("tree_roots")) roots_.push_back(Numbered(root, nodes_.size(), "tree_roots"));
    for (size_t i = 0; i < targets.size(); ++i) {
      nodes_.push_back({.test = Test::kLeaf});
      nodes_.back().scores.emplace_back(Numbered(targets[i], score_count_, "leaf_targetids"),
                                        weights.Real(static_cast<int64_t>(i)));
    }
  }

 private:
  enum class Aggregate { kSum, kAverage, kMin, kMax };
  enum class Test { kLeaf, kAtMost, kLess, kAtLeast, kGreater, kEqual, kNotEqual, kMember };
  using Index = std::map<std::pair<int64_t, int64_t>, size_t>;  // By tree and node id.

  struct TreeNode {
    Test test;
    bool missing_is_true;
    size_t feature;
    double threshold;
    size_t if_true = 0;
    size_t if_false = 0;
    std::vector<std::pair<size_t, double>> scores;
    std::vector<double> members;
  };

  static size_t Numbered(int64_t number, size_t count, const char* attribute) {
    Require(number >= 0 && std::cmp_less(number, count), "{} holds {}, which is not below {}", attribute, number,
            count);
    return static_cast<size_t>(number);
  }

  // The leaves will follow them in nodes_.
  void ReadBranches(NodeView& node, size_t leaf_count) {
    const std::vector<int64_t> features = node.Ints("nodes_featureids");
    const std::vector<int64_t> missing = node.Ints("nodes_missing_value_tracks_true");
    const Tensor modes = node.TensorValue("nodes_modes");
    const Tensor splits = node.TensorValue("nodes_splits");
    const Tensor members = node.TensorValue("membership_values");  // A NaN ends each set.
    const size_t count = features.size();
    const auto children = [&](const std::string& side) {
      const std::vector<int64_t> ids = node.Ints("nodes_" + side + "nodeids");
      const std::vector<int64_t> are_leaves = node.Ints("nodes_" + side + "leafs");
      Require(ids.size() == count && are_leaves.size() == count && ToSize(modes.count()) == count &&
                  splits.count() == modes.count(),
              "the nodes_* attributes differ in length");
      std::vector<size_t> positions(count);
      for (size_t i = 0; i < count; ++i)
        positions[i] =
            are_leaves[i] != 0 ? count + Numbered(ids[i], leaf_count, "a branch") : Numbered(ids[i], count, "a branch");
      return positions;
    };
    const std::vector<size_t> if_true = children("true");
    const std::vector<size_t> if_false = children("false");
    int64_t next_member = 0;
    for (size_t i = 0; i < count; ++i) {
      const auto at = static_cast<int64_t>(i);
      const auto test =
          static_cast<Test>(1 + Numbered(modes.Integer(at), static_cast<size_t>(Test::kMember), "nodes_modes"));
      nodes_.push_back(
          {test, i < missing.size() && missing[i] != 0, ToSize(features[i]), splits.Real(at), if_true[i], if_false[i]});
      least_features_ = std::max(least_features_, nodes_.back().feature + 1);
      while (test == Test::kMember && next_member < members.count()) {
        const double member = members.Real(next_member++);
        if (std::isnan(member)) break;
        nodes_.back().members.push_back(member);
      }
    }
  }

  static size_t Find(const Index& index, int64_t tree, int64_t id) {
    const auto found = index.find({tree, id});
    Require(found != index.end(), "tree {} has no node {}", tree, id);
    return found->second;
  }

  Index ReadNodes(NodeView& node) {
    const std::vector<int64_t> trees = node.Ints("nodes_treeids");
    const std::vector<int64_t> ids = node.Ints("nodes_nodeids");
    const std::vector<int64_t> features = node.Ints("nodes_featureids");
    const std::vector<int64_t> if_true = node.Ints("nodes_truenodeids");
    const std::vector<int64_t> if_false = node.Ints("nodes_falsenodeids");
    const std::vector<int64_t> missing = node.Ints("nodes_missing_value_tracks_true");
    const std::vector<std::string> modes = node.Strings("nodes_modes");
    const std::vector<double> thresholds = ReadReals(node, "nodes_values");
    for (const size_t size :
         {ids.size(), features.size(), if_true.size(), if_false.size(), modes.size(), thresholds.size()}) {
      Require(size == trees.size(), "the nodes_* attributes differ in length");
    }
    constexpr std::string_view kModes[] = {"LEAF",      "BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE",
                                           "BRANCH_GT", "BRANCH_EQ",  "BRANCH_NEQ"};
    Index index;
    for (size_t i = 0; i < trees.size(); ++i) {
      const auto* mode = std::find(std::begin(kModes), std::end(kModes), modes[i]);
      Require(mode != std::end(kModes), "the node mode '{}' is not one that ONNX defines", modes[i]);
      const auto test = static_cast<Test>(mode - kModes);
      nodes_.push_back(
          {test, i < missing.size() && missing[i] != 0, test == Test::kLeaf ? 0 : ToSize(features[i]), thresholds[i]});
      if (test != Test::kLeaf) least_features_ = std::max(least_features_, nodes_.back().feature + 1);
      if (i == 0 || trees[i] != trees[i - 1]) roots_.push_back(i);
      index[{trees[i], ids[i]}] = i;
    }
    for (size_t i = 0; i < trees.size(); ++i) {
      if (nodes_[i].test == Test::kLeaf) continue;
      nodes_[i].if_true = Find(index, trees[i], if_true[i]);
      nodes_[i].if_false = Find(index, trees[i], if_false[i]);
    }
    return index;
  }

  void ReadLeaves(NodeView& node, const std::string& prefix, const Index& index) {
    const std::vector<int64_t> trees = node.Ints(prefix + "_treeids");
    const std::vector<int64_t> ids = node.Ints(prefix + "_nodeids");
    const std::vector<int64_t> targets = node.Ints(prefix + "_ids");
    const std::vector<double> weights = ReadReals(node, prefix + "_weights");
    Require(ids.size() == trees.size() && targets.size() == trees.size() && weights.size() == trees.size(),
            "the {}_* attributes differ in length", prefix);
    for (size_t i = 0; i < trees.size(); ++i) {
      nodes_[Find(index, trees[i], ids[i])].scores.emplace_back(
          ToSize(CheckedIndex(targets[i], static_cast<int64_t>(score_count_))), weights[i]);
      one_score_for_two_ = one_score_for_two_ && targets[i] == targets[0];
      holds_probabilities_ = holds_probabilities_ && weights[i] >= 0;
    }
  }

  static bool Passes(const TreeNode& node, double x) {
    if (std::isnan(x) && node.missing_is_true) return true;
    switch (node.test) {
      case Test::kAtMost:
        return x <= node.threshold;
      case Test::kLess:
        return x < node.threshold;
      case Test::kAtLeast:
        return x >= node.threshold;
      case Test::kGreater:
        return x > node.threshold;
      case Test::kEqual:
        return x == node.threshold;
      case Test::kMember:
        return std::ranges::find(node.members, x) != node.members.end();
      default:
        return x != node.threshold;
    }
  }

  const TreeNode& Descend(size_t root, std::span<const double> features) const {
    const TreeNode* node = &nodes_[root];
    for (size_t depth = 0; node->test != Test::kLeaf; ++depth) {
      Require(depth < nodes_.size(), "a tree has a cycle");
      node = &nodes_[Passes(*node, features[node->feature]) ? node->if_true : node->if_false];
    }
    return *node;
  }

  size_t Predict(std::span<const double> features, std::span<double> scores,
                 PredictorScratch& /*scratch*/) const override {
    const bool extreme = aggregate_ == Aggregate::kMin || aggregate_ == Aggregate::kMax;
    if (extreme) std::fill(scores.begin(), scores.end(), std::nan(""));
    for (const size_t root : roots_) {
      for (const auto& [target, weight] : Descend(root, features).scores) {
        double& score = scores[target];
        score = !extreme                        ? score + weight
                : aggregate_ == Aggregate::kMin ? std::fmin(score, weight)
                                                : std::fmax(score, weight);
      }
    }
    if (one_score_for_two_) return SplitOneScore(scores);
    for (size_t i = 0; i < scores.size(); ++i) {
      if (extreme && std::isnan(scores[i])) scores[i] = 0;
      scores[i] = scores[i] / (aggregate_ == Aggregate::kAverage ? static_cast<double>(roots_.size()) : 1) +
                  (base_.empty() ? 0 : base_[i]);
    }
    return Best(scores);
  }

  // Exporters give a two-class model one score, that of the second class: a probability (forests) or a margin
  // (boosting).
  size_t SplitOneScore(std::span<double> scores) const {
    scores[1] += scores[0] + (base_.empty() ? 0 : base_.back());
    const bool is_probability = holds_probabilities_ && transform_ != Transform::kLogistic;
    scores[0] = is_probability ? 1 - scores[1] : -scores[1];
    return scores[1] > (is_probability ? 0.5 : 0) ? 1 : 0;
  }

  std::vector<double> base_;
  Aggregate aggregate_ = Aggregate::kSum;
  std::vector<TreeNode> nodes_;
  std::vector<size_t> roots_;
  bool one_score_for_two_ = true;
  bool holds_probabilities_ = true;
};

constexpr OpSpec kTreeRows[] = {
    {"ai.onnx.ml.TreeEnsemble", 5, "T>T", kFloats, Parse<TreeEnsemble>},
    {"ai.onnx.ml.TreeEnsembleClassifier", 1, "T>XF", kNumbers, Parse<TreeEnsemble, true>},
    {"ai.onnx.ml.TreeEnsembleRegressor", 1, "T>F", kNumbers, Parse<TreeEnsemble, false>},
};

}  // namespace

OpGroup TreeOps() { return kTreeRows; }

}  // namespace edgeinfer
