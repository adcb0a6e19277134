#pragma once
#include <optional>
#include <string>

namespace buntai::text {

// Returns the name of a dictionary file in `directory` that is missing, is truncated or contains an
// out-of-bounds index. MeCab does not validate indices, so such a file would crash the process.
std::optional<std::string> find_corrupt_dictionary_file(const std::string& directory);

}  // namespace buntai::text
