// Compiled once per instruction set, which CPU_CAPABILITY names, like ATen's own kernels.
#include "kernels/cpu/simd/attention_head.h"
#include "kernels/cpu/simd/block_matmul.h"
#include "kernels/cpu/simd/row_ops.h"

#if defined(__AVX512BF16__)
#include "kernels/cpu/simd/bf16_dot_format.h"
#endif

namespace buntai::kernels::simd::CPU_CAPABILITY {

extern const KernelTable kKernelTable = {
    kTileVectors * kLaneCount,
    kTileRows,
    {kPackedFormat<Fp32Format>, kPackedFormat<Bf16Format>, kPackedFormat<Int8Format>},
    dropout,
    compute_attention,
    compute_attention_backward,
    select_top_logits,
    select_top_k,
    find_next_candidate,
    dot,
    rms_norm,
    rms_norm_backward,
    gated_activation,
    gated_activation_backward,
    cross_entropy,
    cross_entropy_backward};

#if defined(__AVX512BF16__)
extern const PackedFormat kBf16DotFormat = kPackedFormat<Bf16DotFormat>;
#endif

}  // namespace buntai::kernels::simd::CPU_CAPABILITY
