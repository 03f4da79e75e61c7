#ifndef SALVO_ENGINE_CPU_COARSE_FIXED_HEIGHT_H
#define SALVO_ENGINE_CPU_COARSE_FIXED_HEIGHT_H

/* Calls the function with the height as its last argument, and as a constant if it is small.
 * Columns are so short that a loop over one would cost more than the copying. */
#define WITH_FIXED_HEIGHT(height, function, ...)                                                   \
  switch (height) {                                                                                \
    FOUR_HEIGHTS(1, function, __VA_ARGS__);                                                        \
    FOUR_HEIGHTS(5, function, __VA_ARGS__);                                                        \
    FOUR_HEIGHTS(9, function, __VA_ARGS__);                                                        \
    FOUR_HEIGHTS(13, function, __VA_ARGS__);                                                       \
  default:                                                                                         \
    function(__VA_ARGS__, height);                                                                 \
  }
#define FOUR_HEIGHTS(first, ...)                                                                   \
  ONE_HEIGHT(first, __VA_ARGS__);                                                                  \
  ONE_HEIGHT((first) + 1, __VA_ARGS__);                                                            \
  ONE_HEIGHT((first) + 2, __VA_ARGS__);                                                            \
  ONE_HEIGHT((first) + 3, __VA_ARGS__)
#define ONE_HEIGHT(height, function, ...)                                                          \
  case height:                                                                                     \
    function(__VA_ARGS__, height);                                                                 \
    break

#endif
