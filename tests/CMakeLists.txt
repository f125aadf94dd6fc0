include_directories(${CMAKE_CURRENT_SOURCE_DIR})

file(GLOB model_sources CONFIGURE_DEPENDS sim/model_*.cpp)
add_library(model STATIC sim/world.cpp ${model_sources})
target_link_libraries(model PUBLIC podpool_control podpool_backend podpool_config)

add_executable(simulation sim/referee.cpp sim/simulation.cpp sim/call_simulation.cpp
                          sim/group_simulation.cpp sim/fairness_simulation.cpp
                          sim/hosted_simulation.cpp sim/spare_simulation.cpp
                          sim/usage_simulation.cpp sim/simulation_test.cpp)
target_link_libraries(simulation PRIVATE model GTest::gtest_main)

add_library(properties STATIC fuzz/properties.cpp)
target_link_libraries(properties PUBLIC podpool_kube podpool_gateway)

add_executable(fuzzer EXCLUDE_FROM_ALL fuzz/fuzzer.cpp)
target_link_libraries(fuzzer PRIVATE properties -fsanitize=fuzzer)

add_executable(micro_bench EXCLUDE_FROM_ALL bench/micro_bench.cpp)
target_link_libraries(micro_bench PRIVATE model podpool_kube)

file(GLOB_RECURSE unit_sources CONFIGURE_DEPENDS unit/*.cpp)
add_executable(unit_tests ${unit_sources})
target_link_libraries(unit_tests PRIVATE model properties podpool_api podpool_backend_local
                                        podpool_runs GTest::gmock_main)
target_compile_definitions(unit_tests PRIVATE PODPOOL_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
# Optimising the tests themselves would double their build time.
target_compile_options(unit_tests PRIVATE -O0)
include(GoogleTest)
foreach(suite simulation unit_tests)
  gtest_discover_tests(${suite} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60)
endforeach()
