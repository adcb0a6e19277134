#include "binding/bridge.h"

#include <string_view>

#include "core/out_of_memory.h"

namespace buntai::binding {

struct Bridge::JobCompletion {
  Napi::Promise::Deferred deferred;
  ResultConverter convert_result = {};
  std::exception_ptr exception = {};
};

namespace {

Napi::Value make_rejection(Napi::Env env, const std::exception_ptr& exception) {
  std::map<std::string, std::string> fields;
  try {
    std::rethrow_exception(exception);
  } catch (const core::Error& error) {
    fields = {{"code", error.code()}, {"message", error.what()}};
  } catch (const std::exception& error) {
    // LibTorch appends a C++ stack trace after the first line.
    const std::string_view message = error.what();
    fields = {{"code", core::is_out_of_memory(error) ? "OUT_OF_MEMORY" : "INTERNAL"},
              {"message", std::string(message.substr(0, message.find('\n')))}};
  } catch (...) {
    fields = {{"code", "INTERNAL"},
              {"message", "The addon threw an exception that is not a std::exception."}};
  }
  return to_js(env, fields);
}

}  // namespace

void Bridge::install(Napi::Env env, Napi::Object exports) {
  auto* bridge = new Bridge;
  env.SetInstanceData(bridge);
  bridge->completion_channel_ = decltype(completion_channel_)::New(env, "buntai", 0, 1, bridge);
  bridge->completion_channel_.Unref(env);
  // Cleanup hooks run in reverse order of registration, so the worker threads are joined before
  // Node closes completion_channel_.
  env.AddCleanupHook([bridge] { bridge->stop(); });
  exports.Set("shutdown",
              Napi::Function::New(env, [bridge](const Napi::CallbackInfo&) { bridge->stop(); }));
}

void Bridge::stop() {
  main_queue_.stop();
  background_queue_.stop();
}

Napi::Value Bridge::submit(Napi::Env env, Job job, QueueKind queue_kind) {
  auto* bridge = env.GetInstanceData<Bridge>();
  const auto deferred = Napi::Promise::Deferred::New(env);
  auto& queue =
      queue_kind == QueueKind::kBackground ? bridge->background_queue_ : bridge->main_queue_;
  auto cancellation = queue.submit(
      [bridge, deferred, job = std::move(job)](const core::CancellationToken& cancellation) {
        auto* completion = new JobCompletion{deferred};
        try {
          cancellation.throw_if_cancelled();
          completion->convert_result = job(cancellation);
        } catch (...) {
          completion->exception = std::current_exception();
        }
        if (bridge->completion_channel_.NonBlockingCall(completion) != napi_ok) delete completion;
      });
  if (bridge->pending_job_count_++ == 0) bridge->completion_channel_.Ref(env);

  auto promise = deferred.Promise();
  promise.Set("cancel", Napi::Function::New(env, [cancellation](const Napi::CallbackInfo&) {
                cancellation->cancel();
              }));
  return promise;
}

void Bridge::settle_promise(Napi::Env env, Napi::Function, Bridge* bridge,
                            JobCompletion* raw_completion) {
  const std::unique_ptr<JobCompletion> completion(raw_completion);
  if (env == nullptr) return;  // The environment is being torn down.
  if (--bridge->pending_job_count_ == 0) bridge->completion_channel_.Unref(env);
  try {
    try {
      if (completion->exception) std::rethrow_exception(completion->exception);
      completion->deferred.Resolve(completion->convert_result(env));
    } catch (...) {
      completion->deferred.Reject(make_rejection(env, std::current_exception()));
    }
  } catch (const Napi::Error&) {
    // Every call into JavaScript throws while a worker thread is terminating. Nothing awaits the
    // promise at that point.
  }
}

}  // namespace buntai::binding
