#include "distributed/c10d_process_group.h"

#include "distributed/connection_monitor.h"

namespace buntai::distributed {
namespace {

// The default bucket size of PyTorch's DistributedDataParallel.
constexpr size_t kBucketBytes = 25 << 20;

}  // namespace

std::shared_ptr<ProcessGroup> init_process_group(const RendezvousConfig& rendezvous,
                                                 const core::DeviceConfig& device_config) {
  core::activate_device(device_config);
  return std::make_shared<C10dProcessGroup>(rendezvous, at::Device(device_config.device));
}

C10dProcessGroup::C10dProcessGroup(const RendezvousConfig& rendezvous, at::Device device)
    : rank_(rendezvous.rank),
      world_size_(rendezvous.world_size),
      monitor_(ConnectionMonitor::start(rendezvous, device)) {}

C10dProcessGroup::~C10dProcessGroup() { monitor_->close(); }

bool C10dProcessGroup::is_connected() { return monitor_->is_connected(); }

std::string C10dProcessGroup::get_backend_name() const {
  return monitor_->backends().device == monitor_->backends().host ? "gloo" : "nccl";
}

std::vector<double> C10dProcessGroup::all_reduce_sum(std::vector<double> values,
                                                     const core::CancellationToken& cancellation) {
  std::vector tensors{at::tensor(values, at::kDouble)};
  monitor_->wait_for_work(*monitor_->backends().host->allreduce(tensors), cancellation);
  std::copy_n(tensors[0].const_data_ptr<double>(), values.size(), values.begin());
  return values;
}

std::vector<std::string> C10dProcessGroup::all_gather(const std::string& text,
                                                      const core::CancellationToken& cancellation) {
  std::vector<double> lengths(world_size_);
  lengths[rank_] = text.size();
  lengths = all_reduce_sum(lengths, cancellation);
  const auto buffer_size = static_cast<int64_t>(std::ranges::max(lengths)) + 1;
  std::vector local_buffer{at::zeros({buffer_size}, at::kByte)};
  std::ranges::copy(text, local_buffer[0].data_ptr<uint8_t>());
  std::vector<std::vector<at::Tensor>> gathered{
      at::empty({world_size_, buffer_size}, at::kByte).unbind()};
  monitor_->wait_for_work(*monitor_->backends().host->allgather(gathered, local_buffer),
                          cancellation);
  std::vector<std::string> texts;
  for (int rank = 0; rank < world_size_; ++rank) {
    texts.emplace_back(static_cast<const char*>(gathered[0][rank].const_data_ptr()),
                       static_cast<size_t>(lengths[rank]));
  }
  return texts;
}

void C10dProcessGroup::wait_for_device_work(c10d::Work& work,
                                            const core::CancellationToken& cancellation) {
  const auto& backends = monitor_->backends();
  if (backends.device == backends.host) return monitor_->wait_for_work(work, cancellation);
  // With NCCL, wait() blocks only the CUDA stream, not the host.
  work.wait();
  monitor_->is_connected();  // Throws RANK_LOST if a heartbeat has failed.
}

void C10dProcessGroup::broadcast(const at::Tensor& tensor,
                                 const core::CancellationToken& cancellation) {
  std::vector tensors{tensor.detach()};
  // CPU tensors occur in GPU training too: Adafactor keeps its step count on the CPU.
  if (tensor.is_cpu())
    monitor_->wait_for_work(*monitor_->backends().host->broadcast(tensors), cancellation);
  else
    wait_for_device_work(*monitor_->backends().device->broadcast(tensors), cancellation);
}

void C10dProcessGroup::all_reduce_gradients(std::vector<at::Tensor>& gradients,
                                            const core::CancellationToken& cancellation) {
  std::vector<c10::intrusive_ptr<c10d::Work>> works;
  for (size_t begin = 0, end = 0; begin < gradients.size(); begin = end) {
    std::vector<at::Tensor> bucket_members;
    for (size_t bytes = 0; end < gradients.size(); ++end) {
      bytes += gradients[end].nbytes();
      if (bytes > kBucketBytes && end > begin) break;
      bucket_members.push_back(gradients[end].view(-1));
    }
    std::vector bucket{bucket_members.size() == 1 ? bucket_members[0] : at::cat(bucket_members)};
    // Asynchronous, so communication overlaps with filling the next bucket.
    works.push_back(monitor_->backends().device->allreduce(bucket));
    for (int64_t index = begin, offset = 0; index < static_cast<int64_t>(end); ++index) {
      auto& gradient = gradients[index];
      gradient = bucket[0].narrow(0, offset, gradient.numel()).view(gradient.sizes());
      offset += gradient.numel();
    }
  }
  for (const auto& work : works) wait_for_device_work(*work, cancellation);
}

}  // namespace buntai::distributed
