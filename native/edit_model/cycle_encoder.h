#pragma once
#include "core/cycle.h"
#include "edit_model/action_decoder.h"
#include "edit_model/target_encoder.h"

namespace buntai::edit_model {

// Builds batches for the cycle-consistency loss, in which a reverse model reconstructs each source
// from the forward model's output. The constructor takes the parts of both models.
class CycleEncoder {
 public:
  struct ForwardModel {
    const EditVocabulary& vocabulary;
    const Proposer& proposer;
    const SourceEncoder& source_encoder;
    const ActionDecoder& action_decoder;
  };
  struct ReverseModel {
    const EditVocabulary& vocabulary;
    const TargetEncoder& target_encoder;
  };

  CycleEncoder(const text::Mecab& mecab, ForwardModel forward, ReverseModel reverse)
      : mecab_(mecab), forward_(forward), reverse_(reverse) {}

  // `outputs` has the forward model's actions for each source, without EOS. `proposal_dropout`
  // applies to the pairs of the reverse model.
  core::CycleBatch encode_batch(text::Texts sources, const core::Sequences& outputs,
                                float proposal_dropout,
                                const core::CancellationToken& cancellation) const;

 private:
  void append_example(std::string_view source, std::span<const int32_t> actions,
                      float proposal_dropout, core::CycleBatch& batch) const;

  const text::Mecab& mecab_;
  ForwardModel forward_;
  ReverseModel reverse_;
};

}  // namespace buntai::edit_model
