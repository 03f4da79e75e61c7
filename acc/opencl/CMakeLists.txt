# The kernels' source goes into the library as one text. Its files are in the order of their
# dependence, so their #include lines are dropped.
set(text "")
foreach(name acc/opencl/dialect.cl src/base/integers.h src/base/block_work.h src/base/positions.h
        src/base/norms.h src/base/log_norm.h src/base/precision.h acc/tiling.h acc/arguments.h
        acc/kernels/search.h acc/kernels/sets.h acc/kernels/patterns.h acc/kernels/arrays.h
        acc/kernels/symbolic.h acc/kernels/axpys.h acc/kernels/reductions.h acc/kernels/tiles.h
        acc/opencl/kernels.cl)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${name})
  file(READ ${PROJECT_SOURCE_DIR}/${name} content)
  string(REGEX REPLACE "\n#include [^\n]*" "\n" content "${content}")
  string(APPEND text "#line 1 \"${name}\"\n${content}")
endforeach()
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/joined.cl "${text}") # for .ci/opencl-budget
string(HEX "${text}" bytes)
string(REGEX REPLACE "(................................)" "\\1\n" bytes "${bytes}")
string(REGEX REPLACE "([0-9a-f][0-9a-f])" "0x\\1," bytes "${bytes}")
file(CONFIGURE OUTPUT source.c CONTENT "const unsigned char opencl_source[] = {\n${bytes}0};\n")

add_library(salvo_opencl OBJECT api.c backend.c device.c launch.c memory.c programs.c streams.c
            ${CMAKE_CURRENT_BINARY_DIR}/source.c)
target_include_directories(salvo_opencl PRIVATE ${SALVO_INCLUDES})
target_include_directories(salvo_opencl SYSTEM PUBLIC ${ClHeaders_INCLUDE_DIR})
