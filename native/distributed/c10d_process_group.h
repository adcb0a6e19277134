#pragma once
#include "core/torch.h"
#include "distributed/process_group.h"

namespace c10d {
class Work;
}

namespace buntai::distributed {

class ConnectionMonitor;

// A ProcessGroup over c10d, with tensor collectives. Tensors must be contiguous, on the rank's
// device, and of equal shape on all ranks; otherwise Gloo aborts the process.
class C10dProcessGroup : public ProcessGroup {
 public:
  C10dProcessGroup(const RendezvousConfig& rendezvous, at::Device device);
  ~C10dProcessGroup() override;

  bool is_connected() override;
  std::string get_backend_name() const override;
  std::vector<double> all_reduce_sum(std::vector<double> values,
                                     const core::CancellationToken& cancellation) override;
  std::vector<std::string> all_gather(const std::string& text,
                                      const core::CancellationToken& cancellation) override;

  int rank() const { return rank_; }
  int world_size() const { return world_size_; }
  // Broadcasts `tensor` from rank 0, in place.
  void broadcast(const at::Tensor& tensor, const core::CancellationToken& cancellation);
  // Replaces each gradient with its sum over all ranks. Small gradients are concatenated into
  // buckets and become views of them.
  void all_reduce_gradients(std::vector<at::Tensor>& gradients,
                            const core::CancellationToken& cancellation);

 private:
  void wait_for_device_work(c10d::Work& work, const core::CancellationToken& cancellation);

  int rank_, world_size_;
  std::shared_ptr<ConnectionMonitor> monitor_;
};

}  // namespace buntai::distributed
