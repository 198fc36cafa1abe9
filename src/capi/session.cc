#include "runtime/session.h"

#include <unistd.h>

#include <optional>

#include "base/json.h"
#include "capi/bindings.h"
#include "capi/boundary.h"
#include "capi/tensors.h"

using namespace edgeinfer;
using namespace edgeinfer::capi;

struct ei_session {
  ei_session(const ei_model& model, int threads) : session(model.loaded, threads), bindings(session) {}

  Session session;
  Bindings bindings;
  std::optional<std::span<const Tensor* const>> results;
  Cancellation cancellation;
  ei_poll_function poll = nullptr;
  void* poll_context = nullptr;
  std::string trace;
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
  const std::string& name = session->session.outputs()[index].name;
  if (!result.defined()) refuse(fmt::format("output '{}' was skipped", name));
  if (!item) return result;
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

// Sets an input to what make(its info) gives.
template <typename Make>
void SetInput(ei_session* session, size_t index, const Make& make) {
  RequirePointer(session, "session");
  const auto set = [&] {
    const std::vector<InputInfo>& inputs = session->session.inputs();
    Require(index < inputs.size(), "there is no input {}; it has {}", index, inputs.size());
    session->bindings.SetInput(index, make(inputs[index]));
  };
  CheckingArguments([&] { InContext([&] { return session->session.source().name(); }, set); });
}

// With the names that ONNX Runtime's profiles have.
Json ChromeEvent(const TraceEvent& event, pid_t process, pid_t thread) {
  return Json::Object(
      {{"cat", "Node"},
       {"name", fmt::format("{}_kernel_time", event.name)},
       {"ph", "X"},
       {"ts", static_cast<double>(event.start) / 1000},
       {"dur", static_cast<double>(event.nanoseconds) / 1000},
       {"pid", process},
       {"tid", thread},
       {"args",
        Json::Object({{"op_name", event.op_type}, {"provider", "CPUExecutionProvider"}, {"kernel", event.kernel}})}});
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
    if (size > 0) RequirePointer(data, "data");
    const auto fields = ReadStruct<ei_tensor_info>(info, "ei_tensor_info");
    SetInput(session, index, [&](const InputInfo& input) {
      if (info == nullptr) return ei_value();
      const ByteSpan bytes(static_cast<const std::byte*>(data), size);
      return ei_value{CopyOfInput(input, fields, bytes, session->bindings.input_memory())};
    });
  });
}

ei_status ei_session_set_input_value(ei_session* session, size_t index, const ei_value* value) {
  return Guarded([&] {
    SetInput(session, index, [&](const InputInfo& input) {
      if (value == nullptr) return ei_value();
      CheckInput(input, value->tensor);
      return *value;
    });
  });
}

ei_status ei_session_set_output(ei_session* session, size_t index, uint32_t use, const ei_value* destination) {
  static_assert(EI_OUTPUT_SKIPPED == static_cast<int>(OutputUse::kSkipped) &&
                EI_OUTPUT_KEPT == static_cast<int>(OutputUse::kDetached));
  return Guarded([&] {
    RequirePointer(session, "session");
    const size_t count = session->session.outputs().size();
    RequireArgument(index < count, "{}: there is no output {}; it has {}", session->session.source().name(), index,
                    count);
    RequireArgument(use <= EI_OUTPUT_KEPT, "{} is not one of EI_OUTPUT_*", use);
    RequireArgument(destination == nullptr || (use == EI_OUTPUT_KEPT && ei_value_data(destination) != nullptr),
                    "a destination must be a tensor of numbers, and needs EI_OUTPUT_KEPT");
    session->results.reset();
    session->bindings.SetOutput(index, static_cast<OutputUse>(use), destination != nullptr ? *destination : ei_value());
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
    session->results = session->bindings.Run(session->cancellation);
  });
}

ei_status ei_session_output_info(const ei_session* session, size_t index, ei_tensor_info* info) {
  return DescribeResult(session, index, kWhole, info);
}

ei_status ei_session_read_output(const ei_session* session, size_t index, void* data, size_t capacity) {
  return ReadResult(session, index, kWhole, data, capacity);
}

ei_status ei_session_output_value(const ei_session* session, size_t index, ei_value** value) {
  return Guarded([&] {
    RequirePointer(value, "value");
    const Tensor& result = ResultOf(session, index, kWhole);
    HandOver(std::make_unique<ei_value>(session->bindings.Keep(index, result)), value);
  });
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

void ei_session_set_tracing(ei_session* session, int32_t on) {
  if (session != nullptr) session->session.SetTracing(on != 0);
}

const char* ei_session_trace(ei_session* session) {
  const ei_status status = Guarded([&] {
    RequirePointer(session, "session");
    const std::span<const TraceEvent> events = session->session.Trace();
    const pid_t process = getpid();
    const pid_t thread = gettid();
    session->trace =
        Json::Array(events.size(), [&](size_t i) { return ChromeEvent(events[i], process, thread); }).text();
  });
  return status == EI_OK ? session->trace.c_str() : nullptr;
}
