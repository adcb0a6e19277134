#include "edit_model/statistics/ngram_stats.h"

namespace buntai::edit_model {

void NgramStats::count_ngrams(Counts& counts, text::Style style, Words sentence) {
  std::vector<Word> padded;
  padded.reserve(sentence.size() + 2);
  padded.push_back(japanese::get_word_or_boundary(sentence, -1));
  padded.insert(padded.end(), sentence.begin(), sentence.end());
  padded.push_back(padded.front());
  counts.add(hash_combine(style, kTotalKey), static_cast<int32_t>(sentence.size()));
  for (Words suffix = padded; suffix.size() > 1; suffix = suffix.subspan(1)) {
    for (size_t order = 1; order <= std::min(kMaxOrder, suffix.size()); ++order)
      counts.add(hash_combine(style, hash_ngram(suffix.first(order))), 1);
    counts.add(hash_combine(kTagKey, suffix[0].tag_hash), 1);
    counts.add(hash_combine(kTagKey, suffix[0].tag_hash, suffix[1].tag_hash), 1);
  }
}

bool NgramStats::is_style_marker(const Word& word) const {
  const float source_count = get_count(kSourceStyle, {&word, 1});
  const float target_count = get_count(kTargetStyle, {&word, 1});
  return std::max(source_count, target_count) > 2 * std::min(source_count, target_count) + 2 &&
         std::abs(get_log_frequency_ratio({&word, 1})) > std::log(2.f);
}

float NgramStats::get_pmi(const Word& left, const Word& right) const {
  const Word bigram[] = {left, right};
  return compute_pmi(get_total_count(bigram), get_total_count({&left, 1}),
                     get_total_count({&right, 1}));
}

float NgramStats::get_tag_pmi(const Word& left, const Word& right) const {
  return compute_pmi(get_tag_bigram_count(left, right), get_tag_count(left), get_tag_count(right));
}

}  // namespace buntai::edit_model
