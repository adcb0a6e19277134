#pragma once
#include "core/cancellation.h"
#include "decode/decode_result.h"
#include "decode/drafting.h"
#include "decode/search_options.h"
#include "models/encoder_decoder.h"

namespace buntai::decode {

// A model whose weights are prepared for decoding, and its execution settings.
struct DecodingModel {
  models::EncoderDecoder& network;
  int64_t hidden_size;
  const kernels::ForwardContext& context;
  int32_t thread_count;
  AcceptanceStats& acceptance_stats;
};

// Runs greedy or beam search. A source's outputs do not depend on the other sources. After an
// out-of-memory error, it retries the unfinished sources with half the batch size.
DecodeResult search(const DecodingModel& model, const core::Sequences& sources,
                    const SearchOptions& options, const core::CancellationToken& cancellation);

}  // namespace buntai::decode
