#pragma once
#include <atomic>

#include "core/error.h"

namespace buntai::core {

// A cancellation flag. Any thread may set it; the job polls it between steps.
class CancellationToken {
 public:
  void cancel() { is_cancelled_ = true; }
  void throw_if_cancelled() const {
    if (is_cancelled_) throw Error("ABORTED", "The call was aborted.");
  }

 private:
  std::atomic<bool> is_cancelled_ = false;
};

}  // namespace buntai::core
