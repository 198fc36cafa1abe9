#pragma once

#include <memory>
#include <vector>

#include "edgeinfer/edgeinfer.h"
#include "runtime/loaded_model.h"

struct ei_source {
  edgeinfer::ModelSource source;
};

struct ei_value {
  edgeinfer::Tensor tensor;
  bool is_borrowed = false;  // Its memory is the caller's, so it may be misaligned, and has no padding.
};

struct ei_port {
  const edgeinfer::ValueInfo* declared;
  const std::vector<std::string>* keys;  // Null for an input.
  ei_tensor_info info;
};

struct ei_model {
  std::shared_ptr<const edgeinfer::LoadedModel> loaded;
  std::vector<ei_port> inputs;
  std::vector<ei_port> outputs;
  std::string files;  // The property of that name.
};
