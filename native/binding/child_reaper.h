#pragma once
#include <dlfcn.h>
#include <napi.h>
#include <sys/wait.h>

#include <cerrno>
#include <fstream>
#include <memory>
#include <set>
#include <thread>

namespace buntai::binding {

// Exports `trackChild(pid)` and `untrackChild(pid)`. libuv reaps only the children of a running
// event loop, and a terminated worker thread runs no more JavaScript. So when `env` is torn down, a
// detached thread waits for each tracked child, which would otherwise remain a zombie.
inline void install_child_reaper(Napi::Env env, Napi::Object exports) {
  auto pids = std::make_shared<std::set<pid_t>>();
  auto track_child = [pids](const Napi::CallbackInfo& info) {
    pids->insert(info[0].As<Napi::Number>().Int32Value());
  };
  auto untrack_child = [pids](const Napi::CallbackInfo& info) {
    pids->erase(info[0].As<Napi::Number>().Int32Value());
  };
  exports.Set("trackChild", Napi::Function::New(env, track_child));
  exports.Set("untrackChild", Napi::Function::New(env, untrack_child));
  env.AddCleanupHook([pids] {
    // Termination can interrupt JavaScript between `fork` and `trackChild`. Linux lists the
    // children that this thread has forked, which covers that interval.
    std::ifstream children("/proc/thread-self/children");
    for (pid_t pid; children >> pid;) pids->insert(pid);
#ifdef __APPLE__
    // The threads outlive the worker, which unloads the addon. ELF builds link with `-z nodelete`.
    Dl_info library_info;
    if (!pids->empty() && dladdr(reinterpret_cast<void*>(&install_child_reaper), &library_info))
      dlopen(library_info.dli_fname, RTLD_NOW | RTLD_NODELETE);
#endif
    for (const pid_t pid : *pids) {
      std::thread([pid] {
        while (waitpid(pid, nullptr, 0) < 0 && errno == EINTR) continue;
      }).detach();
    }
  });
}

}  // namespace buntai::binding
