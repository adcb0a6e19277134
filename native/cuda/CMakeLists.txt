# The code that needs CUDA's headers, as a module that the engine loads with dlopen. It defines no
# CUDA kernels, so it does not need nvcc.

set(BUNTAI_CUDA_CRT_DIR "" CACHE PATH "The include directory that holds crt/, which the wheels lack")

# PyTorch's wheels install the headers in sibling packages. Other builds need the toolkit and NCCL.
get_filename_component(site_packages "${BUNTAI_TORCH_DIR}" DIRECTORY)
file(GLOB search_paths "${site_packages}/nvidia/*")
list(APPEND search_paths "${BUNTAI_CUDA_CRT_DIR}" "$ENV{CUDA_HOME}" /usr/local/cuda)

foreach(header cuda_runtime_api.h cublas_v2.h cusparse.h cusolverDn.h nccl.h crt/host_defines.h)
  string(MAKE_C_IDENTIFIER "INCLUDE_${header}" path_variable)
  find_path(${path_variable} ${header} HINTS ${search_paths} PATH_SUFFIXES include)
  if(NOT ${path_variable})
    message(WARNING "GPUs cannot be used, because ${header} was not found. "
                    "Set CUDA_HOME to a CUDA toolkit with NCCL, or use PyTorch's wheel.")
    return()
  endif()
  list(APPEND includes "${${path_variable}}")
endforeach()

# The wheels lack this header. CUDA's 16-bit types use it to dispatch arithmetic, which this module
# never calls.
file(CONFIGURE OUTPUT "stubs/nv/target" CONTENT [[
#define NV_IF_TARGET(...) __builtin_trap();
#define NV_IF_ELSE_TARGET(...) __builtin_trap();
]])
list(APPEND includes "${CMAKE_CURRENT_BINARY_DIR}/stubs")

add_library(buntai_cuda MODULE graphs.cc nccl.cc)
set_target_properties(buntai_cuda PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY "$<1:${PROJECT_SOURCE_DIR}/addons/engine/build/Release>")
target_include_directories(buntai_cuda SYSTEM PRIVATE ${includes})
target_link_libraries(buntai_cuda PRIVATE torch torch_cuda c10_cuda Threads::Threads)
# With -z defs, an undefined LibTorch symbol is a link error, so it is detected without a GPU.
target_link_options(buntai_cuda PRIVATE LINKER:-z,defs LINKER:-z,nodelete)
