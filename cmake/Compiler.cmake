# Language level, warnings and sanitizers, for every target in this tree.
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
add_compile_definitions(_DEFAULT_SOURCE _XOPEN_SOURCE=700)

set(warnings -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wstrict-prototypes
    -Wmissing-prototypes -Wformat=2 -Wundef -Wvla)
if(SALVO_WERROR)
  list(APPEND warnings -Werror)
endif()
# Only the kernels may fuse a multiplication and an addition: all else rounds as the devices do.
add_compile_options("$<$<COMPILE_LANGUAGE:C>:${warnings};-ffp-contract=off>")

if(SALVO_SANITIZE)
  # Line numbers serve their reports, and full debugging data would double the kernels' compile time.
  set(sanitizers -O1 -g1 -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:${sanitizers}>")
  add_link_options(-fsanitize=address,undefined)
endif()
