#include "schedule/survey.h"

#include "base/tuning.h"
#include "comm/agree.h"

#include <math.h>

/* Half of what a panel's 32-bit offsets can reach, to allow for uneven slices. */
#define ADDRESSABLE_ELEMENTS ((int64_t)1 << 31)

/* Distances in a ring are counted in bins: 0, 1, 2 to 3, 4 to 7, and so on. */
enum { BINS = 16 };

/* Nothing but counts, so that one reduction serves them all. */
struct survey {
  struct {
    int64_t has_failed, forbids_singles, flag;
    int64_t elements[SIDES], blocks[SIDES];
    int64_t route_reach[LAYOUTS][SIDES], ring_reach[LAYOUTS][SIDES];
  } most; /* of any rank */
  struct {
    int64_t elements[SIDES], blocks[SIDES];
    int64_t routed[LAYOUTS][SIDES]; /* elements whose owner is not their holder */
    /* The other side's blocks, by how many seats they lie from the holder of this side's that they
     * meet. */
    int64_t apart[LAYOUTS][SIDES][BINS];
  } sum;
};

static int bin_of(int distance) {
  return distance == 0 ? 0 : (int)min64(32 - __builtin_clz((unsigned)distance), BINS - 1);
}

static void look_at_blocks(struct survey *survey, const struct schedule_input *input,
                           const struct layout *layout, enum kept kept, int side) {
  const struct ref_list *list = input->refs[side];
  const struct comm *comm = input->comm;
  const int other = 1 - side, seats = ring_of(layout, other)->parts;
  const bool meets_all = layout->holders[other].is_by_outer;
  int64_t elements = 0, routed = 0, route_reach = 0, ring_reach = meets_all ? seats : 0;
  int64_t apart[BINS] = {0};
#pragma omp parallel for schedule(static) reduction(+ : elements, routed, apart) reduction(max : route_reach, ring_reach) if (list->count >= PARALLEL_BLOCKS)
  for (int64_t i = 0; i < list->count; i++) {
    const struct block_ref *ref = &list->refs[i];
    const int64_t size = ref_elements(layout, side, ref);
    const int away = circular_distance(holder_rank(layout, side, ref), comm->rank, comm->size);
    elements += size;
    routed += away > 0 ? size : 0;
    route_reach = max64(route_reach, away);
    if (seats == 1 || meets_all) continue;
    const int distance = circular_distance(part_of(ring_of(layout, other), ref_outer(ref, side)),
                                           holder_seat(layout, other, ref_inner(ref, side)), seats);
    ring_reach = max64(ring_reach, distance);
    apart[bin_of(distance)]++;
  }
  survey->most.elements[side] = survey->sum.elements[side] = elements;
  survey->most.blocks[side] = survey->sum.blocks[side] = list->count;
  survey->most.route_reach[kept][side] = route_reach;
  survey->most.ring_reach[kept][other] = ring_reach;
  survey->sum.routed[kept][side] = routed;
  memcpy(survey->sum.apart[kept][other], apart, sizeof apart);
}

/* A lone rank has no choice to make, and needs only the sizes. */
static void look_at_storage(struct survey *survey, const struct operand *operand, int side) {
  const int images = operand->mirror_form ? 2 : 1;
  survey->most.elements[side] = images * operand->storage->elements;
  survey->most.blocks[side] = images * operand->storage->blocks;
}

/* To how many other seats of its ring a block goes, at most on average: no seat gets it twice, and
 * each that gets it has a block to meet it. The filter is not known yet. */
static double copies(const struct survey *survey, const struct schedule_input *input,
                     const struct layout *layout, enum kept kept, int side) {
  const int64_t seats = ring_of(layout, side)->parts;
  if (layout->holders[side].is_by_outer) return (double)(seats - 1);
  const struct axis *inner = layout->cut[INNER].axis;
  const salvo_range limit = input->problem->extent[INNER].limit;
  const double within = (double)inner->count * (double)(limit.end - limit.begin) /
                        (double)max64(axis_elements(inner), 1);
  const double lines = fmax(fmin(within, (double)survey->sum.blocks[side]), 1);
  double total = 0;
  for (int64_t bin = 1, nearer = 1; bin < BINS; bin++) {
    const int64_t reached = bin < BINS - 1 ? min64((2 << bin) - 1, seats) : seats;
    total += fmin((double)(reached - nearer), (double)survey->sum.apart[kept][side][bin] / lines);
    nearer = reached;
  }
  return total;
}

static int64_t largest_share(const struct survey *survey) {
  return max64(survey->most.elements[SIDE_A], survey->most.elements[SIDE_B]);
}

/* The elements that all ranks would send. C is taken to be full, as its pattern is not known. */
static double traffic(const struct survey *survey, const struct schedule_input *input,
                      const struct layout *layout, enum kept kept) {
  const struct cut *cut = layout->cut;
  double total = 0;
  for (int side = 0; side < SIDES; side++)
    total += (double)survey->sum.routed[kept][side] +
             (double)survey->sum.elements[side] * copies(survey, input, layout, kept, side);
  if (kept == KEEPS_C) return total;
  const double result = (double)axis_elements(cut[ROWS].axis) *
                        (double)axis_elements(cut[COLS].axis) /
                        (input->problem->c_mirror_form ? 2 : 1);
  const int64_t room =
      max64(largest_share(survey), input->panel_bytes / type_bytes(input->problem->type));
  if (result / (cut[ROWS].parts * cut[COLS].parts) > (double)(PARTIAL_SUM_IN_PANELS * room))
    return (double)INFINITY;
  return total + result * (cut[INNER].parts - (cut[ROWS].parts * cut[COLS].parts == 1));
}

/* A step's panels are about as large as a rank's share of an operand. A single step needs no second
 * buffer to receive into and passes over C once, so small panels may be twice that. */
static struct slicing choose_slicing(const struct survey *survey,
                                     const struct schedule_input *input,
                                     const struct layout *layout, enum kept kept) {
  const int64_t element = type_bytes(input->problem->type);
  const int64_t least_message = min64(LEAST_MESSAGE_BYTES, input->panel_bytes);
  const int64_t share = max64(largest_share(survey), ceil_div(least_message, element));
  int64_t elements = 0, blocks = 0, travelling = 0;
  for (int side = 0; side < SIDES; side++) {
    const double shares = 1 + copies(survey, input, layout, kept, side);
    const int64_t needed = (int64_t)(shares * (double)survey->most.elements[side]);
    elements = max64(elements, needed);
    travelling += ring_of(layout, side)->parts > 1 ? needed : 0;
    blocks = max64(blocks, (int64_t)(shares * (double)survey->most.blocks[side]));
  }
  const bool is_small = elements <= 2 * share && travelling * element <= input->panel_bytes;
  struct slicing slicing = {.per_round = is_small ? 1 : ceil_div(elements, share)};
  elements /= slicing.per_round;
  /* Each step visits every row, so a row should have some blocks in each. */
  const int64_t rows = max64(layout->cut[ROWS].axis->count / layout->cut[ROWS].parts, 1);
  slicing.rounds = max64(min64(ceil_div(elements * element, input->panel_bytes),
                               blocks / slicing.per_round / rows / BLOCKS_PER_ROW_AND_STEP),
                         elements / ADDRESSABLE_ELEMENTS + 1);
  /* A rank's work may come from a few holders, as it does with compact domains. Spreading them over
   * the steps evens those out, at the price of more and smaller messages. */
  const bool has_seats =
      !layout->holders[SIDE_A].is_by_outer && !layout->holders[SIDE_B].is_by_outer;
  const int64_t messages = elements * element / slicing.rounds / least_message;
  slicing.spread = has_seats ? max64(min64(messages, slicing.per_round), 1) : slicing.per_round;
  return slicing;
}

salvo_status survey_choose(const struct schedule_input *input, salvo_status status,
                           struct choice *choice) {
  struct comm *comm = input->comm;
  struct survey survey = {.most = {.has_failed = status != SALVO_SUCCESS,
                                   .forbids_singles = !input->allows_singles,
                                   .flag = input->flag}};
  struct layout layouts[LAYOUTS];
  bool is_candidate[LAYOUTS];
  for (enum kept kept = 0; kept < LAYOUTS; kept++) {
    is_candidate[kept] = layout_init(&layouts[kept], input, kept);
    for (int side = 0; is_candidate[kept] && status == SALVO_SUCCESS && side < SIDES; side++) {
      if (comm->size > 1)
        look_at_blocks(&survey, input, &layouts[kept], kept, side);
      else
        look_at_storage(&survey, &input->problem->operand[side], side);
    }
  }
  TRY(comm_reduce_mixed(comm, (int64_t *)&survey, SIZEOF(survey.most) / SIZEOF(int64_t),
                        SIZEOF(survey) / SIZEOF(int64_t)));
  if (survey.most.has_failed || status != SALVO_SUCCESS) return comm_agree(comm, status);

  enum kept best = KEEPS_C;
  for (enum kept kept = 0; kept < KEEPS_C; kept++)
    if (is_candidate[kept] && traffic(&survey, input, &layouts[kept], kept) <
                                  traffic(&survey, input, &layouts[best], best))
      best = kept;
  *choice = (struct choice){
      layouts[best], best != KEEPS_C, survey.most.flag, !survey.most.forbids_singles, {0}, {0}};
  choice->layout.slicing = choose_slicing(&survey, input, &layouts[best], best);
  for (int side = 0; side < SIDES; side++) {
    choice->route_reach[side] = (int)survey.most.route_reach[best][side];
    choice->ring_reach[side] = (int)survey.most.ring_reach[best][side];
  }
  return SALVO_SUCCESS;
}
