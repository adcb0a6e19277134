// Saving, loading and broadcasting of the state of ModelTrainer.
#include "train/model_trainer.h"
#include "weights/tensor_file.h"

namespace buntai::train {

std::map<std::string, at::Tensor> ModelTrainer::get_state(bool include_frozen) const {
  std::map<std::string, at::Tensor> tensors;
  const auto add_tensor = [&](const std::string& name, const at::Tensor& tensor) {
    tensors[name] = at::atleast_1d(tensor.detach());
  };
  for (const auto& [name, parameter] : model_->parameters()) {
    if (include_frozen) add_tensor(name, parameter.tensor);
  }
  const auto& names = trainable_parameters_.names();
  for (size_t index = 0; index < names.size(); ++index) {
    add_tensor(names[index], trainable_parameters_.tensors()[index]);
    if (!ema_weights_.empty()) add_tensor("average/" + names[index], ema_weights_[index]);
    if (!best_weights_.empty()) add_tensor("best/" + names[index], best_weights_[index]);
  }
  int index = 0;
  for (const auto& tensor : optimizer_->get_state())
    add_tensor(c10::str("optimizer/", index++), tensor);
  add_tensor("steps", at::scalar_tensor(static_cast<double>(step_count_), at::kFloat));
  return tensors;
}

std::vector<weights::TensorShape> ModelTrainer::get_state_shapes(bool include_frozen) const {
  std::vector<weights::TensorShape> shapes;
  for (const auto& [name, tensor] : get_state(include_frozen))
    shapes.push_back({name, tensor.sizes().vec()});
  return shapes;
}

void ModelTrainer::append_state(const std::string& path, bool include_frozen) const {
  model_->activate_device();
  for (const auto& [name, tensor] : get_state(include_frozen)) weights::append_tensor(path, tensor);
}

void ModelTrainer::load_state(const std::vector<weights::StoredTensor>& stored,
                              const core::CancellationToken& cancellation) {
  model_->activate_device();
  best_weights_.clear();
  if (std::ranges::any_of(stored,
                          [](const auto& entry) { return entry.name.starts_with("best/"); }))
    save_best_weights();
  const auto tensors = get_state(true);
  const auto weight_source = weights::make_file_weight_source(stored, cancellation);
  for (const auto& entry : stored) {
    if (!tensors.contains(entry.name)) {
      throw core::Error("CORRUPT_MODEL", entry.path + ": the tensor " + entry.name +
                                             " is not part of the model or its trainer state.");
    }
    const auto& tensor = tensors.at(entry.name);
    if (!process_group_ || process_group_->rank() == 0)
      tensor.copy_(weight_source(entry.name, tensor.sizes(), {0, tensor.size(0)}, {}));
    if (process_group_) process_group_->broadcast(tensor, cancellation);
  }
  step_count_ = tensors.at("steps").item<float>();
  invalidate_packed();
}

void ModelTrainer::set_process_group(std::shared_ptr<distributed::ProcessGroup> process_group,
                                     const core::CancellationToken& cancellation) {
  model_->activate_device();
  process_group_ =
      std::static_pointer_cast<distributed::C10dProcessGroup>(std::move(process_group));
  // The same seed may produce different initial weights on different CPU architectures.
  for (const auto& weight : trainable_parameters_.tensors())
    process_group_->broadcast(weight, cancellation);
  const at::NoGradGuard no_grad;
  if (!ema_weights_.empty()) at::_foreach_copy_(ema_weights_, trainable_parameters_.tensors());
  invalidate_packed();
}

void ModelTrainer::invalidate_packed() {
  trainable_parameters_.invalidate_packed();
  for (auto& [name, parameter] : model_->parameters()) parameter.invalidate_packed();
}

}  // namespace buntai::train
