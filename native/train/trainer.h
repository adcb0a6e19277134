#pragma once
#include <map>
#include <memory>

#include "core/cancellation.h"
#include "core/cycle.h"
#include "distributed/process_group.h"
#include "train/micro_batches.h"
#include "weights/tensor_shape.h"

// The tensor-free training interface that the binding uses. ModelTrainer implements it.
namespace buntai::train {

// Cross-entropy, summed over target tokens.
struct Loss {
  double sum = 0;
  int64_t token_count = 0;
};

struct TrainerOptions {
  uint32_t seed = 0;
  float dropout = 0;
  double weight_decay = 0;
  // Applied in training only, not in validation.
  double label_smoothing = 0;
  // If positive, validation and save_best_weights use an exponential moving average (EMA) of the
  // weights with this decay.
  double ema_decay = 0;
  // "adamw" or "adafactor".
  std::string optimizer = "adamw";
  // Multiplies each tensor's learning rate by its initial root mean square.
  bool scale_parameter = false;
  // If positive, gradients are clipped to this global L2 norm.
  double max_gradient_norm = 0;
  // If positive, only LoRA adapters of this rank are trained.
  int32_t lora_rank = 0;
  // See kernels::ForwardContext::use_bf16.
  bool use_bf16 = false;
  // A larger batch is split into micro-batches, with gradient accumulation.
  MicroBatchLimits micro_batch_limits;
};

struct CycleOptions {
  double weight = 1;
  // See compute_cycle_loss.
  double forward_gradient_scale = 1;
};

struct StepInspection {
  double loss = 0;
  std::vector<float> logits;
  std::map<std::string, std::vector<float>> gradients;
};

// Owns a model's optimizer state and best weights. The caller implements the learning rate schedule
// and early stopping.
class Trainer {
 public:
  virtual ~Trainer() = default;

  // Enables data parallelism and broadcasts the weights of rank 0. Every rank then passes the
  // global batches to `step` and `validate`, processes only its shard, and receives the global
  // loss.
  virtual void set_process_group(std::shared_ptr<distributed::ProcessGroup> process_group,
                                 const core::CancellationToken& cancellation) = 0;
  // Accumulates options.weight times the gradient of compute_cycle_loss for the next step of this
  // trainer and of `reverse_trainer`. Uses the dropout rate of `reverse_trainer`.
  virtual Loss accumulate_cycle_gradients(Trainer& reverse_trainer, const core::CycleBatch& cycle,
                                          const CycleOptions& options) = 0;
  // Runs one optimizer step per batch. A batch may be empty.
  virtual Loss step(const std::vector<core::EncodedPairs>& batches,
                    const std::vector<double>& learning_rates,
                    const core::CancellationToken& cancellation) = 0;
  virtual Loss validate(const std::vector<core::EncodedPairs>& batches,
                        const core::CancellationToken& cancellation) = 0;
  // Saves an in-memory copy of the weights that `validate` uses.
  virtual void save_best_weights() = 0;
  // Moves that copy into the model, and merges any LoRA adapters into its weights.
  virtual void restore_best_weights() = 0;
  // The state consists of the weights, their EMA, the best weights, the optimizer state and the
  // step count. `include_frozen` adds the weights that LoRA freezes.
  virtual std::vector<weights::TensorShape> get_state_shapes(bool include_frozen) const = 0;
  // Appends the state tensors to a file, in the order of get_state_shapes.
  virtual void append_state(const std::string& path, bool include_frozen) const = 0;
  // Loads the state, or only the weights, of a trainer with the same options and model shape. With
  // a process group, rank 0 reads the file and broadcasts the tensors.
  virtual void load_state(const std::vector<weights::StoredTensor>& tensors,
                          const core::CancellationToken& cancellation) = 0;
  // Returns the loss, logits and gradients of the next step without updating the weights, for
  // comparison with an oracle.
  virtual StepInspection inspect_step(const core::EncodedPairs& batch) = 0;
};

}  // namespace buntai::train
