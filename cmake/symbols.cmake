# libdeflate unpacks the C library's DWARF in under half of zlib's time.
find_library(DEFLATE NAMES libdeflate.a deflate REQUIRED)
target_link_libraries(fnprof_core PUBLIC ${DEFLATE})

# The tests and the benchmark reach src/symbols through this program.
add_executable(name_addresses tests/unit/name_addresses.c)
target_compile_options(name_addresses PRIVATE ${FNPROF_WARNINGS})
target_link_libraries(name_addresses PRIVATE fnprof_core)
target_link_options(name_addresses PRIVATE -Wl,--as-needed)
