// --classes: which classes an answer may have.
#pragma once

#include <set>
#include <span>

#include "pipeline/recipe/labels.h"

namespace edgeinfer {

class ClassFilter {
 public:
  // Each of `wanted` is a name in any letter case, one of a name's synonyms, or else a class number. One that is none
  // of these is a UsageError. Without any, every class is kept.
  ClassFilter(std::span<const std::string> wanted, const Labels& names);

  bool Keeps(int64_t index) const { return kept_.empty() || kept_.contains(index); }

 private:
  std::set<int64_t> kept_;
};

}  // namespace edgeinfer
