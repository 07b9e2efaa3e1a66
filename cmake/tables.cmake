# Lists the commands and formats that the sources define, so that a new one is just a new file.
# Each `const struct KIND KIND_NAME = {` at the start of a line becomes `ENTRY(KIND_NAME)`.
function(write_table kind)
  set(entries "")
  foreach(source ${ARGN})
    file(STRINGS ${source} definitions REGEX "^const struct ${kind} ${kind}_[a-z0-9_]+ = ")
    foreach(definition ${definitions})
      string(REGEX MATCH "${kind}_[a-z0-9_]+" name "${definition}")
      string(APPEND entries "ENTRY(${name})\n")
    endforeach()
  endforeach()
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/gen/${kind}_table.inc CONTENT "${entries}")
endfunction()

write_table(command ${cli_sources})
write_table(format ${sources})
