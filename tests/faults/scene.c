#include "faults/scene.h"

#include "base/tuning.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>

static const char *const input_names[] = {"in.mtx", "in.dbcsr", "in.text.csr", "in.binary.csr"};

/* I + weight J, with J all ones: it has two distinct eigenvalues. */
static struct dense *near_identity(double weight, salvo_symmetry symmetry) {
  const struct blocking blocking = blocking_of(4, (int32_t[]){1, 2}, 2);
  struct dense *dense = dense_random(&blocking, &blocking, SALVO_DOUBLE, 100, 0);
  FOR_ELEMENTS(dense, i, j, r, c) * value_at(dense, r, c) = (r == c) + weight;
  return dense_mirror(dense, symmetry);
}

static struct dense *model_of(enum role role) {
  if (role == S || role == S_INVERSE_ROOT) return near_identity(0.05, SALVO_SYMMETRIC);
  if (role == INVERSE_FACTOR) return near_identity(0.01, SALVO_GENERAL);
  if (role == H || role == SOLUTION) return near_identity(-0.3, SALVO_GENERAL);
  const bool is_tiny = role == TINY || role == TINY_RESULT;
  const struct blocking blocking = is_tiny             ? blocking_of(24, (int32_t[]){1, 2}, 2)
                                   : role == REBLOCKED ? blocking_of(3, (int32_t[]){13, 12}, 2)
                                                       : blocking_of(4, (int32_t[]){9, 10}, 2);
  return dense_mirror(dense_random(&blocking, &blocking, SALVO_DOUBLE, is_tiny ? 95 : 70, 8),
                      role == SYMMETRIC || role == SYMMETRIC_RESULT ? SALVO_SYMMETRIC
                                                                    : SALVO_GENERAL);
}

static void create_layouts(struct scene *scene) {
  const struct axis *axis = scene->twins[A]->distribution->axis;
  OK(salvo_grid_create(scene->context, 0, 0, NULL, &scene->grids[0]));
  OK(salvo_grid_create(scene->context, 1, 0, NULL, &scene->grids[1]));
  for (int i = 0; i < 2; i++)
    OK(salvo_distribution_create(scene->grids[0], axis->count, axis->count, axis->size, axis->size,
                                 i ? (int32_t[]){0, 0, 0, 0} : NULL, NULL,
                                 &scene->distributions[i]));
}

struct scene *scene_open(salvo_context_options options) {
  struct scene *scene = allocate(1, sizeof *scene);
  scene->options = options;
  scene->context = new_context(&options);
  /* The simulated device takes its time to fill large buffers with NaNs. */
  scene->context->settings.slot_bytes = SMALLEST_SLOT_BYTES;
  scene->context->device.pool.backing.smallest_slab = 64 * KIB;
  seed_random(3);
  for (enum role role = 0; role < ROLES; role++) {
    struct dense *model = model_of(role);
    scene->twins[role] = dense_to_matrix(model, scene->context, SALVO_DOUBLE, role < TINY);
    dense_free(model);
  }
  OK(salvo_sqrt(scene->twins[S], NULL, scene->twins[S_INVERSE_ROOT], NULL, NULL));
  for (enum role role = 0; role < ROLES; role++) {
    OK(salvo_matrix_place(scene->twins[role], SALVO_MEMORY_HOST));
    OK(salvo_matrix_create_like(scene->twins[role], "used", &scene->matrices[role]));
    scene->uses[role] = true;
  }
  create_layouts(scene);
  for (int format = 0; format < COUNT_OF(input_names); format++)
    OK(salvo_matrix_write(scene->twins[SYMMETRIC], scratch_path(0, input_names[format]),
                          &(salvo_write_options){.format = (salvo_format)format}));
  static const char sizes[] = "5 5 5 5 5 5 8\n";
  scratch_file(0, "sizes", sizes, strlen(sizes));
  scene_reset(scene, SALVO_MEMORY_HOST);
  return scene;
}

void scene_close(struct scene *scene) {
  scene_reset(scene, SALVO_MEMORY_HOST);
  for (enum role role = 0; role < ROLES; role++) {
    salvo_matrix_destroy(scene->matrices[role]);
    salvo_matrix_destroy(scene->twins[role]);
  }
  for (int i = 0; i < 2; i++) {
    salvo_distribution_destroy(scene->distributions[i]);
    salvo_grid_destroy(scene->grids[i]);
  }
  close_clean(scene->context);
  free(scene);
}

void scene_forget_uses(struct scene *scene) {
  scene_reset(scene, SALVO_MEMORY_HOST);
  zero_bytes(scene->uses, sizeof scene->uses);
  scene->uses_matrices = scene->uses_files = scene->uses_output = false;
  scene->name_count = 0;
}

/* Unlike a copy, this is local. */
static void restore(salvo_matrix *matrix, const salvo_matrix *twin) {
  const salvo_distribution *distribution = matrix->distribution;
  struct storage *storage = &matrix->storage;
  OK(salvo_matrix_clear(matrix));
  OK(matrix_begin_storage(matrix, storage));
  for (int64_t row = 0; row < distribution->axis[ROWS].local_count; row++)
    storage->row_start[row] =
        storage_row(&twin->storage, row).end - storage_row(&twin->storage, row).begin;
  OK(storage_allocate_index(storage));
  copy_bytes(storage->col, twin->storage.col, storage->blocks * SIZEOF(int32_t));
  matrix_set_offsets(matrix, storage);
  OK(storage_allocate_values(storage, matrix->type, NULL));
  copy_bytes(storage->values.host, twin->storage.values.host, storage->values.bytes);
}

void scene_reset(struct scene *scene, salvo_memory_space space) {
  salvo_matrix_destroy(scene->new_matrix);
  salvo_distribution_destroy(scene->new_distribution);
  salvo_grid_destroy(scene->new_grid);
  scene->new_matrix = NULL, scene->new_distribution = NULL, scene->new_grid = NULL;
  zero_bytes(scene->numbers, sizeof scene->numbers);
  zero_bytes(scene->indices, sizeof scene->indices);
  for (enum role role = 0; role < ROLES; role++) {
    if (!scene->uses[role]) continue;
    restore(scene->matrices[role], scene->twins[role]);
    if (space == SALVO_MEMORY_DEVICE) leave_on_device(scene->matrices[role]);
  }
  if (scene->uses_output && salvo_context_rank(scene->context) == 0) {
    remove(scratch_path(0, "out")); /* file systems flush a file that is overwritten */
    scratch_file(0, "out", "old", 3);
  }
  scene->context->cpu.coarsens_at_any_cost = false;
  scene->context->cpu.packs = SALVO_AUTO;
  scene->context->device.staging.has_warned = false; /* or it would never pin again */
  OK(salvo_context_trim(scene->context));
}

static uint64_t fingerprint_of_numbers(uint64_t fingerprint, const void *numbers, int64_t count) {
  for (int64_t i = 0, bits = 0; i < count; i++) {
    memcpy(&bits, (const char *)numbers + i * SIZEOF(bits), sizeof bits);
    fingerprint = fingerprint_add(fingerprint, bits);
  }
  return fingerprint;
}

/* 0 for a matrix without blocks. */
static uint64_t fingerprint_of_matrix(salvo_matrix *matrix) {
  if (!matrix) return 0;
  OK(matrix_check_not_lost(matrix));
  uint64_t fingerprint = (uint64_t)queue_length(&matrix->queue);
  for (int64_t index = 0; index < matrix->storage.blocks; index++) {
    salvo_block block;
    OK(salvo_matrix_block_at(matrix, index, SALVO_READ, &block));
    fingerprint = fingerprint_add(fingerprint_add(fingerprint, block.row), block.col);
    fingerprint =
        fingerprint_of_numbers(fingerprint, block.values, (int64_t)block.rows * block.cols);
  }
  return fingerprint;
}

/* Also of any draft that is left beside it. */
static uint64_t fingerprint_of_output(void) {
  glob_t found;
  CHECK(glob(scratch_path(0, "out*"), 0, NULL, &found) == 0);
  uint64_t fingerprint = found.gl_pathc;
  globfree(&found);
  FILE *file = fopen(scratch_path(0, "out"), "rb");
  CHECK(file);
  char bytes[4096];
  for (size_t count = 0; (count = fread(bytes, 1, sizeof bytes, file)) > 0;)
    fingerprint = fingerprint_bytes(fingerprint, bytes, (int64_t)count);
  fclose(file);
  return fingerprint;
}

struct snapshot scene_snapshot(struct scene *scene) {
  struct snapshot snapshot = {.results = fingerprint_of_matrix(scene->new_matrix)};
  for (enum role role = 0; role < ROLES; role++)
    if (scene->uses[role]) snapshot.matrices[role] = fingerprint_of_matrix(scene->matrices[role]);
  if (scene->uses_output && salvo_context_rank(scene->context) == 0)
    snapshot.file = fingerprint_of_output();
  snapshot.results =
      fingerprint_of_numbers(snapshot.results, scene->numbers, COUNT_OF(scene->numbers));
  snapshot.results =
      fingerprint_of_numbers(snapshot.results, scene->indices, COUNT_OF(scene->indices));
  if (scene->new_grid) snapshot.results ^= scene->new_grid->fingerprint;
  if (scene->new_distribution) snapshot.results ^= scene->new_distribution->fingerprint;
  return snapshot;
}

bool is_twisted(struct scene *scene, const char *name) {
  int index = 0;
  while (index < scene->name_count && strcmp(scene->names[index], name) != 0) index++;
  CHECK(index < MOST_NAMES);
  if (index == scene->name_count) scene->names[scene->name_count++] = name;
  return scene->twist && strcmp(scene->twist, name) == 0;
}

salvo_matrix *use_matrix(struct scene *scene, const char *name, enum role role) {
  scene->uses[role] = scene->uses_matrices = true;
  return is_twisted(scene, name) ? scene->twins[role] : scene->matrices[role];
}

const char *use_input(struct scene *scene, salvo_format format) {
  scene->uses_files = true;
  return scratch_path(0, input_names[format]);
}

const char *use_block_sizes(struct scene *scene) {
  scene->uses_files = true;
  return scratch_path(1, "sizes");
}

const char *use_output(struct scene *scene) {
  scene->uses_files = scene->uses_output = true;
  return scratch_path(0, "out");
}
