#include "generate/cache_in_place.h"

#include <algorithm>
#include <set>

#include "ops/language/attend.h"
#include "ops/table.h"

namespace edgeinfer {
namespace {

constexpr size_t kTokenAxis = 2;

bool IsInternal(const Node* node, std::string_view type) {
  return node != nullptr && node->domain == kInternalDomain && node->op_type == type;
}

// Whether the elements of `source`, and not only its shape, decide `value`.
bool DependsOnData(const Value& value, const Value* source, int depth = 16) {
  const Node* node = value.producer();
  if (&value == source || node == nullptr || node->Is("Shape") || depth == 0) return &value == source;
  return std::ranges::any_of(
      node->inputs(), [&](const Value* input) { return input != nullptr && DependsOnData(*input, source, depth - 1); });
}

class CacheEditor {
 public:
  CacheEditor(Graph& graph, const DecoderInterface& interface) : graph_(graph), interface_(interface) {
    for (const DecoderInterface::Cache& cache : interface.caches) presents_.insert(Present(cache));
  }

  std::optional<InPlaceCache> Edit() {
    const auto all = [&](bool (CacheEditor::*test)(const DecoderInterface::Cache&) const) {
      return std::ranges::all_of(interface_.caches,
                                 [&](const auto& cache) { return HasHeads(cache) && (this->*test)(cache); });
    };
    if (presents_.empty() || presents_.size() != interface_.caches.size()) return std::nullopt;
    InPlaceCache result;
    if (!all(&CacheEditor::IsWrittenByLength)) {
      if (!all(&CacheEditor::IsJoined)) return std::nullopt;
      result.added = ReplaceConcats();
    }
    for (const DecoderInterface::Cache& cache : interface_.caches) Past(cache)->declared->dtype = DType::kFloat32;
    return result;
  }

 private:
  Value* Past(const DecoderInterface::Cache& cache) const { return graph_.inputs()[cache.input]; }
  Value* Present(const DecoderInterface::Cache& cache) const { return graph_.outputs()[cache.output]; }

  bool HasHeads(const DecoderInterface::Cache& cache) const {
    const auto& shape = Past(cache)->declared->shape;
    const Node* writer = Present(cache)->producer();
    return !cache.is_of_encoder && shape && shape->size() == 4 && !(*shape)[kTokenAxis].size && writer != nullptr &&
           writer->input(0) == Past(cache);
  }

  // Whether it is attention on caches alone, in their own layout.
  bool AttendsToCache(const Use& use) const {
    const Node& node = *use.node;
    constexpr int64_t kOtherLayout = AttentionForm::kOfKeys | AttentionForm::kOfValues;
    return IsInternal(&node, "Attend") && &node.graph() == &graph_ && node.output_count() == 1 &&
           (use.index == AttentionForm::kKeys || use.index == AttentionForm::kValues) &&
           presents_.contains(node.input(AttentionForm::kKeys)) &&
           presents_.contains(node.input(AttentionForm::kValues)) &&
           (NodeView(node).Int("token_major") & kOtherLayout) == 0;
  }

  // As GroupQueryAttention does.
  bool IsWrittenByLength(const DecoderInterface::Cache& cache) const {
    const Node* writer = Present(cache)->producer();
    return IsInternal(writer, "CacheWrite") && Past(cache)->uses().size() == 1 && interface_.mask &&
           DependsOnData(*writer->input(CacheWrite::kStarts), graph_.inputs()[*interface_.mask]) &&
           std::ranges::all_of(Present(cache)->uses(), [&](const Use& use) {
             return use.node == &graph_.results() ||
                    (AttendsToCache(use) && use.node->input(AttentionForm::kMask) == nullptr);
           });
  }

  bool IsJoined(const DecoderInterface::Cache& cache) const {
    const Node* writer = Present(cache)->producer();
    if (!writer->Is("Concat") || writer->input_count() != 2 || writer->input(1) == Past(cache) ||
        NormalizeAxis(NodeView(*writer).Int("axis"), 4) != kTokenAxis)
      return false;
    return std::ranges::all_of(Past(cache)->uses(),
                               [&](const Use& use) { return use.node == writer || use.node->Is("Shape"); }) &&
           std::ranges::all_of(Present(cache)->uses(), [&](const Use& use) {
             return use.node == &graph_.results() || use.node->Is("Shape") ||
                    (AttendsToCache(use) && use.node->input(AttentionForm::kLengths) == nullptr);
           });
  }

  size_t AddInput(ValueInfo info) {
    graph_.AddInput(std::move(info));
    return graph_.inputs().size() - 1;
  }

  // Layers whose caches have one shape share a stand-in, so that their masks are merged.
  void MeasureStandIn(Value& measured, const ValueInfo& past, std::vector<size_t>& stand_ins) {
    const auto is_alike = [&](size_t i) {
      return std::ranges::equal(*graph_.inputs()[i]->declared->shape, *past.shape, {}, &DeclaredDim::size,
                                &DeclaredDim::size);
    };
    for (const Use& use : std::vector(measured.uses())) {
      if (!use.node->Is("Shape")) continue;
      if (std::ranges::none_of(stand_ins, is_alike))
        stand_ins.push_back(
            AddInput({.name = fmt::format("shape of {}", measured.name), .dtype = DType::kUint8, .shape = past.shape}));
      use.node->SetInput(0, graph_.inputs()[*std::ranges::find_if(stand_ins, is_alike)]);
    }
  }

  InPlaceCache::Added ReplaceConcats() {
    const std::vector<DeclaredDim> one = {{.size = 1}};
    InPlaceCache::Added added = {AddInput({.name = "tokens before", .dtype = DType::kInt64, .shape = one}),
                                 AddInput({.name = "tokens after", .dtype = DType::kInt64, .shape = one})};
    Value* start = graph_.inputs()[added.start];
    for (const DecoderInterface::Cache& cache : interface_.caches) {
      MeasureStandIn(*Past(cache), *Past(cache)->declared, added.pasts);
      MeasureStandIn(*Present(cache), *Past(cache)->declared, added.presents);
      Node& writer = *Present(cache)->producer();
      writer.domain = kInternalDomain;
      writer.op_type = "CacheWrite";
      writer.attributes.clear();
      writer.SetInput(CacheWrite::kStarts, start);
      for (const Use& use : Present(cache)->uses()) {
        if (use.node == &graph_.results()) continue;
        use.node->SetInput(AttentionForm::kStarts, start);
        use.node->SetInput(AttentionForm::kLengths, graph_.inputs()[added.length]);
        use.node->SetAttribute("mask_alignment", int64_t{AttentionForm::kFromLastKey});
      }
    }
    return added;
  }

  Graph& graph_;
  const DecoderInterface& interface_;
  std::set<const Value*> presents_;
};

}  // namespace

std::optional<InPlaceCache> PutCacheInPlace(Graph& graph, const DecoderInterface& interface) {
  return CacheEditor(graph, interface).Edit();
}

}  // namespace edgeinfer
