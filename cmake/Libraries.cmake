# Makes the shared and the static library from `objects`, `dependencies` and `cuda_runtime`.

# The version script also hides LIBXSMM's stand-in `dgemm_`, which must never replace the host's.
add_library(salvo SHARED ${objects})
set_target_properties(salvo PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
                      LINKER_LANGUAGE C)
target_link_options(salvo PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/salvo.map)

# The archive holds one object in which internal names are local, so none can clash with the host's.
add_library(salvo_internals STATIC ${objects})
add_custom_command(OUTPUT salvo.o DEPENDS salvo_internals VERBATIM
  COMMAND ${CMAKE_LINKER} -r -o salvo.o --whole-archive $<TARGET_FILE:salvo_internals>
  COMMAND ${CMAKE_OBJCOPY} --localize-hidden salvo.o)
add_library(salvo_static STATIC ${CMAKE_CURRENT_BINARY_DIR}/salvo.o)
set_target_properties(salvo_static PROPERTIES OUTPUT_NAME salvo LINKER_LANGUAGE C)

foreach(library salvo salvo_static)
  target_include_directories(${library} INTERFACE ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(${library} PRIVATE ${dependencies} ${cuda_runtime})
  add_library(salvo::${library} ALIAS ${library})
endforeach()

# For tests and benchmarks that look inside.
set_target_properties(salvo_internals PROPERTIES LINKER_LANGUAGE C
                      ARCHIVE_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(salvo_internals INTERFACE salvo_core ${cuda_runtime})
