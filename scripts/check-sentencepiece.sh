#!/usr/bin/env bash
# Builds a copy of the text addon against another SentencePiece and runs the tokenizer's tests on
# it: check-sentencepiece.sh [PREFIX]. Without PREFIX it builds the latest release from its source
# distribution, which needs pip and micromamba. Linux only.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
temp_directory=$(mktemp -d)
trap 'rm -rf "$temp_directory"' EXIT
prefix=$(realpath "${1:-$temp_directory/prefix}")
export CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-2}

install_latest_release() {
  micromamba create --quiet --yes --prefix "$prefix" -c conda-forge libabseil libprotobuf flatbuffers
  python3 -m pip download --quiet --no-deps --no-binary sentencepiece --dest "$temp_directory" sentencepiece
  tar -xf "$temp_directory"/sentencepiece-*.tar.gz -C "$temp_directory"
  # SentencePiece clones FlatBuffers unless this target exists. The headers are in the prefix.
  echo 'add_library(flatbuffers INTERFACE)' >"$temp_directory/flatbuffers.cmake"
  # -O0 shortens the build. The tests measure no speed.
  cmake -S "$temp_directory"/sentencepiece-*/sentencepiece -B "$temp_directory/build" --log-level=ERROR \
    -DCMAKE_BUILD_TYPE=None '-DCMAKE_CXX_FLAGS=-O0 -DNDEBUG' \
    -DCMAKE_PREFIX_PATH="$prefix" -DCMAKE_INSTALL_PREFIX="$prefix" -DCMAKE_SKIP_RPATH=ON \
    -DCMAKE_PROJECT_INCLUDE="$temp_directory/flatbuffers.cmake" -DSPM_FLATC_EXECUTABLE="$prefix/bin/flatc" \
    -DSPM_ABSL_PROVIDER=package -DSPM_PROTOBUF_PROVIDER=package -DSPM_ENABLE_LITE=OFF
  # The install target would also compile the static libraries and the command-line tools.
  cmake --build "$temp_directory/build" --target sentencepiece_train
  cp -a "$temp_directory"/build/src/libsentencepiece*.so* "$prefix/lib"
  cp "$temp_directory/build/sentencepiece.pc" "$prefix/lib/pkgconfig"
  cp "$temp_directory"/sentencepiece-*/sentencepiece/src/sentencepiece_{processor,trainer}.h "$prefix/include"
}
[[ $# -gt 0 ]] || install_latest_release

mkdir "$temp_directory/package" && cd "$temp_directory/package"
cp -a "$root"/{CMakeLists.txt,package.json,jest.config.js,tsconfig.json,native,lib,dist,sample,test} .
ln -s "$root/node_modules" node_modules
CMAKE_PREFIX_PATH=$prefix npx cmake-js build --target text --out addons/cmake --log-level error \
  --CDBUNTAI_WERROR=ON

# conda-forge's libraries need its libstdc++, which must take precedence when Node.js starts.
export LD_LIBRARY_PATH=$prefix/lib
if ! grep -qF "SENTENCEPIECE_LIBRARY:FILEPATH=$prefix/" addons/cmake/CMakeCache.txt; then
  echo "$prefix holds no SentencePiece." >&2
  exit 1
fi
npm run --silent jest -- --runInBand test/tokenizers/sentencepiece
grep -h '^Version' "$prefix"/lib*/pkgconfig/sentencepiece.pc || true
echo 'The text addon builds against this SentencePiece and passes its tests.'
