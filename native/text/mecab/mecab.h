#pragma once
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace MeCab {
class Model;
class Tagger;
}  // namespace MeCab

namespace buntai::text {

struct Morpheme {
  // Points into the parsed text.
  std::string_view surface;
  // IPAdic's comma-separated features; points into the dictionary. Empty for whitespace that MeCab
  // skips.
  std::string_view features;

  // IPAdic's 品詞, 品詞細分類1, 品詞細分類2, 活用型, 活用形, 原形 and 読み.
  enum FeatureIndex {
    kPartOfSpeech,
    kPosSubcategory1,
    kPosSubcategory2,
    kConjugationType = 4,
    kConjugationForm,
    kBaseForm,
    kReading
  };
  // Returns an empty view if `features` has no field at `index`.
  std::string_view get_feature(FeatureIndex index) const;
};

// A MeCab tagger. Its const methods are thread-safe.
class Mecab {
 public:
  // Throws DICTIONARY_UNUSABLE. It ignores mecabrc, so user dictionaries cannot affect
  // tokenization.
  explicit Mecab(const std::string& dictionary_directory);
  ~Mecab();

  static std::string get_version();
  int get_entry_count() const;

  // The surfaces of the result concatenate to `text`.
  std::vector<Morpheme> parse(std::string_view text) const;
  // Returns the surfaces separated by single spaces, like `mecab -Owakati`.
  std::string segment_with_spaces(std::string_view text) const;

 private:
  void parse_chunk(std::string_view chunk, std::vector<Morpheme>& morphemes) const;

  std::unique_ptr<MeCab::Model> model_;
  std::unique_ptr<MeCab::Tagger> tagger_;
};

}  // namespace buntai::text
