/* A slot holds products, then tiles, then the homeward list; values fill it from its end. */
#include "device/batch.h"

#include "device/staging.h"

/* Kernels are numbered by size of tile, first without a window and then with one. */
enum { KERNEL_LARGE = 2 * TILE_SIZES, KERNELS };
enum { ALIGNMENT = 16 };

struct entry {
  struct tile tile;
  int64_t kernel;
};

/* A streamed block of C, to be copied back. */
struct homeward {
  void *home;
  int64_t offset, bytes;
};

static int64_t block_bytes(const struct batch_operands *operands, int64_t rows, int64_t cols) {
  return round_up(rows * cols * type_bytes(operands->type), ALIGNMENT);
}

/* What a block of C takes in a slot without its products, and what each of those takes. */
static int64_t fixed_bytes(const struct batch_operands *operands, int64_t m, int64_t n) {
  const int64_t tiles = ceil_div(m, TILE_ROWS) * ceil_div(n, widest_tile(operands->type));
  return tiles * SIZEOF(struct tile) +
         (operands->streams_c ? SIZEOF(struct homeward) + block_bytes(operands, m, n) : 0);
}

static int64_t product_bytes(const struct batch_operands *operands, int64_t m, int64_t n,
                             int64_t k) {
  return SIZEOF(struct product) +
         (operands->streams_panels ? block_bytes(operands, m, k) + block_bytes(operands, k, n) : 0);
}

int64_t batch_slot_bytes(const struct batch_operands *operands, int64_t m, int64_t n) {
  return ALIGNMENT + fixed_bytes(operands, m, n) +
         product_bytes(operands, m, n, operands->largest_k);
}

salvo_status batch_init(struct batch *batch, struct device *device, int channel,
                        struct scope *scope) {
  const int64_t most = device->staging.slot_bytes / SIZEOF(struct tile);
  *batch = (struct batch){.device = device, .channel = &device->staging.channels[channel]};
  batch->entries = SCOPE_NEW(scope, struct entry, most);
  batch->homewards = SCOPE_NEW(scope, struct homeward, most);
  return scope->status;
}

/* ---- Launching ---- */

static struct acc_memory operand_memory(const struct batch *batch, int side) {
  return batch->operands.streams_panels ? batch->slot->device_buffer : batch->operands.panel[side];
}

static struct acc_memory c_memory(const struct batch *batch) {
  return batch->operands.streams_c ? batch->slot->device_buffer : batch->operands.c;
}

static void launch_tiles(const struct batch *batch, int kernel, int64_t offset, int64_t count) {
  struct acc *acc = batch->device->acc;
  const struct acc_tiles tiles = {
      .type = batch->operands.type,
      .family = kernel == KERNEL_LARGE ? FAMILY_LARGE : batch->operands.family,
      .row_fragments = 1 + kernel % MOST_ROW_FRAGMENTS,
      .col_fragments = 1 + kernel % TILE_SIZES / MOST_ROW_FRAGMENTS,
      .windowed = kernel / TILE_SIZES == 1,
      .count = count,
      .tiles = acc_at(batch->slot->device_buffer, offset),
      .products = batch->slot->device_buffer,
      .panel = {operand_memory(batch, SIDE_A), operand_memory(batch, SIDE_B)},
      .c = c_memory(batch),
      .host_tiles = (const void *)(batch->slot->host + offset),
      .host_products = (const void *)batch->slot->host};
  acc->call->run_tiles(acc, batch->channel->stream, &tiles);
}

static void copy_home(const struct slot *slot) {
  const struct homeward *homewards = slot->target;
  for (const struct homeward *block = homewards; block < homewards + slot->count; block++)
    copy_bytes(block->home, slot->host + block->offset, block->bytes);
}

static void ship(struct batch *batch) {
  struct device *device = batch->device;
  struct slot *slot = batch->slot;
  acc_stream *stream = batch->channel->stream;
  if (!slot) return;
  /* A stable sort by kernel keeps groups together, and rows of C in the order that reuses L2. */
  const int64_t tiles_at = round_up(batch->product_count * SIZEOF(struct product), ALIGNMENT);
  struct tile *tiles = (void *)(slot->host + tiles_at);
  int64_t end[KERNELS + 1] = {0};
  for (int64_t i = 0; i < batch->entry_count; i++) end[batch->entries[i].kernel]++;
  counts_to_starts(end, KERNELS);
  for (int64_t i = 0; i < batch->entry_count; i++)
    tiles[end[batch->entries[i].kernel]++] = batch->entries[i].tile;

  const int64_t values_at = device->staging.slot_bytes - batch->value_bytes;
  slot_upload(device, slot, stream, 0, tiles_at + batch->entry_count * SIZEOF(struct tile));
  slot_upload(device, slot, stream, values_at, batch->value_bytes);
  int64_t begin = 0;
  for (int kernel = 0; kernel < KERNELS; begin = end[kernel++])
    if (end[kernel] > begin)
      launch_tiles(batch, kernel, tiles_at + begin * SIZEOF(struct tile), end[kernel] - begin);
  slot_download(device, slot, stream, values_at, batch->value_bytes);
  for (int way = 0; way < DIRECTIONS; way++) device->value_bytes[way] += batch->value_bytes;

  slot->collect = copy_home;
  slot->target = tiles + batch->entry_count;
  slot->count = batch->homeward_count;
  copy_bytes(slot->target, batch->homewards, slot->count * SIZEOF(struct homeward));
  slot_submit(device, slot, stream);
  batch->slot = NULL;
  batch->entry_count = batch->homeward_count = batch->product_count = batch->value_bytes = 0;
  for (int size = 0; size < TILE_SIZES; size++) batch->groups[size].count = 0;
}

void batch_finish(struct batch *batch) {
  ship(batch);
  if (batch->operands.streams_c) channel_drain(batch->device, batch->channel);
}

/* ---- Filling ---- */

/* Tiles that read overlapping stretches of A are in one row of C. They take a window if they read
 * the stretch often enough. */
static void join_group(struct batch *batch, int size, salvo_range stretch, int64_t elements_read) {
  struct group *group = &batch->groups[size];
  if (group->count == 0 || stretch.begin >= group->end || stretch.end <= group->begin)
    *group = (struct group){.begin = stretch.begin, .end = stretch.end};
  group->members[group->count++] = batch->entry_count - 1;
  group->begin = min64(group->begin, stretch.begin);
  group->end = max64(group->end, stretch.end);
  group->elements_read += elements_read;
  if (group->count < TILE_GROUP) return;
  if (group->elements_read >= batch->device->settings->window_reuse * (group->end - group->begin))
    for (int i = 0; i < TILE_GROUP; i++) batch->entries[group->members[i]].kernel += TILE_SIZES;
  group->count = 0;
}

/* Cuts an edge into the fewest pieces, as equal as whole fragments allow. */
static int32_t piece_of(int64_t edge, int64_t most) {
  return (int32_t)(edge <= most ? edge : round_up(ceil_div(edge, ceil_div(edge, most)), FRAGMENT));
}

static void add_tiles(struct batch *batch, struct tile tile, int64_t depth) {
  const struct batch_operands *operands = &batch->operands;
  const struct product *first = (const struct product *)batch->slot->host + tile.first;
  const struct product *last = first + tile.count - 1;
  const salvo_range stretch = {first->offset[SIDE_A],
                               last->offset[SIDE_A] + (int64_t)tile.m * last->k};
  const bool fits_window = operands->uses_windows && batch->device->info.has_windows &&
                           !operands->streams_panels &&
                           block_bytes(operands, tile.m, operands->largest_k) <= WINDOW_BYTES;
  const int32_t height = piece_of(tile.m, TILE_ROWS);
  const int32_t width = piece_of(tile.n, widest_tile(operands->type));
  for (int64_t row = 0; row < tile.m; row += height)
    for (int64_t col = 0; col < tile.n; col += width) {
      tile.row = (int32_t)row;
      tile.col = (int32_t)col;
      tile.rows = (uint16_t)min64(height, tile.m - row);
      tile.cols = (uint16_t)min64(width, tile.n - col);
      const int size = (tile.rows - 1) / FRAGMENT + (tile.cols - 1) / FRAGMENT * MOST_ROW_FRAGMENTS;
      batch->entries[batch->entry_count++] = (struct entry){tile, size};
      if (fits_window) join_group(batch, size, stretch, depth * tile.rows);
    }
}

/* Copies a block into the slot unless `values` is NULL, and returns its offset there, in
 * elements. */
static int64_t carry(struct batch *batch, const void *values, int64_t rows, int64_t cols) {
  const int64_t element = type_bytes(batch->operands.type);
  batch->value_bytes += block_bytes(&batch->operands, rows, cols);
  const int64_t offset = batch->device->staging.slot_bytes - batch->value_bytes;
  if (values) copy_bytes(batch->slot->host + offset, values, rows * cols * element);
  return offset / element;
}

static void add_products(struct batch *batch, struct stack_block block,
                         const struct product *products) {
  const struct batch_operands *operands = &batch->operands;
  const int64_t element = type_bytes(operands->type);
  if (!batch->slot) batch->slot = channel_claim(batch->device, batch->channel);
  struct product *copies = (struct product *)batch->slot->host + batch->product_count;
  copy_bytes(copies, products, block.count * SIZEOF(struct product));
  for (uint32_t i = 0; operands->streams_panels && i < block.count; i++)
    for (int side = 0; side < SIDES; side++)
      copies[i].offset[side] = (uint32_t)carry(
          batch, host_address(operands->panel[side], products[i].offset[side] * element),
          side == SIDE_A ? block.m : block.n, products[i].k);
  if (operands->streams_c) {
    void *home = host_address(operands->c, block.offset * element);
    block.offset = carry(batch, block.overwrite ? NULL : home, block.m, block.n);
    batch->homewards[batch->homeward_count++] =
        (struct homeward){home, block.offset * element, element * block.m * block.n};
  }
  const struct tile whole = {.offset = block.offset,
                             .first = (uint32_t)batch->product_count,
                             .count = block.count,
                             .m = block.m,
                             .n = block.n,
                             .overwrite = block.overwrite};
  batch->product_count += block.count;
  if (min64(block.m, block.n) >= operands->large_edge)
    batch->entries[batch->entry_count++] = (struct entry){whole, KERNEL_LARGE};
  else
    add_tiles(batch, whole, block.depth);
}

static uint32_t products_that_fit(const struct batch *batch, const struct stack_block *block,
                                  const struct product *products) {
  const struct batch_operands *operands = &batch->operands;
  int64_t room =
      batch->device->staging.slot_bytes - ALIGNMENT - batch->value_bytes -
      batch->product_count * SIZEOF(struct product) - batch->entry_count * SIZEOF(struct tile) -
      batch->homeward_count * SIZEOF(struct homeward) - fixed_bytes(operands, block->m, block->n);
  if (!operands->streams_panels)
    return (uint32_t)min64(max64(room, 0) / SIZEOF(struct product), block->count);
  uint32_t count = 0;
  while (count < block->count &&
         (room -= product_bytes(operands, block->m, block->n, products[count].k)) >= 0)
    count++;
  return count;
}

static void add_block(struct batch *batch, struct stack_block block,
                      const struct product *products) {
  const bool is_large = min64(block.m, block.n) >= batch->operands.large_edge;
  batch->flop[is_large ? FAMILY_LARGE : batch->operands.family] +=
      2 * (int64_t)block.m * block.n * block.depth;
  if (products_that_fit(batch, &block, products) < block.count) ship(batch);
  for (;;) {
    struct stack_block part = block;
    part.count = products_that_fit(batch, &block, products);
    add_products(batch, part, products);
    if (part.count == block.count) return;
    batch_finish(batch);
    products += part.count;
    block.count -= part.count;
    block.overwrite = false;
  }
}

void batch_add(struct batch *batch, const struct stack *stack) {
  for (const struct stack_block *block = stack->blocks; block < stack->blocks + stack->block_count;
       block++)
    if (block->m > 0 && block->n > 0) add_block(batch, *block, stack->products + block->first);
  if (stack->continues) batch_finish(batch);
}
