/* Work on whole arrays. Where a call takes a `place`, that is a device, or NULL for the host, and
 * both give the same bits. */
#ifndef SALVO_DEVICE_ARRAYS_H
#define SALVO_DEVICE_ARRAYS_H

#include "base/reduction.h"
#include "device/device.h"

/* One axpy over a whole array. */
void axpy_array(struct device *place, salvo_type type, struct acc_memory to, struct acc_memory from,
                int64_t elements, enum axpy_action action, salvo_scalar scale);

/* A real factor times a double that lies at the place, or over it. So the host need not wait for
 * that number. Dividing by zero gives zero. */
struct stored_factor {
  double factor;
  struct acc_memory by;
  bool divides;
};

void axpy_array_by(struct device *place, salvo_type type, struct acc_memory to,
                   struct acc_memory from, int64_t elements, enum axpy_action action,
                   struct stored_factor scale);

/* The entries of an array that holds so many, and after them all levels of a tree over them. */
int64_t with_tree(int64_t count, int64_t fan_in);

/* Turns the entries into exclusive prefix sums. The array has room with_tree() of SCAN_FAN_IN. */
void device_scan(struct device *device, struct acc_memory prefixes, int64_t count);

/* Like reduction_total(), for an array with room with_tree() of REDUCTION_FAN_IN. It returns where
 * the total is. The optional `value` receives its reduction_value(). */
struct acc_memory device_total(struct device *device, enum reduction_kind kind,
                               struct acc_memory results, int64_t count, struct acc_memory value);

struct array_reduction {
  salvo_type type;
  enum reduction_kind kind;
  int64_t elements;
  struct acc_memory x, y;
  struct acc_memory work;  /* of reduction_work_bytes() */
  struct acc_memory value; /* receives the reduction_value() */
};

int64_t reduction_work_bytes(int64_t elements);
void reduce_array(struct device *place, const struct array_reduction *reduction);

/* Sets doubles to the start_element() of their places. */
void draw_array(struct device *place, struct acc_memory to, int64_t count, int64_t seed);

#endif
