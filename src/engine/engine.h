/* An engine does one rank's arithmetic, on its threads or on its device. It takes whole operations,
 * never communicates, and knows no ranks or grids. */
#ifndef SALVO_ENGINE_ENGINE_H
#define SALVO_ENGINE_ENGINE_H

#include "engine/workload.h"

/* What the context lends to an engine. */
struct resources {
  const struct settings *settings;
  struct timers *timers;
  struct pool *host;
  struct buffer (*panels)[PANEL_BUFFERS]; /* on the host, by side; they persist between calls */
  struct cpu *cpu;
  struct device *device;
};

/* A provider is any salvo_kernels but AUTO, or KERNEL_CHOICES plus a kernel_family. */
enum { PROVIDERS = KERNEL_CHOICES + FAMILIES };

/* The work that a multiplication has done, in the caller's blocks. */
struct tally {
  int64_t products[SIZE_CLASSES][SIZE_CLASSES][SIZE_CLASSES]; /* by the classes of m, k and n */
  int64_t flop[PROVIDERS];
};

static inline void tally_add(struct tally *sum, const struct tally *part) {
  for (int m = 0; m < SIZE_CLASSES; m++)
    for (int k = 0; k < SIZE_CLASSES; k++)
      for (int n = 0; n < SIZE_CLASSES; n++) sum->products[m][k][n] += part->products[m][k][n];
  for (int provider = 0; provider < PROVIDERS; provider++)
    sum->flop[provider] += part->flop[provider];
}

/* A multiplication in progress. An engine's own struct starts with this one. */
struct multiplication {
  /* Set by open(): the device on which each operand's values are read, or NULL for the host. */
  struct device *operand_place[SIDES];
  /* Set by reserve(). */
  struct panel_buffers buffers;
  bool c_stays_on_host; /* although a device multiplies */
};

/* The dropping of a storage's small blocks, in place. */
struct dropping {
  struct storage *storage;
  salvo_type type;
  struct device *device; /* the GPU engine's, on which the values must lie */
  /* Set by reserve_drop(). */
  bool *keep;
  int64_t *row_offsets;
  struct reduction_result *norms;
};

/* y += A x for this rank's blocks of A, with vectors that are whole. */
struct matvec {
  struct resources resources;
  salvo_type type;
  const struct storage *a;
  struct extent extent[AXES];
  const int32_t *global[AXES]; /* the numbers of the local rows and columns */
  struct device *place;        /* where A and the vectors lie; NULL for the host */
  /* Set by reserve_matvec(). */
  int threads;
  struct product *products; /* room for a row's products, for each thread */
  int64_t stride;
  struct batch *batches;
};

/* The calls that take a scope take all their memory from it, or keep it in the resources. */
struct engine {
  /* ---- A multiplication, in the order of the calls. None changes C before seed(). ---- */

  /* Sets `*m` unless there is no memory for it. The problem and the scope must outlive it. */
  salvo_status (*open)(struct resources resources, const struct problem *problem,
                       struct scope *scope, struct multiplication **m);
  /* The short log-norm of each stored block of an operand. */
  salvo_status (*log_norms)(struct multiplication *m, int side, int16_t *log_norms);
  /* The symbolic phase, which finds C's pattern. From here on the engine may change the offsets in
   * the local panels, and release their sources if no panel leaves. */
  salvo_status (*find_pattern)(struct multiplication *m, const struct workload *load);
  /* Takes all further memory. After it, only a device can fail. */
  salvo_status (*reserve)(struct multiplication *m);
  /* Starts the new C as beta C. */
  void (*seed)(struct multiplication *m);
  /* Adds the product of two ready panels to the new C. A device may still be at work afterwards. */
  void (*accumulate)(struct multiplication *m, struct panel_pair pair, struct progress progress);
  /* Drops the blocks below eps, and puts the new C in the old one's place. */
  salvo_status (*commit)(struct multiplication *m);
  /* Adds the work that was done to `tally`, and frees what the scope does not hold. It ends every
   * multiplication that was opened, in whatever phase. */
  void (*close)(struct multiplication *m, struct tally *tally);

  /* ---- Filtering a matrix: keeps the blocks whose norm is at least eps, or not a number. ---- */

  salvo_status (*reserve_drop)(struct dropping *dropping, struct scope *scope);
  void (*drop)(const struct dropping *dropping, double eps);

  /* ---- Matrix times vector. A device's failure may show only at the next wait for it. ---- */

  salvo_status (*reserve_matvec)(struct matvec *matvec, struct scope *scope);
  salvo_status (*matvec)(const struct matvec *matvec, struct acc_memory x, struct acc_memory y);
};

/* The GPU engine needs a usable device, between device_begin() and device_end(). */
extern const struct engine cpu_engine, gpu_engine;

#endif
