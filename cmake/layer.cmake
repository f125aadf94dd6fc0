# Nearly every layer includes these, and parsing them is a sixth of its time.
file(CONFIGURE OUTPUT library_headers.cpp CONTENT "")
add_library(library_headers OBJECT ${PROJECT_BINARY_DIR}/library_headers.cpp)
target_link_libraries(library_headers PRIVATE Boost::headers fmt::fmt nlohmann_json::nlohmann_json)
target_precompile_headers(library_headers PRIVATE <algorithm> <chrono> <deque> <filesystem>
                          <functional> <map> <ranges> <set> <variant> <boost/system/result.hpp>
                          <fmt/format.h> <nlohmann/json.hpp>)
# Or ccache could not tell that it is unchanged.
target_compile_options(library_headers PRIVATE
                       "$<$<CXX_COMPILER_ID:Clang>:SHELL:-Xclang -fno-pch-timestamp>")

# podpool_layer(FOLDERS DEPENDENCY...): makes the folders a static library, named podpool_FOLDER
# for the first, with `_` for `/`. Its include root holds links to its own headers and no others, so
# a file can include only its own layer and those that the layer depends on.
function(podpool_layer folders)
  list(GET folders 0 first)
  string(REPLACE "/" "_" name ${first})
  set(root ${PROJECT_BINARY_DIR}/layers/${name}/lib)
  file(REMOVE_RECURSE ${root})

  set(sources "")
  foreach(folder IN LISTS folders)
    file(GLOB headers CONFIGURE_DEPENDS ${folder}/*.hpp)
    file(GLOB found CONFIGURE_DEPENDS ${folder}/*.cpp)
    list(APPEND sources ${found})
    file(MAKE_DIRECTORY ${root}/${folder})
    foreach(header IN LISTS headers)
      cmake_path(GET header FILENAME file)
      file(CREATE_LINK ${header} ${root}/${folder}/${file} SYMBOLIC)
    endforeach()
  endforeach()

  set(scope PUBLIC)
  if(sources)
    add_library(podpool_${name} STATIC ${sources})
    target_precompile_headers(podpool_${name} REUSE_FROM library_headers)
  else()
    add_library(podpool_${name} INTERFACE)
    set(scope INTERFACE)
  endif()
  target_include_directories(podpool_${name} ${scope} ${root})
  target_link_libraries(podpool_${name} ${scope} ${ARGN})
endfunction()
