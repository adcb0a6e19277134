#include "text/mecab/dictionary_check.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <vector>

namespace buntai::text {
namespace {

// Reads a file sequentially in small blocks, so that validation leaves no memory resident.
class RecordReader {
 public:
  explicit RecordReader(const std::filesystem::path& path) {
    if (std::error_code error; !std::filesystem::is_regular_file(path, error)) return;
    file_size_ = std::filesystem::file_size(path);
    file_.open(path, std::ios::binary);
  }

  uint64_t get_file_size() const { return file_size_; }

  template <class Record>
  bool read_records(Record* records, size_t count = 1) {
    return static_cast<bool>(file_.read(reinterpret_cast<char*>(records), count * sizeof(Record)));
  }

  // Returns whether `count` more records can be read and `is_valid(record, index)` holds for each.
  template <class Record>
  bool validate_records(size_t count, auto is_valid) {
    constexpr size_t kBlockBytes = 1 << 16;
    std::vector<Record> block(kBlockBytes / sizeof(Record));
    for (size_t block_begin = 0; block_begin < count; block_begin += block.size()) {
      block.resize(std::min(block.size(), count - block_begin));
      if (!read_records(block.data(), block.size())) return false;
      for (size_t index = 0; index < block.size(); ++index) {
        if (!is_valid(block[index], block_begin + index)) return false;
      }
    }
    return true;
  }

 private:
  std::ifstream file_;
  uint64_t file_size_ = 0;
};

using PaddedName = std::array<char, 32>;

// matrix.bin contains this header, then left_size * right_size connection costs.
struct MatrixHeader {
  uint16_t left_size, right_size;
};

// sys.dic and unk.dic contain this header, a double-array trie, the entries and their features.
struct LexiconHeader {
  uint32_t magic, version, type, entry_count, left_context_count, right_context_count;
  uint32_t trie_bytes, entry_bytes, feature_bytes, reserved;
  PaddedName charset;
};

struct TrieUnit {
  int32_t base;
  uint32_t check;
};

struct LexiconEntry {
  uint16_t left_context_id, right_context_id, part_of_speech_id, cost;
  uint32_t feature_offset, compound;
};

bool validate_matrix(RecordReader reader, MatrixHeader& header) {
  return reader.read_records(&header) && header.left_size > 0 && header.right_size > 0 &&
         reader.get_file_size() ==
             sizeof header + sizeof(int16_t) * header.left_size * header.right_size;
}

bool validate_trie(RecordReader& reader, const LexiconHeader& header) {
  const size_t unit_count = header.trie_bytes / sizeof(TrieUnit);
  size_t root_base = 0, referenced_entry_count = 0;
  const bool is_valid =
      reader.validate_records<TrieUnit>(unit_count, [&](TrieUnit unit, size_t index) {
        if (index == 0) root_base = unit.base;
        // A transition on an input byte leads to the unit at index base + byte + 1.
        if (unit.base >= 0) return unit.base + size_t{256} < unit_count;
        // A leaf, whose key must not be empty. ~base packs its first entry and, in the low byte,
        // its entry count.
        const uint32_t first_entry = ~unit.base >> 8, entry_count = ~unit.base & 0xFF;
        referenced_entry_count += entry_count;
        return unit.check == index && index != 0 && index != root_base &&
               first_entry + entry_count <= header.entry_count;
      });
  // Zeroed units are in bounds but leave entries unreferenced. Up to 0.1% may be unreferenced,
  // because a valid dictionary also loses entries of a key that has more than 255.
  return is_valid && root_base > 0 &&
         referenced_entry_count >= header.entry_count - header.entry_count / 1000;
}

// Each entry must have exactly one null-terminated feature string. A morpheme with an empty one
// would be treated as whitespace.
bool validate_features(RecordReader& reader, const LexiconHeader& header) {
  using Block = std::array<char, 128>;
  size_t terminator_count = 0;
  char last_byte = 1;
  auto scan_block = [&](const Block& bytes, size_t) {
    uint8_t count = 0;
    for (const char byte : bytes) count += byte == 0;
    terminator_count += count;
    last_byte = bytes.back();
    return true;
  };
  auto scan_byte = [&](char byte, size_t) {
    terminator_count += (last_byte = byte) == 0;
    return true;
  };
  return reader.validate_records<Block>(header.feature_bytes / sizeof(Block), scan_block) &&
         reader.validate_records<char>(header.feature_bytes % sizeof(Block), scan_byte) &&
         last_byte == 0 && terminator_count == header.entry_count;
}

bool validate_lexicon(RecordReader reader, MatrixHeader matrix) {
  LexiconHeader header;
  if (!reader.read_records(&header) || header.charset.back() != 0 ||
      header.trie_bytes % sizeof(TrieUnit) != 0 ||
      header.entry_bytes != sizeof(LexiconEntry) * header.entry_count ||
      reader.get_file_size() !=
          sizeof header + header.trie_bytes + header.entry_bytes + header.feature_bytes)
    return false;
  size_t zero_offset_count = 0;
  auto is_valid_entry = [&](const LexiconEntry& entry, size_t) {
    zero_offset_count += entry.feature_offset == 0;
    // The matrix is indexed by the left word's right context id and the right word's left context
    // id.
    return entry.right_context_id < matrix.left_size && entry.left_context_id < matrix.right_size &&
           entry.feature_offset < header.feature_bytes && zero_offset_count <= 1;
  };
  return validate_trie(reader, header) &&
         reader.validate_records<LexiconEntry>(header.entry_count, is_valid_entry) &&
         validate_features(reader, header);
}

// char.bin contains the number of character categories, their names, and for each character an
// 18-bit mask of its categories followed by the 8-bit index of its default category.
bool validate_character_categories(RecordReader reader) {
  constexpr uint32_t kMaxCategories = 18, kCharacterCount = 0xFFFF;
  uint32_t category_count = 0;
  auto is_valid_name = [](const PaddedName& name, size_t) { return name[0] && !name.back(); };
  auto is_valid_character = [&](uint32_t bits, size_t) {
    const uint32_t default_category = bits >> kMaxCategories & 0xFF;
    return default_category < category_count && bits != 0;
  };
  return reader.read_records(&category_count) && category_count <= kMaxCategories &&
         reader.validate_records<PaddedName>(category_count, is_valid_name) &&
         reader.validate_records<uint32_t>(kCharacterCount, is_valid_character);
}

}  // namespace

std::optional<std::string> find_corrupt_dictionary_file(const std::string& directory) {
  auto open_file = [&](const char* name) {
    return RecordReader(std::filesystem::path(directory) / name);
  };
  MatrixHeader matrix;
  if (!validate_matrix(open_file("matrix.bin"), matrix)) return "matrix.bin";
  if (!validate_character_categories(open_file("char.bin"))) return "char.bin";
  for (const char* name : {"unk.dic", "sys.dic"}) {
    if (!validate_lexicon(open_file(name), matrix)) return name;
  }
  return std::nullopt;
}

}  // namespace buntai::text
