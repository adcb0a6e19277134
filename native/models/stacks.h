#pragma once
#include "layers/encoded_batch.h"
#include "models/encoder_decoder.h"
#include "models/model_config.h"

namespace buntai::models {

// The encoder and decoder stacks, common to all model families.
struct EncoderDecoderStacks {
  EncoderDecoderStacks(const layers::ParameterScope& scope, const ModelDimensions& dimensions,
                       const layers::LayerConfig& layer, bool pre_norm,
                       std::optional<layers::RelativePositionConfig> relative_positions)
      : encoder(scope / "encoder",
                {layer, dimensions.encoder_layer_count, false, pre_norm, relative_positions}),
        decoder(scope / "decoder",
                {layer, dimensions.decoder_layer_count, true, pre_norm, relative_positions}) {}

  // The arguments are those of layers::EncodedBatch.
  layers::EncodedBatch encode(const core::Sequences& sources, const at::Tensor& embeddings,
                              std::span<const int32_t> cache_capacities,
                              kernels::ForwardContext& context) const {
    return {encoder, decoder, sources, embeddings, cache_capacities, context};
  }

  layers::Stack encoder, decoder;
};

// The layer configuration of nn.Transformer.
inline layers::LayerConfig make_torch_layer_config(const ModelDimensions& dimensions) {
  return {layers::LayerStyle::kTorch, dimensions.hidden_size, dimensions.head_count,
          dimensions.hidden_size / dimensions.head_count, dimensions.feed_forward_size};
}

inline at::Tensor add_embedding_deltas(const at::Tensor& embeddings,
                                       const at::Tensor& embedding_deltas) {
  return embedding_deltas.defined() ? embeddings + embedding_deltas : embeddings;
}

// The part of DecoderState that is common to all model families.
class StackDecoderState : public DecoderState {
 public:
  StackDecoderState(layers::EncodedBatch batch, kernels::ForwardContext& context)
      : batch_(std::move(batch)), context_(context) {}

  void branch_rows(std::span<const core::BeamBranch> branches) override {
    batch_.branch_rows(branches);
  }
  void rewind_row(int32_t row, int32_t token_count) override {
    batch_.rewind_row(row, token_count);
  }

 protected:
  layers::EncodedBatch batch_;
  kernels::ForwardContext& context_;
};

}  // namespace buntai::models
