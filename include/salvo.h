/* salvo: distributed block-sparse matrix multiplication.
 * SPDX-License-Identifier: BSD-3-Clause
 *
 * Conventions
 * - Indices start at 0. Blocks are column-major and may have size 0. A complex element is its real
 *   part followed by its imaginary part.
 * - A call that can fail returns a status, and salvo_error_message() gives the cause. A failed call
 *   leaves matrices as they were, unless it says otherwise.
 * - "Collective": every rank of the context makes the call, in the same order and with equal
 *   arguments, and gets the same status. Ranks that differ in the call or an argument get
 *   SALVO_ERROR_ARGUMENT, which names it; arrays of matrix elements are not compared. Handles must
 *   not be NULL or of another context, as such a rank cannot tell the others. MPI is called only in
 *   collective calls and only from the calling thread. The main thread needs MPI_THREAD_FUNNELED.
 *   Any other needs MPI_THREAD_SERIALIZED, or else gets SALVO_ERROR_ARGUMENT, on its rank alone,
 *   and nothing changes. All other calls are local.
 * - "Concurrent": any number of threads may be inside calls so marked. Any other call needs its
 *   context to itself. Contexts are independent of each other.
 * - Arrays and strings that are passed in stay the caller's, and are not needed after the call.
 * - A struct that begins with `size` may grow at its end. Zero it and set `size` to its sizeof
 *   (0 stands for the struct as version 0.1 had it). Every option's default is zero, and NULL
 *   stands for all defaults. Enumerations may gain values.
 */
#ifndef SALVO_H
#define SALVO_H

#include <stddef.h>
#include <stdint.h>

#define SALVO_VERSION_MAJOR 0
#define SALVO_VERSION_MINOR 1
#define SALVO_VERSION_PATCH 0

#if defined(__GNUC__)
#define SALVO_API __attribute__((visibility("default")))
#else
#define SALVO_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

typedef struct salvo_context salvo_context;
typedef struct salvo_grid salvo_grid;
typedef struct salvo_distribution salvo_distribution;
typedef struct salvo_matrix salvo_matrix;

/* ---- Status and version ---- */

typedef enum salvo_status {
  SALVO_SUCCESS = 0,
  SALVO_ERROR_ARGUMENT = 1,       /* a bad argument or setting, or ranks that disagree on one */
  SALVO_ERROR_FILE = 2,           /* a file that cannot be opened, or whose content is wrong */
  SALVO_ERROR_MEMORY = 3,         /* the system or a memory limit refused an allocation */
  SALVO_ERROR_IO = 4,             /* reading or writing an open file failed */
  SALVO_ERROR_UNAVAILABLE = 5,    /* not in this build, or not on this machine */
  SALVO_ERROR_TOO_LARGE = 6,      /* beyond one of salvo's size limits */
  SALVO_ERROR_COMMUNICATION = 7,  /* MPI failed */
  SALVO_ERROR_LOST = 8,           /* an earlier failure destroyed this matrix's content */
  SALVO_ERROR_DEVICE = 9,         /* the device failed; the rank goes on with the CPU */
  SALVO_ERROR_NOT_CONVERGED = 10, /* a solver ran out of iterations, or diverged */
  SALVO_ERROR_NOT_POSITIVE_DEFINITE = 11,
  SALVO_ERROR_SINGULAR = 12,
  SALVO_ERROR_NO_GAP = 13,     /* eigenvalues lie where the spectrum is to be split */
  SALVO_ERROR_OCCUPATION = 14, /* a number of states that cannot be occupied */
  SALVO_ERROR_CANCELLED = 15,  /* by `on_poll`, or a solver's `on_progress` */
  SALVO_ERROR_FILL_IN = 16     /* a solver's matrix has passed max_occupancy */
} salvo_status;

/* The cause of this thread's latest failed call, valid until its next call. Concurrent. */
SALVO_API const char *salvo_error_message(void);

/* The linked library's version, as "major.minor.patch". Concurrent. */
SALVO_API const char *salvo_version(void);

/* The optional parts that were built in, separated by blanks, as in "mpi openmp". Concurrent. */
SALVO_API const char *salvo_features(void);

/* ---- Context: communicator, settings, memory pools and statistics ---- */

/* AUTO takes a GPU where there is one, through CUDA or else OpenCL. OPENCL takes any other device
 * where there is no GPU. Naming a back end that is unavailable is an error; AUTO warns of a GPU
 * that it cannot use. */
typedef enum salvo_backend {
  SALVO_BACKEND_AUTO = 0,
  SALVO_BACKEND_CPU = 1,
  SALVO_BACKEND_CUDA = 2,
  SALVO_BACKEND_OPENCL = 3
} salvo_backend;

/* Who multiplies blocks on the CPU. AUTO picks by block shape and hardware. LIBXSMM and BLAS take
 * every shape and type that they support, and leave the rest to salvo's own kernels. Those also
 * replace, with one warning, a BLAS that salvo does not know to be thread-safe, and either library
 * when the process's memory is limited. */
typedef enum salvo_kernels {
  SALVO_KERNELS_AUTO = 0,
  SALVO_KERNELS_PORTABLE = 1,
  SALVO_KERNELS_AVX2 = 2,
  SALVO_KERNELS_AVX512 = 3,
  SALVO_KERNELS_LIBXSMM = 4,
  SALVO_KERNELS_BLAS = 5
} salvo_kernels;

typedef enum salvo_allocator {
  SALVO_ALLOCATOR_POOL = 0,  /* salvo's own pool */
  SALVO_ALLOCATOR_ASYNC = 1, /* a private pool of cudaMallocAsync; POOL where that is unsupported */
  SALVO_ALLOCATOR_DIRECT = 2 /* no reuse, to measure against */
} salvo_allocator;

typedef enum salvo_switch { SALVO_AUTO = 0, SALVO_ON = 1, SALVO_OFF = 2 } salvo_switch;

typedef void (*salvo_callback)(const char *text, void *user);

/* The environment variable named beside a field overrides it. */
typedef struct salvo_context_options {
  size_t size;
  salvo_backend backend; /* SALVO_BACKEND */
  salvo_kernels kernels; /* SALVO_KERNELS */
  double resize_factor;  /* SALVO_RESIZE_FACTOR: growth of pools and buffers, >= 1; default 1.5 */
  int64_t host_limit;    /* SALVO_HOST_LIMIT: most bytes that a rank's host pool may hold */
  const char *report;    /* SALVO_REPORT: "off" (default), "stdout", "stderr" or a path */
  /* SALVO_DEVICE: the device's number. The default is the CUDA device that the host code has
   * chosen. Failing that, a node's ranks take its devices in turn, whatever their communicators. */
  const int *device;
  salvo_allocator device_allocator; /* SALVO_DEVICE_ALLOCATOR */
  /* SALVO_GPU_AWARE_MPI: hand device memory to MPI. AUTO does where that is known to work. */
  salvo_switch gpu_aware_mpi;
  int64_t pinned_limit; /* SALVO_PINNED_LIMIT: bytes per rank; default 256 MiB, at most 1 GiB */
  /* SALVO_DEVICE_LIMIT: bytes per rank, from 64 KiB. By default, the ranks that use one device
   * share 90 % of its free memory, which each operation measures anew. */
  int64_t device_limit;
  /* Receives warnings; by default they go to standard error. */
  salvo_callback on_warning;
  /* Receive each timed region's name, properly nested, on the thread that called salvo. A name's
   * address never changes. No callback may call salvo. */
  salvo_callback on_region_start;
  salvo_callback on_region_stop;
  void *user; /* passed to the callbacks */
  /* SALVO_KERNEL_CACHE: "off", or the folder for compiled OpenCL programs; by default `salvo` in
   * $XDG_CACHE_HOME or ~/.cache. */
  const char *kernel_cache;
  /* SALVO_MIXED_PRECISION: SALVO_AUTO or SALVO_OFF. With AUTO, a filtered multiplication of doubles
   * may compute a product of blocks in single precision, and send a block to another rank in
   * single precision, where the filter's bound allows it. */
  salvo_switch mixed_precision;
  /* Called about ten times a second, on the thread that called salvo, in multiplications, solvers,
   * reading and writing. `done` is roughly the share of the running product that is over, or -1.
   * Nonzero, on any rank, ends the call with SALVO_ERROR_CANCELLED on all. A product then loses C.
   * But one that needs the old C, or fits a device whole, runs to its end; so go on returning
   * nonzero until the call is over. */
  int (*on_poll)(double done, void *user);
} salvo_context_options;

/* Creates a context for this process alone. It makes no MPI calls. */
SALVO_API salvo_status salvo_context_create(const salvo_context_options *options,
                                            salvo_context **context);

/* Creates a context on a duplicate of an MPI communicator, given as MPI_Comm_c2f(comm). The
 * ranks must agree on the back end, kernels, resize factor, allocator and GPU-aware MPI, once the
 * environment has overridden them. The other options are each rank's own. Collective. */
SALVO_API salvo_status salvo_context_create_mpi(int communicator,
                                                const salvo_context_options *options,
                                                salvo_context **context);

/* Writes the report, if one was asked for, and frees the context with every grid, distribution and
 * matrix that is left in it, also when the report fails. NULL is ignored. Collective; call it
 * before MPI_Finalize. A rank that comes early waits, and fails the others' collective calls. */
SALVO_API salvo_status salvo_context_destroy(salvo_context *context);

/* This process's rank, and the number of ranks. Concurrent. */
SALVO_API int salvo_context_rank(const salvo_context *context);
SALVO_API int salvo_context_ranks(const salvo_context *context);

typedef enum salvo_memory_space {
  SALVO_MEMORY_HOST = 0,
  SALVO_MEMORY_PINNED = 1,
  SALVO_MEMORY_DEVICE = 2
} salvo_memory_space;

/* Takes memory ahead, so that requests of `bytes` in all need no call to the system. It does
 * nothing for a space that the back end does not use. */
SALVO_API salvo_status salvo_context_reserve(salvo_context *context, salvo_memory_space space,
                                             int64_t bytes);

/* Frees the work buffers, and returns the pools' empty slabs to the system. Matrices stay where
 * they are; salvo_matrix_place() moves them off the device. */
SALVO_API salvo_status salvo_context_trim(salvo_context *context);

/* ---- Devices ---- */

typedef struct salvo_device_info {
  size_t size;
  salvo_backend backend;
  int number; /* as SALVO_DEVICE takes it; -1 stands for a back end that has no devices */
  int64_t memory_bytes;
  char name[128];
  char problem[256]; /* why it is unusable; empty if it is usable */
  int is_gpu;        /* if not, SALVO_BACKEND_AUTO never takes it */
} salvo_device_info;

/* The number of entries for salvo_get_device(): each built-in back end's devices, or one entry that
 * says why it has none. Concurrent. */
SALVO_API int salvo_device_count(void);
SALVO_API salvo_status salvo_get_device(int index, salvo_device_info *info);

/* ---- Grid: the ranks, arranged in rows and columns ---- */

/* A 0 for `rows` or `cols` is derived from the other; two give the squarest grid. `ranks` lists the
 * rank at each place, row by row; NULL means 0, 1, 2, ... Collective. */
SALVO_API salvo_status salvo_grid_create(salvo_context *context, int rows, int cols,
                                         const int *ranks, salvo_grid **grid);

/* Gives up the handle; the grid lasts as long as a distribution uses it. NULL is ignored. */
SALVO_API void salvo_grid_destroy(salvo_grid *grid);

typedef struct salvo_grid_info {
  size_t size;
  int rows, cols;
  int my_row, my_col;
} salvo_grid_info;

/* Concurrent. */
SALVO_API salvo_status salvo_grid_get_info(const salvo_grid *grid, salvo_grid_info *info);

/* Makes a failure on any rank a failure on all. Each rank passes its own status, such as a local
 * call's, and all get the status and the message of the lowest rank that failed. `cause` is this
 * rank's message; NULL stands for salvo_error_message(). Collective. */
SALVO_API salvo_status salvo_grid_agree(const salvo_grid *grid, salvo_status status,
                                        const char *cause);

/* ---- Distribution: block sizes, and where each block lives ---- */

/* Block (i, j) has row_sizes[i] x col_sizes[j] elements and lives in grid row row_owners[i] and
 * grid column col_owners[j]. NULL for either list of owners gives a balanced default, which depends
 * on the sizes and the grid alone. Collective. */
SALVO_API salvo_status salvo_distribution_create(salvo_grid *grid, int64_t block_rows,
                                                 int64_t block_cols, const int32_t *row_sizes,
                                                 const int32_t *col_sizes,
                                                 const int32_t *row_owners,
                                                 const int32_t *col_owners,
                                                 salvo_distribution **distribution);

/* Gives up the handle; the distribution lasts as long as a matrix uses it. NULL is ignored. */
SALVO_API void salvo_distribution_destroy(salvo_distribution *distribution);

/* The pointers are borrowed from the distribution. */
typedef struct salvo_distribution_info {
  size_t size;
  salvo_grid *grid;
  int64_t rows, cols; /* in elements */
  int64_t block_rows, block_cols;
  const int32_t *row_sizes, *col_sizes;
  const int32_t *row_owners, *col_owners;
} salvo_distribution_info;

/* Concurrent. */
SALVO_API salvo_status salvo_distribution_get_info(const salvo_distribution *distribution,
                                                   salvo_distribution_info *info);

/* ---- Matrix ---- */

typedef enum salvo_type {
  SALVO_FLOAT = 1,
  SALVO_DOUBLE = 2,
  SALVO_COMPLEX_FLOAT = 3,
  SALVO_COMPLEX_DOUBLE = 4
} salvo_type;

/* A matrix with a symmetry has the same block sizes along both axes. It stores one of the blocks
 * (i, j) and (j, i), chosen to balance the ranks, and either name reaches that one: so put either
 * or both, but accumulate only one. For real types, Hermitian is the same as symmetric.
 *
 * Diagonal blocks are stored whole, and must have the symmetry. What lacks it beyond rounding is
 * SALVO_ERROR_ARGUMENT, with the block's position: from salvo_matrix_assemble() if it was put, and
 * if it was accumulated or written through a pointer, from each call that would read the matrix
 * except salvo_matrix_symmetrize(). Rounding is 1e-12 (1e-5 in single precision) of the geometric
 * mean of the largest elements in block rows i and j. */
typedef enum salvo_symmetry {
  SALVO_GENERAL = 0,
  SALVO_SYMMETRIC = 1,
  SALVO_ANTISYMMETRIC = 2,
  SALVO_HERMITIAN = 3,
  SALVO_ANTIHERMITIAN = 4
} salvo_symmetry;

/* Creates a matrix without blocks. Messages use the name, which may be NULL. Collective. */
SALVO_API salvo_status salvo_matrix_create(salvo_distribution *distribution, const char *name,
                                           salvo_type type, salvo_symmetry symmetry,
                                           salvo_matrix **matrix);

/* The same, with the model's distribution, type and symmetry. */
SALVO_API salvo_status salvo_matrix_create_like(const salvo_matrix *model, const char *name,
                                                salvo_matrix **matrix);

/* NULL is ignored. */
SALVO_API void salvo_matrix_destroy(salvo_matrix *matrix);

/* Removes this rank's blocks, and those that it has put but not assembled. A lost matrix becomes
 * usable again. */
SALVO_API salvo_status salvo_matrix_clear(salvo_matrix *matrix);

/* From now on, this rank takes the blocks that are put, accumulated or written to this matrix as
 * they are, as DBCSR does: diagonal blocks are used whole, and of (i, j) and (j, i) the later put
 * counts. Call it on every rank. Like the name, it stays with the handle. */
SALVO_API salvo_status salvo_matrix_trust_symmetry(salvo_matrix *matrix);

/* The pointers are borrowed from the matrix. */
typedef struct salvo_matrix_info {
  size_t size;
  const char *name;
  salvo_distribution *distribution;
  salvo_type type;
  salvo_symmetry symmetry;
  int64_t local_blocks, local_elements; /* assembled and stored, on this rank */
} salvo_matrix_info;

/* Concurrent. */
SALVO_API salvo_status salvo_matrix_get_info(const salvo_matrix *matrix, salvo_matrix_info *info);

/* Values move between host and device by themselves, when they are needed on the other side or the
 * device runs short. This moves this rank's share now: SALVO_MEMORY_HOST also frees its device
 * memory, and SALVO_MEMORY_DEVICE does nothing without a device. */
SALVO_API salvo_status salvo_matrix_place(salvo_matrix *matrix, salvo_memory_space space);

/* The rank on which a block lives, whether or not it exists. Concurrent. */
SALVO_API salvo_status salvo_matrix_block_owner(const salvo_matrix *matrix, int64_t row,
                                                int64_t col, int *rank);

/* These three queue a change to any block, on any rank; salvo_matrix_assemble() carries it out.
 * `put` replaces the block, `accumulate` adds to it, and `reserve` only makes it exist. A new block
 * starts as zeros. `values` is a whole block of the matrix's type, and is copied. Concurrent. */
SALVO_API salvo_status salvo_matrix_put_block(salvo_matrix *matrix, int64_t row, int64_t col,
                                              const void *values);
SALVO_API salvo_status salvo_matrix_accumulate_block(salvo_matrix *matrix, int64_t row, int64_t col,
                                                     const void *values);
SALVO_API salvo_status salvo_matrix_reserve_block(salvo_matrix *matrix, int64_t row, int64_t col);

/* Carries out the queued changes: to each block, first rank 0's in the order in which they were
 * made, then rank 1's, and so on; a rank's own additions may be summed first. The queue holds a
 * copy of each change's values until then, and still does after a failure.
 *
 * With a symmetry, the last puts of (i, j) and of (j, i) must agree, and their mean is stored; so
 * is a diagonal block's with its mirror image. A contradiction is the one failure that empties the
 * queue, on all ranks, so that the matrix can be used as it was. Collective. */
SALVO_API salvo_status salvo_matrix_assemble(salvo_matrix *matrix);

typedef enum salvo_access { SALVO_READ = 0, SALVO_READ_WRITE = 1 } salvo_access;

/* `values` is borrowed until the matrix is next assembled, cleared, destroyed, swapped or changed
 * by an operation. Write through it only with SALVO_READ_WRITE. Such a write counts in every later
 * call, so until the loan ends a device copies the matrix anew for each call that uses it there.
 * Assembling, even with nothing queued, ends the loan. */
typedef struct salvo_block {
  int64_t row, col;             /* in blocks */
  int64_t first_row, first_col; /* in elements */
  int32_t rows, cols;
  void *values;
  /* The block is op(values), negated if `negated` is not 0. Both are 0 unless the matrix
   * stores the mirror image of the block that was asked for. */
  int32_t op, negated;
} salvo_block;

/* Looks up an assembled block. `values` is NULL when this rank does not hold it; the other fields
 * are set either way. The first access to a result on a device brings all of it to the host, which
 * can fail. Concurrent. */
SALVO_API salvo_status salvo_matrix_get_block(salvo_matrix *matrix, int64_t row, int64_t col,
                                              salvo_access access, salvo_block *block);

/* Iterates: gives this rank's block number `index`, from 0 to local_blocks - 1. Blocks come by row,
 * then column, as they are stored: with a symmetry, one of each pair, on either side of the
 * diagonal. Concurrent, so an OpenMP loop can share out the indices. */
SALVO_API salvo_status salvo_matrix_block_at(salvo_matrix *matrix, int64_t index,
                                             salvo_access access, salvo_block *block);

/* ---- Locality: a distribution that follows a matrix's pattern ---- */

/* For the product of a matrix with itself, from its pattern and norms. Equal on all ranks. */
typedef struct salvo_forecast {
  size_t size;
  double flop; /* with a general result */
  /* The blocks that all ranks send, in the matrix's precision, on its present distribution and on
   * the derived one. */
  double present_bytes, derived_bytes;
  double present_imbalance, derived_imbalance; /* the busiest rank's flops over the mean */
  /* How many such products repay moving one such matrix. Infinite if nothing is gained. */
  double break_even;
} salvo_forecast;

/* Creates a distribution on which products of matrices like this one, with the filter eps, send few
 * bytes and keep all ranks equally busy. Each grid row gets a compact domain of block rows,
 * whatever their order, and the grid gets the best shape. The matrix must be assembled, with the
 * same block sizes along both axes. It is read on the host, and stays as it is: create matrices on
 * the result and fill them with salvo_matrix_copy().
 *
 * Where nothing is gained, as on one rank, the result is another handle to the matrix's own
 * distribution. Destroy it in either case. It does not depend on the thread count. `forecast` may
 * be NULL. Collective. */
SALVO_API salvo_status salvo_distribution_derive(const salvo_matrix *matrix, double eps,
                                                 salvo_distribution **distribution,
                                                 salvo_forecast *forecast);

/* ---- Multiplication ---- */

typedef enum salvo_op {
  SALVO_OP_NONE = 0,
  SALVO_OP_TRANSPOSE = 1,
  SALVO_OP_CONJUGATE = 2,
  SALVO_OP_CONJUGATE_TRANSPOSE = 3
} salvo_op;

/* Rounded to the matrices' precision. With real matrices, `im` must be 0. */
typedef struct salvo_scalar {
  double re, im;
} salvo_scalar;

static inline salvo_scalar salvo_real(double value) {
  const salvo_scalar scalar = {value, 0.0};
  return scalar;
}

/* The elements begin, begin + 1, ..., end - 1. A range may cut blocks, and may be empty. */
typedef struct salvo_range {
  int64_t begin, end;
} salvo_range;

typedef struct salvo_multiply_options {
  size_t size;
  /* The filter threshold. A product may be skipped when |alpha| |A_ik| |B_kj| < eps / n_i, with
   * Frobenius norms and n_i the blocks in row i of op(A) within the limits. Those of neighbouring k
   * may be judged together, as long as no block of C loses more than eps in all. Then all of C's
   * blocks below eps are dropped, also outside the limits, unless sparsity is retained. So each
   * block is within 2 eps of the exact one, rounding aside. The filter never hides a NaN or an
   * infinity. */
  double eps;
  /* Limits on C's rows, C's columns and the summed index; NULL means all. Elements of C outside the
   * limits are not scaled or added to. */
  const salvo_range *rows, *cols, *inner;
  /* Nonzero: C keeps exactly the blocks that it has. */
  int64_t retain_sparsity;
} salvo_multiply_options;

/* C = alpha op_a(A) op_b(B) + beta C.
 *
 * The matrices must be assembled, share a context and a type, and have matching block sizes. Their
 * distributions and grids may differ, and any of them may be the same matrix. With beta = 0, C's
 * values within the limits are not read. alpha scales B before the product is formed, so alpha B
 * must not overflow, and alpha = 0 still passes on a NaN. The result is bitwise independent of the
 * thread count.
 *
 * Any of them may have a symmetry. C's is the caller's assertion: only the blocks that it stores
 * are computed, at about half the cost, and its diagonal blocks are made to have it exactly. Its
 * row and column limits must then be equal.
 *
 * `flop`, unless NULL, receives 2 m n k for each block product that passes the filter by itself,
 * summed over all ranks; complex types count the same as real ones.
 *
 * A C that is wholly replaced (beta = 0, no row or column limits, sparsity not retained, not an
 * operand) may be left empty by SALVO_ERROR_MEMORY or SALVO_ERROR_TOO_LARGE. A failure of MPI or
 * of a device loses C. On a device, the call returns when C is complete, and leaves it there; but
 * a small C whose partial sums are reduced across ranks is left on the host. Collective. */
SALVO_API salvo_status salvo_multiply(salvo_op op_a, salvo_op op_b, salvo_scalar alpha,
                                      const salvo_matrix *a, const salvo_matrix *b,
                                      salvo_scalar beta, salvo_matrix *c,
                                      const salvo_multiply_options *options, int64_t *flop);

/* ---- Operations ----
 *
 * All are collective, and take assembled matrices of one context and one type. Unless one says
 * otherwise, its matrices may have different distributions but need matching block sizes, and may
 * be the same matrix. A result keeps its own distribution and symmetry, and a call that would break
 * that symmetry is an error. A vector is an array of the matrix's type, whole and equal on all
 * ranks. Results are bitwise independent of the thread count. A device's failure loses the result.
 *
 * Those marked "Device" run where the values are; the others bring them to the host. */

/* Also redistributes, and expands a symmetric matrix into a general one. Device. */
SALVO_API salvo_status salvo_matrix_copy(const salvo_matrix *from, salvo_matrix *to);

/* to = op(from). Device. */
SALVO_API salvo_status salvo_matrix_transpose(salvo_op op, const salvo_matrix *from,
                                              salvo_matrix *to);

/* to = the part of `from` that has this symmetry, as in (A + A^T) / 2. `to` has that symmetry, or
 * is general. Device. */
SALVO_API salvo_status salvo_matrix_symmetrize(salvo_symmetry symmetry, const salvo_matrix *from,
                                               salvo_matrix *to);

/* Exchanges all but the names and the trust, at no cost. The two need only share a context. */
SALVO_API salvo_status salvo_matrix_swap(salvo_matrix *a, salvo_matrix *b);

/* B = alpha A + beta B. With beta = 0, B's blocks are dropped unread. Device. */
SALVO_API salvo_status salvo_matrix_add(salvo_scalar alpha, const salvo_matrix *a,
                                        salvo_scalar beta, salvo_matrix *b);

/* C = A times B, element by element, in the blocks that both have. Device. */
SALVO_API salvo_status salvo_matrix_hadamard(const salvo_matrix *a, const salvo_matrix *b,
                                             salvo_matrix *c);

/* Set, or multiply, each element of the blocks that exist. Device. */
SALVO_API salvo_status salvo_matrix_set(salvo_matrix *matrix, salvo_scalar value);
SALVO_API salvo_status salvo_matrix_scale(salvo_matrix *matrix, salvo_scalar factor);

/* matrix = diag(left) matrix diag(right). Either may be NULL, for ones. With a symmetry, `right`
 * must equal `left`, conjugated for the two Hermitian kinds. */
SALVO_API salvo_status salvo_matrix_scale_by_vectors(salvo_matrix *matrix, const void *left,
                                                     const void *right);

/* Drops the blocks whose Frobenius norm is below eps, and with eps = 0 those that are all zeros.
 * Device. */
SALVO_API salvo_status salvo_matrix_filter(salvo_matrix *matrix, double eps);

/* These four need the same block sizes along both axes. The first two create missing blocks. The
 * first and the last are Device. */
SALVO_API salvo_status salvo_matrix_add_to_diagonal(salvo_matrix *matrix, salvo_scalar value);
SALVO_API salvo_status salvo_matrix_set_diagonal(salvo_matrix *matrix, const void *vector);
SALVO_API salvo_status salvo_matrix_get_diagonal(const salvo_matrix *matrix, void *vector);
SALVO_API salvo_status salvo_matrix_trace(const salvo_matrix *matrix, salvo_scalar *trace);

/* The sum of conj(A) B over all elements, which is Tr(A^H B). Device. */
SALVO_API salvo_status salvo_matrix_dot(const salvo_matrix *a, const salvo_matrix *b,
                                        salvo_scalar *dot);

/* Mulliken's populations: for each block row, the real part of the trace of that diagonal block of
 * P S, without forming the product. They are doubles, whole on every rank. S may be NULL, for I.
 * The matrices need one type, and the same block sizes along both axes. Device. */
SALVO_API salvo_status salvo_matrix_populations(const salvo_matrix *p, const salvo_matrix *s,
                                                double *populations);

typedef enum salvo_norm {
  SALVO_NORM_FROBENIUS = 0, /* Device */
  SALVO_NORM_MAX = 1,       /* the largest |element| */
  SALVO_NORM_GERSHGORIN = 2 /* the largest sum of |elements| along a row */
} salvo_norm;

/* A NaN in the matrix gives a NaN. */
SALVO_API salvo_status salvo_matrix_norm(const salvo_matrix *matrix, salvo_norm which,
                                         double *norm);

/* The fraction of the elements that lie in blocks, counting both triangles. */
SALVO_API salvo_status salvo_matrix_occupancy(const salvo_matrix *matrix, double *occupancy);

/* y = alpha op(A) x + beta y. With beta = 0, y is not read. x may be y. Device. */
SALVO_API salvo_status salvo_matrix_multiply_vector(salvo_op op, salvo_scalar alpha,
                                                    const salvo_matrix *a, const void *x,
                                                    salvo_scalar beta, void *y);

/* ---- Conversions ----
 *
 * The rules for operations apply. Each that fills a matrix replaces its content, and leaves out
 * blocks that are all zeros.
 *
 * Arrays that salvo fills hold both triangles. One that fills a matrix with a symmetry may hold
 * both, or either with zeros in the other; a triangle may be one of elements, or of whole blocks.
 * Compressed rows may also give each pair once, on whichever side, but then no value may face a
 * listed zero. Anything else is a contradiction between the halves, and is refused as for puts. */

/* Like a copy, between matrices that need only have the same dimensions, as from atoms to
 * molecules. The types may differ too, except from complex to real. */
SALVO_API salvo_status salvo_matrix_reblock(const salvo_matrix *from, salvo_matrix *to);

/* A column-major array of the whole matrix, on every rank. */
SALVO_API salvo_status salvo_matrix_to_dense(const salvo_matrix *matrix, void *values,
                                             int64_t leading_dimension);
SALVO_API salvo_status salvo_matrix_from_dense(salvo_matrix *matrix, const void *values,
                                               int64_t leading_dimension);

/* ScaLAPACK's layout. The first five are its descriptor's MB, NB, RSRC, CSRC and LLD. */
typedef struct salvo_block_cyclic {
  size_t size;
  int32_t block_rows, block_cols;
  int32_t first_grid_row, first_grid_col;
  int64_t leading_dimension; /* this rank's own */
  salvo_grid *grid;          /* with the ranks placed as in BLACS's; NULL for the matrix's */
} salvo_block_cyclic;

/* `values` is this rank's local array. */
SALVO_API salvo_status salvo_matrix_to_block_cyclic(const salvo_matrix *matrix,
                                                    const salvo_block_cyclic *layout, void *values);
SALVO_API salvo_status salvo_matrix_from_block_cyclic(salvo_matrix *matrix,
                                                      const salvo_block_cyclic *layout,
                                                      const void *values);

/* Compressed rows of elements, counted from 0. Each rank has its own range of rows, perhaps empty,
 * and `row_start` has one entry more than that.
 *
 * The first call lists every element of the blocks that exist, by ascending column; no two ranges
 * may overlap. With `cols` and `values` NULL it fills only `row_start`, whose last entry is the
 * capacity that they need. The second takes columns in any order, and sums repeated entries. */
SALVO_API salvo_status salvo_matrix_to_csr(const salvo_matrix *matrix, salvo_range rows,
                                           int64_t *row_start, int64_t capacity, int64_t *cols,
                                           void *values);
SALVO_API salvo_status salvo_matrix_from_csr(salvo_matrix *matrix, salvo_range rows,
                                             const int64_t *row_start, const int64_t *cols,
                                             const void *values);

/* Lists of blocks, which are much faster than single blocks. They keep blocks of zeros. */
typedef struct salvo_listed_block {
  int32_t row, col;
  void *values;
} salvo_listed_block;

/* Lists this rank's blocks, as salvo_matrix_block_at() gives them with SALVO_READ. `capacity` must
 * be at least local_blocks. This call is local, and concurrent. */
SALVO_API salvo_status salvo_matrix_list_blocks(const salvo_matrix *matrix, int64_t capacity,
                                                salvo_listed_block *blocks);

/* Any rank may list any block, in any order, but each is listed once in all; with a symmetry, under
 * either name. NULL values are zeros. Diagonal blocks are checked like accumulated ones.
 *
 * It is fastest when each rank lists the blocks that it stores, in their order. A nonzero
 * `may_borrow` lets the matrix keep their values where they lie, if it can. That memory is then the
 * matrix's, to read and to change, until it is cleared, destroyed or given another list;
 * salvo_matrix_swap() hands it on. Such blocks must not overlap. */
SALVO_API salvo_status salvo_matrix_from_blocks(salvo_matrix *matrix, int64_t count,
                                                const salvo_listed_block *blocks, int may_borrow);

/* ---- Solvers ----
 *
 * The rules for operations apply, and all are Device. They take double and complex double matrices
 * with the same block sizes along both axes. An input that must be Hermitian may be stored as
 * general, and is then checked; a result may be stored as Hermitian or as general. It changes only
 * on success.
 *
 * Each checks what it returns, and tries again with a finer filter where it must. A success has an
 * error_bound of at most max(1000 eps, sqrt(eps), 10 tolerance), unless rounding leaves more, and
 * never above 0.1. */

typedef struct salvo_progress {
  size_t size;
  /* "lanczos", "sqrt", "inverse", "sign", "trs4", "tc2" or "fermi"; never freed */
  const char *stage;
  int64_t iteration; /* from 1, within each attempt at the stage */
  double residual, occupancy;
  double seconds; /* since the previous report, or the start */
  int *cancel; /* set to nonzero on any rank, it ends the call with SALVO_ERROR_CANCELLED on all */
} salvo_progress;

typedef enum salvo_method {
  SALVO_METHOD_TRS4 = 0,
  SALVO_METHOD_TC2 = 1,
  SALVO_METHOD_SIGN = 2
} salvo_method;

/* What one density matrix teaches the next, as in a step of dynamics. Zero it, set `size`, and give
 * it to each call. A success updates it, and a failure leaves it alone. The numbers must be equal
 * on all ranks, and are only guesses: wrong ones cost time. */
typedef struct salvo_warm_start {
  size_t size;
  /* NULL, or a general matrix like S, at first empty. It keeps a Z with Z^H S Z = I, which begins
   * as S^(-1/2) and is then refined for each new S. */
  salvo_matrix *inverse_factor;
  int64_t calls;                  /* the successes; while it is 0, no number below is read */
  double chemical_potential, gap; /* about that width around mu is thought to have no level */
  double lowest, highest;         /* bounds on the spectrum; unknown if they are equal */
  double tightening;              /* the filter that was needed, over eps; 0 stands for 1 */
  double fresh_occupancy;         /* Z's, when it last was S^(-1/2) */
} salvo_warm_start;

typedef struct salvo_solver_options {
  size_t size;
  double eps;       /* the filter threshold, for matrices that are scaled to a size of about 1 */
  double tolerance; /* for the residual, below 0.1; by default, iterate while it helps */
  int64_t max_iterations; /* of each stage; default 200, and 1000 for the spectral bounds */
  /* Called on each rank that sets it. It may call salvo's getters for statistics, and nothing
   * else. */
  void (*on_progress)(const salvo_progress *progress, void *user);
  void *user;
  salvo_method method; /* for the density matrix of a count, without a temperature */
  int use_guess;       /* nonzero: salvo_inverse() starts from a multiple of its result */
  /* Nonzero: a piece of metal gets its density matrix if its finite size leaves any gap, though the
   * matrix fills in. */
  int64_t any_gap;
  /* The call ends with SALVO_ERROR_FILL_IN after any product that has a larger occupancy. The
   * default is 1. */
  double max_occupancy;
  salvo_warm_start *warm_start; /* for the density matrix; may be NULL */
} salvo_solver_options;

/* Filled in also after a failure. Residuals are Frobenius norms, of the matrix that is returned. */
typedef struct salvo_solver_result {
  size_t size;
  int64_t iterations; /* of the last stage */
  double residual;
  double lowest, highest;    /* the ends of the spectrum, as the last stage estimated them */
  double chemical_potential; /* of a density matrix; without a temperature, an energy in the gap */
  double basis_error;        /* of an inverse root Z of S: an estimate of the 2-norm of Z S Z - I */
  double error_bound;        /* in the 2-norm; of the residual, unless the call says otherwise */
  double eps; /* the filter of the last attempt, which may be finer than the option */
  /* Of a density matrix: Tr(P S), Tr(P H), and the sum of -f ln f - (1 - f) ln(1 - f) over the
   * states' occupations. The free energy is band_energy - kT entropy. */
  double occupied, band_energy, entropy;
} salvo_solver_result;

/* In all seven, `options` and `result` may be NULL. */

/* Bounds that enclose a Hermitian matrix's spectrum, in `lowest` and `highest`. They lie within the
 * tolerance of its ends, or further out if max_iterations ends the work after the extreme Ritz
 * pairs have reached it. The tolerance is relative to the spectrum's width, and 1e-3 by default. */
SALVO_API salvo_status salvo_spectral_bounds(const salvo_matrix *a,
                                             const salvo_solver_options *options,
                                             salvo_solver_result *result);

/* Quick estimates of those ends, from inside: the extreme Ritz values. `residual` is the larger of
 * their residuals, and an eigenvalue lies that near to each. It and the tolerance, which is 1e-3 by
 * default, are in the matrix's own units. */
SALVO_API salvo_status salvo_spectral_estimate(const salvo_matrix *a,
                                               const salvo_solver_options *options,
                                               salvo_solver_result *result);

/* A^(1/2) and A^(-1/2) of a positive definite matrix, by Newton-Schulz. Either result may be NULL.
 * The residual is that of A^(-1/2) A A^(-1/2) - I. */
SALVO_API salvo_status salvo_sqrt(const salvo_matrix *a, salvo_matrix *root,
                                  salvo_matrix *inverse_root, const salvo_solver_options *options,
                                  salvo_solver_result *result);

/* The inverse of any regular matrix, by Hotelling's iteration; fastest for a positive definite one
 * that is stored as Hermitian. The residual is that of A X - I. */
SALVO_API salvo_status salvo_inverse(const salvo_matrix *a, salvo_matrix *inverse,
                                     const salvo_solver_options *options,
                                     salvo_solver_result *result);

/* The sign of a Hermitian matrix, by Newton-Schulz. The residual is that of X X - I, and the error
 * bound on X itself. */
SALVO_API salvo_status salvo_sign(const salvo_matrix *a, salvo_matrix *sign,
                                  const salvo_solver_options *options, salvo_solver_result *result);

/* P = C C^H over the `occupied` lowest solutions of H c = e S c, without a spin factor: Tr(P S) =
 * occupied. S is NULL in an orthonormal basis. Its inverse root may be NULL; pass the one from
 * salvo_sqrt() to reuse it across SCF steps. The residual is that of X X - X, and the error
 * bound on X itself, where X = S^(1/2) P S^(1/2). A metal has no gap, and one below about
 * max(eps / 100, 1e-10) times the spectrum's width counts as none. */
SALVO_API salvo_status salvo_density_matrix(const salvo_matrix *h, const salvo_matrix *s,
                                            const salvo_matrix *s_inverse_root, int64_t occupied,
                                            salvo_matrix *p, const salvo_solver_options *options,
                                            salvo_solver_result *result);

typedef enum salvo_given { SALVO_GIVEN_OCCUPIED = 0, SALVO_GIVEN_MU = 1 } salvo_given;

/* P = sum of f c c^H over all solutions, with f = 1 / (1 + exp((e - mu) / kT)). The temperature is
 * kT in H's units. `value` is Tr(P S), which may be a fraction, or else mu. W receives the
 * energy-weighted density matrix, the sum of f e c c^H, and may be NULL. The error bound is on X,
 * and includes what mu's error does to it. Except in a wide gap, the residual is what the filter
 * has changed in X's series. All else is as for salvo_density_matrix(), whose P this is at the
 * temperature 0. */
SALVO_API salvo_status salvo_fermi_dirac(const salvo_matrix *h, const salvo_matrix *s,
                                         const salvo_matrix *s_inverse_root, double temperature,
                                         salvo_given given, double value, salvo_matrix *p,
                                         salvo_matrix *w, const salvo_solver_options *options,
                                         salvo_solver_result *result);

/* ---- Files. Only rank 0's path counts, and it may be a pipe. Each rank reads and writes its own
 * share of a binary file through MPI-IO, if all can open it; otherwise rank 0 does. ---- */

/* A .csr file does not say its symmetry. For complex values, "symmetric" here means Hermitian. */
typedef enum salvo_csr_symmetry {
  /* An upper triangle whose diagonal reaches its end is half of a symmetric matrix, and any other
   * file is general. For one triangle, a warning says which was assumed. */
  SALVO_CSR_GUESS = 0,
  SALVO_CSR_GENERAL = 1,        /* the entries are the whole matrix */
  SALVO_CSR_SYMMETRIC = 2,      /* from either triangle, or from both, which must then agree */
  SALVO_CSR_MIRROR_TRIANGLE = 3 /* one triangle is half of a symmetric matrix; two are general */
} salvo_csr_symmetry;

typedef struct salvo_read_options {
  size_t size;
  /* The block sizes: a distribution of the file's dimensions, or else a text file of sizes for both
   * rows and columns. With neither, they are the file's own, or 8 x 8 if it has none. They
   * give a .csr file, whose last rows and columns may be empty, its dimension. One whose diagonal
   * is whole until it ends early is taken for cut, unless csr_symmetry is GENERAL or SYMMETRIC. */
  salvo_distribution *distribution;
  const char *block_sizes_path;
  const char *name; /* default: the path */
  /* Default: the file's; for text, SALVO_DOUBLE or SALVO_COMPLEX_DOUBLE. */
  salvo_type type;
  int expand; /* nonzero: the matrix is general, whatever the file's symmetry */
  salvo_csr_symmetry csr_symmetry;
  int reserved; /* must be 0 */
} salvo_read_options;

/* Creates a matrix from a Matrix Market file, one of CP2K's .csr files or one of DBCSR's binary
 * files, told apart by content. It has the file's symmetry, if its block sizes allow. Diagonal
 * blocks keep their values: with a filter's noise in them the matrix is trusted, as by
 * salvo_matrix_trust_symmetry(), and beyond that it is general, with a warning. Collective. */
SALVO_API salvo_status salvo_matrix_read(salvo_grid *grid, const char *path,
                                         const salvo_read_options *options, salvo_matrix **matrix);

typedef enum salvo_format {
  SALVO_FORMAT_MATRIX_MARKET = 0,
  SALVO_FORMAT_DBCSR = 1,
  SALVO_FORMAT_CSR_TEXT = 2, /* these two take square matrices */
  SALVO_FORMAT_CSR_BINARY = 3
} salvo_format;

typedef struct salvo_write_options {
  size_t size;
  salvo_format format;
  int reserved; /* must be 0 */
} salvo_write_options;

/* Values read back exactly, except from CSR_TEXT, which has CP2K's 14 digits. A regular file
 * appears whole or not at all, and is on the disk when the call returns. The host's signal handlers
 * stay in place. A name that promises compression, such as x.mtx.gz, is refused. Collective. */
SALVO_API salvo_status salvo_matrix_write(const salvo_matrix *matrix, const char *path,
                                          const salvo_write_options *options);

/* ---- Statistics. The getters give this rank's figures since the context was created. ---- */

typedef struct salvo_counters {
  size_t size;
  const char *backend; /* the one in use, as SALVO_BACKEND spells it; never freed */
  int64_t multiplies;
  int64_t products;                  /* of two blocks */
  double flop;                       /* a long run exceeds 64 bits */
  int64_t bytes_sent, messages_sent; /* inside multiplications, to other ranks */
  int64_t bytes_to_device, bytes_from_device;
  int64_t value_bytes_to_device, value_bytes_from_device; /* of those, the matrices' elements */
  int64_t profiler_bytes; /* what timers and counters themselves occupy */
  int timers;             /* the number of entries for salvo_context_get_timer() */
  int providers;          /* ... for salvo_context_get_provider() */
  int64_t shapes;         /* ... for salvo_context_get_shape() */
  int64_t device_waits;   /* the times that the host waited for the device, in any call */
  double kernel_seconds;  /* of the device's kernels inside multiplications, by its own clock */
  double single_flop;     /* the part of `flop` that ran in single precision */
  int64_t all_bytes_sent; /* to single ranks in any call: also to move, read and write matrices */
  int64_t reductions;     /* of the `multiplies`, those that summed partial results across ranks */
} salvo_counters;

SALVO_API salvo_status salvo_context_get_counters(const salvo_context *context,
                                                  salvo_counters *counters);

typedef struct salvo_timer_stats {
  size_t size;
  const char *name; /* never freed; an index has the same name on every rank */
  int64_t calls;
  double self_seconds; /* without the regions nested in it */
  double total_seconds;
} salvo_timer_stats;

SALVO_API salvo_status salvo_context_get_timer(const salvo_context *context, int index,
                                               salvo_timer_stats *stats);

typedef struct salvo_provider_stats {
  size_t size;
  const char *name; /* never freed; as SALVO_KERNELS spells it, or gpu-fma, gpu-tensor, gpu-large */
  double flop;
} salvo_provider_stats;

SALVO_API salvo_status salvo_context_get_provider(const salvo_context *context, int index,
                                                  salvo_provider_stats *stats);

/* Products of an m x k and a k x n block. Rare shapes count in the totals only. */
typedef struct salvo_shape_stats {
  size_t size;
  int64_t m, n, k;
  int64_t products;
} salvo_shape_stats;

SALVO_API salvo_status salvo_context_get_shape(const salvo_context *context, int64_t index,
                                               salvo_shape_stats *stats);

/* All zero for a space that the back end does not use. */
typedef struct salvo_memory_stats {
  size_t size;
  int64_t used, peak_used;         /* bytes asked for, without slack */
  int64_t reserved, peak_reserved; /* bytes taken from the system */
  int64_t requests;
  int64_t system_allocations, system_frees;
  double system_seconds;
  int64_t last_growth; /* the multiplication, from 1, in or after which it last grew; or 0 */
} salvo_memory_stats;

SALVO_API salvo_status salvo_context_get_memory(const salvo_context *context,
                                                salvo_memory_space space,
                                                salvo_memory_stats *stats);

/* Writes the report over all ranks now, from rank 0, to "stdout", "stderr" or a path.
 * Collective. */
SALVO_API salvo_status salvo_context_report(salvo_context *context, const char *destination);

#ifdef __cplusplus
}
#endif

#endif
