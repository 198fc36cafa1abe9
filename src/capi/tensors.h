// Tensors as the C API describes and stores them.
#pragma once

#include <cstddef>

#include "capi/handles.h"

namespace edgeinfer::capi {

ei_tensor_info DeclaredInfo(const InputInfo& input);
ei_tensor_info DeclaredInfo(const OutputInfo& output);
// Of `tensor`, which is a result for `output`, or an item of one.
ei_tensor_info ResultInfo(const OutputInfo& output, const Tensor& tensor);

// A tensor without memory. Fails unless the type is one that runs, and the rank and every size are known.
Tensor LayoutFromInfo(const ei_tensor_info& info);

// Fails unless `bytes` are exactly the elements of such a tensor.
void CheckElements(const Tensor& layout, ByteSpan bytes);
void CopyElementsIn(ByteSpan bytes, Tensor& tensor);
// Into a tensor of the same type and shape.
void CopyValue(const ei_value& value, Tensor& tensor);
// Fails, having written nothing, if they do not fit.
void CopyElementsOut(const Tensor& tensor, std::span<std::byte> room);

}  // namespace edgeinfer::capi
