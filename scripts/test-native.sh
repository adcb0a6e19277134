#!/usr/bin/env bash
# Builds and runs the C++ unit tests, after `npm run setup`. Installs doctest if it is missing.
set -euo pipefail
cd "$(dirname "$0")/.."
build_directory=build/native-tests

has_doctest() {
  "${CXX:-c++}" -E -x c++ - <<<'#include <doctest/doctest.h>' >/dev/null 2>&1 ||
    brew list doctest >/dev/null 2>&1
}

install_doctest() {
  if ! command -v apt-get >/dev/null; then
    echo 'The C++ unit tests need doctest: install it, as with `brew install doctest`.' >&2
    return 1
  fi
  local apt_get=(env DEBIAN_FRONTEND=noninteractive apt-get)
  ((EUID == 0)) || apt_get=(sudo "${apt_get[@]}")
  (set -x && "${apt_get[@]}" update && "${apt_get[@]}" install -y --no-install-recommends doctest-dev)
}

has_doctest || install_doctest
if [[ ! -e $build_directory ]] && command -v ninja >/dev/null; then export CMAKE_GENERATOR=Ninja; fi
cmake -S . -B "$build_directory" -DBUNTAI_UNIT_TESTS=ON -DBUNTAI_WERROR="${BUNTAI_WERROR:-OFF}" >/dev/null
cmake --build "$build_directory" --target native_tests --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-2}"
"$build_directory/native/tests/native_tests"
