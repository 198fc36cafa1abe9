#include "runtime/session.h"

#include <optional>

#include "capi/boundary.h"
#include "capi/handles.h"
#include "capi/tensors.h"
#include "runtime/interpreter/buffer_pool.h"

using namespace edgeinfer;
using namespace edgeinfer::capi;

struct ei_session {
  ei_session(const ei_model& model, int threads) : session(model.loaded, threads), inputs(model.inputs.size()) {}

  Session session;
  // Kernels need alignment and padding, so inputs are copied. A result may be a view of one, and the pool does not
  // hand out its memory again while that lasts.
  BufferPool input_memory;
  std::vector<Tensor> inputs;
  std::optional<std::span<const Tensor* const>> results;
  Cancellation cancellation;
  ei_poll_function poll = nullptr;
  void* poll_context = nullptr;
};

namespace {

constexpr std::optional<size_t> kWhole;

const Tensor& ResultOf(const ei_session* session, size_t index, std::optional<size_t> item) {
  RequirePointer(session, "session");
  const ModelSource& source = session->session.source();
  const auto refuse = [&](const std::string& why) {
    throw StatusError(EI_INVALID_ARGUMENT, fmt::format("{}: {}", source.name(), why));
  };
  if (!session->results) refuse("there are no outputs until a run has succeeded");
  if (index >= session->results->size())
    refuse(fmt::format("there is no output {}; it has {}", index, session->results->size()));
  const Tensor& result = *(*session->results)[index];
  if (!item) return result;
  const std::string& name = session->session.outputs()[index].name;
  if (result.dtype() != DType::kSequence)
    refuse(fmt::format("output '{}' is not a sequence; read it with ei_session_read_output()", name));
  if (*item >= result.items().size())
    refuse(fmt::format("output '{}' has no item {}; it has {}", name, *item, result.items().size()));
  return result.items()[*item];
}

ei_status DescribeResult(const ei_session* session, size_t index, std::optional<size_t> item, void* info) {
  return Guarded([&] {
    const Tensor& result = ResultOf(session, index, item);
    WriteInfo(ResultInfo(session->session.outputs()[index], result), info);
  });
}

ei_status ReadResult(const ei_session* session, size_t index, std::optional<size_t> item, void* data, size_t capacity) {
  return Guarded([&] {
    const Tensor& result = ResultOf(session, index, item);
    if (capacity > 0) RequirePointer(data, "data");
    const auto where = [&] {
      return fmt::format("{}: output '{}'", session->session.source().name(), session->session.outputs()[index].name);
    };
    CheckingArguments([&] {
      InContext(where, [&] { CopyElementsOut(result, {static_cast<std::byte*>(data), capacity}); });
    });
  });
}

Tensor CopyOfInput(const InputInfo& input, const ei_tensor_info& info, ByteSpan bytes, BufferPool& memory) {
  const auto where = [&] { return fmt::format("input '{}'", input.name); };
  Tensor tensor = InContext(where, [&] { return LayoutFromInfo(info); });
  CheckInput(input, tensor);
  InContext(where, [&] {
    CheckElements(tensor, bytes);
    memory.Provide(tensor);
    CopyElementsIn(bytes, tensor);
  });
  return tensor;
}

}  // namespace

ei_status ei_session_create(const ei_model* model, const ei_session_options* options, ei_session** session) {
  return Guarded([&] {
    RequirePointer(model, "model");
    RequirePointer(session, "session");
    const uint32_t threads = ReadStruct<ei_session_options>(options, "ei_session_options").threads;
    RequireArgument(threads <= kMostThreads, "ei_session_options: {} threads are more than the limit of {}", threads,
                    kMostThreads);
    HandOver(std::make_unique<ei_session>(*model, static_cast<int>(threads)), session);
  });
}

void ei_session_free(ei_session* session) { delete session; }

ei_status ei_session_set_input(ei_session* session, size_t index, const ei_tensor_info* info, const void* data,
                               size_t size) {
  return Guarded([&] {
    RequirePointer(session, "session");
    if (size > 0) RequirePointer(data, "data");
    const auto fields = ReadStruct<ei_tensor_info>(info, "ei_tensor_info");
    const auto set = [&] {
      Require(index < session->inputs.size(), "there is no input {}; it has {}", index, session->inputs.size());
      const ByteSpan bytes(static_cast<const std::byte*>(data), size);
      session->inputs[index] = info != nullptr
                                   ? CopyOfInput(session->session.inputs()[index], fields, bytes, session->input_memory)
                                   : Tensor();
    };
    CheckingArguments([&] { InContext([&] { return session->session.source().name(); }, set); });
  });
}

ei_status ei_session_run(ei_session* session, const ei_run_options* options) {
  return Guarded([&] {
    RequirePointer(session, "session");
    session->results.reset();
    session->cancellation.SetTimeout(ReadStruct<ei_run_options>(options, "ei_run_options").timeout_ms / 1000.0);
    std::function<bool()> poll;
    if (session->poll != nullptr) poll = [session] { return session->poll(session->poll_context) != 0; };
    session->cancellation.SetPoll(std::move(poll));
    try {
      session->results = session->session.Run(session->inputs, &session->cancellation);
    } catch (const OutOfMemory&) {
      session->input_memory = {};  // So that an input that was too large is freed once it is replaced.
      throw;
    }
  });
}

ei_status ei_session_output_info(const ei_session* session, size_t index, ei_tensor_info* info) {
  return DescribeResult(session, index, kWhole, info);
}

ei_status ei_session_read_output(const ei_session* session, size_t index, void* data, size_t capacity) {
  return ReadResult(session, index, kWhole, data, capacity);
}

ei_status ei_session_item_info(const ei_session* session, size_t index, size_t item, ei_tensor_info* info) {
  return DescribeResult(session, index, item, info);
}

ei_status ei_session_read_item(const ei_session* session, size_t index, size_t item, void* data, size_t capacity) {
  return ReadResult(session, index, item, data, capacity);
}

void ei_session_cancel(ei_session* session) {
  if (session != nullptr) session->cancellation.Cancel();
}

void ei_session_resume(ei_session* session) {
  if (session != nullptr) session->cancellation.Resume();
}

void ei_session_set_poll(ei_session* session, ei_poll_function poll, void* context) {
  if (session == nullptr) return;
  session->poll = poll;
  session->poll_context = context;
}
