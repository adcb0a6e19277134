#include "core/error.h"
#include "layers/embedding.h"
#include "models/model_factory.h"
#include "models/stacks.h"

namespace buntai::models {
namespace {

layers::LayerConfig make_t5_layer_config(const T5Config& config) {
  using enum kernels::Activation;
  static const std::map<std::string, kernels::Activation> activations = {
      {"relu", kRelu}, {"gelu", kGelu}, {"gelu-tanh", kGeluTanh}, {"silu", kSilu}};
  return {layers::LayerStyle::kT5,
          config.hidden_size,
          config.head_count,
          config.head_size,
          config.feed_forward_size,
          config.norm_epsilon,
          activations.at(config.activation),
          config.is_gated};
}

class T5 : public EncoderDecoder {
 public:
  T5(const layers::ParameterScope& scope, const T5Config& config)
      : embedding_(scope / "embedding", config.vocabulary_size, config.hidden_size,
                   layers::make_normal_initializer(1),
                   config.tie_word_embeddings ? kernels::WeightRole::kLmHead
                                              : kernels::WeightRole::kEmbedding),
        stacks_(scope, config, make_t5_layer_config(config), /*pre_norm=*/true,
                layers::RelativePositionConfig{config.max_distance, config.bucket_count}),
        output_scale_(config.scale_decoder_output ? 1 / std::sqrt(config.hidden_size) : 1),
        lm_head_(config.tie_word_embeddings
                     ? embedding_
                     : layers::Embedding(scope / "head", config.vocabulary_size, config.hidden_size,
                                         layers::make_normal_initializer(
                                             1 / (output_scale_ * std::sqrt(config.hidden_size))),
                                         kernels::WeightRole::kLmHead)) {}

  const at::Tensor& get_source_embeddings() const override { return embedding_.weight(); }

  std::vector<int32_t> get_identity_output(std::span<const int32_t> source) const override {
    return {source.begin(), source.end()};
  }

  std::unique_ptr<DecoderState> encode(const core::Sequences& sources,
                                       std::span<const int32_t> cache_capacities,
                                       kernels::ForwardContext& context,
                                       const at::Tensor& embedding_deltas) override {
    core::require(sources.column_count == 1, "source tokens with exactly one column");
    return std::make_unique<T5DecoderState>(
        *this,
        stacks_.encode(sources, embed(sources, context, embedding_deltas), cache_capacities,
                       context),
        context);
  }

 private:
  class T5DecoderState : public StackDecoderState {
   public:
    T5DecoderState(const T5& model, layers::EncodedBatch batch, kernels::ForwardContext& context)
        : StackDecoderState(std::move(batch), context), model_(model) {}

    void replace_sources(std::span<const int32_t> batch_indices,
                         const core::Sequences& sources) override {
      batch_.replace_sources(batch_indices, sources, model_.embed(sources, context_));
    }

    kernels::Logits forward(std::span<const int32_t> rows, const core::Sequences& tokens) override {
      const auto hidden = batch_.decode(rows, tokens, model_.embed(tokens, context_));
      return model_.lm_head_.compute_logits(hidden * model_.output_scale_, context_);
    }

   private:
    const T5& model_;
  };

  // Returns [tokens, hidden_size].
  at::Tensor embed(const core::Sequences& tokens, kernels::ForwardContext& context,
                   const at::Tensor& embedding_deltas = {}) const {
    return kernels::dropout(
        add_embedding_deltas(embedding_.forward(tokens.values), embedding_deltas), context);
  }

  layers::Embedding embedding_;
  EncoderDecoderStacks stacks_;
  double output_scale_;
  layers::Embedding lm_head_;
};

}  // namespace

std::unique_ptr<EncoderDecoder> make_t5(const layers::ParameterScope& scope,
                                        const T5Config& config) {
  return std::make_unique<T5>(scope, config);
}

}  // namespace buntai::models
