// The transformer stage: graph to graph, configured only by a checked ei_transform_config.
#pragma once

#include "graph/model.h"
#include "transforms/config.h"
#include "transforms/context.h"

namespace edgeinfer {

// Rewrites function calls and other tools' contrib operators as operators that we run. Every run needs this first,
// at any level. What has no such form is left for validation to report.
void ExpandForRun(Model& model);

// Applies the configured passes until none has anything left to do. The caller has overridden the free dimensions,
// and has made constants of the defaults that will not be overridden; the inputs that remain all stay.
void TransformForRun(Model& model, const TransformConfig& config);

// Overrides free dimensions, writes contrib operators as standard ones, applies the configured passes within what
// the model's opset allows, and updates the declared outputs and opsets.
void TransformForSaving(Model& model, const TransformConfig& config, TransformReport* report = nullptr);

}  // namespace edgeinfer
