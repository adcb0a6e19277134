#include "edit_model/edit_processor.h"

#include "edit_model/cycle_encoder.h"
#include "edit_model/proposer/proposer_training.h"

namespace buntai::edit_model {
namespace {

Proposer load_proposer(text::SerializedVocabulary& serialized_vocabulary,
                       std::string_view serialized_counts) {
  const bool is_untrained =
      serialized_vocabulary["words"].empty() && serialized_vocabulary["weights"].empty();
  Proposer proposer{RuleTable(serialized_vocabulary), Counts(serialized_counts),
                    is_untrained ? Scorer() : Scorer(serialized_vocabulary["weights"])};
  proposer.cache_rule_counts();
  return proposer;
}

}  // namespace

EditProcessor::EditProcessor(std::shared_ptr<text::Mecab> mecab,
                             text::SerializedVocabulary serialized_vocabulary,
                             std::string_view serialized_counts)
    : mecab_(std::move(mecab)),
      vocabulary_(serialized_vocabulary),
      corpus_(*mecab_),
      proposer_(load_proposer(serialized_vocabulary, serialized_counts)) {}

void EditProcessor::add_training_pairs(text::Texts sources, text::Texts targets,
                                       const text::ParallelContext& parallel) {
  corpus_.add_pairs(sources, targets, parallel);
  for (size_t index = 0; index < sources.size(); ++index) {
    parallel.cancellation.throw_if_cancelled();
    const auto* pair = corpus_.find_pair(sources[index], targets[index]);
    vocabulary_.add_pair(pair->source, pair->target);
  }
}

void EditProcessor::fit_proposer(const text::ParallelContext& parallel) {
  proposer_ = train_proposer(corpus_, parallel);
}

text::SerializedVocabulary EditProcessor::serialize_vocabulary() const {
  auto serialized_vocabulary = vocabulary_.serialize();
  serialized_vocabulary["weights"] = proposer_.scorer.serialize_weights();
  proposer_.rule_table.serialize_into(serialized_vocabulary);
  return serialized_vocabulary;
}

core::CycleBatch EditProcessor::encode_cycle(text::Texts sources, const core::Sequences& outputs,
                                             const EditProcessor& reverse, float proposal_dropout,
                                             const core::CancellationToken& cancellation) const {
  const CycleEncoder encoder(*mecab_, {vocabulary_, proposer_, source_encoder_, action_decoder_},
                             {reverse.vocabulary_, reverse.target_encoder_});
  return encoder.encode_batch(sources, outputs, proposal_dropout, cancellation);
}

}  // namespace buntai::edit_model
