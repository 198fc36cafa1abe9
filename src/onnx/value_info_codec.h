// ValueInfoProto to ValueInfo and back.
#pragma once

#include <onnx-ml.pb.h>

#include "graph/value_info.h"

namespace edgeinfer {

ValueInfo DecodeValueInfo(onnx::ValueInfoProto proto);
onnx::ValueInfoProto EncodeValueInfo(const ValueInfo& info);

}  // namespace edgeinfer
