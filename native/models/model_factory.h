#pragma once
#include "models/encoder_decoder.h"
#include "models/model_config.h"

namespace buntai::models {

// nn.Transformer with post-norm layers and no final norm, with untied embeddings and LM head.
std::unique_ptr<EncoderDecoder> make_transformer(const layers::ParameterScope& scope,
                                                 const TransformerConfig& config);

// A Transformer whose decoder moves a cursor over the source and emits edit actions: keep or delete
// the current subword, insert one before it, or accept a proposal. The text addon's edit model
// encodes its sources and targets.
std::unique_ptr<EncoderDecoder> make_edit_transformer(const layers::ParameterScope& scope,
                                                      const TransformerConfig& config);

// T5 1.0, T5 1.1 and mT5, matching transformers.
std::unique_ptr<EncoderDecoder> make_t5(const layers::ParameterScope& scope,
                                        const T5Config& config);

inline std::unique_ptr<EncoderDecoder> make_model(const layers::ParameterScope& scope,
                                                  const ModelConfig& config) {
  const auto* transformer = std::get_if<TransformerConfig>(&config);
  if (!transformer) return make_t5(scope, std::get<T5Config>(config));
  return transformer->family == "edit" ? make_edit_transformer(scope, *transformer)
                                       : make_transformer(scope, *transformer);
}

}  // namespace buntai::models
