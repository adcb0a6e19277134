#include "train/model_trainer.h"

#include <c10/util/ScopeExit.h>
#include <torch/csrc/autograd/autograd.h>

#include "core/out_of_memory.h"
#include "distributed/shard.h"
#include "train/losses.h"

namespace buntai::train {
namespace {

// Large offsets, so that adjacent seeds and ranks share no dropout masks.
constexpr uint32_t kSupervisedSeedOffset = 0, kCycleSeedOffset = 1u << 31,
                   kRankSeedStride = 0x9E3779B9;

std::vector<at::Tensor> clone_tensors(const std::vector<at::Tensor>& tensors) {
  std::vector<at::Tensor> copies;
  for (const auto& tensor : tensors) copies.push_back(tensor.detach().clone());
  return copies;
}

std::vector<float> copy_to_vector(const at::Tensor& tensor) {
  const auto contiguous = tensor.detach().cpu().contiguous();
  return {contiguous.const_data_ptr<float>(),
          contiguous.const_data_ptr<float>() + contiguous.numel()};
}

double get_token_fraction(const core::EncodedPairs& micro_batch, const core::EncodedPairs& batch) {
  return static_cast<double>(micro_batch.targets.get_token_count()) /
         batch.targets.get_token_count();
}

// Sums losses on their device, so that only get_total synchronizes.
class LossAccumulator {
 public:
  void add(const at::Tensor& mean_loss, const core::EncodedPairs& batch) {
    sum_ = at::add(mean_loss * batch.targets.get_token_count(), sum_);
    token_count_ += batch.targets.get_token_count();
  }
  at::Tensor get_mean(int64_t token_count) const {
    return sum_ / std::max<int64_t>(token_count, 1);
  }
  Loss get_total() const { return {sum_.item<double>(), token_count_}; }

 private:
  at::Tensor sum_ = at::zeros({}, at::kDouble);
  int64_t token_count_ = 0;
};

}  // namespace

ModelTrainer::ModelTrainer(std::shared_ptr<TrainableModel> model, const TrainerOptions& options)
    : model_(std::move(model)),
      options_(options),
      trainable_parameters_(model_->parameters(), options.lora_rank, options.seed),
      gradient_accumulator_(trainable_parameters_.tensors(),
                            model_->activate_device().use_aten_ops) {
  model_->graph_cache().clear();
  const auto make_optimizer = options.optimizer == "adafactor" ? make_adafactor : make_adamw;
  const OptimizerFactory factory = [&](auto weights) {
    return make_optimizer(std::move(weights), options.weight_decay);
  };
  const auto& weights = trainable_parameters_.tensors();
  optimizer_ = options.scale_parameter ? make_parameter_scaled_optimizer(weights, factory)
                                       : factory(weights);
  if (options.ema_decay > 0) ema_weights_ = clone_tensors(weights);
}

ModelTrainer::~ModelTrainer() { model_->graph_cache().clear(); }

kernels::ForwardContext ModelTrainer::make_context() const {
  auto context = model_->activate_device();
  context.use_bf16 = options_.use_bf16;
  return context;
}

kernels::ForwardContext ModelTrainer::make_training_context(uint32_t seed_offset) const {
  auto context = make_context();
  context.dropout = options_.dropout;
  std::seed_seq seeds{
      options_.seed + seed_offset + (process_group_ ? process_group_->rank() : 0) * kRankSeedStride,
      step_count_};
  context.rng.seed(seeds);
  if (context.use_aten_ops) {
    auto generator = at::globalContext().defaultGenerator(context.device);
    const std::lock_guard lock(generator.mutex());
    generator.set_current_seed(context.rng());
  }
  return context;
}

core::EncodedPairs ModelTrainer::get_local_shard(const core::EncodedPairs& batch) const {
  return process_group_ ? distributed::select_shard(batch, process_group_->rank(),
                                                    process_group_->world_size())
                        : batch;
}

void ModelTrainer::for_each_micro_batch(
    const core::EncodedPairs& batch, MicroBatchLimits limits,
    const std::function<void(const core::EncodedPairs&, int32_t)>& process_micro_batch,
    const std::function<void()>& roll_back) {
  limits.max_tokens = std::min(limits.max_tokens, max_tokens_after_oom_);
  int32_t first_row = 0;
  for (const auto& micro_batch : split_into_micro_batches(batch, limits)) {
    try {
      process_micro_batch(micro_batch, first_row);
      first_row += micro_batch.sources.size();
      continue;
    } catch (const std::exception& error) {
      if (!core::is_out_of_memory(error) || micro_batch.sources.size() == 1) throw;
    }
    max_tokens_after_oom_ =
        (micro_batch.sources.get_token_count() + micro_batch.targets.get_token_count()) / 2;
    model_->graph_cache().clear();
    roll_back();
    core::release_memory();
    return for_each_micro_batch(batch, limits, process_micro_batch, roll_back);
  }
}

Loss ModelTrainer::accumulate_cycle_gradients(Trainer& reverse_trainer,
                                              const core::CycleBatch& cycle,
                                              const CycleOptions& options) {
  auto& reverse = static_cast<ModelTrainer&>(reverse_trainer);
  auto context = reverse.make_training_context(kCycleSeedOffset);
  const auto roll_back_forward = gradient_accumulator_.begin_accumulation(),
             roll_back_reverse = reverse.gradient_accumulator_.begin_accumulation();
  LossAccumulator total_loss;
  auto process_micro_batch = [&](const core::EncodedPairs& backward_batch, int32_t first_row) {
    const int32_t row_count = backward_batch.sources.size();
    core::CycleBatch cycle_slice;
    cycle_slice.backward = backward_batch;
    cycle_slice.id_map = cycle.id_map;
    if (options.forward_gradient_scale > 0) {
      core::require(
          cycle.alignments.size() == cycle.backward.sources.size() &&
              cycle.forward.sources.size() == cycle.alignments.size(),
          "the forward pairs, backward pairs and alignments of a cycle to have equal sizes");
      cycle_slice.forward = cycle.forward.slice(first_row, row_count);
      cycle_slice.alignments = cycle.alignments.slice(first_row, row_count);
    }
    const auto loss = compute_cycle_loss(model_->network(), reverse.model_->network(), cycle_slice,
                                         options.forward_gradient_scale, context);
    torch::autograd::backward(
        {loss * (options.weight * get_token_fraction(backward_batch, cycle.backward))});
    total_loss.add(loss.detach(), backward_batch);
  };
  for_each_micro_batch(cycle.backward, {}, process_micro_batch, [&] {
    roll_back_forward();
    roll_back_reverse();
    total_loss = {};
  });
  return total_loss.get_total();
}

at::Tensor ModelTrainer::compute_gradients(const core::EncodedPairs& batch,
                                           const core::CancellationToken& cancellation,
                                           std::vector<at::Tensor>* logits) {
  auto context = make_training_context(kSupervisedSeedOffset);
  if (context.use_aten_ops) context.graph_cache = &model_->graph_cache();
  const auto roll_back = gradient_accumulator_.begin_accumulation();
  LossAccumulator total_loss;
  auto process_micro_batch = [&](const core::EncodedPairs& micro_batch, int32_t) {
    cancellation.throw_if_cancelled();
    auto batch_logits = compute_teacher_forced_logits(model_->network(), micro_batch, context);
    const auto loss =
        compute_token_loss(batch_logits, micro_batch.targets, context, options_.label_smoothing);
    if (logits) logits->push_back(batch_logits.detach());
    batch_logits.reset();
    total_loss.add(loss.detach(), micro_batch);
    torch::autograd::backward({loss * get_token_fraction(micro_batch, batch)});
  };
  for_each_micro_batch(get_local_shard(batch), options_.micro_batch_limits, process_micro_batch,
                       [&] {
                         roll_back();
                         total_loss = {};
                         if (logits) logits->clear();
                       });
  return total_loss.get_mean(batch.targets.get_token_count());
}

void ModelTrainer::apply_gradients(const std::vector<at::Tensor>& gradients, double learning_rate) {
  const at::NoGradGuard no_grad;
  std::optional<at::Tensor> gradient_divisor;
  if (options_.max_gradient_norm > 0) {
    const auto norm = at::stack(at::_foreach_norm(gradients)).norm();
    gradient_divisor = (norm / options_.max_gradient_norm).clamp_min(1);
  }
  optimizer_->step(gradients, gradient_divisor, learning_rate);
  ++step_count_;
  if (ema_weights_.empty()) return;
  // EMA warm-up: the decay starts low, so that the initial weights lose their influence quickly.
  const double decay = std::min(options_.ema_decay, (1.0 + step_count_) / (10.0 + step_count_));
  at::_foreach_lerp_(ema_weights_, trainable_parameters_.tensors(), 1 - decay);
}

Loss ModelTrainer::step(const std::vector<core::EncodedPairs>& batches,
                        const std::vector<double>& learning_rates,
                        const core::CancellationToken& cancellation) {
  trainable_parameters_.invalidate_packed();
  LossAccumulator total_loss;
  for (size_t index = 0; index < batches.size(); ++index) {
    const auto clear_guard = c10::make_scope_exit([this] { gradient_accumulator_.clear(); });
    const auto loss = compute_gradients(batches[index], cancellation);
    auto gradients = gradient_accumulator_.get_gradients();
    // Each rank's gradients are already weighted by its fraction of the batch's target tokens.
    if (process_group_) process_group_->all_reduce_gradients(gradients, cancellation);
    apply_gradients(gradients, learning_rates.at(index));
    total_loss.add(loss, batches[index]);
  }
  const auto local_loss = total_loss.get_total();
  return process_group_ ? Loss{process_group_->all_reduce_sum({local_loss.sum}, cancellation)[0],
                               local_loss.token_count}
                        : local_loss;
}

void ModelTrainer::swap_ema_weights() {
  for (size_t index = 0; index < ema_weights_.size(); ++index) {
    const auto& weight = trainable_parameters_.tensors()[index];
    const auto current = weight.variable_data();
    weight.set_data(ema_weights_[index]);
    ema_weights_[index] = current;
  }
}

Loss ModelTrainer::validate(const std::vector<core::EncodedPairs>& batches,
                            const core::CancellationToken& cancellation) {
  auto context = make_context();
  const at::NoGradGuard no_grad;
  swap_ema_weights();
  const auto restore_guard = c10::make_scope_exit([this] { swap_ema_weights(); });
  LossAccumulator total_loss;
  for (const auto& batch : batches) {
    auto process_micro_batch = [&](const core::EncodedPairs& micro_batch, int32_t) {
      cancellation.throw_if_cancelled();
      const auto batch_logits =
          compute_teacher_forced_logits(model_->network(), micro_batch, context);
      total_loss.add(compute_token_loss(batch_logits, micro_batch.targets, context), micro_batch);
    };
    for_each_micro_batch(get_local_shard(batch), options_.micro_batch_limits, process_micro_batch,
                         [&, previous_loss = total_loss] { total_loss = previous_loss; });
  }
  const auto local_loss = total_loss.get_total();
  if (!process_group_) return local_loss;
  const auto global_sums = process_group_->all_reduce_sum(
      {local_loss.sum, static_cast<double>(local_loss.token_count)}, cancellation);
  return {global_sums[0], static_cast<int64_t>(global_sums[1])};
}

void ModelTrainer::save_best_weights() {
  best_weights_.clear();
  const auto& weights = ema_weights_.empty() ? trainable_parameters_.tensors() : ema_weights_;
  try {
    best_weights_ = clone_tensors(weights);
  } catch (const std::exception& error) {
    if (!core::is_out_of_memory(error)) throw;
    // Captured graphs may hold all free memory. They are captured again on demand, with smaller
    // micro-batches if necessary.
    model_->graph_cache().clear();
    core::release_memory();
    best_weights_ = clone_tensors(weights);
  }
}

void ModelTrainer::restore_best_weights() {
  const at::NoGradGuard no_grad;
  at::_foreach_copy_(trainable_parameters_.tensors(), best_weights_);
  best_weights_.clear();
  trainable_parameters_.merge_adapters();
}

StepInspection ModelTrainer::inspect_step(const core::EncodedPairs& batch) {
  std::vector<at::Tensor> logits;
  const auto clear_guard = c10::make_scope_exit([this] { gradient_accumulator_.clear(); });
  const auto loss = compute_gradients(batch, core::CancellationToken(), &logits);
  const auto gradients = gradient_accumulator_.get_gradients();
  StepInspection inspection{loss.item<double>(), {}, {}};
  if (!logits.empty()) inspection.logits = copy_to_vector(at::cat(logits));
  for (size_t index = 0; index < gradients.size(); ++index) {
    inspection.gradients[trainable_parameters_.names()[index]] = copy_to_vector(gradients[index]);
  }
  return inspection;
}

}  // namespace buntai::train
