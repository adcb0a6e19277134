# The one description of the build. `buntai setup` runs it through cmake-js.
cmake_minimum_required(VERSION 3.18)
project(buntai LANGUAGES CXX)

set(BUNTAI_TORCH_DIR "" CACHE PATH "The directory that contains LibTorch's include/ and lib/")
option(BUNTAI_WERROR "Treat warnings as errors" OFF)
option(BUNTAI_UNIT_TESTS "Build the C++ unit tests, which require doctest" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
add_compile_options(-Wall -Wextra -Wno-psabi $<$<BOOL:${BUNTAI_WERROR}>:-Werror>)
include_directories(native)
find_package(Threads REQUIRED)

add_library(bridge OBJECT native/binding/bridge.cc native/runtime/job_queue.cc)
target_include_directories(bridge SYSTEM PUBLIC ${CMAKE_JS_INC})
target_compile_definitions(bridge PUBLIC
  NAPI_VERSION=8 NAPI_CPP_EXCEPTIONS NODE_ADDON_API_CPP_EXCEPTIONS_ALL
  NODE_API_SWALLOW_UNTHROWABLE_EXCEPTIONS)
target_link_libraries(bridge PUBLIC Threads::Threads)

# node-gyp-build loads one addon from each folder that it is given.
function(add_addon name)
  add_library(${name} SHARED ${ARGN})
  set_target_properties(${name} PROPERTIES
    PREFIX "" SUFFIX ".node"
    LIBRARY_OUTPUT_DIRECTORY "$<1:${PROJECT_SOURCE_DIR}/addons/${name}/build/Release>")
  target_link_libraries(${name} PRIVATE bridge)
  if(NOT APPLE)
    # Node unloads an addon with the worker that loaded it, while OpenMP's threads may still run.
    target_link_options(${name} PRIVATE LINKER:-z,nodelete)
  endif()
endfunction()

find_path(MECAB_INCLUDE_DIR mecab.h REQUIRED)
find_library(MECAB_LIBRARY mecab REQUIRED)
find_path(SENTENCEPIECE_INCLUDE_DIR sentencepiece_processor.h REQUIRED)
find_library(SENTENCEPIECE_LIBRARY sentencepiece REQUIRED)
find_library(SENTENCEPIECE_TRAIN_LIBRARY sentencepiece_train REQUIRED)
file(GLOB_RECURSE text_sources CONFIGURE_DEPENDS
  native/text/*.cc native/japanese/*.cc native/edit_model/*.cc)
add_addon(text native/binding/text_addon.cc ${text_sources})
target_include_directories(text SYSTEM PRIVATE ${MECAB_INCLUDE_DIR} ${SENTENCEPIECE_INCLUDE_DIR})
target_link_libraries(text PRIVATE
  ${MECAB_LIBRARY} ${SENTENCEPIECE_TRAIN_LIBRARY} ${SENTENCEPIECE_LIBRARY})
# From 0.2.2 SentencePiece returns absl::Status, whose inline members call into Abseil. Neither its
# pkg-config file nor its CMake package passes that dependency on.
file(STRINGS "${SENTENCEPIECE_INCLUDE_DIR}/sentencepiece_processor.h" abseil_status_include
  REGEX "^#include .*absl/status/status.h")
if(abseil_status_include)
  find_package(absl CONFIG REQUIRED)
  target_link_libraries(text PRIVATE absl::status)
endif()
set_target_properties(text PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 11)

# LibTorch's own CMake package asks for the CUDA toolkit when it is a CUDA build. The engine links
# the CPU libraries alone, and loads native/cuda/ at run time.
add_library(torch INTERFACE)
target_include_directories(torch SYSTEM INTERFACE
  "${BUNTAI_TORCH_DIR}/include" "${BUNTAI_TORCH_DIR}/include/torch/csrc/api/include")
target_link_directories(torch INTERFACE "${BUNTAI_TORCH_DIR}/lib")
target_link_libraries(torch INTERFACE torch_cpu c10 ${CMAKE_DL_LIBS})

file(GLOB_RECURSE tensor_sources CONFIGURE_DEPENDS
  native/core/*.cc native/decode/*.cc native/distributed/*.cc native/kernels/*.cc native/layers/*.cc
  native/models/*.cc native/runtime/*.cc native/train/*.cc native/weights/*.cc)
# These two belong to the targets `bridge` and `simd_*`.
list(FILTER tensor_sources EXCLUDE REGEX "/(job_queue|simd)\\.cc$")
add_library(tensors OBJECT ${tensor_sources})
target_link_libraries(tensors PUBLIC torch)
target_precompile_headers(tensors PRIVATE native/core/torch.h)
# Instantiating LibTorch's templates dominates compile time, and a unity build does it once a batch.
set_target_properties(tensors PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 10)

# See native/distributed/gloo.h.
foreach(header algorithm common/error context rendezvous/store transport/device)
  file(CONFIGURE OUTPUT "stubs/gloo/${header}.h" CONTENT "")
endforeach()
target_include_directories(tensors PRIVATE "${PROJECT_BINARY_DIR}/stubs")

add_addon(engine native/binding/engine_addon.cc)
target_link_libraries(engine PRIVATE tensors)

# Compiles the SIMD kernels for one instruction set. The baseline is linked first, so that the linker
# keeps its copy of any inline function that several builds emit.
# `aten_capability` selects the implementation of at::vec::Vectorized.
function(add_simd name aten_capability)
  add_library(simd_${name} OBJECT native/kernels/cpu/simd/simd.cc)
  target_link_libraries(simd_${name} PRIVATE torch)
  target_compile_definitions(simd_${name} PRIVATE
    CPU_CAPABILITY=${name} CPU_CAPABILITY_${aten_capability})
  target_compile_options(simd_${name} PRIVATE -fno-trapping-math ${ARGN})
  target_link_libraries(engine PRIVATE simd_${name})
endfunction()

add_simd(DEFAULT DEFAULT)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  add_simd(AVX2 AVX2 -mavx2 -mfma -mf16c)
  set(avx512 -mavx512f -mavx512bw -mavx512vl -mavx512dq -mfma -mf16c)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    # GCC 12 reports the undefined vectors in its own AVX-512 header (its bug 105593).
    list(APPEND avx512 -Wno-uninitialized -Wno-maybe-uninitialized)
  endif()
  add_simd(AVX512 AVX512 ${avx512})
  add_simd(VNNI AVX512 ${avx512} -mavx512vnni -mavx512bf16)
elseif(CMAKE_SYSTEM_PROCESSOR STREQUAL "aarch64" AND NOT APPLE)
  # Apple's baseline has the dot product already.
  add_simd(DOTPROD DEFAULT -march=armv8.2-a+dotprod)
endif()

if(EXISTS "${BUNTAI_TORCH_DIR}/lib/libtorch_cuda.so")
  add_subdirectory(native/cuda)
endif()

if(BUNTAI_UNIT_TESTS)
  add_subdirectory(native/tests)
endif()
