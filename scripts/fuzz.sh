#!/bin/sh
# Runs test/fuzz/fuzz.js with GCC's AddressSanitizer. Usage: fuzz.sh [FIRST_CASE [COUNT]]
# The instrumented addons are built in a copy of the package, so the regular ones are unchanged.
set -eu
cd "$(dirname "$0")/.."
package_copy=addons/sanitized
torch=$(node -p "require('./dist/lib/setup/build/stamp').readStamp('.').configuration.libTorch.directory")
mkdir -p "$package_copy"
(cd "$package_copy" && rm -rf native dist test)
cp -Rp CMakeLists.txt package.json native dist test "$package_copy"

npx cmake-js build --directory "$package_copy" --out "$package_copy/cmake" --log-level error \
  --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-2}" "--CDBUNTAI_TORCH_DIR=$torch" \
  '--CDCMAKE_CXX_FLAGS_RELEASE=-O1 -g1 -fsanitize=address -fno-omit-frame-pointer -D_GLIBCXX_ASSERTIONS'

# Leak detection is off, because Node.js is not instrumented and does not free its heap at exit.
status=0
LD_PRELOAD="$(c++ -print-file-name=libasan.so) $(c++ -print-file-name=libstdc++.so)" \
  ASAN_OPTIONS=detect_leaks=0:quarantine_size_mb=64:max_allocation_size_mb=256:handle_abort=1 \
  node "$package_copy/test/fuzz/fuzz.js" "${1:-0}" "${2:-10000}" 2>"$package_copy/log" || status=$?
[ "$status" = 0 ] || awk '/^case / { last = "" } { last = last $0 "\n" } END { printf "%s", last }' "$package_copy/log" >&2
exit "$status"
