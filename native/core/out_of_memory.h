#pragma once
#include <new>
#include <stdexcept>
#include <string_view>

namespace buntai::core {

// LibTorch has no exception type for allocation failures on the CPU or in cuBLAS, so this matches
// the message text.
inline bool is_out_of_memory(const std::exception& error) {
  const std::string_view message = error.what();
  return dynamic_cast<const std::bad_alloc*>(&error) != nullptr ||
         message.find("allocate memory") != message.npos ||
         message.find("out of memory") != message.npos ||
         message.find("ALLOC_FAILED") != message.npos;
}

}  // namespace buntai::core
