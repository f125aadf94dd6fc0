# Each folder is one static library. Its dependencies here are the project's layering.
function(podpool_library name)
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.cpp)
  add_library(podpool_${name} STATIC ${sources})
  target_include_directories(podpool_${name} PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(podpool_${name} PUBLIC ${ARGN})
endfunction()

# yaml-cpp 0.8 renamed its target.
set(yaml $<IF:$<TARGET_EXISTS:yaml-cpp::yaml-cpp>,yaml-cpp::yaml-cpp,yaml-cpp>)

podpool_library(base Boost::headers fmt::fmt nlohmann_json::nlohmann_json spdlog::spdlog)
podpool_library(pool podpool_base)
podpool_library(spec podpool_pool Boost::url ${yaml})
podpool_library(io podpool_base OpenSSL::SSL Threads::Threads)
podpool_library(net podpool_io Boost::url)
podpool_library(kube podpool_net podpool_spec simdjson::simdjson)
podpool_library(metrics podpool_pool prometheus-cpp::core)
podpool_library(backend podpool_kube)
podpool_library(check podpool_backend podpool_batch)
podpool_library(control podpool_spec podpool_metrics)
podpool_library(batch podpool_kube)
podpool_library(api podpool_control podpool_batch)

target_compile_definitions(podpool_io PUBLIC BOOST_ASIO_SEPARATE_COMPILATION)
set_source_files_properties(base/version.cpp PROPERTIES
                            COMPILE_DEFINITIONS PODPOOL_VERSION="${PROJECT_VERSION}")

file(GLOB assets CONFIGURE_DEPENDS api/assets/*)
podpool_embed(${assets})
set_source_files_properties(api/assets.cpp PROPERTIES
                            INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR})
