#pragma once
#include <stdexcept>
#include <string>

namespace buntai::core {

// An error that reaches JavaScript as a BuntaiError. `code` is an ErrorCode of lib/core/errors.ts.
class Error : public std::runtime_error {
 public:
  Error(const char* code, const std::string& message) : std::runtime_error(message), code_(code) {}
  const char* code() const { return code_; }

 private:
  const char* code_;
};

// Asserts a precondition that the TypeScript layer guarantees and whose violation would cause an
// out-of-bounds access.
inline void require(bool condition, const char* expectation) {
  if (!condition) throw Error("INTERNAL", std::string("The addon expected ") + expectation + ".");
}

}  // namespace buntai::core
