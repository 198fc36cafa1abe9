#include "base/dtype.h"

#include <array>
#include <vector>

#include "base/text.h"

namespace edgeinfer {
namespace {

struct Traits {
  const char* name;
  int bits;
};

// A string element is a handle (see string_pool.h).
constexpr std::array<Traits, 31> kTraits = {{
    {"undefined", 8},      {"float32", 32},  {"uint8", 8},        {"int8", 8},           {"uint16", 16},
    {"int16", 16},         {"int32", 32},    {"int64", 64},       {"string", 32},        {"bool", 8},
    {"float16", 16},       {"float64", 64},  {"uint32", 32},      {"uint64", 64},        {"complex64", 64},
    {"complex128", 128},   {"bfloat16", 16}, {"float8e4m3fn", 8}, {"float8e4m3fnuz", 8}, {"float8e5m2", 8},
    {"float8e5m2fnuz", 8}, {"uint4", 4},     {"int4", 4},         {"float4e2m1", 4},     {"float8e8m0", 8},
    {"uint2", 2},          {"int2", 2},      {"float6e2m3", 6},   {"float6e3m2", 6},     {"sequence", 8},
    {"optional", 8},
}};

}  // namespace

DType DTypeFromOnnx(int64_t code) {
  Require(code > 0 && code < static_cast<int64_t>(DType::kSequence), "element type {} is not one that ONNX defines",
          code);
  return static_cast<DType>(code);
}

std::string ToString(DType dtype) { return kTraits[static_cast<size_t>(dtype)].name; }

int StoredBits(DType dtype) { return kTraits[static_cast<size_t>(dtype)].bits; }

size_t ElementSize(DType dtype) { return static_cast<size_t>(StoredBits(dtype) + 7) / 8; }

std::string ToString(DTypeSet dtypes) {
  std::vector<const char*> names;
  for (size_t code = 0; code < kTraits.size(); ++code) {
    if (dtypes.contains(static_cast<DType>(code))) names.push_back(kTraits[code].name);
  }
  return Join(names, ", ");
}

}  // namespace edgeinfer
