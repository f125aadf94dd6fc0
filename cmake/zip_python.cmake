# Writes the Python package in ROOT, zipped, as a string literal to OUTPUT.
file(GLOB_RECURSE files RELATIVE ${ROOT} ${ROOT}/podpool/*.py)
execute_process(COMMAND ${CMAKE_COMMAND} -E tar cf ${OUTPUT}.zip --format=zip __main__.py ${files}
                WORKING_DIRECTORY ${ROOT} COMMAND_ERROR_IS_FATAL ANY)
file(READ ${OUTPUT}.zip digits HEX)
string(REGEX REPLACE "(..)" "\\\\x\\1" escaped ${digits})
file(WRITE ${OUTPUT} "\"${escaped}\"")
