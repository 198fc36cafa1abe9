// What the fuzzers call, and what replay_test.cc calls on every target with the inputs that once showed a fault.
#pragma once

#include <span>
#include <string_view>

#include "base/error.h"
#include "base/file.h"

namespace edgeinfer {

struct FuzzTarget {
  std::string_view name;
  // Takes any bytes. A refusal is swallowed, so whatever it throws is a finding.
  void (*run)(ByteSpan bytes);
};

std::span<const FuzzTarget> FuzzTargets();
const FuzzTarget& FindFuzzTarget(std::string_view name);

void FuzzModel(ByteSpan bytes);
void FuzzConfig(ByteSpan bytes);
// JPEG, PNG, BMP, PNM, EXIF blocks and raw frames.
void FuzzPictures(ByteSpan bytes);
// .npy, .npz, .pb, WAV, tables, labels, recipes and exporters' metadata.
void FuzzDataFiles(ByteSpan bytes);

// Whether `action` ends without an Error.
template <typename Action>
bool IsAccepted(const Action& action) {
  try {
    action();
    return true;
  } catch (const Error&) {
    return false;
  }
}

// For what is wrong although nothing crashed.
[[noreturn]] void ReportFinding(const std::string& what);

}  // namespace edgeinfer
