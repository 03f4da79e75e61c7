#include "copier.h"

#include <string.h>

static int element_parts(salvo_type type) {
  return type == SALVO_COMPLEX_FLOAT || type == SALVO_COMPLEX_DOUBLE ? 2 : 1;
}

static size_t part_bytes(salvo_type type) {
  return type == SALVO_FLOAT || type == SALVO_COMPLEX_FLOAT ? sizeof(float) : sizeof(double);
}

size_t element_bytes(salvo_type type) {
  return part_bytes(type) * (size_t)element_parts(type);
}

static void reflect(const struct layout *layout, void *to, const void *from, int64_t rows,
                    int64_t cols) {
  const salvo_symmetry symmetry = layout->symmetry;
  const bool negates = symmetry == SALVO_ANTISYMMETRIC || symmetry == SALVO_ANTIHERMITIAN;
  const bool conjugates = symmetry == SALVO_HERMITIAN || symmetry == SALVO_ANTIHERMITIAN;
  const int64_t parts = element_parts(layout->type);
  for (int64_t part = 0; part < parts; part++) {
    const bool flips = negates != (conjugates && part == 1);
    for (int64_t i = 0; i < rows; i++)
      for (int64_t j = 0; j < cols; j++) {
        const int64_t source = (i + j * rows) * parts + part,
                      target = (j + i * cols) * parts + part;
        if (part_bytes(layout->type) == sizeof(float))
          ((float *)to)[target] = (flips ? -1.0F : 1.0F) * ((const float *)from)[source];
        else
          ((double *)to)[target] = (flips ? -1.0 : 1.0) * ((const double *)from)[source];
      }
  }
}

void copier_add(struct copier *copier, void *to, const void *from, int32_t rows, int32_t cols,
                bool reflects) {
  if (reflects) {
    reflect(copier->layout, to, from, rows, cols);
    return;
  }
  if (copier->bytes == 0 || to != copier->to + copier->bytes ||
      from != copier->from + copier->bytes) {
    copier_flush(copier);
    copier->to = to;
    copier->from = from;
  }
  copier->bytes += element_bytes(copier->layout->type) * (size_t)rows * (size_t)cols;
}

void copier_flush(struct copier *copier) {
  if (copier->bytes > 0) memcpy(copier->to, copier->from, copier->bytes);
  copier->bytes = 0;
}
