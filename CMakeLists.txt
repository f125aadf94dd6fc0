cmake_minimum_required(VERSION 3.25)
# After changing the version, run scripts/version.sh.
project(podpool VERSION 0.3.0 LANGUAGES CXX
        DESCRIPTION "Autoscaler for pools of worker pods on Kubernetes")

option(PODPOOL_TESTS "Build the C++ tests, if GoogleTest is installed" ON)
option(PODPOOL_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(PODPOOL_WERROR "Treat warnings as errors" OFF)
# Most of a file's time goes to library headers and their templates, which a batch shares.
option(CMAKE_UNITY_BUILD "Compile each layer's files together" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
# Without NDEBUG, so that the libraries' assertions stay on, as our own `invariant` does.
set(CMAKE_CXX_FLAGS_RELEASE "-O2")

add_compile_options(-Wall -Wextra -Wno-missing-field-initializers
                    $<$<BOOL:${PODPOOL_WERROR}>:-Werror>)
# In a unity build, g++ takes every source file for a header.
add_compile_options($<$<AND:$<BOOL:${CMAKE_UNITY_BUILD}>,$<CXX_COMPILER_ID:GNU>>:-Wno-subobject-linkage>)
if(PODPOOL_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -g1)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=address,undefined)
endif()

set(Boost_USE_STATIC_LIBS ON)
find_package(Boost 1.81 CONFIG REQUIRED COMPONENTS url)
find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(prometheus-cpp REQUIRED)
find_package(simdjson REQUIRED)
find_package(spdlog REQUIRED)
find_package(Threads REQUIRED)
find_package(yaml-cpp REQUIRED)
# Debian 12's RE2 comes with no CMake package.
find_package(PkgConfig REQUIRED)
pkg_check_modules(re2 REQUIRED IMPORTED_TARGET re2)
add_compile_options(-pthread)  # RE2 adds it, and a precompiled header needs it everywhere or nowhere.
# Static, and with unused code dropped, only its tar is linked. The shared one loads a dozen others.
find_library(LIBARCHIVE libarchive.a REQUIRED)
add_link_options(LINKER:--gc-sections)

include(cmake/embed.cmake)
include(cmake/layer.cmake)
add_subdirectory(lib)
podpool_layer(gateway podpool_net podpool_input prometheus-cpp::core)
podpool_layer(cli podpool_gateway podpool_check podpool_runs CLI11::CLI11)
add_subdirectory(daemon)
include(cmake/package.cmake)

if(PODPOOL_TESTS)
  find_package(GTest)
  if(GTest_FOUND)
    enable_testing()
    add_subdirectory(tests)
  endif()
endif()
