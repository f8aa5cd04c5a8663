# Builds one kernel module as it is shipped, and again with assertions for tests (checked). Each is linked for a
# private memory (plain) and for a shared one (threads).
# `npm run wasm` passes MODULE, a folder here, and DATA_BASE, the address of the module's constants.
cmake_minimum_required(VERSION 3.20)
project(veilset_kernels CXX)

set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
file(GLOB sources CONFIGURE_DEPENDS "${MODULE}/*.cpp")

function(add_build build prefix definition)
  add_library(${build} OBJECT ${sources} common/builtins.cpp)
  target_include_directories(${build} PRIVATE .)
  target_compile_options(${build} PRIVATE
    -std=c++20 -O3 -matomics -DNDEBUG ${definition} -Wall -Wextra -Werror -Wframe-larger-than=131072)
  foreach(variant ${prefix}plain ${prefix}threads)
    add_executable(${variant} $<TARGET_OBJECTS:${build}>)
    set_target_properties(${variant} PROPERTIES OUTPUT_NAME "${MODULE}.${variant}" SUFFIX ".wasm")
    # Each thread points __stack_pointer at a stack of its own, so the linker reserves none.
    # Function names stay, for profiles and stack traces.
    target_link_options(${variant} PRIVATE
      --no-entry --export-dynamic --export=__stack_pointer --export=__data_end --strip-all
      --keep-section=name --compress-relocations --import-memory --max-memory=4294967296
      --global-base=${DATA_BASE} -zstack-size=16)
  endforeach()
  target_link_options(${prefix}threads PRIVATE --shared-memory)
endfunction()

add_build(shipped "" "")
add_build(checked checked- -DCHECKED)
