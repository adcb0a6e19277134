#include <algorithm>
#include <map>

#include "decode/strategies.h"

namespace buntai::decode {
namespace {

using kernels::simd::ScoredToken;

struct Beam {
  Hypothesis hypothesis;
  // The decoder row whose KV cache holds all tokens of the hypothesis but the last.
  int32_t row;
};

struct Candidate {
  const Beam* parent;
  ScoredToken token;
  double get_log_probability() const {
    return parent->hypothesis.log_probability + token.log_probability;
  }
};

// The beam search state of one source.
class SourceBeamSearch {
 public:
  SourceBeamSearch(int32_t batch_index, int32_t max_length, const SearchOptions& options)
      : options_(options),
        first_row_(batch_index * options.beam_size),
        max_length_(max_length),
        active_beams_{{{options.return_log_probabilities}, first_row_}} {}

  const std::vector<Beam>& active_beams() const { return active_beams_; }
  std::vector<Hypothesis>& finished_hypotheses() { return finished_hypotheses_; }

  // continuations: the top tokens of each active beam, the same number per beam. Appends the
  // required row copies to `branches`.
  void advance_beams(std::span<const ScoredToken> continuations,
                     std::vector<core::BeamBranch>& branches) {
    const auto candidates = rank_candidates(continuations);
    std::vector<Beam> next_beams;
    for (int32_t rank = 0;
         rank < std::ssize(candidates) && std::ssize(next_beams) < options_.beam_size; ++rank) {
      Beam beam = *candidates[rank].parent;
      beam.hypothesis.append_token(candidates[rank].token);
      if (!beam.hypothesis.is_finished(max_length_)) {
        next_beams.push_back(std::move(beam));
      } else if (rank < options_.beam_size) {
        add_finished_hypothesis(std::move(beam.hypothesis));
      }
    }
    active_beams_ = std::move(next_beams);
    if (!can_improve()) active_beams_.clear();
    assign_rows(branches);
  }

 private:
  double compute_score(const Hypothesis& hypothesis) const {
    return hypothesis.compute_score(options_.length_penalty);
  }

  std::vector<Candidate> rank_candidates(std::span<const ScoredToken> continuations) const {
    const size_t continuations_per_beam = continuations.size() / active_beams_.size();
    std::vector<Candidate> candidates;
    for (size_t index = 0; index < continuations.size(); ++index) {
      if (std::isfinite(continuations[index].log_probability)) {
        candidates.push_back(
            {&active_beams_[index / continuations_per_beam], continuations[index]});
      }
    }
    std::ranges::stable_sort(candidates, std::greater(), &Candidate::get_log_probability);
    return candidates;
  }

  void add_finished_hypothesis(Hypothesis hypothesis) {
    const auto insert_position =
        std::ranges::find_if(finished_hypotheses_, [&](const Hypothesis& existing) {
          return compute_score(existing) < compute_score(hypothesis);
        });
    finished_hypotheses_.insert(insert_position, std::move(hypothesis));
    if (std::ssize(finished_hypotheses_) > options_.beam_size) finished_hypotheses_.pop_back();
  }

  // Scores the best active beam at its current length, although a longer one could score higher.
  bool can_improve() const {
    return active_beams_.empty() || std::ssize(finished_hypotheses_) < options_.beam_size ||
           compute_score(active_beams_.front().hypothesis) >
               compute_score(finished_hypotheses_.back());
  }

  // The first child of a beam reuses its parent's row, so only the other children need a copy of
  // the KV cache.
  void assign_rows(std::vector<core::BeamBranch>& branches) {
    std::vector<bool> is_row_used(options_.beam_size);
    std::vector<Beam*> siblings;
    for (Beam& beam : active_beams_) {
      if (is_row_used[beam.row - first_row_]) siblings.push_back(&beam);
      is_row_used[beam.row - first_row_] = true;
    }
    int32_t free_row = 0;
    for (Beam* beam : siblings) {
      while (is_row_used[free_row]) ++free_row;
      branches.push_back({beam->row, first_row_ + free_row++});
      beam->row = branches.back().to_row;
    }
  }

  const SearchOptions& options_;
  int32_t first_row_, max_length_;
  std::vector<Beam> active_beams_;               // By descending log-probability.
  std::vector<Hypothesis> finished_hypotheses_;  // By descending score.
};

class BeamSearch : public SearchStrategy {
 public:
  explicit BeamSearch(const SearchOptions& options) : options_(options) {}

  void add_source(int32_t batch_index, std::vector<int32_t>, int32_t max_length) override {
    searches_.try_emplace(batch_index, batch_index, max_length, options_);
  }

  std::vector<FinishedSource> run_step(const DecodeBatch& batch) override {
    std::vector<int32_t> rows;
    core::Sequences tokens;
    for (const auto& [batch_index, search] : searches_) {
      for (const Beam& beam : search.active_beams()) {
        rows.push_back(beam.row);
        tokens.push_back(std::array{beam.hypothesis.get_last_token()});
      }
    }
    // beam_size + 1 tokens per beam, so that beam_size remain if one of them is the EOS token.
    const auto top_tokens = batch.score_next_tokens(rows, tokens, options_.beam_size + 1);
    std::span remaining(top_tokens);
    std::vector<core::BeamBranch> branches;
    std::vector<FinishedSource> finished;
    for (auto& [batch_index, search] : searches_) {
      const size_t continuation_count =
          search.active_beams().size() * top_tokens.size() / rows.size();
      search.advance_beams(remaining.first(continuation_count), branches);
      remaining = remaining.subspan(continuation_count);
      if (search.active_beams().empty())
        finished.push_back({batch_index, std::move(search.finished_hypotheses())});
    }
    for (const auto& finished_source : finished) searches_.erase(finished_source.batch_index);
    batch.decoder_state.branch_rows(branches);
    return finished;
  }

 private:
  const SearchOptions& options_;
  std::map<int32_t, SourceBeamSearch> searches_;  // Keyed by batch index.
};

}  // namespace

std::unique_ptr<SearchStrategy> make_beam_search(const SearchOptions& options) {
  return std::make_unique<BeamSearch>(options);
}

}  // namespace buntai::decode
