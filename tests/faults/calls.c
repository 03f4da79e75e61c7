#include "faults/calls.h"

#include "base/tuning.h"

enum { MOST_RANKS = 64 };

/* ---- Arguments, which take another valid value on a rank that twists them ---- */

static int integer(struct scene *s, const char *name, int value) {
  return value + is_twisted(s, name);
}

static double real(struct scene *s, const char *name, double value) {
  return is_twisted(s, name) ? value + 0.01 : value;
}

static salvo_scalar scalar(struct scene *s, const char *name, double value) {
  return salvo_real(real(s, name, value));
}

static salvo_op op(struct scene *s, const char *name, salvo_op value) {
  return is_twisted(s, name) ? value ^ SALVO_OP_TRANSPOSE : value;
}

static void *pointer(struct scene *s, const char *name, void *value) {
  return is_twisted(s, name) ? NULL : value;
}

static salvo_matrix *the_matrix(struct scene *s, int role) {
  return use_matrix(s, "the matrix", (enum role)role);
}

static const double *some_numbers(void) {
  static double numbers[EDGE * EDGE];
  for (int i = 0; i < COUNT_OF(numbers); i++) numbers[i] = i % 7 - 2;
  return numbers;
}

/* ---- Contexts, grids and distributions ---- */

static salvo_status create_lone_context(struct scene *s, int variant) {
  (void)variant;
  salvo_context *context = NULL;
  const salvo_status status = salvo_context_create(&s->options, &context);
  CHECK((status == SALVO_SUCCESS) == (context != NULL));
  OK(salvo_context_destroy(context));
  return status;
}

/* try_context() calls salvo_context_create_mpi(). */
static salvo_status create_context(struct scene *s, int variant) {
  (void)variant;
  salvo_context_options options = s->options;
  salvo_context *context = NULL;
  if (is_twisted(s, "SALVO_BACKEND")) options.backend = SALVO_BACKEND_AUTO;
  if (is_twisted(s, "SALVO_KERNELS")) options.kernels = SALVO_KERNELS_PORTABLE;
  if (is_twisted(s, "SALVO_DEVICE_ALLOCATOR")) options.device_allocator = SALVO_ALLOCATOR_DIRECT;
  if (is_twisted(s, "SALVO_GPU_AWARE_MPI")) options.gpu_aware_mpi = SALVO_OFF;
  options.resize_factor = real(s, "SALVO_RESIZE_FACTOR", 2);
  const salvo_status status = try_context(&options, pointer(s, "context", &context));
  CHECK((status == SALVO_SUCCESS) == (context != NULL));
  OK(salvo_context_destroy(context));
  return status;
}

static salvo_status square_a_block(salvo_context *context, double *norm) {
  const int32_t edge = 8;
  salvo_grid *grid = NULL;
  salvo_distribution *distribution = NULL;
  salvo_matrix *x = NULL;
  context->settings.slot_bytes = SMALLEST_SLOT_BYTES;
  context->settings.device_large_edge = edge;
  TRY(salvo_grid_create(context, 0, 0, NULL, &grid));
  TRY(salvo_distribution_create(grid, 1, 1, &edge, &edge, NULL, NULL, &distribution));
  TRY(salvo_matrix_create(distribution, "x", SALVO_FLOAT, SALVO_GENERAL, &x));
  TRY(salvo_matrix_add_to_diagonal(x, salvo_real(3)));
  TRY(salvo_multiply(SALVO_OP_NONE, SALVO_OP_NONE, salvo_real(1), x, x, salvo_real(1), x, NULL,
                     NULL));
  return salvo_matrix_norm(x, SALVO_NORM_MAX, norm);
}

/* Only a new context adds its first slabs, checks its device, and loads the device's BLAS. */
static salvo_status use_new_context(struct scene *s, int variant) {
  (void)variant;
  salvo_context *context = NULL;
  TRY(try_context(&s->options, &context));
  const salvo_status status = square_a_block(context, s->numbers);
  OK(salvo_context_destroy(context));
  return status;
}

static salvo_status reserve(struct scene *s, int space) {
  return salvo_context_reserve(s->context, (salvo_memory_space)space, 4 * MIB);
}

static salvo_status report(struct scene *s, int variant) {
  (void)variant;
  return salvo_context_report(s->context,
                              is_twisted(s, "destination") ? NULL : scratch_path(0, "report"));
}

static salvo_status create_grid(struct scene *s, int variant) {
  (void)variant;
  const int ranks = salvo_context_ranks(s->context);
  int order[MOST_RANKS];
  CHECK(ranks <= MOST_RANKS);
  const bool reverses = is_twisted(s, "the order of the ranks");
  for (int i = 0; i < ranks; i++) order[i] = reverses ? ranks - 1 - i : i;
  return salvo_grid_create(s->context, is_twisted(s, "the number of rows") ? ranks : 1, 0, order,
                           pointer(s, "grid", &s->new_grid));
}

static salvo_status agree(struct scene *s, int variant) {
  (void)variant;
  return salvo_grid_agree(s->grids[0], SALVO_SUCCESS, NULL);
}

static salvo_status derive_distribution(struct scene *s, int role) {
  return salvo_distribution_derive(the_matrix(s, role), real(s, "the filter threshold", 1e-6),
                                   pointer(s, "distribution", &s->new_distribution), NULL);
}

static salvo_status create_distribution(struct scene *s, int variant) {
  (void)variant;
  return salvo_distribution_create(s->grids[is_twisted(s, "the grid")],
                                   integer(s, "the number of block rows", 2),
                                   integer(s, "the number of block columns", 2),
                                   (int32_t[]){3, integer(s, "the row block sizes", 4), 5},
                                   (int32_t[]){3, integer(s, "the column block sizes", 4), 5},
                                   (int32_t[]){0, integer(s, "the row owners", 0), 0},
                                   (int32_t[]){0, integer(s, "the column owners", 0), 0},
                                   pointer(s, "distribution", &s->new_distribution));
}

/* ---- Matrices and their blocks ---- */

static salvo_status create_matrix(struct scene *s, int variant) {
  (void)variant;
  return salvo_matrix_create(s->distributions[is_twisted(s, "the distribution")], "new",
                             is_twisted(s, "the type") ? SALVO_FLOAT : SALVO_DOUBLE,
                             is_twisted(s, "the symmetry") ? SALVO_SYMMETRIC : SALVO_GENERAL,
                             pointer(s, "matrix", &s->new_matrix));
}

static salvo_status create_like(struct scene *s, int variant) {
  (void)variant;
  return salvo_matrix_create_like(s->twins[is_twisted(s, "the distribution") ? REBLOCKED : A],
                                  "new", pointer(s, "matrix", &s->new_matrix));
}

static salvo_status queue(struct scene *s, int change) {
  salvo_matrix *matrix = the_matrix(s, A);
  if (change == CHANGE_PUT) return salvo_matrix_put_block(matrix, 1, 2, some_numbers());
  if (change == CHANGE_RESERVE) return salvo_matrix_reserve_block(matrix, 1, 2);
  return salvo_matrix_accumulate_block(matrix, 1, 2, some_numbers());
}

static void queue_all_blocks(struct scene *s) {
  for (int i = 0; i < 16; i++)
    OK(salvo_matrix_accumulate_block(s->matrices[A], i % 4, i / 4, some_numbers()));
}

/* Unsymmetric, but only by the rounding of its row, which takes a look at the whole matrix. */
static const double noise[9 * 9] = {0, 1e-30};

static void put_noise(struct scene *s) {
  OK(salvo_matrix_put_block(s->matrices[SYMMETRIC], 0, 0, noise));
}

static void write_noise(struct scene *s) {
  salvo_block block;
  OK(salvo_matrix_get_block(s->matrices[SYMMETRIC], 0, 0, SALVO_READ_WRITE, &block));
  if (block.values) copy_bytes(block.values, noise, sizeof noise);
}

static salvo_status assemble(struct scene *s, int role) {
  return salvo_matrix_assemble(the_matrix(s, role));
}

static salvo_status look_up(struct scene *s, int by_index) {
  salvo_block block;
  salvo_matrix *matrix = the_matrix(s, TINY);
  return by_index ? salvo_matrix_block_at(matrix, 0, SALVO_READ_WRITE, &block)
                  : salvo_matrix_get_block(matrix, 0, 0, SALVO_READ, &block);
}

static salvo_status place(struct scene *s, int space) {
  return salvo_matrix_place(the_matrix(s, A), (salvo_memory_space)space);
}

/* ---- Multiplication ---- */

enum { PLAIN, REPLACING, FILTERED, RETAINING, LIMITED, SYMMETRIC_C, COARSENED, ALIASED };

static salvo_status multiply(struct scene *s, int form) {
  const enum role a = form == COARSENED ? TINY : form == SYMMETRIC_C ? SYMMETRIC : A;
  const enum role b = form == COARSENED || form == SYMMETRIC_C ? a : B;
  const enum role c = form == COARSENED     ? TINY_RESULT
                      : form == SYMMETRIC_C ? SYMMETRIC_RESULT
                      : form == ALIASED     ? A
                                            : C;
  salvo_multiply_options options = {
      .eps = real(s, "the filter threshold", form == FILTERED || form == COARSENED ? 0.01 : 0),
      .retain_sparsity = is_twisted(s, "whether to retain sparsity") != (form == RETAINING)};
  salvo_range limits[3] = {{2, 30}, {2, 30}, {2, 30}};
  if (form == LIMITED) {
    limits[0].end += is_twisted(s, "the row limits");
    limits[1].end += is_twisted(s, "the column limits");
    limits[2].end += is_twisted(s, "the inner limits");
    options.rows = &limits[0], options.cols = &limits[1], options.inner = &limits[2];
  }
  const bool replaces = form == REPLACING || form == COARSENED || form == ALIASED;
  s->context->cpu.coarsens_at_any_cost = form == COARSENED;
  s->context->cpu.packs = form == FILTERED || form == COARSENED ? SALVO_ON : SALVO_AUTO;
  return salvo_multiply(op(s, "op(A)", form == FILTERED ? SALVO_OP_TRANSPOSE : SALVO_OP_NONE),
                        op(s, "op(B)", SALVO_OP_NONE), scalar(s, "alpha", 2),
                        use_matrix(s, "which matrix A is", a),
                        use_matrix(s, "which matrix B is", b), scalar(s, "beta", replaces ? 0 : 3),
                        use_matrix(s, "which matrix C is", c), &options, s->indices);
}

/* ---- Operations. A variant is the operand's role, unless it has another name. ---- */

static salvo_status copy(struct scene *s, int role) {
  return salvo_matrix_copy(use_matrix(s, "the operand", (enum role)role),
                           use_matrix(s, "the result", C));
}

static salvo_status transpose(struct scene *s, int role) {
  return salvo_matrix_transpose(op(s, "op", SALVO_OP_TRANSPOSE),
                                use_matrix(s, "the operand", (enum role)role),
                                use_matrix(s, "the result", C));
}

static salvo_status symmetrize(struct scene *s, int role) {
  return salvo_matrix_symmetrize((salvo_symmetry)integer(s, "the symmetry", SALVO_SYMMETRIC),
                                 use_matrix(s, "the operand", (enum role)role),
                                 use_matrix(s, "the result", C));
}

static salvo_status swap(struct scene *s, int variant) {
  (void)variant;
  return salvo_matrix_swap(use_matrix(s, "which matrix A is", TINY),
                           use_matrix(s, "which matrix B is", TINY_RESULT));
}

static salvo_status add(struct scene *s, int role) {
  return salvo_matrix_add(scalar(s, "alpha", 2),
                          use_matrix(s, "which matrix A is", (enum role)role), scalar(s, "beta", 3),
                          use_matrix(s, "which matrix B is", C));
}

static salvo_status hadamard(struct scene *s, int role) {
  return salvo_matrix_hadamard(use_matrix(s, "which matrix A is", (enum role)role),
                               use_matrix(s, "which matrix B is", B),
                               use_matrix(s, "which matrix C is", C));
}

static salvo_status set(struct scene *s, int role) {
  return salvo_matrix_set(the_matrix(s, role), scalar(s, "the value", 2));
}

static salvo_status scale(struct scene *s, int role) {
  return salvo_matrix_scale(the_matrix(s, role), scalar(s, "the factor", 2));
}

static salvo_status scale_by_vectors(struct scene *s, int role) {
  return salvo_matrix_scale_by_vectors(
      the_matrix(s, role), is_twisted(s, "whether `left` is given") ? NULL : some_numbers(),
      is_twisted(s, "whether `right` is given") ? NULL : some_numbers());
}

static salvo_status filter(struct scene *s, int role) {
  return salvo_matrix_filter(the_matrix(s, role), real(s, "the filter threshold", 0.5));
}

static salvo_status add_to_diagonal(struct scene *s, int role) {
  return salvo_matrix_add_to_diagonal(the_matrix(s, role), scalar(s, "the value", 2));
}

static salvo_status set_diagonal(struct scene *s, int role) {
  return salvo_matrix_set_diagonal(the_matrix(s, role),
                                   is_twisted(s, "vector") ? NULL : some_numbers());
}

static salvo_status get_diagonal(struct scene *s, int role) {
  return salvo_matrix_get_diagonal(the_matrix(s, role), pointer(s, "vector", s->numbers));
}

static salvo_status populations(struct scene *s, int role) {
  return salvo_matrix_populations(use_matrix(s, "which matrix P is", A),
                                  role == A ? NULL
                                            : use_matrix(s, "which matrix S is", (enum role)role),
                                  pointer(s, "populations", s->numbers));
}

static salvo_status trace(struct scene *s, int role) {
  return salvo_matrix_trace(the_matrix(s, role), pointer(s, "trace", s->numbers));
}

static salvo_status dot(struct scene *s, int role) {
  return salvo_matrix_dot(use_matrix(s, "which matrix A is", (enum role)role),
                          use_matrix(s, "which matrix B is", B), pointer(s, "dot", s->numbers));
}

static salvo_status norm(struct scene *s, int kind) {
  return salvo_matrix_norm(the_matrix(s, SYMMETRIC),
                           (salvo_norm)(integer(s, "the kind of norm", kind) % 3),
                           pointer(s, "norm", s->numbers));
}

static salvo_status occupancy(struct scene *s, int role) {
  return salvo_matrix_occupancy(the_matrix(s, role), pointer(s, "occupancy", s->numbers));
}

static salvo_status multiply_vector(struct scene *s, int role) {
  return salvo_matrix_multiply_vector(op(s, "op", SALVO_OP_NONE), scalar(s, "alpha", 2),
                                      the_matrix(s, role), some_numbers(), scalar(s, "beta", 3),
                                      pointer(s, "y", s->numbers));
}

/* ---- Conversions ---- */

static salvo_status reblock(struct scene *s, int role) {
  return salvo_matrix_reblock(use_matrix(s, "the operand", (enum role)role),
                              use_matrix(s, "the result", REBLOCKED));
}

enum { EXPORT, IMPORT, IMPORT_TRIANGLE };

static salvo_status convert_dense(struct scene *s, int way) {
  salvo_matrix *matrix = the_matrix(s, SYMMETRIC);
  /* The last element faces a zero, and is small enough for that. */
  static const double symmetric[EDGE * EDGE] = {1, 2, [EDGE] = 2, 3, 1e-30};
  return way == IMPORT ? salvo_matrix_from_dense(matrix, symmetric, EDGE)
                       : salvo_matrix_to_dense(matrix, pointer(s, "values", s->numbers), EDGE);
}

static salvo_status convert_cyclic(struct scene *s, int way) {
  const salvo_block_cyclic layout = {.block_rows = integer(s, "the layout's block_rows", 7),
                                     .block_cols = integer(s, "the layout's block_cols", 11),
                                     .first_grid_row = integer(s, "the layout's first_grid_row", 0),
                                     .first_grid_col = integer(s, "the layout's first_grid_col", 0),
                                     .leading_dimension = EDGE,
                                     .grid = s->grids[is_twisted(s, "the layout's grid")]};
  return way == IMPORT ? salvo_matrix_from_block_cyclic(the_matrix(s, A), &layout, some_numbers())
                       : salvo_matrix_to_block_cyclic(the_matrix(s, A), &layout, s->numbers);
}

static salvo_status convert_csr(struct scene *s, int way) {
  const int64_t rank = salvo_context_rank(s->context), ranks = salvo_context_ranks(s->context);
  const salvo_range rows = {EDGE * rank / ranks, EDGE * (rank + 1) / ranks};
  if (way == EXPORT)
    return salvo_matrix_to_csr(the_matrix(s, A), rows, s->indices, COUNT_OF(s->numbers),
                               s->indices + EDGE + 1, s->numbers);
  int64_t ascending[EDGE + 1];
  for (int i = 0; i <= EDGE; i++) ascending[i] = i;
  return salvo_matrix_from_csr(the_matrix(s, way == IMPORT ? A : SYMMETRIC), rows, ascending,
                               ascending, some_numbers());
}

static salvo_status list_blocks(struct scene *s, int role) {
  salvo_listed_block blocks[16];
  return salvo_matrix_list_blocks(the_matrix(s, role), COUNT_OF(blocks), blocks);
}

enum { LIST_IN_ORDER, LIST_SHUFFLED, LIST_SCATTERED };

static salvo_status take_list(struct scene *s, int way) {
  static double values[2][200] = {{1, 2}, {3}};
  const salvo_listed_block blocks[] = {{0, way == LIST_IN_ORDER ? 0 : 3, values[1]},
                                       {0, 2, values[0]}};
  return salvo_matrix_from_blocks(the_matrix(s, A), salvo_context_rank(s->context) == 0 ? 2 : 0,
                                  blocks, way == LIST_SCATTERED);
}

/* ---- Solvers ---- */

static salvo_solver_options solver_options(struct scene *s, int method, bool uses_guess) {
  return (salvo_solver_options){.size = sizeof(salvo_solver_options),
                                .eps = real(s, "the filter threshold", 1e-4),
                                .tolerance = real(s, "the tolerance", 0.05),
                                .max_iterations = integer(s, "the most iterations", 40),
                                .method = (salvo_method)(integer(s, "the method", method) % 3),
                                .use_guess =
                                    is_twisted(s, "whether to use the guess") != uses_guess,
                                .any_gap = is_twisted(s, "whether any gap will do"),
                                .max_occupancy = is_twisted(s, "the largest occupancy")};
}

static salvo_status spectral_ends(struct scene *s, int estimates) {
  const salvo_solver_options options = solver_options(s, 0, false);
  salvo_solver_result result = {.size = sizeof result};
  const salvo_matrix *a = use_matrix(s, "which matrix A is", H);
  TRY(estimates ? salvo_spectral_estimate(a, &options, &result)
                : salvo_spectral_bounds(a, &options, &result));
  s->numbers[0] = result.lowest, s->numbers[1] = result.highest;
  return SALVO_SUCCESS;
}

static salvo_status roots(struct scene *s, int role) {
  const salvo_solver_options options = solver_options(s, 0, false);
  return salvo_sqrt(use_matrix(s, "which matrix A is", (enum role)role),
                    use_matrix(s, "the root", SOLUTION),
                    use_matrix(s, "the inverse root", S_INVERSE_ROOT), &options, NULL);
}

/* S starts from the identity, and H from its adjoint. The inverse root serves as a guess. */
static salvo_status inverse(struct scene *s, int role) {
  const bool uses_guess = role == S_INVERSE_ROOT;
  const salvo_solver_options options = solver_options(s, 0, uses_guess);
  return salvo_inverse(use_matrix(s, "which matrix A is", role == H ? H : S),
                       use_matrix(s, "the result", uses_guess ? S_INVERSE_ROOT : SOLUTION),
                       &options, NULL);
}

static salvo_status sign(struct scene *s, int role) {
  const salvo_solver_options options = solver_options(s, 0, false);
  return salvo_sign(use_matrix(s, "which matrix A is", (enum role)role),
                    use_matrix(s, "the result", SOLUTION), &options, NULL);
}

/* Each method comes with another kind of basis. */
static salvo_status density(struct scene *s, int method) {
  const salvo_solver_options options = solver_options(s, method, false);
  return salvo_density_matrix(
      use_matrix(s, "which matrix H is", H),
      method == SALVO_METHOD_SIGN ? NULL : use_matrix(s, "which matrix S is", S),
      method == SALVO_METHOD_TC2 ? use_matrix(s, "the inverse root", S_INVERSE_ROOT) : NULL,
      integer(s, "the number of occupied states", 1), use_matrix(s, "the result", SOLUTION),
      &options, NULL);
}

/* With the count given it refines a guess at Z, and with mu it returns W. */
static salvo_status fermi_dirac(struct scene *s, int given) {
  const bool has_mu = given == SALVO_GIVEN_MU;
  salvo_warm_start warm_start = {.calls = is_twisted(s, "the warm start")};
  salvo_solver_options options = solver_options(s, 0, false);
  options.warm_start = &warm_start;
  if (!has_mu) warm_start.inverse_factor = use_matrix(s, "the inverse factor", INVERSE_FACTOR);
  return salvo_fermi_dirac(
      use_matrix(s, "which matrix H is", H), has_mu ? NULL : use_matrix(s, "which matrix S is", S),
      NULL, real(s, "the temperature", has_mu ? 0.03 : 1),
      (salvo_given)(given ^ is_twisted(s, "what is given")),
      real(s, has_mu ? "mu" : "the number of occupied states", 1),
      use_matrix(s, "the result", SOLUTION),
      has_mu ? use_matrix(s, "which matrix W is", INVERSE_FACTOR) : NULL, &options, NULL);
}

/* ---- Files ---- */

static salvo_status read_file(struct scene *s, int format) {
  const salvo_read_options options = {
      .size = sizeof options,
      .csr_symmetry =
          is_twisted(s, "the symmetry of a .csr file") ? SALVO_CSR_GENERAL : SALVO_CSR_GUESS,
      .block_sizes_path =
          is_twisted(s, "whether a file gives the block sizes") ? use_block_sizes(s) : NULL,
      .type = is_twisted(s, "the type") ? SALVO_FLOAT : SALVO_DOUBLE,
      .expand = is_twisted(s, "whether to expand a symmetry")};
  return salvo_matrix_read(s->grids[is_twisted(s, "the grid")], use_input(s, (salvo_format)format),
                           &options, pointer(s, "matrix", &s->new_matrix));
}

static salvo_status read_with_sizes(struct scene *s, int format) {
  const salvo_read_options options = {.size = sizeof options,
                                      .block_sizes_path = use_block_sizes(s),
                                      .csr_symmetry = SALVO_CSR_SYMMETRIC};
  return salvo_matrix_read(s->grids[0], use_input(s, (salvo_format)format), &options,
                           &s->new_matrix);
}

static salvo_status read_into(struct scene *s, int format) {
  const salvo_read_options options = {.size = sizeof options,
                                      .distribution =
                                          s->distributions[is_twisted(s, "the distribution")],
                                      .csr_symmetry = SALVO_CSR_SYMMETRIC};
  return salvo_matrix_read(s->grids[0], use_input(s, (salvo_format)format), &options,
                           &s->new_matrix);
}

static salvo_status write_file(struct scene *s, int format) {
  const salvo_write_options options = {.format =
                                           (salvo_format)(integer(s, "the format", format) % 4)};
  return salvo_matrix_write(the_matrix(s, SYMMETRIC), use_output(s), &options);
}

/* ---- Calls that take no memory, and so must never fail for lack of it ---- */

static salvo_status ask_and_free(struct scene *s, int variant) {
  (void)variant;
  salvo_context *context = s->context;
  int rank = 0;
  CHECK(salvo_error_message() && salvo_version() && salvo_features());
  OK(salvo_grid_get_info(s->grids[0], &(salvo_grid_info){0}));
  OK(salvo_distribution_get_info(s->distributions[0], &(salvo_distribution_info){0}));
  OK(salvo_matrix_get_info(the_matrix(s, A), &(salvo_matrix_info){0}));
  OK(salvo_matrix_block_owner(the_matrix(s, A), 0, 0, &rank));
  OK(salvo_context_get_counters(context, &(salvo_counters){0}));
  OK(salvo_context_get_timer(context, 0, &(salvo_timer_stats){0}));
  OK(salvo_context_get_provider(context, 0, &(salvo_provider_stats){0}));
  OK(salvo_context_get_shape(context, 0, &(salvo_shape_stats){0}));
  OK(salvo_context_get_memory(context, SALVO_MEMORY_HOST, &(salvo_memory_stats){0}));
  if (salvo_device_count() > 0) OK(salvo_get_device(0, &(salvo_device_info){0}));
  OK(salvo_matrix_trust_symmetry(the_matrix(s, A)));
  OK(salvo_matrix_clear(the_matrix(s, A)));
  OK(salvo_context_trim(context));
  salvo_matrix_destroy(s->new_matrix);
  salvo_distribution_destroy(s->new_distribution);
  salvo_grid_destroy(s->new_grid);
  s->new_matrix = NULL, s->new_distribution = NULL, s->new_grid = NULL;
  return SALVO_SUCCESS;
}

static void create_handles(struct scene *s) {
  OK(create_grid(s, 0));
  OK(create_distribution(s, 0));
  OK(create_matrix(s, 0));
}

/* clang-format off */
const struct public_call public_calls[] = {
  {"salvo_context_create", "", create_lone_context, 0, LOCAL, NULL},
  {"salvo_context_create_mpi", "", create_context, 0, OWN_CONTEXT, NULL},
  {"salvo_context_destroy", "after a first product", use_new_context, 0, OWN_CONTEXT | LONG, NULL},
  {"salvo_context_reserve", "host", reserve, SALVO_MEMORY_HOST, LOCAL, NULL},
  {"salvo_context_reserve", "pinned", reserve, SALVO_MEMORY_PINNED, LOCAL, NULL},
  {"salvo_context_reserve", "device", reserve, SALVO_MEMORY_DEVICE, LOCAL, NULL},
  {"salvo_context_report", "", report, 0, 0, NULL},
  {"salvo_grid_create", "", create_grid, 0, 0, NULL},
  {"salvo_grid_agree", "", agree, 0, 0, NULL},
  {"salvo_distribution_create", "", create_distribution, 0, 0, NULL},
  {"salvo_distribution_derive", "", derive_distribution, S, 0, NULL},
  {"salvo_distribution_derive", "tiny blocks", derive_distribution, TINY, 0, NULL},
  {"salvo_matrix_create", "", create_matrix, 0, 0, NULL},
  {"salvo_matrix_create_like", "", create_like, 0, 0, NULL},
  {"salvo_matrix_put_block", "", queue, CHANGE_PUT, LOCAL, NULL},
  {"salvo_matrix_accumulate_block", "", queue, CHANGE_ACCUMULATE, LOCAL, NULL},
  {"salvo_matrix_reserve_block", "", queue, CHANGE_RESERVE, LOCAL, NULL},
  {"salvo_matrix_assemble", "", assemble, A, 0, queue_all_blocks},
  {"salvo_matrix_assemble", "with a doubt", assemble, SYMMETRIC, 0, put_noise},
  {"salvo_matrix_get_block", "", look_up, false, LOCAL, NULL},
  {"salvo_matrix_block_at", "", look_up, true, LOCAL, NULL},
  {"salvo_matrix_place", "host", place, SALVO_MEMORY_HOST, LOCAL, NULL},
  {"salvo_matrix_place", "device", place, SALVO_MEMORY_DEVICE, LOCAL, NULL},
  {"salvo_multiply", "", multiply, PLAIN, 0, NULL},
  {"salvo_multiply", "replacing C", multiply, REPLACING, EMPTIES_C, NULL},
  {"salvo_multiply", "filtered", multiply, FILTERED, 0, NULL},
  {"salvo_multiply", "retaining sparsity", multiply, RETAINING, 0, NULL},
  {"salvo_multiply", "within limits", multiply, LIMITED, 0, NULL},
  {"salvo_multiply", "symmetric", multiply, SYMMETRIC_C, 0, NULL},
  {"salvo_multiply", "coarsened", multiply, COARSENED, EMPTIES_C | CPU_ONLY, NULL},
  {"salvo_multiply", "into A", multiply, ALIASED, 0, NULL},
  {"salvo_matrix_copy", "expanding", copy, SYMMETRIC, 0, NULL},
  {"salvo_matrix_transpose", "", transpose, A, 0, NULL},
  {"salvo_matrix_transpose", "in place", transpose, C, 0, NULL},
  {"salvo_matrix_symmetrize", "", symmetrize, A, 0, NULL},
  {"salvo_matrix_symmetrize", "symmetric", symmetrize, SYMMETRIC, 0, NULL},
  {"salvo_matrix_swap", "", swap, 0, 0, NULL},
  {"salvo_matrix_add", "", add, A, 0, NULL},
  {"salvo_matrix_add", "to itself", add, C, 0, NULL},
  {"salvo_matrix_hadamard", "", hadamard, A, 0, NULL},
  {"salvo_matrix_set", "", set, A, 0, NULL},
  {"salvo_matrix_scale", "", scale, A, 0, NULL},
  {"salvo_matrix_scale_by_vectors", "", scale_by_vectors, A, 0, NULL},
  {"salvo_matrix_filter", "", filter, A, 0, NULL},
  {"salvo_matrix_add_to_diagonal", "", add_to_diagonal, A, 0, NULL},
  {"salvo_matrix_set_diagonal", "", set_diagonal, A, 0, NULL},
  {"salvo_matrix_get_diagonal", "", get_diagonal, A, 0, NULL},
  {"salvo_matrix_trace", "", trace, A, 0, NULL},
  {"salvo_matrix_trace", "with a doubt", trace, SYMMETRIC, 0, write_noise},
  {"salvo_matrix_populations", "", populations, SYMMETRIC, 0, NULL},
  {"salvo_matrix_populations", "without S", populations, A, 0, NULL},
  {"salvo_matrix_dot", "", dot, SYMMETRIC, 0, NULL},
  {"salvo_matrix_norm", "Frobenius", norm, SALVO_NORM_FROBENIUS, 0, NULL},
  {"salvo_matrix_norm", "max", norm, SALVO_NORM_MAX, 0, NULL},
  {"salvo_matrix_norm", "Gershgorin", norm, SALVO_NORM_GERSHGORIN, 0, NULL},
  {"salvo_matrix_occupancy", "", occupancy, A, 0, NULL},
  {"salvo_matrix_multiply_vector", "", multiply_vector, A, 0, NULL},
  {"salvo_matrix_multiply_vector", "symmetric", multiply_vector, SYMMETRIC, 0, NULL},
  {"salvo_matrix_reblock", "", reblock, A, 0, NULL},
  {"salvo_matrix_to_dense", "", convert_dense, EXPORT, 0, NULL},
  {"salvo_matrix_from_dense", "", convert_dense, IMPORT, 0, NULL},
  {"salvo_matrix_to_block_cyclic", "", convert_cyclic, EXPORT, 0, NULL},
  {"salvo_matrix_from_block_cyclic", "", convert_cyclic, IMPORT, 0, NULL},
  {"salvo_matrix_to_csr", "", convert_csr, EXPORT, 0, NULL},
  {"salvo_matrix_from_csr", "", convert_csr, IMPORT, 0, NULL},
  {"salvo_matrix_from_csr", "a triangle", convert_csr, IMPORT_TRIANGLE, 0, NULL},
  {"salvo_matrix_list_blocks", "", list_blocks, A, LOCAL, NULL},
  {"salvo_matrix_from_blocks", "in order", take_list, LIST_IN_ORDER, 0, NULL},
  {"salvo_matrix_from_blocks", "shuffled", take_list, LIST_SHUFFLED, 0, NULL},
  {"salvo_matrix_from_blocks", "scattered", take_list, LIST_SCATTERED, 0, NULL},
  {"salvo_spectral_bounds", "", spectral_ends, false, LONG, NULL},
  {"salvo_spectral_estimate", "", spectral_ends, true, LONG, NULL},
  {"salvo_sqrt", "", roots, S, LONG, NULL},
  {"salvo_inverse", "positive definite", inverse, S, LONG, NULL},
  {"salvo_inverse", "general", inverse, H, LONG, NULL},
  {"salvo_inverse", "from a guess", inverse, S_INVERSE_ROOT, LONG, NULL},
  {"salvo_sign", "", sign, H, LONG, NULL},
  {"salvo_density_matrix", "TRS4", density, SALVO_METHOD_TRS4, LONG, NULL},
  {"salvo_density_matrix", "TC2", density, SALVO_METHOD_TC2, LONG, NULL},
  {"salvo_density_matrix", "sign", density, SALVO_METHOD_SIGN, LONG, NULL},
  {"salvo_fermi_dirac", "for a count", fermi_dirac, SALVO_GIVEN_OCCUPIED, LONG, NULL},
  {"salvo_fermi_dirac", "at a mu", fermi_dirac, SALVO_GIVEN_MU, LONG, NULL},
  {"salvo_matrix_read", "Matrix Market", read_file, SALVO_FORMAT_MATRIX_MARKET, 0, NULL},
  {"salvo_matrix_read", "DBCSR", read_file, SALVO_FORMAT_DBCSR, 0, NULL},
  {"salvo_matrix_read", "DBCSR, reblocked", read_with_sizes, SALVO_FORMAT_DBCSR, 0, NULL},
  {"salvo_matrix_read", "text CSR", read_with_sizes, SALVO_FORMAT_CSR_TEXT, 0, NULL},
  {"salvo_matrix_read", "binary CSR", read_into, SALVO_FORMAT_CSR_BINARY, 0, NULL},
  {"salvo_matrix_write", "Matrix Market", write_file, SALVO_FORMAT_MATRIX_MARKET, 0, NULL},
  {"salvo_matrix_write", "DBCSR", write_file, SALVO_FORMAT_DBCSR, 0, NULL},
  {"salvo_matrix_write", "CSR", write_file, SALVO_FORMAT_CSR_BINARY, 0, NULL},
  {"the getters and destructors", "", ask_and_free, 0, LOCAL, create_handles},
  {0}};
/* clang-format on */

void call_prepare(const struct public_call *call, struct scene *scene, salvo_memory_space space) {
  scene_reset(scene, space);
  if (call->prepare) call->prepare(scene);
}

void call_rehearse(const struct public_call *call, struct scene *scene) {
  scene_forget_uses(scene);
  call_prepare(call, scene, SALVO_MEMORY_HOST);
  if (call->make(scene, call->variant) != SALVO_SUCCESS)
    FAIL_TEST("%s %s: %s", call->function, call->form, salvo_error_message());
}
