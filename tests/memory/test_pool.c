#include "support/harness.h"

#include <stdlib.h>

/* A backing whose memory cannot be addressed, like a device's. */
struct fake {
  int64_t taken, most;
  struct timers timers;
  struct pool pool;
};

static void *fake_allocate(void *state, int64_t bytes) {
  struct fake *fake = state;
  if (fake->taken + bytes > fake->most) return NULL;
  fake->taken += bytes;
  return allocate(1, 1);
}

static void fake_free(void *state, void *handle, int64_t bytes) {
  ((struct fake *)state)->taken -= bytes;
  free(handle);
}

static struct pool *open_fake(struct fake *fake, int64_t limit, int64_t most) {
  *fake = (struct fake){.most = most};
  const struct backing backing = {.name = "fake",
                                  .limit_setting = "THE_LIMIT",
                                  .smallest_slab = 4 * KIB,
                                  .alignment = 256,
                                  .allocate_timer = TIMER_HOST_ALLOC,
                                  .free_timer = TIMER_HOST_FREE,
                                  .allocate = fake_allocate,
                                  .free = fake_free,
                                  .state = fake};
  pool_init(&fake->pool, backing, 1.5, limit, &fake->timers);
  return &fake->pool;
}

static void close_fake(struct fake *fake) {
  pool_destroy(&fake->pool);
  assert_int_equal(fake->taken, 0);
}

static struct region *take(struct pool *pool, int64_t bytes) {
  struct region *region = NULL;
  OK(pool_acquire(pool, LABEL_WORK, bytes, false, &region));
  return region;
}

static void regions_never_overlap_and_all_coalesce_again(void **state) {
  (void)state;
  enum { SLOTS = 40 };
  struct fake fake;
  struct pool *pool = open_fake(&fake, 0, INT64_MAX);
  struct region *held[SLOTS] = {0};
  for (int turn = 0; turn < 20000; turn++) {
    struct region **slot = &held[random_below(SLOTS)];
    if (*slot && one_in(4)) {
      pool_shrink(pool, *slot, random_below((*slot)->used + 1));
    } else {
      pool_release(pool, *slot);
      OK(pool_acquire(pool, LABEL_WORK, random_below(1 << random_below(18)), one_in(3), slot));
    }
    const struct region *x = *slot;
    CHECK(x->offset % 256 == 0 && x->capacity >= x->used);
    int64_t used = 0;
    for (int i = 0; i < SLOTS; i++) {
      const struct region *y = held[i];
      used += y ? y->used : 0;
      if (y && y != x && y->handle == x->handle)
        CHECK(y->offset + y->capacity <= x->offset || x->offset + x->capacity <= y->offset);
    }
    assert_int_equal(pool->stats.used, used);
    assert_int_equal(pool->stats.reserved, fake.taken);
  }
  for (int i = 0; i < SLOTS; i++) pool_release(pool, held[i]);
  pool_trim(pool);
  assert_int_equal(fake.taken, 0);
  close_fake(&fake);
}

static void creeping_requests_cost_few_system_calls(void **state) {
  (void)state;
  struct fake fake;
  struct pool *pool = open_fake(&fake, 0, INT64_MAX);
  for (int64_t bytes = MIB; bytes < 100 * MIB; bytes += bytes / 100) {
    pool->multiplication++;
    pool_release(pool, take(pool, bytes));
  }
  CHECK(pool->stats.requests > 400);
  assert_int_equal(pool->stats.system_allocations, 12); /* log 100 / log 1.5, rounded up */
  CHECK(pool->stats.peak_reserved <= pool->stats.peak_used * 3 / 2 + 512);
  CHECK(pool->stats.last_growth > 400 && pool->stats.last_growth < pool->multiplication);
  assert_int_equal(fake.timers.totals[TIMER_HOST_ALLOC].calls, 12);
  close_fake(&fake);
}

static void the_limit_holds_and_can_be_used_up(void **state) {
  (void)state;
  struct fake fake;
  struct pool *pool = open_fake(&fake, MIB, INT64_MAX);
  pool_release(pool, take(pool, 100 * KIB));
  struct region *all = take(pool, MIB), *more = NULL;
  FAILS(pool_acquire(pool, LABEL_PANELS, 1, false, &more), SALVO_ERROR_MEMORY,
        "256 bytes of fake memory for panels exceed THE_LIMIT");
  pool_release(pool, all);
  OK(pool_acquire(pool, LABEL_PANELS, 900 * KIB, true, &more));
  assert_int_equal(more->capacity, 900 * KIB);
  assert_int_equal(pool->stats.peak_reserved, MIB);
  close_fake(&fake);
}

static void a_refused_slab_is_retried_without_slack(void **state) {
  (void)state;
  struct fake fake;
  struct pool *pool = open_fake(&fake, 0, MIB);
  pool_release(pool, take(pool, 100 * KIB));
  assert_int_equal(take(pool, MIB)->capacity, MIB);
  struct region *more = NULL;
  FAILS(pool_acquire(pool, LABEL_WORK, 1, false, &more), SALVO_ERROR_MEMORY, "the system refused");
  close_fake(&fake);
}

static void buffers_grow_by_the_factor_and_keep_their_contents(void **state) {
  (void)state;
  struct timers timers = {0};
  struct pool pool;
  pool_init(&pool, host_backing(), 2, 0, &timers);
  struct buffer buffer = {0};
  OK(buffer_ensure_size(&pool, &buffer, LABEL_PANELS, 10000, 0));
  const void *first = memset(buffer.data, 7, 10000);
  OK(buffer_ensure_size(&pool, &buffer, LABEL_PANELS, 20000, 0));
  CHECK(buffer.data == first && pool.stats.requests == 1);
  OK(buffer_ensure_size(&pool, &buffer, LABEL_PANELS, 21000, 10000));
  CHECK(pool.stats.requests == 2 && ((char *)buffer.data)[9999] == 7);
  CHECK(!host_alloc(&pool, LABEL_WORK, INT64_MAX / 2, 4));
  buffer_release(&pool, &buffer);
  assert_int_equal(pool.stats.used, 0);
  pool_destroy(&pool);
}

/* The requests of a product whose matrices grow twentyfold over 30 multiplications and then
 * settle. */
static void check_fill_in(double c_bytes, double operand_share) {
  enum { A, B, C, RISING = 30 };
  struct fake fake;
  struct pool *pool = open_fake(&fake, 0, INT64_MAX);
  struct region *staging = NULL, *panels[2] = {0}, *matrices[3] = {0};
  OK(pool_ensure_size(pool, &staging, LABEL_STAGING, MIB));
  for (pool->multiplication = 1; pool->multiplication <= 2 * (int64_t)RISING;
       pool->multiplication++) {
    const double c =
        c_bytes * (0.05 + 0.95 * (double)(min64(pool->multiplication, RISING) - 1) / (RISING - 1));
    const int64_t bytes[] = {(int64_t)(c * operand_share), (int64_t)(c * operand_share),
                             (int64_t)c};
    const int first = pool->multiplication <= RISING ? A : C;
    for (int i = first; i <= C; i++) pool_release(pool, matrices[i]);
    for (int i = A; i <= B; i++) OK(pool_ensure_size(pool, &panels[i], LABEL_PANELS, bytes[i]));
    for (int i = first; i <= C; i++)
      OK(pool_acquire(pool, LABEL_VALUES, bytes[i], false, &matrices[i]));
  }
  assert_in_range(pool->stats.system_allocations, 1, 12);
  assert_in_range(pool->stats.last_growth, 1, RISING);
  CHECK(2 * pool->stats.peak_reserved <= 5 * pool->stats.peak_used);
  pool_destroy(pool);
}

static void filling_in_takes_few_slabs_at_any_size(void **state) {
  (void)state;
  for (int64_t bytes = 30 * MIB; bytes < 50 * KIB * MIB; bytes += bytes / 3)
    for (int tenths = 1; tenths <= 10; tenths++) check_fill_in((double)bytes, tenths / 10.0);
}

static void no_slab_exceeds_the_largest_allocation(void **state) {
  (void)state;
  struct fake fake;
  struct pool *pool = open_fake(&fake, 0, INT64_MAX);
  struct region *region = NULL;
  pool->backing.largest_slab = MIB;
  FAILS(pool_acquire(pool, LABEL_WORK, MIB + 1, false, &region), SALVO_ERROR_MEMORY,
        "largest single allocation, of 1048576");
  OK(pool_ensure_size(pool, &region, LABEL_WORK, MIB - 1000));
  CHECK(region->capacity == MIB && fake.taken == MIB);
  take(pool, 900 * KIB);
  assert_int_equal(fake.taken, 2 * MIB);

  for (int repeat = 0; repeat < 2; repeat++) OK(pool_reserve(pool, 2 * MIB + 500 * KIB));
  assert_int_equal(pool->stats.system_allocations, 5);
  take(pool, MIB), take(pool, MIB), take(pool, 500 * KIB);
  assert_int_equal(pool->stats.system_allocations, 5);
  close_fake(&fake);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(filling_in_takes_few_slabs_at_any_size),
      cmocka_unit_test(regions_never_overlap_and_all_coalesce_again),
      cmocka_unit_test(creeping_requests_cost_few_system_calls),
      cmocka_unit_test(the_limit_holds_and_can_be_used_up),
      cmocka_unit_test(no_slab_exceeds_the_largest_allocation),
      cmocka_unit_test(a_refused_slab_is_retried_without_slack),
      cmocka_unit_test(buffers_grow_by_the_factor_and_keep_their_contents),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
