#pragma once
#include <cmath>

#include "edit_model/statistics/counts.h"
#include "text/tokenizers/tokenizer.h"

namespace buntai::edit_model {

using text::kSourceStyle;
using text::kTargetStyle;

// Word n-gram statistics per style and tag n-gram statistics over both styles, from the training
// pairs and the unpaired text. It is a view of `counts`, which must outlive it.
class NgramStats {
 public:
  static constexpr size_t kMaxOrder = 4;

  explicit NgramStats(const Counts& counts)
      : counts_(counts),
        source_word_count_(counts[hash_combine(kSourceStyle, kTotalKey)] + 1),
        target_word_count_(counts[hash_combine(kTargetStyle, kTotalKey)] + 1) {}

  static void count_ngrams(Counts& counts, text::Style style, Words sentence);

  // Returns the count of the first kMaxOrder words of `phrase`, with the last of them lemmatized.
  float get_count(text::Style style, Words phrase) const {
    return counts_[hash_combine(style, hash_ngram(phrase))];
  }
  // Returns the smoothed log ratio of the phrase's relative frequency in the target style to that
  // in the source style.
  float get_log_frequency_ratio(Words phrase) const {
    const float scale = std::sqrt(target_word_count_ / source_word_count_);
    return std::log((get_count(kTargetStyle, phrase) / scale + kSmoothingCount) /
                    (get_count(kSourceStyle, phrase) * scale + kSmoothingCount));
  }
  // Whether a symbol or whitespace is so much more frequent in one style that pairs must insert or
  // delete it.
  bool is_style_marker(const Word& word) const;
  // Returns the excess count of `target_phrase` divided by the source-style count of
  // `source_phrase`: the fraction of the latter's occurrences that it could have replaced.
  float get_coverage(Words target_phrase, Words source_phrase) const {
    return std::max(get_excess_count(target_phrase), kSmoothingCount) /
           (get_count(kSourceStyle, source_phrase) + kSmoothingCount);
  }
  // Returns the excess count of `phrase` in standard deviations, assuming Poisson counts.
  float get_excess_z_score(Words phrase) const {
    const float scale = source_word_count_ / target_word_count_;
    return get_excess_count(phrase) / std::sqrt(get_count(kTargetStyle, phrase) * scale * scale +
                                                get_count(kSourceStyle, phrase) + 1);
  }
  // These return the smoothed pointwise mutual information of two adjacent words, and of their
  // tags.
  float get_pmi(const Word& left, const Word& right) const;
  float get_tag_pmi(const Word& left, const Word& right) const;
  float get_tag_count(const Word& word) const {
    return counts_[hash_combine(kTagKey, word.tag_hash)];
  }
  float get_tag_bigram_count(const Word& left, const Word& right) const {
    return counts_[hash_combine(kTagKey, left.tag_hash, right.tag_hash)];
  }

 private:
  // These are hashed into the keys of phrases.bin. kTagKey differs from every Style and CountType.
  static constexpr Hash kTotalKey = 0, kTagKey = 3;
  static constexpr float kSmoothingCount = 0.4f;

  static Hash hash_ngram(Words phrase) {
    return hash_phrase(phrase.first(std::min(phrase.size(), kMaxOrder)), /*lemmatize_last=*/true);
  }
  // Returns the target-style count, scaled to the size of the source-style corpus, minus the
  // source-style count.
  float get_excess_count(Words phrase) const {
    return get_count(kTargetStyle, phrase) * source_word_count_ / target_word_count_ -
           get_count(kSourceStyle, phrase);
  }
  float get_total_count(Words phrase) const {
    return get_count(kSourceStyle, phrase) + get_count(kTargetStyle, phrase);
  }
  float compute_pmi(float joint_count, float left_count, float right_count) const {
    return std::log(
        (joint_count + kSmoothingCount) /
        (left_count * right_count / (source_word_count_ + target_word_count_) + kSmoothingCount));
  }

  const Counts& counts_;
  float source_word_count_, target_word_count_;
};

}  // namespace buntai::edit_model
