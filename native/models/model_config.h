#pragma once
#include <cstdint>
#include <string>
#include <variant>

// Validated in lib/model/architecture.ts.
namespace buntai::models {

struct ModelDimensions {
  int64_t hidden_size = 0, head_count = 0, feed_forward_size = 0, encoder_layer_count = 0,
          decoder_layer_count = 0;
};

struct TransformerConfig : ModelDimensions {
  // "transformer", "free" or "edit".
  std::string family;
  int64_t source_vocabulary_size = 0, target_vocabulary_size = 0;
};

struct T5Config : ModelDimensions {
  int64_t vocabulary_size = 0, head_size = 0, bucket_count = 0, max_distance = 0;
  float norm_epsilon = 0;
  // "relu", "gelu", "gelu-tanh" or "silu".
  std::string activation;
  bool is_gated = false;
  // Whether the LM head shares the embedding matrix.
  bool tie_word_embeddings = false;
  // Whether the decoder output is divided by sqrt(hidden_size) before the LM head.
  bool scale_decoder_output = false;
};

using ModelConfig = std::variant<TransformerConfig, T5Config>;

}  // namespace buntai::models
