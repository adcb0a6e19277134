# The C++ unit tests, as one doctest executable. It links neither LibTorch nor Node-API.
find_package(doctest REQUIRED)

file(GLOB test_sources CONFIGURE_DEPENDS *_test.cc)
set(tested_sources
  decode/drafting.cc
  edit_model/scorer/matvec.cc edit_model/scorer/scorer.cc edit_model/scorer/scorer_training.cc
  japanese/conjugation.cc
  text/alignment/alignment.cc text/mecab/dictionary_check.cc text/mecab/mecab.cc)
list(TRANSFORM tested_sources PREPEND "${PROJECT_SOURCE_DIR}/native/")
add_executable(native_tests main.cc ${test_sources} ${tested_sources})
target_link_libraries(native_tests PRIVATE doctest::doctest ${MECAB_LIBRARY})
target_include_directories(native_tests SYSTEM PRIVATE ${MECAB_INCLUDE_DIR})
# Parsing the standard library's headers dominates compile time, and a unity build does it once.
set_target_properties(native_tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
set_source_files_properties(main.cc ${test_sources} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# The directories of lib/native/dictionary.ts. BUNTAI_MECAB_DICTIONARY overrides them at run time.
find_path(BUNTAI_IPADIC_DIR sys.dic NO_DEFAULT_PATH PATHS
  /var/lib/mecab/dic/ipadic-utf8 /opt/homebrew/lib/mecab/dic/ipadic
  /usr/local/lib/mecab/dic/ipadic /usr/lib64/mecab/dic/ipadic)
target_compile_definitions(native_tests PRIVATE BUNTAI_IPADIC_DIR="${BUNTAI_IPADIC_DIR}")

# Optimizing doctest's assertions would take longer than running all the tests.
target_compile_options(native_tests PRIVATE -O0)
# Bounds checks in std::vector and std::span.
target_compile_definitions(native_tests PRIVATE _GLIBCXX_ASSERTIONS)
