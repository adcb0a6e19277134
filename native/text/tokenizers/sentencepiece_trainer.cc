#include "text/tokenizers/sentencepiece_trainer.h"

#include <sentencepiece_trainer.h>
#include <unistd.h>

#include <cstdio>
#include <memory>
#include <utility>

#include "core/error.h"
#include "text/tokenizers/sentencepiece_seeds.h"
#include "text/unicode/utf8.h"

namespace sentencepiece {
struct TrainerComponents;  // Defined from 0.2.3.
}

namespace buntai::text {
namespace {

// `absl::Status` from 0.2.2, and `sentencepiece::util::Status` before.
using TrainerStatus = decltype(std::declval<sentencepiece::SentenceIterator>().status());

class VectorSentenceIterator : public sentencepiece::SentenceIterator {
 public:
  explicit VectorSentenceIterator(const std::vector<std::string>& sentences)
      : sentences_(sentences) {}

  bool done() const override { return index_ == sentences_.size(); }
  void Next() override { ++index_; }
  const std::string& value() const override { return sentences_[index_]; }
  TrainerStatus status() const override { return {}; }

 private:
  const std::vector<std::string>& sentences_;
  size_t index_ = 0;
};

// Makes standard input a `seed_sentencepieces_file`. The model records that file's path, which must
// therefore be constant; and the file is unlinked, so a killed trainer leaves no text on disk.
void redirect_stdin_to_seeds(const std::vector<std::string>& sentences) {
  constexpr size_t kMaxPieceCharacters = 16;  // The default of `max_sentencepiece_length`.
  const auto close_file = [](std::FILE* file) { std::fclose(file); };
  const std::unique_ptr<std::FILE, decltype(close_file)> file(std::tmpfile());
  core::require(file != nullptr, "a writable temporary directory");
  for (const auto& seed : find_seed_pieces(sentences, kMaxPieceCharacters)) {
    std::string piece(seed.text);
    replace_all(piece, " ", "▁");
    std::fprintf(file.get(), "%s\t%zu\n", piece.c_str(), seed.frequency);
  }
  core::require(std::fseek(file.get(), 0, SEEK_SET) == 0 && !std::ferror(file.get()) &&
                    dup2(fileno(file.get()), STDIN_FILENO) >= 0,
                "free space in the temporary directory");
}

// A template, so that the branch that this version of SentencePiece lacks is not instantiated.
template <typename Components = sentencepiece::TrainerComponents,
          typename Trainer = sentencepiece::SentencePieceTrainer>
TrainerStatus run_trainer(const std::vector<std::string>& sentences,
                          std::unordered_map<std::string, std::string> flags, std::string& model) {
  VectorSentenceIterator iterator(sentences);
  if constexpr (requires { sizeof(Components); }) {
    // 0.2.3 finds repeats in bytes and discards those that end inside a character. All kana start
    // with 0xE3, so its own seeds lack words such as ます and です.
    redirect_stdin_to_seeds(sentences);
    flags["seed_sentencepieces_file"] = "/dev/stdin";
    Components components;
    components.sentence_iterator = &iterator;
    return Trainer::Train(flags, components, &model);
  } else {
    return Trainer::Train(flags, &iterator, &model);
  }
}

}  // namespace

std::string train_sentencepiece_model(const std::vector<std::string>& sentences,
                                      const std::map<std::string, std::string>& flags) {
  std::string model;
  const auto status = run_trainer(sentences, {flags.begin(), flags.end()}, model);
  if (!status.ok()) throw core::Error("INTERNAL", std::string(status.message()));
  return model;
}

}  // namespace buntai::text
