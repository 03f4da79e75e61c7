/* An engine does one rank's arithmetic, on its threads or on its device. It takes whole operations,
 * never communicates, and knows no ranks or grids. */
#ifndef SALVO_ENGINE_ENGINE_H
#define SALVO_ENGINE_ENGINE_H

#include "base/poller.h"
#include "device/scratch.h"
#include "engine/workload.h"

/* What the context lends to an engine. */
struct resources {
  const struct settings *settings;
  struct timers *timers;
  struct poller *poller;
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
  int64_t single_flop; /* of those, what mixed precision did in single */
};

static inline void tally_add(struct tally *sum, const struct tally *part) {
  for (int m = 0; m < SIZE_CLASSES; m++)
    for (int k = 0; k < SIZE_CLASSES; k++)
      for (int n = 0; n < SIZE_CLASSES; n++) sum->products[m][k][n] += part->products[m][k][n];
  for (int provider = 0; provider < PROVIDERS; provider++)
    sum->flop[provider] += part->flop[provider];
  sum->single_flop += part->single_flop;
}

/* A multiplication in progress. An engine's own struct starts with this one. */
struct multiplication {
  /* Set by open(): the device on which each operand's values are read, or NULL for the host. */
  struct device *operand_place[SIDES];
  bool may_plan_alone; /* likewise; only for a whole problem */
  /* Set by reserve(). */
  struct panel_buffers buffers;
  bool c_stays_on_host; /* although a device multiplies */
};

/* Where an operation takes its working memory, on the host and on the device. */
struct workspace {
  struct scope *host;
  struct scratch *device;
};

/* The dropping of a storage's small blocks, in place. */
struct dropping {
  struct sparse sparse;
  const bool *has_value; /* on the host, unless NULL: the other blocks go without being read */
  /* Set by reserve_drop(), for the host or for the device. */
  bool *keep;
  int64_t *row_offsets;
  struct scratch *scratch;
  struct acc_memory norms, chains, kept, buffer, index;
  int64_t buffer_bytes;
};

/* target = beta target + alpha (the listed blocks of `from`), which all lie on this rank. With beta
 * 0, the target's blocks are dropped. */
struct sum {
  struct sparse target;
  const struct storage *from; /* NULL for none */
  struct listing_rule listing;
  bool keeps_pattern; /* the listing gives just the positions that `from` has */
  salvo_scalar alpha, beta;
  bool multiplies; /* element by element instead of adding, for the blocks that both have */
  /* The target also gets all its diagonal blocks, and this is added to their diagonals. */
  bool shifts;
  salvo_scalar shift;
  /* Set by reserve_sum(). The caller releases the storage. */
  struct device *device;
  struct axis_lines lines;
  struct storage grown;
  bool is_in_place;
};

/* What one number says about a storage's blocks. With a symmetry, the first two count the
 * images. */
enum measure {
  MEASURE_NORM,
  MEASURE_DOT, /* with another storage of the same rows, columns and symmetry */
  MEASURE_TRACE,
  MEASURE_DIAGONAL /* the blocks on the diagonal, and their elements */
};

static inline bool measure_is_by_rows(enum measure measure) {
  return measure == MEASURE_TRACE || measure == MEASURE_DIAGONAL;
}

static inline enum reduction_kind measure_kind(enum measure measure) {
  return measure == MEASURE_NORM  ? REDUCTION_NORM
         : measure == MEASURE_DOT ? REDUCTION_DOT
                                  : REDUCTION_SUM;
}

/* y = A x for this rank's blocks of A. Only the CPU engine takes an A with a symmetry, for which x
 * and y are laid out alike. */
struct matvec {
  struct resources resources;
  struct sparse a;
  int64_t length;       /* of y */
  struct device *place; /* where A and the vectors lie; NULL for the host */
  /* Without this, the vectors are whole. With it, they hold only some pieces, in ascending order.
   * It has an int32_t for each row and then for each block: where the row's piece starts in y, and
   * where the piece at the block's column starts in x. A row without blocks has no piece. */
  struct acc_memory starts;
  /* Set by reserve_matvec(). */
  int threads;
  struct product *products; /* room for a row's products, for each thread */
  int64_t stride;
  struct matvec_part *parts; /* instead, with a symmetry */
  int64_t part_count;
  struct axis_lines lines;
  struct acc_memory shares;
};

/* These two are for the host. */
static inline int64_t matvec_row_start(const struct matvec *matvec, int64_t row) {
  const struct extent *rows = &matvec->a.extent[ROWS];
  return matvec->starts.handle ? ((const int32_t *)host_address(matvec->starts, 0))[row]
                               : rows->first[rows->global[row]];
}

static inline int64_t matvec_col_start(const struct matvec *matvec, int64_t block) {
  const struct extent *cols = &matvec->a.extent[COLS];
  const struct storage *a = matvec->a.storage;
  return matvec->starts.handle ? ((const int32_t *)host_address(matvec->starts, 0))[a->rows + block]
                               : cols->first[cols->global[a->col[block]]];
}

/* The calls that take a scope take all their memory from it, or keep it in the resources. */
struct engine {
  /* ---- A multiplication, in the order of the calls. None changes C before seed(). ---- */

  /* Sets `*m` unless there is no memory for it. The problem and the scope must outlive it. */
  salvo_status (*open)(struct resources resources, const struct problem *problem,
                       struct scope *scope, struct multiplication **m);
  /* Called if open() asks for it. It tries to do without a schedule, and takes the place of the
   * next three calls. If it says that it has, seed() follows, and one step with any pair of
   * panels. */
  salvo_status (*plan_alone)(struct multiplication *m, bool *is_planned);
  /* The short log-norm of each stored block of an operand. */
  salvo_status (*log_norms)(struct multiplication *m, int side, int16_t *log_norms);
  /* The symbolic phase, which finds C's pattern. From here on the engine may change the offsets in
   * local panels, and release their sources. */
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

  salvo_status (*reserve_drop)(struct dropping *dropping, struct workspace workspace);
  void (*drop)(const struct dropping *dropping, double eps);

  /* ---- Adding. Only the GPU engine has these, and the storages must lie on its device. ---- */

  salvo_status (*reserve_sum)(struct sum *sum, struct workspace workspace);
  void (*sum)(struct sum *sum);

  /* ---- Reducing, with the same bits from both engines. `y` is for MEASURE_DOT. ---- */

  salvo_status (*measure)(enum measure measure, const struct sparse *x, const struct storage *y,
                          struct workspace workspace, struct reduction_result *result);

  /* ---- Matrix times vector. A device's failure may show only at the next wait for it. ---- */

  salvo_status (*reserve_matvec)(struct matvec *matvec, struct workspace workspace);
  void (*matvec)(const struct matvec *matvec, struct acc_memory x, struct acc_memory y);
};

/* Calls device_begin(), and checks the kernels before a type's first use. The device may be
 * unusable afterwards. It fails only for lack of memory. */
salvo_status gpu_begin(struct resources resources, salvo_type type);

/* Brings a storage to the device, with the tables of its rows and columns. */
salvo_status gpu_place(struct device *device, const struct sparse *sparse);

/* The GPU engine needs a usable device, between gpu_begin() and device_end(). */
extern const struct engine cpu_engine, gpu_engine;

#endif
