#pragma once
#include <chrono>
#include <string>
#include <vector>

// LibTorch exports its Gloo backend but does not ship Gloo's headers. CMakeLists.txt generates
// empty stubs for them, and this file declares what ProcessGroupGloo.hpp needs. The backend holds
// these types by pointer, and the engine never instantiates them.
namespace gloo {
class __attribute__((visibility("default"))) Context {
 public:
  void setTimeout(std::chrono::milliseconds timeout);
};
namespace transport {
class Device;
class UnboundBuffer;
}  // namespace transport
namespace rendezvous {
class __attribute__((visibility("default"))) Store {
 public:
  virtual ~Store();
  virtual void set(const std::string& key, const std::vector<char>& value) = 0;
  virtual std::vector<char> get(const std::string& key) = 0;
  virtual void wait(const std::vector<std::string>& keys) = 0;
  virtual void wait(const std::vector<std::string>& keys,
                    const std::chrono::milliseconds& timeout) = 0;
};
}  // namespace rendezvous
}  // namespace gloo

#define USE_C10D_GLOO
#include <torch/csrc/distributed/c10d/ProcessGroupGloo.hpp>
