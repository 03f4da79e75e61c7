# The command's parsers, on one rank. clang-tidy is to see these sources only once.
set(command ${PROJECT_SOURCE_DIR}/tools/salvo)
add_library(command_parsers OBJECT ${command}/arguments.c ${command}/outcome.c
            ${command}/perf_case.c ${command}/perf_tokens.c ${command}/world_serial.c)
target_include_directories(command_parsers PUBLIC ${command} ${SALVO_INCLUDES})
set_target_properties(command_parsers PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

# With SALVO_LIBFUZZER, which tools/fuzz sets, libFuzzer drives the targets. Otherwise they replay
# their samples.
add_executable(fuzz command.c library.c targets.c)
target_link_libraries(fuzz PRIVATE command_parsers salvo_internals)
if(SALVO_LIBFUZZER)
  target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
  # No parser reaches the kernels, and instrumenting them takes clang many minutes.
  foreach(kernels tiles_portable tiles_avx2 tiles_avx512)
    if(TARGET ${kernels})
      target_compile_options(${kernels} PRIVATE -O0 -fno-sanitize=all)
    endif()
  endforeach()
  return()
endif()

target_sources(fuzz PRIVATE replay.c)
file(GLOB folders samples/*)
foreach(folder IN LISTS folders)
  get_filename_component(parser ${folder} NAME)
  file(GLOB samples ${folder}/*)
  salvo_add_test(${parser} RANKS 1 COMMAND $<TARGET_FILE:fuzz> --parser=${parser} ${samples})
endforeach()
