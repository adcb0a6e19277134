#pragma once
#include <napi.h>

#include <functional>
#include <memory>
#include <tuple>

#include "binding/convert.h"
#include "runtime/job_queue.h"

namespace buntai::binding {

// Selects the job queue. Jobs that run for many seconds use the background queue (kBackground),
// whose separate thread does not block the main queue (kMain). The caller must ensure that no other
// job accesses the same objects concurrently.
enum class QueueKind { kMain, kBackground };

// Runs jobs on the addon's worker threads and settles their promises on the JavaScript thread.
// There is one instance per addon and Node environment. It keeps the event loop alive only while a
// job is pending.
class Bridge {
 public:
  // Runs on the JavaScript thread and returns the promise's resolution value.
  using ResultConverter = std::function<Napi::Value(Napi::Env)>;
  using Job = std::function<ResultConverter(const core::CancellationToken&)>;

  // Also exports `shutdown()` for process.exit(), which does not run cleanup hooks.
  static void install(Napi::Env env, Napi::Object exports);
  // The promise has a `cancel()` method. It rejects with `{ code, message }`.
  static Napi::Value submit(Napi::Env env, Job job, QueueKind queue_kind);

 private:
  struct JobCompletion;
  static void settle_promise(Napi::Env env, Napi::Function, Bridge* bridge,
                             JobCompletion* completion);
  void stop();

  Napi::TypedThreadSafeFunction<Bridge, JobCompletion, settle_promise> completion_channel_;
  int pending_job_count_ = 0;  // JavaScript thread only.
  runtime::JobQueue main_queue_, background_queue_;
};

// Defines the asynchronous method `name` on `object`. Its arguments are converted to `Args`, and
// `body(cancellation, args...)` runs on the worker thread of `queue_kind`.
template <class... Args, class Body>
void define_method(Napi::Object object, const char* name, Body body,
                   QueueKind queue_kind = QueueKind::kMain) {
  auto callback = [body, queue_kind](const Napi::CallbackInfo& info) {
    auto args = [&]<size_t... Index>(std::index_sequence<Index...>) {
      return std::tuple<Args...>{from_js<Args>(info[Index])...};
    }
    (std::index_sequence_for<Args...>{});
    auto job = [body, args = std::move(args)](const core::CancellationToken& cancellation) {
      auto invoke_body = [&](const Args&... values) { return body(cancellation, values...); };
      if constexpr (std::is_void_v<decltype(std::apply(invoke_body, args))>) {
        std::apply(invoke_body, args);
        return Bridge::ResultConverter([](Napi::Env env) { return env.Undefined(); });
      } else {
        return Bridge::ResultConverter(
            [value = std::apply(invoke_body, args)](Napi::Env env) { return to_js(env, value); });
      }
    };
    return Bridge::submit(info.Env(), std::move(job), queue_kind);
  };
  object.Set(name, Napi::Function::New(object.Env(), callback, name));
}

// The noun that error messages use for a Handle<T>. Each addon specializes it for its handle types.
template <class T>
inline constexpr const char* kHandleName = nullptr;

// A native object referenced from JavaScript. It is accessed only on the worker thread, where jobs
// run in FIFO order, so dispose() runs after earlier calls and later calls throw DISPOSED.
template <class T>
class Handle {
 public:
  explicit Handle(std::shared_ptr<T> object)
      : shared_pointer_(std::make_shared<std::shared_ptr<T>>(std::move(object))) {}

  const std::shared_ptr<T>& get() const {
    static_assert(kHandleName<T> != nullptr);
    if (!*shared_pointer_) {
      throw core::Error("DISPOSED",
                        std::string("The ") + kHandleName<T> + " is disposed and cannot be used.");
    }
    return *shared_pointer_;
  }
  T* operator->() const { return get().get(); }
  void dispose() const { shared_pointer_->reset(); }

  // Stores this handle in `object`, so that JavaScript can pass `object` as an argument.
  void attach_to(Napi::Object object) const {
    auto finalize = [](Napi::Env, Handle* copy) { delete copy; };
    object.Set("handle", Napi::External<Handle>::New(object.Env(), new Handle(*this), finalize));
  }
  static Handle from_object(Napi::Value object) {
    return *object.As<Napi::Object>().Get("handle").As<Napi::External<Handle>>().Data();
  }

 private:
  std::shared_ptr<std::shared_ptr<T>> shared_pointer_;
};

}  // namespace buntai::binding
