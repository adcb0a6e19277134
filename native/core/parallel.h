#pragma once
#include <torch/csrc/stable/c/shim.h>

#include <algorithm>
#include <cstdint>
#include <exception>
#include <mutex>

#include "core/error.h"

namespace buntai::core {

// Partitions [0, count) among LibTorch's intra-op threads and calls `body(begin, end)`. Runs on the
// calling thread if `count` <= `grain_size` or if nested in another parallel loop. at::parallel_for
// would require linking a second OpenMP runtime beside LibTorch's.
void parallel_for(int64_t count, int64_t grain_size, auto body) {
  if (count <= std::max<int64_t>(grain_size, 1)) return body(0, count);
  std::exception_ptr exception;
  std::once_flag exception_flag;
  // LibTorch's C interface discards an exception's type and message, so capture it here.
  auto guarded_body = [&](int64_t begin, int64_t end) {
    try {
      body(begin, end);
    } catch (...) {
      std::call_once(exception_flag, [&] { exception = std::current_exception(); });
    }
  };
  auto callback = [](int64_t begin, int64_t end, void* context) {
    (*static_cast<decltype(guarded_body)*>(context))(begin, end);
  };
  require(torch_parallel_for(0, count, grain_size, callback, &guarded_body) == 0,
          "torch_parallel_for to return 0");
  if (exception) std::rethrow_exception(exception);
}

// Calls `visit(row)` for each row of `row_size` elements, in parallel if there are more than about
// kMinParallelElements in total.
void for_each_row(int64_t row_count, int64_t row_size, auto visit) {
  constexpr int64_t kMinParallelElements = 1 << 14;
  parallel_for(row_count, kMinParallelElements / row_size + 1, [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) visit(row);
  });
}

}  // namespace buntai::core
