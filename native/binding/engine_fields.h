#pragma once
#include "binding/convert.h"
#include "runtime/engine.h"

// Maps the members of the engine's structs to the property names in lib/native/engine-addon.ts.
namespace buntai::binding {

template <>
struct Fields<models::ModelDimensions> {
  static void visit(auto& value, auto&& field) {
    field("hiddenSize", value.hidden_size);
    field("headCount", value.head_count);
    field("feedForwardSize", value.feed_forward_size);
    field("encoderLayerCount", value.encoder_layer_count);
    field("decoderLayerCount", value.decoder_layer_count);
  }
};

template <>
struct Fields<models::TransformerConfig> {
  static void visit(auto& value, auto&& field) {
    Fields<models::ModelDimensions>::visit(value, field);
    field("family", value.family);
    field("sourceVocabularySize", value.source_vocabulary_size);
    field("targetVocabularySize", value.target_vocabulary_size);
  }
};

template <>
struct Fields<models::T5Config> {
  static void visit(auto& value, auto&& field) {
    Fields<models::ModelDimensions>::visit(value, field);
    field("vocabularySize", value.vocabulary_size);
    field("headSize", value.head_size);
    field("bucketCount", value.bucket_count);
    field("maxDistance", value.max_distance);
    field("normEpsilon", value.norm_epsilon);
    field("activation", value.activation);
    field("isGated", value.is_gated);
    field("tieWordEmbeddings", value.tie_word_embeddings);
    field("scaleDecoderOutput", value.scale_decoder_output);
  }
};

template <>
struct Convert<models::ModelConfig> {
  static models::ModelConfig from_js(Napi::Value value) {
    const auto family = binding::from_js<std::string>(value.As<Napi::Object>().Get("family"));
    if (family == "t5") return binding::from_js<models::T5Config>(value);
    return binding::from_js<models::TransformerConfig>(value);
  }
};

template <>
struct Convert<core::Precision> {
  static core::Precision from_js(Napi::Value value) {
    using enum core::Precision;
    static const std::map<std::string, core::Precision> precisions = {
        {"fp32", kFp32}, {"bf16", kBf16}, {"int8", kInt8}};
    return precisions.at(binding::from_js<std::string>(value));
  }
};

template <>
struct Fields<runtime::PeakPerformance> {
  static void visit(auto& value, auto&& field) {
    field("flops", value.flops);
    field("bytesPerSecond", value.bytes_per_second);
  }
};

template <>
struct Fields<core::DeviceConfig> {
  static void visit(auto& value, auto&& field) {
    field("device", value.device);
    field("threads", value.thread_count);
    field("useAtenOps", value.use_aten_ops);
  }
};

template <>
struct Fields<weights::TensorShape> {
  static void visit(auto& value, auto&& field) {
    field("name", value.name);
    field("shape", value.shape);
  }
};

template <>
struct Fields<weights::StoredTensor> {
  static void visit(auto& value, auto&& field) {
    Fields<weights::TensorShape>::visit(value, field);
    field("path", value.path);
    field("dtype", value.dtype);
    field("offset", value.offset);
    field("strides", value.strides);
  }
};

template <>
struct Fields<decode::SearchOptions> {
  static void visit(auto& value, auto&& field) {
    field("maxTokens", value.max_tokens);
    field("beams", value.beam_size);
    field("lengthPenalty", value.length_penalty);
    field("hypothesisCount", value.hypothesis_count);
    field("draft", value.use_drafting);
    field("returnLogProbabilities", value.return_log_probabilities);
    field("bannedIds", value.banned_ids);
  }
};

template <>
struct Fields<decode::DecodeResult> {
  static void visit(auto& value, auto&& field) {
    field("outputs", value.outputs);
    field("sourceIndices", value.source_indices);
    field("scores", value.scores);
    field("logProbabilities", value.log_probabilities);
    field("truncated", value.truncated);
  }
};

template <>
struct Fields<train::Loss> {
  static void visit(auto& value, auto&& field) {
    field("sum", value.sum);
    field("tokenCount", value.token_count);
  }
};

template <>
struct Fields<train::MicroBatchLimits> {
  static void visit(auto& value, auto&& field) {
    field("maxPairs", value.max_pairs);
    field("maxTokens", value.max_tokens);
  }
};

template <>
struct Fields<train::TrainerOptions> {
  static void visit(auto& value, auto&& field) {
    field("seed", value.seed);
    field("dropout", value.dropout);
    field("weightDecay", value.weight_decay);
    field("emaDecay", value.ema_decay);
    field("optimizer", value.optimizer);
    field("scaleParameter", value.scale_parameter);
    field("labelSmoothing", value.label_smoothing);
    field("maxGradientNorm", value.max_gradient_norm);
    field("loraRank", value.lora_rank);
    field("useBf16", value.use_bf16);
    field("microBatchLimits", value.micro_batch_limits);
  }
};

template <>
struct Fields<distributed::RendezvousConfig> {
  static void visit(auto& value, auto&& field) {
    field("rank", value.rank);
    field("worldSize", value.world_size);
    field("storePath", value.store_path);
    field("host", value.host);
    field("port", value.port);
    field("isStoreServer", value.is_store_server);
    field("isSingleHost", value.is_single_host);
    field("keyPrefix", value.key_prefix);
  }
};

template <>
struct Fields<train::CycleOptions> {
  static void visit(auto& value, auto&& field) {
    field("weight", value.weight);
    field("forwardGradientScale", value.forward_gradient_scale);
  }
};

template <>
struct Fields<train::StepInspection> {
  static void visit(auto& value, auto&& field) {
    field("loss", value.loss);
    field("logits", value.logits);
    field("gradients", value.gradients);
  }
};

template <>
struct Fields<runtime::EngineInfo> {
  static void visit(auto& value, auto&& field) {
    field("torchVersion", value.torch_version);
    field("cpuCapability", value.cpu_capability);
    field("matrixKernel", value.matrix_kernel);
    field("cudaDeviceCount", value.cuda_device_count);
    field("cudaError", value.cuda_error);
  }
};

}  // namespace buntai::binding
