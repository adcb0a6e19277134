#include <chrono>

#include "core/parallel.h"
#include "kernels/cpu/packed_matrix.h"
#include "runtime/engine.h"

namespace buntai::runtime {
namespace {

// Returns calls of `function` per second, from the fastest of kTrialCount trials.
double measure_peak_rate(auto function) {
  constexpr int kTrialCount = 7;
  std::chrono::duration<double> min_duration(INFINITY);
  for (int trial = 0; trial < kTrialCount; ++trial) {
    const auto start_time = std::chrono::steady_clock::now();
    function();
    min_duration = std::min<decltype(min_duration)>(min_duration,
                                                    std::chrono::steady_clock::now() - start_time);
  }
  return 1 / min_duration.count();
}

double measure_flops(int64_t thread_count) {
  constexpr int64_t kRows = 96, kDepth = 256, kColumns = 256, kRepeatCount = 200;
  const kernels::PackedMatrix matrix(at::ones({kDepth, kColumns}));
  const auto left = at::ones({kRows, kDepth});
  auto run_on_all_threads = [&] {
    core::parallel_for(thread_count, 1, [&](int64_t, int64_t) {
      for (int64_t repeat = 0; repeat < kRepeatCount; ++repeat) matrix.multiply(left);
    });
  };
  return 2. * kRows * kDepth * kColumns * kRepeatCount * thread_count *
         measure_peak_rate(run_on_all_threads);
}

double measure_bandwidth() {
  // 1 GiB, which exceeds any CPU cache.
  constexpr int64_t kDepth = 512, kColumns = 1 << 19, kSliceColumns = 1 << 10;
  kernels::PackedMatrix matrix(kDepth, kColumns, core::Precision::kFp32);
  const auto slice = at::ones({kSliceColumns, kDepth}).t();
  for (int64_t first_column = 0; first_column < kColumns; first_column += kSliceColumns)
    matrix.pack_columns(first_column, slice);
  const auto left = at::ones({1, kDepth});
  return sizeof(float) * kDepth * kColumns * measure_peak_rate([&] { matrix.multiply(left); });
}

}  // namespace

PeakPerformance measure_peak_performance(const core::DeviceConfig& device_config) {
  core::activate_device(device_config);
  const PeakPerformance performance{measure_flops(device_config.thread_count), measure_bandwidth()};
  core::release_memory();
  return performance;
}

}  // namespace buntai::runtime
