/* A sparse set of (row, column), to which any number of threads add at once.
 *
 * Each row is a hash table of words of 32 columns. The same additions are made twice: the first
 * time they are counted, which sizes the tables. A row whose words lie close together gets a slot
 * for each, and needs no sorting. The listed set does not depend on the order of the additions. */

/* Beyond this many additions, a row has a slot for each word in any case. */
enum { ENOUGH_ADDITIONS = INT32_MAX / SET_WORD_BITS };

/* The plain reads spare most of the atomics. One that is stale only costs one more. */
DEVICE void set_expect(const struct set_arrays *set, int64_t row, int32_t additions, int32_t lowest,
                       int32_t highest) {
  GLOBAL struct set_row *counts = &set->rows[row];
  if (counts->additions < ENOUGH_ADDITIONS) ATOMIC_ADD(&counts->additions, additions);
  if (counts->highest < highest) ATOMIC_MAX(&counts->highest, highest);
  if (counts->lowest_from_end < INT32_MAX - lowest)
    ATOMIC_MAX(&counts->lowest_from_end, INT32_MAX - lowest);
}

DEVICE int64_t set_width(struct set_row row) {
  return row.additions == 0 ? 0 : (int64_t)row.highest - (INT32_MAX - row.lowest_from_end) + 1;
}

DEVICE void set_add_word(const struct set_arrays *set, int64_t row, int32_t number, uint32_t bits) {
  if (!set->slots) {
    set_expect(set, row, 1, number, number);
    return;
  }
  const struct set_row counts = set->rows[row];
  GLOBAL struct set_slot *slots = set->slots + set->starts[row].first;
  const uint32_t capacity = (uint32_t)(set->starts[row + 1].first - set->starts[row].first);
  uint32_t at = capacity == set_width(counts)
                    ? (uint32_t)(number - (INT32_MAX - counts.lowest_from_end))
                    : (uint32_t)((uint64_t)((uint32_t)number * 0x9e3779b1U) * capacity >> 32);
  for (uint32_t tried = 0; tried < capacity; tried++, at = at + 1 == capacity ? 0 : at + 1) {
    int32_t key = slots[at].key;
    if (key == 0) key = ATOMIC_CAS(&slots[at].key, 0, number + 1);
    if (key != 0 && key != number + 1) continue;
    if (bits & ~slots[at].bits) ATOMIC_OR(&slots[at].bits, bits);
    return;
  }
}

DEVICE void set_add(const struct set_arrays *set, int64_t row, int32_t col) {
  set_add_word(set, row, col / SET_WORD_BITS, (uint32_t)1 << col % SET_WORD_BITS);
}

DEVICE void size_set(const struct size_set_arguments *a, int64_t row) {
  struct prefix slots = {0, 0};
  if (row < a->rows) {
    const struct set_row counts = a->set.rows[row];
    slots.first = counts.additions < 0 ? set_width(counts)
                                       : min64(set_width(counts), 2 * (int64_t)counts.additions);
  }
  a->set.starts[row] = slots;
}

DEVICE int64_t row_of_slot(const struct set_arrays *set, int64_t rows, int64_t slot) {
  return interval_of((GLOBAL const int64_t *)set->starts, 2, rows, slot);
}

/* The sums start as zeros. */
DEVICE void order_set(const struct order_set_arguments *a, int64_t slot) {
  const struct set_slot ours = a->set.slots[slot];
  if (ours.key == 0) return;
  const int64_t row = row_of_slot(&a->set, a->rows, slot);
  const int64_t begin = a->set.starts[row].first, end = a->set.starts[row + 1].first;
  int64_t place = slot - begin;
  if (end - begin != set_width(a->set.rows[row])) {
    place = 0;
    for (int64_t other = begin; other < end; other++)
      place += a->set.slots[other].key != 0 && a->set.slots[other].key < ours.key;
  }
  struct prefix sum = {((int64_t)1 << 32) + count_ones(ours.bits), 0};
  for (uint32_t bits = ours.bits; a->row_lines && bits; bits &= bits - 1)
    sum.second += a->col_lines[(ours.key - 1) * SET_WORD_BITS + lowest_bit(bits)].size;
  sum.second = a->row_lines ? sum.second * a->row_lines[row].size : count_ones(ours.bits);
  a->set.slots[slot].place = (int32_t)place;
  a->sums[begin + place] = sum;
}

DEVICE int64_t members_before(struct prefix sum) {
  return sum.first & UINT32_MAX;
}

DEVICE int64_t words_before(struct prefix sum) {
  return sum.first >> 32;
}

/* An item stands for a row and for a slot. */
DEVICE void list_set(const struct list_set_arguments *a, int64_t item) {
  if (item <= a->rows) {
    const struct prefix sum = a->sums[a->set.starts[item].first];
    a->list.row_start[item] = members_before(sum);
    if (a->list.word_start) a->list.word_start[item] = (int32_t)words_before(sum);
    if (a->offset && item == a->rows) a->offset[members_before(sum)] = sum.second;
  }
  if (item >= a->set.starts[a->rows].first || a->set.slots[item].key == 0) return;
  const struct set_slot slot = a->set.slots[item];
  const int64_t row = row_of_slot(&a->set, a->rows, item);
  const struct prefix sum = a->sums[a->set.starts[row].first + slot.place];
  const struct word word = {slot.key - 1, slot.bits, (int32_t)members_before(sum)};
  if (a->list.words) a->list.words[words_before(sum)] = word;
  int64_t member = word.first, elements = sum.second;
  for (uint32_t bits = word.bits; bits; bits &= bits - 1, member++) {
    const int32_t col = word.number * SET_WORD_BITS + lowest_bit(bits);
    a->list.col[member] = col;
    if (a->list.row) a->list.row[member] = (int32_t)row;
    if (!a->offset) continue;
    a->offset[member] = elements;
    elements += (int64_t)a->row_lines[row].size * a->col_lines[col].size;
  }
}
