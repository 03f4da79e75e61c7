/* Every constant that trades speed or memory. None of them affects correctness. */
#ifndef SALVO_BASE_TUNING_H
#define SALVO_BASE_TUNING_H

#include "base/util.h"

#define DEFAULT_RESIZE_FACTOR 1.5

/* A growing pool aims to hold at most 1 + this x (resize factor - 1) times what is in use. */
#define POOL_SLACK 2.7

/* The host pool's smallest slab: one huge page. */
#define HOST_SLAB_BYTES (2 * MIB)

/* Under a memory limit, the host pool leaves this much to the runtimes of OpenMP and MPI and to the
 * stack, which end the process when they get none. */
#define HOST_SPARE_BYTES (2 * MIB)

/* What a thread is taken to need besides its stack: the guard page, and the runtime's records. */
#define THREAD_EXTRA_BYTES MIB

/* Queued blocks are logged in chunks that double from the first size to the last. */
#define QUEUE_FIRST_CHUNK_BYTES (4 * KIB)
#define QUEUE_LAST_CHUNK_BYTES (256 * KIB)

/* The default distribution keeps about this many neighbouring rows or columns together, so that a
 * small molecule stays on one rank. */
#define DISTRIBUTION_GRAIN 24

/* A symmetric matrix stores a plain triangle if no rank's share of it exceeds the mean by more than
 * this factor. */
#define TRIANGLE_IMBALANCE 1.1

/* Otherwise its checkerboard has up to this many tiles for each rank along the grid. */
#define SYMMETRY_TILES_PER_RANK 16

/* The summed index is cut into more slices until a panel averages at most this size. */
#define PANEL_BYTES (128 * MIB)

/* A message below this size is mostly latency, so neither steps nor spreading cut panels finer. */
#define LEAST_MESSAGE_BYTES (256 * KIB)

/* A rank's partial sums of C may take this many of the largest panels, or of its operands' shares.
 */
#define PARTIAL_SUM_IN_PANELS 2

/* Partial sums go up a tree. In each level, a rank takes those of fewer than this many ranks on
 * either side. */
#define REDUCTION_RADIX 4

/* The cutting stops earlier if a panel's rows would average fewer blocks than this. */
#define BLOCKS_PER_ROW_AND_STEP 3

/* Rows of C's pattern are kept as sets of bits, instead of being formed twice, while that takes no
 * more than this many words for each block of A. */
#define PATTERN_WORDS_PER_BLOCK 4

/* Under a filter, the start of a row of B is kept as a set, at intervals of this many blocks or
 * more. */
#define FEWEST_BLOCKS_PER_PREFIX 16

/* For where the system does not tell. */
#define ASSUMED_L1_BYTES (32 * KIB)
#define ASSUMED_L2_BYTES MIB

/* A strip of B's columns is closed at this many times the size of L2. Its most used blocks then
 * stay there, and the others in a core's share of the last-level cache. */
#define STRIP_IN_L2S 4

/* A strip also needs this much for each of its block rows, to repay a visit from each block of A.
 */
#define STRIP_BYTES_PER_ROW (8 * KIB)

/* Under a filter, strips are this much larger. */
#define FILTERED_STRIP_FACTOR 2
#define FILTERED_SWEEP_STRIP_FACTOR 16

/* A task covers at most this many block rows of C; threads get at least this many tasks each. */
#define TASK_ROWS 512
#define TASKS_PER_THREAD 32

/* Blocks of A up to this size, on average, are multiplied in sweeps instead of stacks. */
#define SWEEP_EDGE 8

/* A product of m x k and k x n blocks takes about (m + e)(n + e)(k + e) / v cycles, where e is
 * EDGE_OVERHEAD and v is PRODUCT_VOLUME_PER_CYCLE. They are a fit to doubles with AVX2. */
#define EDGE_OVERHEAD 2.7
#define PRODUCT_VOLUME_PER_CYCLE 8.5

/* The cycles of a stack of packed blocks, on the same scale: for each block of C, for listing each
 * product, for each of its steps, and for each multiply-add of vectors. */
#define STACK_CYCLES_PER_BLOCK 100.0
#define STACK_CYCLES_PER_PRODUCT 28.0
#define STACK_CYCLES_PER_STEP 1.5
#define STACK_CYCLES_PER_FMA 0.7

/* Unpacked blocks of edge e take 1 + this / e^2 times as long. */
#define UNPACKED_AREA 22.0

/* Packed kernels do not cut a product to fit the cache, so typical blocks must be no larger. */
#define LARGEST_PACKED_EDGE 160

/* Deeper ones are multiplied as dot products if A is transposed, and C's blocks are up to this
 * edge. */
#define DOTS_EDGE 16

/* Packing also takes memory, so it must gain this factor. */
#define PACKING_CYCLES_PER_BLOCK 80.0
#define PACKING_CYCLES_PER_ELEMENT 3.0
#define LEAST_PACKING_GAIN 1.05

/* The cost of a multiplication is estimated from about this many blocks of A. */
#define COST_SAMPLES 256

/* Neighbouring rows or columns are compared in at least this many of their blocks, on average. */
#define LIKENESS_SAMPLES 64

/* They are all joined unseen if the product, taken as dense, costs no more cycles than this for
 * each block. Comparing them could then save little more than it takes. */
#define UNSEEN_CYCLES_PER_BLOCK 120

/* Joining two blocks along the summed index saves the work of this many k, as a further k is cheap
 * beside listing a product. Solvers judge their blocks by it too. */
#define DEPTH_OVERHEAD 8.0

/* The largest edge of a coarse block along C's rows and columns, and along the summed index. */
#define COARSE_EDGE 32
#define COARSE_DEPTH 48

/* A product is not coarsened if any of the caller's blocks has a longer edge than this. */
#define LARGEST_COARSE_EDGE 80

/* The cost of copying into or out of coarse blocks. */
#define COARSENING_CYCLES_PER_BLOCK 25.0
#define COARSENING_CYCLES_PER_ELEMENT 1.5

/* Coarsening is considered if the products take this many times as long as copying the operands. */
#define LEAST_WORK_PER_FILLING 4

/* One rank tries coarsening without a schedule, if its blocks have at most so many elements and its
 * rows at least so many blocks, on average. */
#define TINY_BLOCK_ELEMENTS 24
#define LONG_ROW_BLOCKS 64

/* A solver joins the caller's blocks for all its steps if that leaves at most this share of the
 * block rows. They keep their owners, unless more than one in so many would have to move. */
#define MOST_JOINED_SHARE 0.7
#define LINES_PER_MOVED_LINE 8

/* A coarse block may have one row of padding for this many rows. */
#define ROWS_PER_PADDING 7

/* The blocks of C on which other providers measure faster than our kernels, by
 * perf/kernel_bench.c. */
#define XSMM_FEWEST_ROWS 192
#define XSMM_MOST_ROWS 512
#define XSMM_LEAST_DEPTH 32
#define BLAS_EDGE 192
#define BLAS_EDGE_WITH_AVX512 320

/* Products in a CPU stack, which should stay in L1, and the slots in which a thread sorts those of
 * a row strip. */
#define STACK_PRODUCTS 1024
#define ROW_STRIP_PRODUCTS 400000

/* A C block of several register tiles takes its products in chunks of this share of L1. */
#define CHUNK_PERCENT 80

/* A product beyond this share of L1 is multiplied in strips of A, of up to STRIP_BYTES_IN_L1. */
#define LARGE_PRODUCT_PERCENT 88
#define STRIP_BYTES_IN_L1 (16 * KIB)

/* AVX-512's tiles read so little for each flop that L2 can feed them. Longer chunks then save
 * passes over C, and strips pay only for a product that takes half of L2. */
#define WIDE_CHUNK_PERCENT 200

/* The additions in a sum of floats, unless one product has more. A shorter chain allows more
 * products in single precision, but is added to C more often. */
#define SINGLE_CHAIN 120

/* How far ahead of the arithmetic the kernels prefetch operands. */
#define PREFETCH_BYTES (8 * KIB)
#define PACKED_PREFETCH_BYTES (4 * KIB)

/* A matrix with a symmetry multiplies a vector in up to so many parts, while it has so many
 * elements for each of their partial sums. */
#define MOST_MATVEC_PARTS 128
#define ELEMENTS_PER_PARTIAL_SUM 24

/* Loops over fewer blocks or bytes than this are not worth waking threads for. */
#define PARALLEL_BLOCKS 2048
#define PARALLEL_BYTES (128 * KIB)

/* ---- Locality. Costs count in bytes sent. ---- */

/* What a product's messages to one peer cost, and the flops for which a rank could wait instead of
 * sending a byte. The busiest rank may exceed the mean by one part in TOLERATED_IMBALANCE. */
#define BYTES_PER_PEER (2 * KIB)
#define FLOP_PER_BYTE 8
#define TOLERATED_IMBALANCE 25

/* Moving a matrix costs this many times its bytes, and so many more for each rank. */
#define MOVING_COST_FACTOR 2.0
#define MOVING_COST_BYTES (64 * KIB)

/* Other owners must save this share of a product's cost. None are sought for a product that sends
 * less than NEGLIGIBLE_TRAFFIC times its operand. */
#define LEAST_LOCALITY_GAIN 0.03
#define NEGLIGIBLE_TRAFFIC 0.1

/* A solver expects this many products at its start, and half as many later on. It seeks better
 * owners for a matrix of this size, and again whenever one is larger by this factor. */
#define SOLVER_PRODUCTS 20.0
#define JUDGED_BYTES_PER_RANK (256 * KIB)
#define JUDGED_GROWTH 1.6

/* Neighbours stay together if their patterns are alike under a filter within this range, unless
 * that leaves a rank too few such molecules. */
#define FINEST_MOLECULE_FILTER 1e-8
#define COARSEST_MOLECULE_FILTER 1e-2
#define FEWEST_MOLECULES_PER_RANK 4

/* Norms tell distances apart down to this many octaves below the largest. */
#define BOND_OCTAVES 24

/* The graph that is bisected has a cluster for so many of a rank's blocks, up to MOST_CLUSTERS, but
 * may always have CLUSTERS_PER_RANK. A level joins up to MOST_CLUSTER_MEMBERS nodes into one. */
#define BLOCKS_PER_CLUSTER 4
#define MOST_CLUSTERS 4096
#define CLUSTERS_PER_RANK 16
#define MOST_CLUSTER_MEMBERS 3
#define EDGES_PER_NODE 12

/* A bisection cuts this often, with so many steps of diffusion before each cut. */
#define BISECTION_ROUNDS 6
#define DIFFUSION_STEPS 4

/* The domains' borders are smoothed up to this often. A domain's work may grow by one part in
 * DOMAIN_SLACK. */
#define SMOOTHING_ROUNDS 6
#define DOMAIN_SLACK 40

/* A grid column gets at least this many runs of each domain's columns. */
#define FEWEST_COLUMN_RUNS 8

/* ---- Devices: reasoned from published figures, and not tuned on a GPU ---- */

/* Without a limit, the ranks on a device share this much of its free memory. */
#define DEVICE_SHARE_PERCENT 90

/* Drivers hand out device memory in pieces of this size. */
#define DEVICE_SLAB_BYTES (2 * MIB)

/* Enough for the self-check. */
#define SMALLEST_DEVICE_LIMIT (64 * KIB)

/* Some systems refuse to pin 2 GiB at once, so a larger setting counts as LARGEST_PINNED_LIMIT. */
#define DEFAULT_PINNED_LIMIT (256 * MIB)
#define LARGEST_PINNED_LIMIT (1024 * MIB)

/* A thread fills one staging slot while its other is in flight. They shrink if all together would
 * take more than the device limit over STAGING_PER_LIMIT. */
#define SLOT_BYTES (512 * KIB)
#define SMALLEST_SLOT_BYTES (4 * KIB)
#define STAGING_PER_LIMIT 8

/* A panel averages at most the device limit over DEVICE_PANELS_PER_LIMIT, and the largest
 * allocation over DEVICE_PANELS_PER_ALLOCATION, within the two bounds. Each step reads and writes
 * C, so panels are larger than on the CPU. */
#define DEVICE_PANELS_PER_LIMIT 16
#define DEVICE_PANELS_PER_ALLOCATION 4
#define SMALLEST_DEVICE_PANEL_BYTES MIB
#define LARGEST_DEVICE_PANEL_BYTES (1024 * MIB)

/* Element-wise work gives each item about this many elements, and a block up to so many items. */
#define ELEMENTS_PER_ITEM 16
#define LARGEST_TEAM 4096

/* Blocks of up to this many elements, on average, are reduced by one item each. */
#define ELEMENTS_FOR_ONE_ITEM 64

/* A product of tiles of f fragments costs f^3 + TILE_LOADS f^2 + TILE_OVERHEAD, and CELL_COST for
 * each pair of blocks that the survey tests. The blocks in a span are estimated from up to
 * TILING_SAMPLES lines. */
#define CELL_COST 0.02
#define TILE_LOADS 3
#define TILE_OVERHEAD 2
#define TILING_SAMPLES 1024

/* The summed index is split until this many groups of tiles run at once, while each layer keeps at
 * least SPANS_PER_LAYER. They fix the order of the sums, so they do not depend on the device. */
#define GROUPS_TO_FILL_A_DEVICE 2048
#define SPANS_PER_LAYER 8

/* The survey of a product spreads its atomics over a tally for this many cells, up to a bound. */
#define CELLS_PER_TALLY 2048
#define MOST_TALLIES 64

/* Tiles of 8 x 8 with up to this many cells come in groups of 4 x 4. */
#define CELLS_IN_WIDE_GROUPS_TILE 4

/* Enough to fill a device many times. */
#define PATCHES_PER_LAUNCH ((int64_t)1 << 22)

/* The threads that stand by to take the tensor cores' place, in case of a NaN or an infinity. */
#define STANDBY_THREADS 32768

/* The memory for the pieces of a product that does not fit. The least holds one product of tiles,
 * in both precisions. */
#define SMALLEST_ARENA_BYTES (56 * KIB)
#define LARGEST_ARENA_BYTES (1024 * MIB)

/* From this edge of C's block, one product alone fills a GPU, and goes to cuBLAS. */
#define CUBLAS_EDGE 512

/* A filter closes the gaps in a matrix on a device through a buffer, in at most this many passes.
 * The buffer is no smaller than SMALLEST_COMPACTION_BYTES unless the matrix is. */
#define COMPACTION_PASSES 8
#define SMALLEST_COMPACTION_BYTES (16 * KIB)

/* The time between two calls of the host's `on_poll`. A person hardly notices it, and a callback
 * that waits some milliseconds for an interpreter's lock costs little. */
#define POLL_SECONDS 0.1

/* The report hints at a setting when allocation takes this much of the multiplications' time. */
#define ALLOCATION_HINT_PERCENT 5

#endif
