# The recorder: Zydis, and the agent, which is built apart and embedded as a block of bytes.
find_library(ZYDIS Zydis REQUIRED)
target_link_libraries(fnprof_core PUBLIC ${ZYDIS})

file(GLOB agent_sources CONFIGURE_DEPENDS agent/*.c agent/*.S)
add_executable(agent ${agent_sources} src/symbols/cfi.c)
target_include_directories(agent PRIVATE src ${PROJECT_SOURCE_DIR})
# These come last, so they override a distribution's hardening flags, which need libc.
target_compile_options(agent PRIVATE ${FNPROF_WARNINGS} -O2 -ffreestanding -fPIE
                       -fvisibility=hidden -mgeneral-regs-only -fno-stack-protector
                       -fcf-protection=none -fno-asynchronous-unwind-tables -fno-strict-aliasing
                       -fno-lto -fno-sanitize=all)
target_link_options(agent PRIVATE -nostdlib -static -fno-sanitize=all -Wl,--build-id=none
                    -Wl,-T,${PROJECT_SOURCE_DIR}/agent/agent.ld)
set_target_properties(agent PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/gen)

set(agent_code ${PROJECT_BINARY_DIR}/gen/agent.bin)
add_custom_command(OUTPUT ${agent_code} DEPENDS agent
                   COMMAND ${CMAKE_OBJCOPY} -O binary -j .text $<TARGET_FILE:agent> ${agent_code})
set_source_files_properties(src/patch/agent_code.c PROPERTIES OBJECT_DEPENDS ${agent_code}
                            COMPILE_DEFINITIONS AGENT_CODE="${agent_code}")
