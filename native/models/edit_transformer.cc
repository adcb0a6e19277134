#include "core/error.h"
#include "core/token_ids.h"
#include "edit_model/actions.h"
#include "layers/embedding.h"
#include "models/model_factory.h"
#include "models/stacks.h"

namespace buntai::models {
namespace {

// Embeddings are initialized small and multiplied by this scale, which raises their effective
// learning rate: a rare word receives few Adam updates.
constexpr double kEmbeddingScale = 8;
constexpr double kEmbeddingBound = 0.3 / kEmbeddingScale;

// Only relative positions, so the model generalizes to sentences longer than those in training.
constexpr layers::RelativePositionConfig kRelativePositions{.max_distance = 8};

// The per-token inputs of one decoder call, which do not depend on the network.
struct StepInputs {
  std::vector<int32_t> cursors;           // The source position of each step.
  std::vector<int32_t> previous_actions;  // The previous action, or its last subword.
  // [steps, kFirstInsertAction + 2]: the logit of each action below kFirstInsertAction, the logit
  // shared by all insertions, and the weight of the network's proposal scores.
  std::vector<float> prior_logits;
  // [steps, kMaxProposals, 2]: the first and last subword of each proposal.
  std::vector<int32_t> proposal_subwords;
};

class EditTransformer : public EncoderDecoder {
 public:
  // The LM head and the proposal query are zero-initialized, so an untrained model outputs the
  // prior logits.
  EditTransformer(const layers::ParameterScope& scope, const TransformerConfig& config)
      : config_(config),
        source_embedding_(scope / "source_embedding", config.source_vocabulary_size,
                          config.hidden_size, layers::make_uniform_initializer(kEmbeddingBound)),
        action_embedding_(scope / "action_embedding", config.target_vocabulary_size,
                          config.hidden_size, layers::make_uniform_initializer(kEmbeddingBound)),
        stacks_(scope, config, make_torch_layer_config(config), /*pre_norm=*/true,
                kRelativePositions),
        lm_head_(scope / "head", config.hidden_size, config.target_vocabulary_size,
                 layers::make_constant_initializer(0), layers::make_constant_initializer(0)),
        proposal_query_(scope / "proposal_query", config.hidden_size, config.hidden_size,
                        layers::make_constant_initializer(0)) {}

  const at::Tensor& get_source_embeddings() const override { return source_embedding_.weight(); }

  std::vector<int32_t> get_identity_output(std::span<const int32_t> source) const override {
    std::vector<int32_t> actions(source.size() / edit_model::kColumnCount, edit_model::kKeep);
    actions.back() = core::kEosId;
    return actions;
  }

  std::unique_ptr<DecoderState> encode(const core::Sequences& sources,
                                       std::span<const int32_t> cache_capacities,
                                       kernels::ForwardContext& context,
                                       const at::Tensor& embedding_deltas) override {
    return std::make_unique<EditDecoderState>(
        *this, sources,
        stacks_.encode(sources, embed(sources, context, embedding_deltas), cache_capacities,
                       context),
        context);
  }

 private:
  // Returns [source tokens, hidden_size].
  at::Tensor embed(const core::Sequences& sources, kernels::ForwardContext& context,
                   const at::Tensor& embedding_deltas = {}) const {
    core::require(sources.column_count == edit_model::kColumnCount,
                  "source tokens with all feature columns of the edit model");
    std::vector<int32_t> features;
    for (int32_t token = 0; token < sources.get_token_count(); ++token) {
      const auto values = sources.values.begin() + token * edit_model::kColumnCount;
      features.insert(features.end(), values, values + edit_model::kEmbeddingColumnCount);
    }
    const auto summed = source_embedding_.forward(features)
                            .view({sources.get_token_count(), -1, config_.hidden_size})
                            .sum(1);
    return kernels::dropout(add_embedding_deltas(summed, embedding_deltas) * kEmbeddingScale,
                            context);
  }

  class EditDecoderState : public StackDecoderState {
   public:
    EditDecoderState(EditTransformer& model, const core::Sequences& sources,
                     layers::EncodedBatch batch, kernels::ForwardContext& context)
        : StackDecoderState(std::move(batch), context),
          model_(model),
          source_features_(sources.values),
          cursors_(batch_.get_row_count()) {}

    void branch_rows(std::span<const core::BeamBranch> branches) override {
      StackDecoderState::branch_rows(branches);
      for (const auto [from_row, to_row] : branches) cursors_[to_row] = cursors_[from_row];
    }

    void replace_sources(std::span<const int32_t> batch_indices,
                         const core::Sequences& sources) override {
      batch_.replace_sources(batch_indices, sources, model_.embed(sources, context_));
      for (int32_t index = 0; index < sources.size(); ++index) {
        const int32_t offset = batch_.get_source_rows(batch_indices[index]).begin;
        std::ranges::copy(sources[index],
                          source_features_.begin() + offset * edit_model::kColumnCount);
      }
    }

    kernels::Logits forward(std::span<const int32_t> rows, const core::Sequences& tokens) override {
      StepInputs step_inputs;
      for (size_t index = 0; index < rows.size(); ++index) {
        cursors_[rows[index]].resize(batch_.get_position(rows[index]));
        for (const int32_t action : tokens[index]) apply_action(rows[index], action, step_inputs);
      }
      const auto embeddings =
          at::add(core::gather_rows(batch_.encoder_output(),
                                    core::make_index_tensor(step_inputs.cursors, context_.device)),
                  model_.action_embedding_.forward(step_inputs.previous_actions), kEmbeddingScale);
      const auto hidden = batch_.decode(rows, tokens, kernels::dropout(embeddings, context_));

      const int64_t step_count = hidden.size(0), hidden_size = hidden.size(1);
      const auto proposal_embeddings =
          model_.action_embedding_.forward(step_inputs.proposal_subwords)
              .view({step_count, edit_model::kMaxProposals, 2, hidden_size});
      const auto proposal_scores = (proposal_embeddings.sum(2) *
                                    model_.proposal_query_.forward(hidden, context_).unsqueeze(1))
                                       .sum(2);
      const auto prior_logits =
          core::copy_to_device(at::tensor(step_inputs.prior_logits), context_.device)
              .view({step_count, -1});
      // [0]: the actions before kFirstProposalAction. [1]: the proposals. [2]: the insertions.
      // [3], in prior_parts only: the network weight.
      const auto prior_parts = prior_logits.split_with_sizes(
          {edit_model::kFirstProposalAction, edit_model::kMaxProposals, 1, 1}, 1);
      const int64_t insertion_count =
          model_.config_.target_vocabulary_size - edit_model::kFirstInsertAction;
      const auto network_parts = model_.lm_head_.forward(hidden, context_)
                                     .split_with_sizes({edit_model::kFirstProposalAction,
                                                        edit_model::kMaxProposals, insertion_count},
                                                       1);
      // Add the network's kKeep logit, so that favoring kKeep over token-level edits does not
      // change the odds of a proposal against kKeep.
      const auto proposal_logits = prior_parts[1] +
                                   network_parts[0].narrow(1, edit_model::kKeep, 1) +
                                   (network_parts[1] + proposal_scores) * prior_parts[3];
      return {at::cat(
          {prior_parts[0] + network_parts[0], proposal_logits, prior_parts[2] + network_parts[2]},
          1)};
    }

   private:
    const int32_t* get_features(int32_t cursor) const {
      return &source_features_[cursor * edit_model::kColumnCount];
    }
    const int32_t* get_proposal(int32_t cursor, int32_t index) const {
      return get_features(cursor) + edit_model::kFirstProposal +
             index * edit_model::kProposalColumnCount;
    }

    // Advances the cursor of `row` by `action`, and appends the inputs of the next step.
    void apply_action(int32_t row, int32_t action, StepInputs& step_inputs) {
      const auto source_range = batch_.get_source_rows(batch_.get_source_index(row));
      const int32_t end_position = source_range.begin + source_range.count - 1;
      int32_t cursor = cursors_[row].empty() ? source_range.begin : cursors_[row].back();
      const bool is_token_edit = action == edit_model::kDelete || action == edit_model::kSkip ||
                                 action >= edit_model::kFirstInsertAction;
      if (action == edit_model::kKeep || action == edit_model::kDelete ||
          action == edit_model::kSkip) {
        // A draft may keep more subwords than remain. Verification rejects it at that token.
        if (cursor < end_position || !context_.is_decoding) ++cursor;
      } else if (action >= edit_model::kFirstProposalAction && !is_token_edit) {
        const int32_t* proposal = get_proposal(cursor, action - edit_model::kFirstProposalAction);
        cursor += proposal[edit_model::kSpanLength];
        action = proposal[edit_model::kLastSubword];
      }
      core::require(cursor <= end_position, "every action to leave the cursor within the source");
      cursors_[row].push_back(cursor);
      step_inputs.cursors.push_back(cursor);
      step_inputs.previous_actions.push_back(action);
      append_prior_logits(cursor, cursor == end_position, is_token_edit, step_inputs);
    }

    // Masks kEosId before the end of the source, and kDelete for subwords that are not removable,
    // so all other source content is preserved.
    void append_prior_logits(int32_t cursor, bool is_at_end, bool follows_token_edit,
                             StepInputs& step_inputs) const {
      auto decode_fixed_point = [](int32_t value) {
        return value == edit_model::kMaskedLogit
                   ? -INFINITY
                   : static_cast<float>(value) / edit_model::kFixedPointScale;
      };
      const int32_t* features = get_features(cursor);
      // Continuing a token-level edit has no penalty; otherwise edits would stop halfway.
      const float token_edit_logit =
          follows_token_edit ? 0 : decode_fixed_point(features[edit_model::kTokenEditLogit]);
      const size_t offset = step_inputs.prior_logits.size();
      step_inputs.prior_logits.resize(offset + edit_model::kFirstInsertAction + 2, -INFINITY);
      float* row_logits = &step_inputs.prior_logits[offset];
      row_logits[is_at_end ? core::kEosId : edit_model::kKeep] = 0;
      if (!is_at_end && !context_.is_decoding) row_logits[edit_model::kSkip] = token_edit_logit;
      if (features[edit_model::kRemovable]) row_logits[edit_model::kDelete] = token_edit_logit;
      // The total prior of all insertions equals that of a deletion, and is higher within an edit.
      const float vocabulary_size = model_.config_.target_vocabulary_size;
      row_logits[edit_model::kFirstInsertAction] =
          token_edit_logit -
          std::log(follows_token_edit ? std::sqrt(vocabulary_size) : vocabulary_size);
      row_logits[edit_model::kFirstInsertAction + 1] =
          decode_fixed_point(features[edit_model::kNetworkWeight]);
      for (int32_t index = 0; index < edit_model::kMaxProposals; ++index) {
        const int32_t* proposal = get_proposal(cursor, index);
        if (proposal[edit_model::kSpanLength] > 0)
          row_logits[edit_model::kFirstProposalAction + index] =
              decode_fixed_point(proposal[edit_model::kLogit]);
        step_inputs.proposal_subwords.insert(
            step_inputs.proposal_subwords.end(),
            {proposal[edit_model::kFirstSubword], proposal[edit_model::kLastSubword]});
      }
    }

    EditTransformer& model_;
    std::vector<int32_t> source_features_;  // Indexed like the encoder output.
    // For each row, the cursor after each action.
    std::vector<std::vector<int32_t>> cursors_;
  };

  TransformerConfig config_;
  layers::Embedding source_embedding_, action_embedding_;
  EncoderDecoderStacks stacks_;
  layers::Linear lm_head_, proposal_query_;
};

}  // namespace

std::unique_ptr<EncoderDecoder> make_edit_transformer(const layers::ParameterScope& scope,
                                                      const TransformerConfig& config) {
  return std::make_unique<EditTransformer>(scope, config);
}

}  // namespace buntai::models
