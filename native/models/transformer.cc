#include "core/error.h"
#include "core/token_ids.h"
#include "layers/embedding.h"
#include "layers/sinusoidal_embedding.h"
#include "models/model_factory.h"
#include "models/stacks.h"

namespace buntai::models {
namespace {

// The "free" family uses pre-norm, and token embeddings initialized at the scale of the position
// embeddings. With nn.Transformer's defaults, the model learns to ignore a source that it cannot
// copy.
bool is_free_family(const TransformerConfig& config) { return config.family == "free"; }

auto make_embedding_initializer(const TransformerConfig& config, int64_t vocabulary_size) {
  return is_free_family(config)
             ? layers::make_uniform_initializer(std::sqrt(3.0 / config.hidden_size))
             : layers::make_xavier_initializer(vocabulary_size, config.hidden_size);
}

class Transformer : public EncoderDecoder {
 public:
  Transformer(const layers::ParameterScope& scope, const TransformerConfig& config)
      : target_vocabulary_size_(config.target_vocabulary_size),
        source_embedding_(scope / "source_embedding", config.source_vocabulary_size,
                          config.hidden_size,
                          make_embedding_initializer(config, config.source_vocabulary_size)),
        target_embedding_(scope / "target_embedding", config.target_vocabulary_size,
                          config.hidden_size,
                          make_embedding_initializer(config, config.target_vocabulary_size)),
        position_embedding_(config.hidden_size),
        stacks_(scope, config, make_torch_layer_config(config), /*pre_norm=*/is_free_family(config),
                /*relative_positions=*/{}),
        lm_head_(scope / "head", config.hidden_size, config.target_vocabulary_size) {}

  const at::Tensor& get_source_embeddings() const override { return source_embedding_.weight(); }

  // Source and target share one vocabulary.
  std::vector<int32_t> get_identity_output(std::span<const int32_t> source) const override {
    std::vector<int32_t> output;
    for (const int32_t id : source)
      output.push_back(id < target_vocabulary_size_ ? id : core::kUnknownId);
    return output;
  }

  std::unique_ptr<DecoderState> encode(const core::Sequences& sources,
                                       std::span<const int32_t> cache_capacities,
                                       kernels::ForwardContext& context,
                                       const at::Tensor& embedding_deltas) override {
    core::require(sources.column_count == 1, "source tokens with exactly one column");
    const auto embeddings = embed_sources(sources, context, embedding_deltas);
    return std::make_unique<TransformerDecoderState>(
        *this, stacks_.encode(sources, embeddings, cache_capacities, context), context);
  }

 private:
  class TransformerDecoderState : public StackDecoderState {
   public:
    TransformerDecoderState(Transformer& model, layers::EncodedBatch batch,
                            kernels::ForwardContext& context)
        : StackDecoderState(std::move(batch), context), model_(model) {}

    void replace_sources(std::span<const int32_t> batch_indices,
                         const core::Sequences& sources) override {
      batch_.replace_sources(batch_indices, sources, model_.embed_sources(sources, context_));
    }

    kernels::Logits forward(std::span<const int32_t> rows, const core::Sequences& tokens) override {
      auto get_first_position = [&](int32_t index) { return batch_.get_position(rows[index]); };
      const auto embeddings =
          model_.embed(model_.target_embedding_, tokens, get_first_position, context_);
      auto logits = model_.lm_head_.forward(batch_.decode(rows, tokens, embeddings), context_);
      if (context_.is_decoding) {
        // These ids have no surface form.
        for (const int32_t id : {core::kBosId, core::kUnknownId})
          logits.select(1, id).fill_(-INFINITY);
      }
      return {logits};
    }

   private:
    Transformer& model_;
  };

  at::Tensor embed_sources(const core::Sequences& sources, kernels::ForwardContext& context,
                           const at::Tensor& embedding_deltas = {}) {
    return embed(
        source_embedding_, sources, [](int32_t) { return 0; }, context, embedding_deltas);
  }

  // Returns [tokens, hidden_size]. `get_first_position(i)` is the position of the first token of
  // sequence i.
  at::Tensor embed(const layers::Embedding& embedding, const core::Sequences& tokens,
                   const std::function<int32_t(int32_t)>& get_first_position,
                   kernels::ForwardContext& context, const at::Tensor& embedding_deltas = {}) {
    std::vector<int32_t> positions;
    for (int32_t index = 0; index < tokens.size(); ++index) {
      for (int32_t token = 0; token < tokens.get_length(index); ++token) {
        positions.push_back(get_first_position(index) + token);
      }
    }
    const auto token_embeddings =
        add_embedding_deltas(embedding.forward(tokens.values), embedding_deltas);
    return kernels::dropout(at::add(position_embedding_.forward(positions, context.device),
                                    token_embeddings, std::sqrt(token_embeddings.size(1))),
                            context);
  }

  int32_t target_vocabulary_size_;
  layers::Embedding source_embedding_, target_embedding_;
  layers::SinusoidalEmbedding position_embedding_;
  EncoderDecoderStacks stacks_;
  layers::Linear lm_head_;
};

}  // namespace

std::unique_ptr<EncoderDecoder> make_transformer(const layers::ParameterScope& scope,
                                                 const TransformerConfig& config) {
  return std::make_unique<Transformer>(scope, config);
}

}  // namespace buntai::models
