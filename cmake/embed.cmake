# podpool_embed(FILE...): makes each text file a string literal, embedded/NAME.inc in the current
# binary folder.
function(podpool_embed)
  foreach(file IN LISTS ARGN)
    cmake_path(GET file FILENAME name)
    file(READ ${file} text)
    file(CONFIGURE OUTPUT embedded/${name}.inc CONTENT "R\"embedded(@text@)embedded\"" @ONLY)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  endforeach()
endfunction()

# podpool_embed_python(TARGET SOURCE): lets SOURCE include the Python package, as a zip file that
# Python can run, from the string literal embedded/podpool.zip.inc.
function(podpool_embed_python target source)
  set(root ${PROJECT_SOURCE_DIR}/python)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS ${root}/podpool/*.py)
  set(output ${CMAKE_CURRENT_BINARY_DIR}/embedded/podpool.zip.inc)
  set(script ${PROJECT_SOURCE_DIR}/cmake/zip_python.cmake)
  add_custom_command(OUTPUT ${output} DEPENDS ${files} ${root}/__main__.py ${script}
                     COMMAND ${CMAKE_COMMAND} -D ROOT=${root} -D OUTPUT=${output} -P ${script})
  add_custom_target(python_zip DEPENDS ${output})
  add_dependencies(${target} python_zip)
  set_source_files_properties(${source} PROPERTIES INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR})
endfunction()
