# Turns the flame graph's script into the bytes of a C array.
set(script ${PROJECT_SOURCE_DIR}/src/format/flame_graph/script.js)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${script})
file(READ ${script} hex HEX)
string(REGEX REPLACE "(..)" "0x\\1," bytes "${hex}")
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/gen/flame_graph_script.inc CONTENT "${bytes}\n")
