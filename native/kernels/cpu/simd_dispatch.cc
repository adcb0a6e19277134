#include <ATen/Version.h>

#include "kernels/cpu/simd/simd.h"

#if defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>
#endif

namespace buntai::kernels::simd {

namespace DEFAULT {
extern const KernelTable kKernelTable;
}
namespace AVX2 {
extern const KernelTable kKernelTable;
}
namespace AVX512 {
extern const KernelTable kKernelTable;
}
namespace VNNI {
extern const KernelTable kKernelTable;
extern const PackedFormat kBf16DotFormat;
}  // namespace VNNI
namespace DOTPROD {
extern const KernelTable kKernelTable;
}

namespace {

KernelTable select_kernel_table() {
#if defined(__x86_64__)
  const std::string capability = at::get_cpu_capability();
  if (capability == "AVX2") return AVX2::kKernelTable;
  if (capability == "AVX512") {
    if (!__builtin_cpu_supports("avx512vnni")) return AVX512::kKernelTable;
    KernelTable table = VNNI::kKernelTable;
    // On Intel CPUs the fast bfloat16 path is AMX, which oneDNN uses.
    table.has_bf16_dot = __builtin_cpu_supports("avx512bf16") && __builtin_cpu_is("amd");
    if (table.has_bf16_dot) table.formats[1] = VNNI::kBf16DotFormat;
    return table;
  }
#elif defined(__aarch64__) && defined(__linux__)
  if (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) return DOTPROD::kKernelTable;
#endif
  return DEFAULT::kKernelTable;
}

}  // namespace

const KernelTable& get_kernel_table() {
  static const KernelTable table = select_kernel_table();
  return table;
}

}  // namespace buntai::kernels::simd
