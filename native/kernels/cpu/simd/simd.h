#pragma once
#include <cstdint>

// The single-threaded inner loops of the CPU kernels, on raw pointers. simd.cc is compiled once per
// instruction set, and get_kernel_table() selects the build for this CPU.
namespace buntai::kernels::simd {

// A read-only matrix view. Swapping the strides transposes it without a copy.
struct StridedMatrix {
  const float* data;
  int64_t row_stride;
  int64_t column_stride = 1;

  StridedMatrix get_submatrix(int64_t row, int64_t column) const {
    return {data + row * row_stride + column * column_stride, row_stride, column_stride};
  }
};

// out[row_count, column_count] = addend + left[row_count, depth] x right[depth, column_count]
struct MatmulArgs {
  int64_t row_count, column_count, depth;
  StridedMatrix left;
  const float* right;
  int64_t right_stride;
  float* out;
  int64_t out_stride;
  // Null for zeros, a bias with addend_stride 0, or `out` itself to accumulate.
  const float* addend = nullptr;
  int64_t addend_stride = 0;
};

// A packed matrix consists of blocks of `tile_columns` columns and at most this depth.
constexpr int64_t kBlockDepth = 512;
// The row stride of BlockMatmulArgs::left in bytes. The extra cache line prevents rows from mapping
// to the same cache set.
constexpr int64_t kRowBytes = kBlockDepth * sizeof(float) + 64;

// out[row_count, column_count] = addend + left[row_count, depth] x block[depth, column_count]
struct BlockMatmulArgs {
  int64_t row_count, column_count, depth;
  const char* left;  // From PackedFormat::pack_left.
  const char* block;
  // Prefetched during this multiplication.
  const char* next_block;
  float* out;
  int64_t out_stride;
  // As in MatmulArgs.
  const float* addend;
  int64_t addend_stride;
};

// An upper bound on the int8 quantization error of an activation row, relative to its L2 norm.
constexpr float kInt8RelativeError = 0.032;

// The kernels for blocks of one precision.
struct PackedFormat {
  int64_t (*get_block_bytes)(int64_t depth);
  // source: [depth, column_count]. Its row stride must be 1, unless the format supports training.
  void (*pack)(StridedMatrix source, int64_t depth, int64_t column_count, char* block);
  // Writes one column's `depth` values.
  void (*unpack)(const char* block, int64_t depth, int64_t column, float* out);
  // left: [row_count, depth]. Its column stride must be 1, unless the format supports training.
  void (*pack_left)(StridedMatrix left, int64_t row_count, int64_t depth, char* packed_left);
  void (*multiply)(const BlockMatmulArgs& args);
};

// A counter-based dropout mask: a function of the seed and the element index, so it is never
// stored.
struct DropoutMask {
  float rate = 0;
  uint32_t seed = 0;
};

// One attention head over one sequence. The queries are the last `query_count` positions of the
// keys.
struct AttentionHead {
  int64_t query_count, key_count, head_size;
  StridedMatrix query, key, value;
  float scale;
  bool is_causal;
  // Whether each query's result must be bit-identical to that of a call with this query alone.
  bool is_incremental;
  // Null, or [2 * max_distance + 1]: the relative position bias, indexed by the clamped distance
  // from the query to the key.
  const float* bias;
  int64_t max_distance;
  DropoutMask dropout;
};

// `query`, `key` and `value` have the row stride `stride` and are overwritten. `bias` is
// accumulated.
struct AttentionHeadGradients {
  StridedMatrix out;
  float *query, *key, *value, *bias;
  int64_t stride;
};

struct ScoredToken {
  int32_t id;
  float log_probability;
};

// Quantized logits: the error of logits[i] is less than error_bounds[i] * input_norm.
struct LogitEstimates {
  const float *logits, *error_bounds;
  float input_norm;
  // An id is a candidate for exact recomputation if its logit could exceed top_k_threshold, or if
  // its estimate exceeds estimate_threshold.
  float top_k_threshold, estimate_threshold;
};

// The activation x * sigmoid(x * (linear + cubic * x^2)): SiLU, or GELU in its tanh form.
struct SwishCoefficients {
  float linear, cubic;
};

// The target id. A fraction `label_smoothing` of its probability is distributed over the
// vocabulary.
struct SmoothedLabel {
  int32_t id;
  float label_smoothing;
};

struct KernelTable {
  // The size of the register tile of a matmul.
  int64_t tile_columns, tile_rows;
  // Indexed by core::Precision.
  PackedFormat formats[3];
  // out = residual + dropout(input), for elements in [begin, end). `residual` may be null.
  void (*dropout)(DropoutMask mask, const float* input, const float* residual, float* out,
                  int64_t begin, int64_t end);
  // `scratch` holds at least get_scratch_size(head) floats.
  void (*compute_attention)(const AttentionHead& head, float* out, int64_t out_stride,
                            float* scratch);
  void (*compute_attention_backward)(const AttentionHead& head,
                                     const AttentionHeadGradients& gradients, float* scratch);
  // Select the `k` largest logits in descending order; the lowest id wins a tie. select_top_logits
  // stores raw logits in ScoredToken::log_probability, and select_top_k their log-softmax.
  void (*select_top_logits)(const float* logits, int64_t vocabulary_size, ScoredToken* top_tokens,
                            int64_t k);
  void (*select_top_k)(const float* logits, int64_t vocabulary_size, ScoredToken* top_tokens,
                       int64_t k);
  // Returns the first candidate id >= `id`, or vocabulary_size if there is none.
  int64_t (*find_next_candidate)(const LogitEstimates& estimates, int64_t id,
                                 int64_t vocabulary_size);
  // The remaining kernels process one row.
  float (*dot)(const float* left, const float* right, int64_t row_size);
  void (*rms_norm)(const float* input, const float* weight, float epsilon, int64_t row_size,
                   float* out);
  // Accumulates into `grad_weight`.
  void (*rms_norm_backward)(const float* input, const float* weight, float epsilon,
                            int64_t row_size, const float* grad_output, float* grad_input,
                            float* grad_weight);
  // `input` holds `row_size` gates, followed by `row_size` values. out = activation(gate) * value.
  void (*gated_activation)(SwishCoefficients coefficients, const float* input, int64_t row_size,
                           float* out);
  void (*gated_activation_backward)(SwishCoefficients coefficients, const float* input,
                                    int64_t row_size, const float* grad_output, float* grad_input);
  // Returns the cross-entropy of one row of logits, and stores their logsumexp in `log_sum_exp`.
  float (*cross_entropy)(const float* logits, int64_t vocabulary_size, SmoothedLabel label,
                         float* log_sum_exp);
  void (*cross_entropy_backward)(const float* logits, int64_t vocabulary_size, SmoothedLabel label,
                                 float log_sum_exp, float grad_scale, float* grad_logits);
  // Whether the bfloat16 format uses dot-product instructions on two bfloat16 operands, which makes
  // it fast enough for training.
  bool has_bf16_dot = false;
};

constexpr int64_t get_scratch_size(const AttentionHead& head) {
  return (head.head_size + 3 * head.query_count) * head.key_count;
}

// Follows LibTorch's CPU dispatch, which ATEN_CPU_CAPABILITY can restrict.
const KernelTable& get_kernel_table();

}  // namespace buntai::kernels::simd
