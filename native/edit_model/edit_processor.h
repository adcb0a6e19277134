#pragma once
#include <memory>

#include "core/cycle.h"
#include "edit_model/action_decoder.h"
#include "edit_model/actions.h"
#include "edit_model/source_encoder.h"
#include "edit_model/target_encoder.h"

namespace buntai::edit_model {

// The text processing of the edit model, which represents a target as actions over its source: keep
// a subword, accept a proposed edit, delete a subword or insert one. Kept subwords are copied from
// the source, so they need not be in any vocabulary. This class owns the model's vocabulary,
// corpus and proposer, and delegates encoding and decoding.
class EditProcessor : public text::Tokenizer {
 public:
  // `serialized_counts` is the result of serialize_counts(). Throws CORRUPT_MODEL.
  EditProcessor(std::shared_ptr<text::Mecab> mecab,
                text::SerializedVocabulary serialized_vocabulary,
                std::string_view serialized_counts);
  // The encoders and the decoder refer to the other members.
  EditProcessor(const EditProcessor&) = delete;

  void add_training_pairs(text::Texts sources, text::Texts targets,
                          const text::ParallelContext& parallel) override;
  void add_unpaired_text(text::Style style, text::Texts texts,
                         const text::ParallelContext& parallel) override {
    corpus_.add_unpaired_text(style, texts, parallel);
  }
  // Adds pairs for the proposer only. No id changes, so it may be called after the network is
  // trained.
  void add_proposer_pairs(text::Texts sources, text::Texts targets,
                          const text::ParallelContext& parallel) {
    corpus_.add_pairs(sources, targets, parallel);
  }
  void fit_proposer(const text::ParallelContext& parallel) override;
  // Frees the training pairs and the unpaired text. Call it after the last fit_proposer.
  void release_corpus() { corpus_ = TrainingCorpus(*mecab_); }
  void set_calibration(EditCalibration calibration) { calibration_ = calibration; }

  text::SerializedVocabulary serialize_vocabulary() const override;
  // Returns the contents of phrases.bin.
  std::string serialize_counts() const { return proposer_.counts.serialize(); }
  int32_t get_source_vocabulary_size() const override { return vocabulary_.get_source_size(); }
  int32_t get_target_vocabulary_size() const override { return vocabulary_.get_target_size(); }
  int32_t get_source_column_count() const override { return kColumnCount; }

  std::vector<int32_t> encode_source(std::string_view source) const override {
    return source_encoder_.encode_source(source, calibration_);
  }
  text::EncodedPair encode_pair(std::string_view source, std::string_view target,
                                float proposal_dropout) const override {
    return target_encoder_.encode_pair(source, target,
                                       should_drop_proposals(source, target, proposal_dropout));
  }
  text::EditedText decode_with_edits(std::string_view source,
                                     std::span<const int32_t> output) const override {
    return action_decoder_.decode_with_edits(source, output);
  }
  // See CycleEncoder::encode_batch. This is the forward model.
  core::CycleBatch encode_cycle(text::Texts sources, const core::Sequences& outputs,
                                const EditProcessor& reverse, float proposal_dropout,
                                const core::CancellationToken& cancellation) const;

 private:
  std::shared_ptr<text::Mecab> mecab_;
  EditVocabulary vocabulary_;
  TrainingCorpus corpus_;
  Proposer proposer_;
  EditCalibration calibration_;
  SourceEncoder source_encoder_{*mecab_, vocabulary_, proposer_};
  TargetEncoder target_encoder_{*mecab_, vocabulary_, corpus_, proposer_, source_encoder_};
  ActionDecoder action_decoder_{*mecab_, vocabulary_, proposer_};
};

}  // namespace buntai::edit_model
