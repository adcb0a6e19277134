#include "text/mecab/mecab.h"

#include <mecab.h>
#include <strings.h>

#include <algorithm>

#include "core/error.h"
#include "text/mecab/dictionary_check.h"
#include "text/unicode/utf8.h"

namespace buntai::text {
namespace {

// Text is parsed in chunks because MeCab drops everything after 65,536 consecutive spaces, and
// takes quadratic time on a run of characters of one script.
constexpr size_t kMaxChunkBytes = 16384;
// The chunk size if kMaxChunkBytes contain no delimiter, which does not occur in natural text.
constexpr size_t kFallbackChunkBytes = 1024;

// The first chunk ends after a full stop or a space, where splitting does not change tokenization.
size_t get_first_chunk_length(std::string_view text) {
  if (text.size() <= kMaxChunkBytes) return text.size();
  for (const std::string_view delimiter : {"。", " "}) {
    const size_t offset = text.substr(0, kMaxChunkBytes).rfind(delimiter);
    if (offset != text.npos) return offset + delimiter.size();
  }
  return find_character_start(text, kFallbackChunkBytes);
}

[[noreturn]] void throw_dictionary_error(const std::string& directory, const std::string& cause) {
  throw core::Error("DICTIONARY_UNUSABLE",
                    directory + ": " + cause +
                        ". Run `buntai setup`, or set BUNTAI_MECAB_DICTIONARY to the directory of "
                        "a UTF-8 IPAdic.");
}

}  // namespace

std::string_view Morpheme::get_feature(FeatureIndex index) const {
  // Fields are a few bytes long, so a plain loop is faster than calling memchr.
  auto begin = features.begin();
  for (int comma_count = 0; comma_count < index && begin != features.end();)
    comma_count += *begin++ == ',';
  return {begin, std::find(begin, features.end(), ',')};
}

Mecab::Mecab(const std::string& dictionary_directory) {
  if (const auto file_name = find_corrupt_dictionary_file(dictionary_directory))
    throw_dictionary_error(dictionary_directory,
                           "the dictionary file " + *file_name + " is missing or corrupt");
  // The overload of createModel that takes one string would split a path at its spaces.
  const char* arguments[] = {"mecab", "--rcfile", "/dev/null", "--dicdir",
                             dictionary_directory.c_str()};
  model_.reset(MeCab::createModel(std::size(arguments), const_cast<char**>(arguments)));
  if (!model_) throw_dictionary_error(dictionary_directory, "MeCab cannot load the dictionary");
  const char* charset = model_->dictionary_info()->charset;
  if (strcasecmp(charset, "utf-8") != 0 && strcasecmp(charset, "utf8") != 0) {
    throw_dictionary_error(dictionary_directory,
                           std::string("the dictionary's charset is ") + charset + ", not UTF-8");
  }
  tagger_.reset(model_->createTagger());
  if (!tagger_)
    throw_dictionary_error(dictionary_directory, "MeCab cannot create a tagger for the dictionary");
}

Mecab::~Mecab() = default;

std::string Mecab::get_version() { return MeCab::Model::version(); }

int Mecab::get_entry_count() const { return static_cast<int>(model_->dictionary_info()->size); }

std::vector<Morpheme> Mecab::parse(std::string_view text) const {
  std::vector<Morpheme> morphemes;
  morphemes.reserve(text.size() / std::string_view("あ").size() + 1);
  while (!text.empty()) {
    const size_t length = get_first_chunk_length(text);
    parse_chunk(text.substr(0, length), morphemes);
    text.remove_prefix(length);
  }
  return morphemes;
}

void Mecab::parse_chunk(std::string_view chunk, std::vector<Morpheme>& morphemes) const {
  thread_local const std::unique_ptr<MeCab::Lattice> lattice(MeCab::createLattice());
  // MeCab reads one word beyond trailing spaces, so its input must be null-terminated.
  const std::string terminated_chunk(chunk);
  lattice->set_sentence(terminated_chunk.data(), terminated_chunk.size());
  if (!tagger_->parse(lattice.get())) throw core::Error("INTERNAL", lattice->what());
  size_t previous_end = 0;
  for (const auto* node = lattice->bos_node()->next; node->next != nullptr; node = node->next) {
    const auto begin = static_cast<size_t>(node->surface - lattice->sentence());
    if (begin >= chunk.size()) break;
    if (begin > previous_end)
      morphemes.push_back({chunk.substr(previous_end, begin - previous_end), {}});
    morphemes.push_back({chunk.substr(begin, node->length), node->feature});
    previous_end = begin + node->length;
  }
  if (previous_end < chunk.size()) morphemes.push_back({chunk.substr(previous_end), {}});
}

std::string Mecab::segment_with_spaces(std::string_view text) const {
  std::string segmented;
  for (const auto& morpheme : parse(text)) {
    if (morpheme.features.empty()) continue;
    if (!segmented.empty()) segmented += ' ';
    segmented += morpheme.surface;
  }
  return segmented;
}

}  // namespace buntai::text
