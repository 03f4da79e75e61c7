#include "locality/derive.h"

#include "base/sized.h"
#include "base/tuning.h"
#include "locality/search.h"
#include "ops/joining.h"

#include <math.h>

struct deriving {
  const struct derivation *request;
  struct operation operation;
  salvo_distribution *molecules;
  struct inventory inventory;
  struct scope scope; /* the inventory's */
};

/* The cost of moving the matrix, on the scale of a forecast's. */
static double moving_cost(const struct inventory *inventory) {
  const double halves = inventory->matrix->symmetry == SALVO_GENERAL ? 1 : 2;
  const double bytes =
      (double)(inventory->all_bytes + inventory->all_blocks * SIZEOF(struct block_ref));
  return MOVING_COST_FACTOR * bytes / halves + (double)(inventory->comm->size * MOVING_COST_BYTES);
}

/* Relative to the largest element's square, which may be 0 or beyond the range of doubles. */
static double molecule_filter(double eps, double largest) {
  if (eps == 0 || largest == 0 || !isfinite(largest)) return FINEST_MOLECULE_FILTER;
  return exp2(fmin(fmax(log2(eps) - 2 * log2(largest), log2(FINEST_MOLECULE_FILTER)),
                   log2(COARSEST_MOLECULE_FILTER)));
}

static salvo_status find_molecules(struct deriving *d) {
  const struct derivation *request = d->request;
  double largest = 1;
  if (!request->is_relative) TRY(salvo_matrix_norm(request->matrix, SALVO_NORM_MAX, &largest));
  TRY(find_joined_distribution(request->matrix, molecule_filter(request->eps, largest),
                               &d->molecules));
  const int64_t fewest = (int64_t)FEWEST_MOLECULES_PER_RANK * d->inventory.comm->size;
  if (d->molecules && d->molecules->axis[ROWS].count < fewest) {
    salvo_distribution_destroy(d->molecules);
    d->molecules = NULL;
  }
  return SALVO_SUCCESS;
}

static salvo_status begin_inventory(struct deriving *d) {
  const struct derivation *request = d->request;
  TRY(operation_begin(&d->operation, SALVO_SUCCESS, NEEDS_HOST));
  if (request->finds_molecules && d->inventory.comm->size > 1) TRY(find_molecules(d));
  const salvo_distribution *units = request->joined ? request->joined : d->molecules;
  return inventory_take(&d->inventory, units ? &units->axis[ROWS] : NULL, request->eps,
                        request->is_relative);
}

static void end_inventory(struct deriving *d) {
  refs_release(&d->inventory.blocks);
  scope_close(&d->scope);
  salvo_distribution_destroy(d->molecules);
  d->molecules = NULL;
}

/* Frees the inventory first, as a distribution takes about as much again. */
static salvo_status create(struct deriving *d, const struct owners *owners,
                           salvo_distribution **derived) {
  const salvo_distribution *joined = d->request->joined;
  const struct axis *blocks = joined ? &joined->axis[ROWS] : d->inventory.lines;
  int32_t *owner[AXES];
  for (int axis = 0; axis < AXES; axis++)
    owner[axis] = SCOPE_NEW(&d->operation.scope, int32_t, blocks->count);
  TRY(comm_agree(d->inventory.comm, d->operation.scope.status));
  for (int axis = 0; axis < AXES; axis++)
    for (int64_t i = 0; i < blocks->count; i++)
      owner[axis][i] = owners->owner[axis][joined ? i : d->inventory.unit[i]];
  end_inventory(d);
  salvo_grid *grid = NULL;
  TRY(salvo_grid_create(d->operation.context, owners->size[ROWS], owners->size[COLS], NULL, &grid));
  const salvo_status status =
      salvo_distribution_create(grid, blocks->count, blocks->count, blocks->size, blocks->size,
                                owner[ROWS], owner[COLS], derived);
  salvo_grid_destroy(grid);
  return status;
}

static salvo_status derive(struct deriving *d, salvo_distribution **derived,
                           salvo_forecast *forecast) {
  const struct derivation *request = d->request;
  const struct inventory *inventory = &d->inventory;
  const salvo_distribution *old = request->joined ? request->joined : request->matrix->distribution;
  struct candidate best = {.owners = {{old->grid->size[ROWS], old->grid->size[COLS]},
                                      {old->axis[ROWS].owner, old->axis[COLS].owner},
                                      .is_by_unit = request->joined != NULL}};
  TRY(begin_inventory(d));
  TRY(forecast_product(inventory, &best.owners, &best.forecast));
  const struct forecast present = best.forecast;

  /* Traffic that is small beside the matrix itself is not worth a search. */
  const double least_saving = moving_cost(inventory) * request->matrices / request->products;
  const double negligible = NEGLIGIBLE_TRAFFIC * (double)inventory->all_bytes;
  TRY(search_owners(inventory, fmax(least_saving, negligible), &best));
  const double saving = present.cost - best.forecast.cost;
  const bool repays = saving > fmax(least_saving, LEAST_LOCALITY_GAIN * present.cost);
  const struct forecast *chosen = repays ? &best.forecast : &present;
  *forecast = (salvo_forecast){.flop = present.flop,
                               .present_bytes = present.bytes,
                               .derived_bytes = chosen->bytes,
                               .present_imbalance = present.imbalance,
                               .derived_imbalance = chosen->imbalance,
                               .break_even = repays ? moving_cost(inventory) / saving : HUGE_VAL};
  return repays ? create(d, &best.owners, derived) : SALVO_SUCCESS;
}

salvo_status derive_distribution(const struct derivation *request, salvo_distribution **derived,
                                 salvo_forecast *forecast) {
  const salvo_matrix *matrix = request->matrix;
  struct deriving d = {request, .operation = operation_open(TIMER_DERIVE, matrix, NULL, NULL)};
  d.scope = scope_open(&matrix->context->host, LABEL_WORK);
  d.inventory = (struct inventory){matrix, &matrix->distribution->axis[ROWS],
                                   &matrix->context->comm, .scope = &d.scope};
  *derived = NULL;
  const salvo_status status = derive(&d, derived, forecast);
  end_inventory(&d);
  return operation_close(&d.operation, status);
}

static salvo_status check(const salvo_matrix *matrix, double eps, const salvo_forecast *forecast) {
  TRY(threshold_check(eps));
  TRY(check_square(matrix));
  return forecast ? sized_check(forecast, SIZE_THROUGH(salvo_forecast, break_even)) : SALVO_SUCCESS;
}

salvo_status salvo_distribution_derive(const salvo_matrix *matrix, double eps,
                                       salvo_distribution **distribution,
                                       salvo_forecast *forecast) {
  REQUIRE_POINTER(matrix);
  REQUIRE_ON_ALL_RANKS(&matrix->context->comm, distribution);
  *distribution = NULL;
  const struct call call = {
      __func__,
      {matrix_argument("the matrix", matrix), real_argument("the filter threshold", eps)}};
  TRY(begin_composite(&call, matrix, NULL, check(matrix, eps, forecast)));
  const struct derivation request = {matrix, eps, .finds_molecules = true, .products = 1};
  salvo_forecast ours;
  TRY(derive_distribution(&request, distribution, &ours));
  if (!*distribution) {
    *distribution = matrix->distribution;
    matrix->distribution->references++;
  }
  if (forecast)
    sized_export(forecast, SIZE_THROUGH(salvo_forecast, break_even), &ours, sizeof ours);
  return SALVO_SUCCESS;
}
