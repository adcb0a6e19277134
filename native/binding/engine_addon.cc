// The entry point of the engine addon. lib/native/engine-addon.ts declares its JavaScript API.
#include "binding/bridge.h"
#include "binding/engine_fields.h"

namespace buntai::binding {

template <>
inline constexpr const char* kHandleName<distributed::ProcessGroup> = "process group";
template <>
inline constexpr const char* kHandleName<train::Trainer> = "trainer";
template <>
inline constexpr const char* kHandleName<runtime::Model> = "model";

namespace {

using core::CancellationToken;
using BatchList = std::vector<core::EncodedPairs>;

template <class T>
Napi::Object make_disposable_object(Napi::Env env, const Handle<T>& self) {
  auto object = Napi::Object::New(env);
  define_method<>(object, "dispose", [self](const CancellationToken&) {
    self.dispose();
    core::release_memory();
  });
  return object;
}

}  // namespace

template <>
struct Convert<Handle<distributed::ProcessGroup>> {
  static Handle<distributed::ProcessGroup> from_js(Napi::Value value) {
    return Handle<distributed::ProcessGroup>::from_object(value);
  }
  static Napi::Value to_js(Napi::Env env, const Handle<distributed::ProcessGroup>& self) {
    auto object = make_disposable_object(env, self);
    self.attach_to(object);
    define_method<>(object, "isConnected",
                    [self](const CancellationToken&) { return self->is_connected(); });
    define_method<>(object, "getBackendName",
                    [self](const CancellationToken&) { return self->get_backend_name(); });
    define_method<std::vector<double>>(object, "allReduceSum",
                                       [self](const CancellationToken& cancellation, auto& values) {
                                         return self->all_reduce_sum(values, cancellation);
                                       });
    define_method<std::string>(object, "allGather",
                               [self](const CancellationToken& cancellation, auto& text) {
                                 return self->all_gather(text, cancellation);
                               });
    return object;
  }
};

template <>
struct Convert<Handle<train::Trainer>> {
  static Handle<train::Trainer> from_js(Napi::Value value) {
    return Handle<train::Trainer>::from_object(value);
  }
  static Napi::Value to_js(Napi::Env env, const Handle<train::Trainer>& self) {
    auto object = make_disposable_object(env, self);
    self.attach_to(object);
    define_method<Handle<distributed::ProcessGroup>>(
        object, "setProcessGroup",
        [self](const CancellationToken& cancellation, auto& process_group) {
          self->set_process_group(process_group.get(), cancellation);
        });
    define_method<Handle<train::Trainer>, core::CycleBatch, train::CycleOptions>(
        object, "accumulateCycleGradients",
        [self](const CancellationToken&, auto& reverse_trainer, auto& cycle, auto& options) {
          return self->accumulate_cycle_gradients(*reverse_trainer.get(), cycle, options);
        });
    define_method<BatchList, std::vector<double>>(
        object, "step",
        [self](const CancellationToken& cancellation, auto& batches, auto& learning_rates) {
          return self->step(batches, learning_rates, cancellation);
        });
    define_method<BatchList>(object, "validate",
                             [self](const CancellationToken& cancellation, auto& batches) {
                               return self->validate(batches, cancellation);
                             });
    define_method<>(object, "saveBestWeights",
                    [self](const CancellationToken&) { self->save_best_weights(); });
    define_method<>(object, "restoreBestWeights",
                    [self](const CancellationToken&) { self->restore_best_weights(); });
    define_method<bool>(object, "getStateShapes",
                        [self](const CancellationToken&, bool include_frozen) {
                          return self->get_state_shapes(include_frozen);
                        });
    define_method<std::string, bool>(
        object, "appendState",
        [self](const CancellationToken&, auto&... arguments) { self->append_state(arguments...); });
    define_method<std::vector<weights::StoredTensor>>(
        object, "loadState", [self](const CancellationToken& cancellation, auto& tensors) {
          self->load_state(tensors, cancellation);
        });
    define_method<core::EncodedPairs>(
        object, "inspectStep",
        [self](const CancellationToken&, auto& batch) { return self->inspect_step(batch); });
    return object;
  }
};

template <>
struct Convert<Handle<runtime::Model>> {
  static Napi::Value to_js(Napi::Env env, const Handle<runtime::Model>& self) {
    auto object = make_disposable_object(env, self);
    define_method<>(object, "getWeightShapes",
                    [self](const CancellationToken&) { return self->get_weight_shapes(); });
    define_method<std::string>(
        object, "appendWeights",
        [self](const CancellationToken&, auto& path) { self->append_weights(path); });
    define_method<core::Sequences, decode::SearchOptions>(
        object, "decode",
        [self](const CancellationToken& cancellation, auto& sources, auto& options) {
          return self->decode(sources, options, cancellation);
        });
    define_method<>(object, "getReplayCount",
                    [self](const CancellationToken&) { return self->get_replay_count(); });
    define_method<>(object, "supportsBf16",
                    [self](const CancellationToken&) { return self->supports_bf16(); });
    define_method<train::TrainerOptions>(object, "createTrainer",
                                         [self](const CancellationToken&, auto& options) {
                                           return Handle(self->create_trainer(options));
                                         });
    return object;
  }
};

static Napi::Object initialize_addon(Napi::Env env, Napi::Object exports) {
  Bridge::install(env, exports);
  define_method<>(exports, "getEngineInfo",
                  [](const CancellationToken&) { return runtime::get_engine_info(); });
  define_method<std::string>(
      exports, "isDeviceAvailable",
      [](const CancellationToken&, auto& name) { return core::is_device_available(name); });
  define_method<core::DeviceConfig>(exports, "measurePeakPerformance",
                                    [](const CancellationToken&, auto& device_config) {
                                      return runtime::measure_peak_performance(device_config);
                                    });
  define_method<models::ModelConfig, core::DeviceConfig, uint32_t>(
      exports, "createModel", [](const CancellationToken&, auto&... arguments) {
        return Handle(runtime::create_model(arguments...));
      });
  define_method<models::ModelConfig, core::DeviceConfig, std::vector<weights::StoredTensor>,
                std::optional<core::Precision>>(
      exports, "loadModel", [](const CancellationToken& cancellation, auto&... arguments) {
        return Handle(runtime::load_model(arguments..., cancellation));
      });
  define_method<distributed::RendezvousConfig, core::DeviceConfig>(
      exports, "initProcessGroup", [](const CancellationToken&, auto&... arguments) {
        return Handle(distributed::init_process_group(arguments...));
      });
  return exports;
}

NODE_API_MODULE(engine, initialize_addon)

}  // namespace buntai::binding
