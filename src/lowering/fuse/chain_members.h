// Which nodes can be part of a chain (see kernels/chains/chain.h).
#pragma once

#include "lowering/select/kernel_table.h"

namespace edgeinfer {

inline constexpr size_t kMostChainMembers = 24;

// The size of the last axis, or 0 if that is not known.
size_t ChannelsOf(const Value& value);

// `node` has an operator of the stage's row.
OrRefusal<FusedNode> MatchStage(Node& node, const StageMatcher& stage);
// By the first row of the kernel table that takes it.
std::optional<FusedNode> MatchAnyStage(Node& node);

// The checks of those rows.
std::optional<Refusal> CheckConvMember(FusedNode& member, const Tiles& tiles);
std::optional<Refusal> CheckDenseMember(FusedNode& member, const Tiles& tiles);
std::optional<Refusal> CheckMaxPoolMember(FusedNode& member, const Tiles& tiles);
std::optional<Refusal> CheckActivationMember(FusedNode& member, const Tiles& tiles);
std::optional<Refusal> CheckCombineMember(FusedNode& member, const Tiles& tiles);
std::optional<Refusal> CheckInt8SumMember(FusedNode& member, const Tiles& tiles);
std::optional<Refusal> CheckConcatMember(FusedNode& member, const Tiles& tiles);
std::optional<Refusal> CheckChannelsMember(FusedNode& member, const Tiles& tiles);
std::optional<Refusal> CheckShuffleMember(FusedNode& member, const Tiles& tiles);
std::optional<Refusal> CheckFromPlanesMember(FusedNode& member, const Tiles& tiles);

}  // namespace edgeinfer
