cmake_minimum_required(VERSION 3.18)
project(fnprof VERSION 0.1.0 LANGUAGES C ASM)

option(FNPROF_WERROR "Treat compiler warnings as errors" OFF)
option(FNPROF_SANITIZE "Build with the address and undefined-behaviour sanitizers" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

set(FNPROF_WARNINGS -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes
                    -Wvla -Wno-missing-field-initializers)
if(FNPROF_WERROR)
  list(APPEND FNPROF_WARNINGS -Werror)
endif()

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
pkg_check_modules(DEPS REQUIRED IMPORTED_TARGET
                  glib-2.0 libelf zlib)
find_library(IBERTY iberty REQUIRED)
# Loading a shared library takes longer than a small report does, so archives come first.
find_library(ZSTD NAMES libzstd.a zstd REQUIRED)
find_library(JANSSON NAMES libjansson.a jansson REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.c)
file(GLOB cli_sources CONFIGURE_DEPENDS src/cli/*.c)
list(REMOVE_ITEM sources ${cli_sources})

add_library(fnprof_core STATIC ${sources})
target_include_directories(fnprof_core PUBLIC src ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR}/gen)
target_compile_definitions(fnprof_core PUBLIC _GNU_SOURCE FNPROF_VERSION="${PROJECT_VERSION}")
target_compile_options(fnprof_core PRIVATE ${FNPROF_WARNINGS})
target_link_libraries(fnprof_core PUBLIC PkgConfig::DEPS ${IBERTY} ${ZSTD} ${JANSSON} Threads::Threads m)
if(FNPROF_SANITIZE)
  set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
  target_compile_options(fnprof_core PUBLIC ${sanitizers} -fno-omit-frame-pointer)
  target_link_options(fnprof_core PUBLIC ${sanitizers})
endif()

add_executable(fnprof ${cli_sources})
target_compile_options(fnprof PRIVATE ${FNPROF_WARNINGS})
target_link_libraries(fnprof PRIVATE fnprof_core)
target_link_options(fnprof PRIVATE -Wl,--as-needed)

# Each part that needs generated code, a library of its own or more targets has a file in cmake/.
file(GLOB parts CONFIGURE_DEPENDS cmake/*.cmake)
foreach(part ${parts})
  include(${part})
endforeach()
