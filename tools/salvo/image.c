#include "image.h"

#include "png.h"
#include "run.h"
#include "world.h"

#include <math.h>
#include <stdlib.h>

enum { LONGER_SIDE = 1024, DECADES = 12, WHITE = 255, LIGHTEST_BLOCK = 230 };

/* Each pixel has the largest log10 of a norm in it; -INFINITY without a block. */
struct canvas {
  int width, height;
  double pixels_per_element;
  double *levels;
};

/* At least one pixel. */
static salvo_range span(const struct canvas *canvas, int64_t first, int64_t count, int pixels) {
  const int64_t begin = (int64_t)fmin((double)first * canvas->pixels_per_element, pixels - 1);
  return (salvo_range){
      begin,
      (int64_t)fmin(fmax((double)(first + count) * canvas->pixels_per_element, (double)begin + 1),
                    pixels)};
}

static void paint(const struct canvas *canvas, salvo_range down, salvo_range across, double level) {
  for (int64_t y = down.begin; y < down.end; y++)
    for (int64_t x = across.begin; x < across.end; x++)
      canvas->levels[y * canvas->width + x] = fmax(canvas->levels[y * canvas->width + x], level);
}

static void paint_blocks(const struct canvas *canvas, salvo_matrix *matrix) {
  const salvo_matrix_info info = inspect(matrix).info;
  for (int i = 0; i < canvas->width * canvas->height; i++) canvas->levels[i] = -(double)INFINITY;
  for (int64_t i = 0; i < info.local_blocks; i++) {
    salvo_block block;
    salvo_matrix_block_at(matrix, i, SALVO_READ, &block);
    if (block.rows == 0 || block.cols == 0) continue;
    const double norm = block_norm(&block, info.type);
    const double level = !isfinite(norm) ? (double)INFINITY : fmax(log10(norm), -400);
    const salvo_range down = span(canvas, block.first_row, block.rows, canvas->height);
    const salvo_range across = span(canvas, block.first_col, block.cols, canvas->width);
    paint(canvas, down, across, level);
    if (info.symmetry != SALVO_GENERAL) paint(canvas, across, down, level);
  }
  world_max(canvas->levels, canvas->width * canvas->height);
}

static enum outcome save_image(const struct canvas *canvas, uint8_t *pixels, const char *path) {
  const int count = canvas->width * canvas->height;
  double top = -400;
  for (int i = 0; i < count; i++)
    if (isfinite(canvas->levels[i])) top = fmax(top, canvas->levels[i]);
  for (int i = 0; i < count; i++)
    pixels[i] =
        (uint8_t)(canvas->levels[i] == -(double)INFINITY
                      ? WHITE
                      : LIGHTEST_BLOCK * fmin(fmax((top - canvas->levels[i]) / DECADES, 0), 1));
  size_t bytes = 0;
  uint8_t *file = png_encode(pixels, canvas->width, canvas->height, &bytes);
  const enum outcome outcome = world_all(file != NULL)
                                   ? save_file(path, file, bytes)
                                   : COMPLAIN(FAILED, "no memory for the image");
  free(file);
  if (outcome == SUCCEEDED)
    say("image         %s: black is a norm of %.3g, the lightest grey 1e-%d of that or less, white "
        "no block",
        path, pow(10, top), DECADES);
  return outcome;
}

enum outcome draw_pattern(salvo_matrix *matrix, const char *path) {
  const salvo_distribution_info layout = inspect(matrix).layout;
  const double scale = LONGER_SIDE / fmax(fmax((double)layout.rows, (double)layout.cols), 1);
  struct canvas canvas = {(int)fmax(round((double)layout.cols * scale), 1),
                          (int)fmax(round((double)layout.rows * scale), 1), scale, NULL};
  const size_t count = (size_t)canvas.width * (size_t)canvas.height;
  uint8_t *pixels = malloc(count);
  canvas.levels = calloc(count, sizeof *canvas.levels);
  enum outcome outcome = FAILED;
  if (world_all(pixels && canvas.levels)) {
    paint_blocks(&canvas, matrix);
    outcome = save_image(&canvas, pixels, path);
  } else {
    print_error("no memory for the image");
  }
  free(pixels);
  free(canvas.levels);
  return outcome;
}
