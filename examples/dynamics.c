/* Tight-binding molecular dynamics of a metallic ring, whose atoms move along it.
 *
 *   example-dynamics [STEPS]
 *
 * Each atom has a Gaussian s and p orbital, H follows from S by the extended Hueckel rule, and the
 * atoms repel each other. The program checks its forces against finite differences of the free
 * energy, watches the total energy, and counts what warm starts save. Units are eV, Angstrom, fs.
 */
#include <salvo.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#if USE_MPI
#include <mpi.h>
#endif

enum { ATOMS = 64, ORBITALS = 2, NEIGHBOURS = 4, SPINS = 2 };

static const double electrons = 1.7 * ATOMS, kt = 0.025, eps = 1e-6;
static const double spacing = 2, mass = 1245 /* carbon's */, time_step = 0.5;
static const double width = 1.1, levels[ORBITALS] = {-14, -9}, hueckel = 1.75;
static const double repulsion = 3, repulsion_range = 0.4;

struct ring {
  salvo_context *context;
  salvo_matrix *h, *s, *p, *w;
  double positions[ATOMS];
};

static void check(salvo_status status) {
  if (status == SALVO_SUCCESS) return;
  fprintf(stderr, "%s\n", salvo_error_message());
  exit(1);
}

/* From atom i to the one that is `ahead` further. */
static double distance(const struct ring *ring, int i, int ahead) {
  return ring->positions[(i + ahead) % ATOMS] - ring->positions[i] +
         (i + ahead >= ATOMS ? ATOMS * spacing : 0);
}

/* A p orbital is the derivative of an s orbital, so all overlaps are derivatives of one Gaussian.
 */
static double overlap(int a, int b, double r, int order) {
  const double x = r / width, derivatives[] = {1, -x, x * x - 1, 3 * x - x * x * x};
  return (a ? -1 : 1) * derivatives[a + b + order] * exp(-x * x / 2) / pow(width, order);
}

/* With order 0, H and S. With order 1, each block's derivative by its column's atom. */
static void build(struct ring *ring, int order) {
  check(salvo_matrix_clear(ring->h));
  check(salvo_matrix_clear(ring->s));
  for (int i = salvo_context_rank(ring->context); i < ATOMS;
       i += salvo_context_ranks(ring->context))
    for (int ahead = -NEIGHBOURS; ahead <= NEIGHBOURS; ahead++) {
      const int j = (i + ahead + ATOMS) % ATOMS;
      const double r = ahead < 0 ? -distance(ring, j, -ahead) : distance(ring, i, ahead);
      double h[ORBITALS][ORBITALS], s[ORBITALS][ORBITALS];
      for (int b = 0; b < ORBITALS; b++)
        for (int a = 0; a < ORBITALS; a++) {
          s[b][a] = ahead == 0 && order == 1 ? 0 : overlap(a, b, r, order);
          h[b][a] = (ahead == 0 ? 1 : hueckel) * (levels[a] + levels[b]) / 2 * s[b][a];
        }
      check(salvo_matrix_put_block(ring->h, i, j, h));
      check(salvo_matrix_put_block(ring->s, i, j, s));
    }
  check(salvo_matrix_assemble(ring->h));
  check(salvo_matrix_assemble(ring->s));
}

static double pair_energy(const struct ring *ring, int i) {
  return repulsion * exp((spacing - distance(ring, i, 1)) / repulsion_range);
}

static int64_t products_so_far(const struct ring *ring) {
  salvo_counters counters = {.size = sizeof counters};
  check(salvo_context_get_counters(ring->context, &counters));
  return counters.multiplies;
}

/* Leaves P and W, and adds its matrix products to `products`. */
static double free_energy(struct ring *ring, salvo_solver_options options, int64_t *products) {
  salvo_solver_result result = {.size = sizeof result};
  options.size = sizeof options;
  build(ring, 0);
  *products -= products_so_far(ring);
  check(salvo_fermi_dirac(ring->h, ring->s, NULL, kt, SALVO_GIVEN_OCCUPIED, electrons / SPINS,
                          ring->p, ring->w, &options, &result));
  *products += products_so_far(ring);
  double energy = SPINS * (result.band_energy - kt * result.entropy);
  for (int i = 0; i < ATOMS; i++) energy += pair_energy(ring, i);
  return energy;
}

/* The gradient is Tr(P dH) - Tr(W dS). An atom's share of each is a diagonal block's trace, like a
 * Mulliken population, and its row adds as much as its column. */
static void find_forces(struct ring *ring, double forces[ATOMS]) {
  double of_h[ATOMS], of_s[ATOMS];
  build(ring, 1);
  check(salvo_matrix_populations(ring->p, ring->h, of_h));
  check(salvo_matrix_populations(ring->w, ring->s, of_s));
  for (int i = 0; i < ATOMS; i++)
    forces[i] =
        -2 * SPINS * (of_h[i] - of_s[i]) +
        (pair_energy(ring, (i + ATOMS - 1) % ATOMS) - pair_energy(ring, i)) / repulsion_range;
}

/* The largest difference from central differences, for a few atoms. These need a finer filter. */
static double force_error(struct ring *ring, const double forces[ATOMS]) {
  const salvo_solver_options fine = {.eps = 1e-12};
  const double shift = 1e-4;
  double error = 0;
  for (int i = 0; i < ATOMS; i += ATOMS / 3) {
    const double position = ring->positions[i];
    ring->positions[i] = position - shift;
    const double before = free_energy(ring, fine, &(int64_t){0});
    ring->positions[i] = position + shift;
    const double after = free_energy(ring, fine, &(int64_t){0});
    ring->positions[i] = position;
    error = fmax(error, fabs(forces[i] - (before - after) / (2 * shift)));
  }
  return error;
}

static struct ring create_ring(salvo_context *context, salvo_matrix **inverse_factor) {
  struct ring ring = {.context = context};
  int32_t sizes[ATOMS];
  for (int i = 0; i < ATOMS; i++) {
    sizes[i] = ORBITALS;
    ring.positions[i] = i * spacing + 0.05 * sin(i * i); /* as if at random */
  }
  salvo_grid *grid = NULL;
  salvo_distribution *blocks = NULL;
  check(salvo_grid_create(context, 0, 0, NULL, &grid));
  check(salvo_distribution_create(grid, ATOMS, ATOMS, sizes, sizes, NULL, NULL, &blocks));
  check(salvo_matrix_create(blocks, "H", SALVO_DOUBLE, SALVO_GENERAL, &ring.h));
  check(salvo_matrix_create(blocks, "S", SALVO_DOUBLE, SALVO_GENERAL, &ring.s));
  check(salvo_matrix_create(blocks, "P", SALVO_DOUBLE, SALVO_SYMMETRIC, &ring.p));
  check(salvo_matrix_create(blocks, "W", SALVO_DOUBLE, SALVO_SYMMETRIC, &ring.w));
  check(salvo_matrix_create(blocks, "Z", SALVO_DOUBLE, SALVO_GENERAL, inverse_factor));
  return ring;
}

/* Velocity Verlet, from rest. Returns whether all checks hold. */
static int simulate(salvo_context *context, long steps) {
  enum { COMPARED_EVERY = 10 };
  salvo_warm_start warm_start = {.size = sizeof warm_start};
  struct ring ring = create_ring(context, &warm_start.inverse_factor);
  const salvo_solver_options cold = {.eps = eps}, warm = {.eps = eps, .warm_start = &warm_start};
  double velocities[ATOMS] = {0}, forces[ATOMS], most_kinetic = 0, drift = 0;
  int64_t warm_products = 0, cold_products = 0, cold_steps = 0;
  const double first_energy = free_energy(&ring, warm, &(int64_t){0});
  find_forces(&ring, forces);
  for (long step = 0; step < steps; step++) {
    for (int i = 0; i < ATOMS; i++) {
      velocities[i] += time_step / 2 * forces[i] / mass;
      ring.positions[i] += time_step * velocities[i];
    }
    if (step % COMPARED_EVERY == 0) {
      free_energy(&ring, cold, &cold_products);
      cold_steps++;
    }
    const double energy = free_energy(&ring, warm, &warm_products);
    double kinetic = 0;
    find_forces(&ring, forces);
    for (int i = 0; i < ATOMS; i++) {
      velocities[i] += time_step / 2 * forces[i] / mass;
      kinetic += mass * velocities[i] * velocities[i] / 2;
    }
    most_kinetic = fmax(most_kinetic, kinetic);
    drift = fmax(drift, fabs(energy + kinetic - first_energy));
  }
  const double error = force_error(&ring, forces);
  const double warm_mean = (double)warm_products / (double)steps;
  const double cold_mean = (double)cold_products / (double)cold_steps;
  if (salvo_context_rank(context) == 0) {
    printf("forces:   within %.1e eV/Angstrom of finite differences\n", error);
    printf("energy:   within %.1e eV over %ld steps; the kinetic energy reaches %.2f eV\n", drift,
           steps, most_kinetic);
    printf("products: %.1f a step with warm starts, %.1f without\n", warm_mean, cold_mean);
  }
  return error < 1e-3 && drift < 0.01 * most_kinetic && 2 * warm_mean <= cold_mean;
}

int main(int argc, char **argv) {
  const long steps = argc > 1 ? strtol(argv[1], NULL, 10) : 300;
  salvo_context *context = NULL;
  if (steps < 1) return 2;
#if USE_MPI
  int provided = 0;
  MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
  check(salvo_context_create_mpi(MPI_Comm_c2f(MPI_COMM_WORLD), NULL, &context));
#else
  check(salvo_context_create(NULL, &context));
#endif
  const int has_passed = simulate(context, steps);
  check(salvo_context_destroy(context));
#if USE_MPI
  MPI_Finalize();
#endif
  return !has_passed;
}
