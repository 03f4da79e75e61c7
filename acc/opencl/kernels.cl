/* The kernels that run a function over its items. OpenCL C 1.2 takes no pointers inside an
 * argument. So each kernel takes MOST_ARRAYS buffers and a struct of words, and puts its arguments
 * together. */

struct words {
  int64_t at[MOST_WORDS];
};

// clang-format off
#define SIX(X, n) X(n, 0) X(n, 1) X(n, 2) X(n, 3) X(n, 4) X(n, 5)
#define EACH_ARRAY(X) SIX(X, 0) SIX(X, 1) SIX(X, 2) SIX(X, 3) SIX(X, 4) SIX(X, 5)
// clang-format on
#define BUFFER(high, low) GLOBAL char *buffer_##high##low,
#define POINTER(high, low)                                                                         \
  if (6 * high + low < arrays)                                                                     \
    all.pointers[6 * high + low] = buffer_##high##low + words.at[6 * high + low];

#define KERNEL(name)                                                                               \
  __kernel void run_##name(EACH_ARRAY(BUFFER) struct words words) {                                \
    union {                                                                                        \
      struct name##_arguments arguments;                                                           \
      GLOBAL char *pointers[MOST_ARRAYS];                                                          \
      int64_t words[MOST_WORDS];                                                                   \
    } all;                                                                                         \
    const int arrays = __builtin_offsetof(struct name##_arguments, count) / sizeof(int64_t);       \
    EACH_ARRAY(POINTER)                                                                            \
    UNROLL for (int i = arrays; i < (int)(sizeof all.arguments / sizeof(int64_t)); i++)            \
        all.words[i] = words.at[i];                                                                \
    for (int64_t item = get_global_id(0); item < all.arguments.count; item += get_global_size(0))  \
      name(&all.arguments, item);                                                                  \
  }

KERNELS(KERNEL)
