#pragma once
#include "distributed/c10d_process_group.h"
#include "train/gradient_accumulator.h"
#include "train/optimizers/optimizer.h"
#include "train/trainable_model.h"
#include "train/trainable_parameters.h"
#include "train/trainer.h"

namespace buntai::train {

class ModelTrainer : public Trainer {
 public:
  ModelTrainer(std::shared_ptr<TrainableModel> model, const TrainerOptions& options);
  ~ModelTrainer() override;

  void set_process_group(std::shared_ptr<distributed::ProcessGroup> process_group,
                         const core::CancellationToken& cancellation) override;
  Loss accumulate_cycle_gradients(Trainer& reverse_trainer, const core::CycleBatch& cycle,
                                  const CycleOptions& options) override;
  Loss step(const std::vector<core::EncodedPairs>& batches,
            const std::vector<double>& learning_rates,
            const core::CancellationToken& cancellation) override;
  Loss validate(const std::vector<core::EncodedPairs>& batches,
                const core::CancellationToken& cancellation) override;
  void save_best_weights() override;
  void restore_best_weights() override;
  std::vector<weights::TensorShape> get_state_shapes(bool include_frozen) const override;
  void append_state(const std::string& path, bool include_frozen) const override;
  void load_state(const std::vector<weights::StoredTensor>& tensors,
                  const core::CancellationToken& cancellation) override;
  StepInspection inspect_step(const core::EncodedPairs& batch) override;

 private:
  kernels::ForwardContext make_context() const;
  // The dropout masks depend only on the seed, the rank, step_count_ and `seed_offset`.
  kernels::ForwardContext make_training_context(uint32_t seed_offset) const;
  core::EncodedPairs get_local_shard(const core::EncodedPairs& batch) const;
  // Calls `process_micro_batch(micro_batch, first_row)` for each micro-batch. After an
  // out-of-memory error, it calls `roll_back` and restarts with half the token count, a limit that
  // persists for later batches.
  void for_each_micro_batch(
      const core::EncodedPairs& batch, MicroBatchLimits limits,
      const std::function<void(const core::EncodedPairs&, int32_t)>& process_micro_batch,
      const std::function<void()>& roll_back);
  // Runs forward and backward, adding to any cycle gradients accumulated since the last step.
  // Returns this rank's contribution to the mean loss per target token. If `logits` is not null, it
  // receives the logits of each micro-batch.
  at::Tensor compute_gradients(const core::EncodedPairs& batch,
                               const core::CancellationToken& cancellation,
                               std::vector<at::Tensor>* logits = nullptr);
  void apply_gradients(const std::vector<at::Tensor>& gradients, double learning_rate);
  // Swaps the model's weights with ema_weights_. A no-op without EMA.
  void swap_ema_weights();
  // The tensors alias the trainer's state, except for "steps".
  std::map<std::string, at::Tensor> get_state(bool include_frozen) const;
  void invalidate_packed();

  std::shared_ptr<TrainableModel> model_;
  TrainerOptions options_;
  TrainableParameters trainable_parameters_;
  GradientAccumulator gradient_accumulator_;
  // The micro-batch token limit derived from out-of-memory errors.
  int32_t max_tokens_after_oom_ = INT32_MAX;
  std::vector<at::Tensor> ema_weights_, best_weights_;
  std::unique_ptr<Optimizer> optimizer_;
  // Null in single-process training.
  std::shared_ptr<distributed::C10dProcessGroup> process_group_;
  uint32_t step_count_ = 0;
};

}  // namespace buntai::train
