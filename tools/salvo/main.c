/* The salvo command. It calls the library through salvo.h alone, as any other program would. */
#include "outputs.h"
#include "run.h"
#include "world.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

static const char usage[] =
    "salvo multiplies distributed block-sparse matrices. It also runs under mpirun.\n"
    "\n"
    "Usage:\n"
    "  salvo perf FILE [--eps E] [--repeat N] [--json FILE]\n"
    "      Runs the product that one of DBCSR's .perf files describes, and checks it.\n"
    "  salvo multiply A B [--blocks FILE] [--eps E] [--symmetric] [--repeat N] [-o OUT] [--json "
    "FILE]\n"
    "      Multiplies two matrix files.\n"
    "  salvo density H [S] (--occupied N | --mu MU) [--temperature KT] [--blocks FILE] [--eps E]\n"
    "                [--method M] [--any-gap] [--max-occupancy F] [--repeat N] [-o OUT] [--json "
    "FILE]\n"
    "      Computes the density matrix P, without a spin factor. Without S, the basis is "
    "orthonormal.\n"
    "  salvo info FILE [--blocks FILE] [--image OUT.png] [--json FILE]\n"
    "      Describes a matrix file, and can draw its blocks, shaded by norm.\n"
    "  salvo convert IN OUT [--blocks FILE] [--format F]\n"
    "  salvo devices\n"
    "      Lists what this build has, and the devices that it finds.\n"
    "  salvo --help | --version\n"
    "\n"
    "Options:\n"
    "  --blocks FILE     block sizes of the rows and columns (default: the file's, or 8 x 8)\n"
    "  --symmetry S      of .csr inputs: general (the entries are all), or symmetric (or "
    "Hermitian)\n"
    "  --eps E           filter threshold: each block is within 2 E of the exact one (default: 0)\n"
    "  --symmetric       assert that the product is symmetric or Hermitian, and compute half of "
    "it\n"
    "  --occupied N      the number of occupied orbitals; with a temperature, it may be a "
    "fraction\n"
    "  --mu MU           the chemical potential instead, in the units of H\n"
    "  --temperature KT  of the Fermi-Dirac occupations, in the units of H (default: 0)\n"
    "  --max-occupancy F stop if a product's occupancy passes this fraction\n"
    "  --method M        for a count at 0 K: trs4 (default), tc2 or sign\n"
    "  --any-gap         seeks even the gap that a metal's finite size leaves\n"
    "  --repeat N        repeat the product or the purification, and report the median time\n"
    "  -o, --output OUT  write the result\n"
    "  --format F        of the output: mtx, dbcsr, csr or csr-binary (default: by its ending, "
    "which\n"
    "                    is .dbcsr, .dm, .csr or .binary.csr; otherwise Matrix Market)\n"
    "  --json FILE       write results, timers and memory figures as JSON; - is standard output\n"
    "Matrix files are Matrix Market, CP2K's .csr or DBCSR's binary format, told apart by content.\n"
    "An input may be a pipe, or - for standard input.\n"
    "\n"
    "Environment:\n"
    "  OMP_NUM_THREADS         threads per rank\n"
    "  SALVO_BACKEND           auto, cpu, cuda or opencl\n"
    "  SALVO_KERNELS           on the CPU: auto, portable, avx2, avx512, libxsmm or blas\n"
    "  SALVO_MIXED_PRECISION   auto or off: single precision where the filter's bound allows\n"
    "  SALVO_DEVICE            device number (default: by the rank's place on its node)\n"
    "  SALVO_DEVICE_ALLOCATOR  pool (default), async or direct\n"
    "  SALVO_GPU_AWARE_MPI     auto, on or off\n"
    "  SALVO_RESIZE_FACTOR     how much pools and buffers grow, 1 or more (default: 1.5)\n"
    "  SALVO_HOST_LIMIT, SALVO_PINNED_LIMIT, SALVO_DEVICE_LIMIT\n"
    "                          most bytes per rank, as in 512M or 4G\n"
    "  SALVO_KERNEL_CACHE      off, or a folder for OpenCL programs (default: ~/.cache/salvo)\n"
    "  SALVO_REPORT            where the report goes: off, stdout (default), stderr or a path\n"
    "\n"
    "Exit status: 0 success, 1 a failed check or no convergence, 2 bad input, 3 any other failure.";

enum {
  ON_TWO_MATRICES = TAKES_JSON | TAKES_PRODUCT | READS_MATRICES | TAKES_OUTPUT | TAKES_FORMAT
};

static const struct command {
  struct syntax syntax;
  enum outcome (*run)(struct run *run);
} commands[] = {
    {{"perf", 1, "one .perf file", TAKES_JSON | TAKES_PRODUCT}, command_perf},
    {{"multiply", 2, "two matrix files", ON_TWO_MATRICES | TAKES_SYMMETRIC}, command_multiply},
    {{"density", 2, "the file of H, and that of S if there is one",
      ON_TWO_MATRICES | TAKES_DENSITY | LAST_FILE_IS_OPTIONAL},
     command_density},
    {{"info", 1, "one matrix file", TAKES_JSON | READS_MATRICES | TAKES_IMAGE}, command_info},
    {{"convert", 2, "an input and an output file",
      READS_MATRICES | TAKES_FORMAT | WRITES_LAST_FILE},
     command_convert},
};

static enum outcome run_command(const struct command *command, int argc, char **argv) {
  struct run run = {0};
  STEP(parse_arguments(&command->syntax, argc, argv, &run.arguments));
  STEP(check_outputs(&run.arguments));
  const bool json_on_stdout = run.arguments.json && strcmp(run.arguments.json, "-") == 0;
  if (json_on_stdout) say_on_stderr();
  const bool multiplies = command->syntax.takes & TAKES_PRODUCT;
  const salvo_context_options options = {
      .size = sizeof options, .backend = multiplies ? SALVO_BACKEND_AUTO : SALVO_BACKEND_CPU};
  CALL(world_create_context(&options, &run.context));
  enum outcome outcome = command->run(&run);

  /* By default a command that multiplies prints the report. After bad input it does not, as the
   * report would bury the message. */
  const char *setting = getenv("SALVO_REPORT");
  bool reports = multiplies && (!setting || !*setting) && outcome != BAD_INPUT;
  world_broadcast(&reports, sizeof reports);
  const enum outcome reported =
      reports ? outcome_of(salvo_context_report(run.context, json_on_stdout ? "stderr" : "stdout"))
              : SUCCEEDED;
  const enum outcome destroyed = outcome_of(salvo_context_destroy(run.context));
  if (outcome == SUCCEEDED) outcome = reported != SUCCEEDED ? reported : destroyed;
  return outcome;
}

static bool mentions(char **words, const char *option) {
  while (*words && strcmp(*words, option) != 0) words++;
  return *words != NULL;
}

static enum outcome dispatch(int count, char **words) {
  if (mentions(words, "--help") || mentions(words, "-h")) {
    say("%s", usage);
    return SUCCEEDED;
  }
  if (mentions(words, "--version")) {
    say("salvo %s\nbuilt with: %s", salvo_version(), salvo_features());
    return SUCCEEDED;
  }
  if (!*words) return COMPLAIN(BAD_INPUT, "no command given; see salvo --help");
  if (strcmp(*words, "devices") == 0) return command_devices(words + 1);
  for (size_t i = 0; i < sizeof commands / sizeof commands[0]; i++)
    if (strcmp(*words, commands[i].syntax.command) == 0)
      return run_command(&commands[i], count, words);
  return COMPLAIN(BAD_INPUT, "there is no command \"%s\"; see salvo --help", *words);
}

int main(int argc, char **argv) {
  /* A file that outgrows its limit is then an error to report and clean up after. */
  signal(SIGXFSZ, SIG_IGN);
  world_start();
  const enum outcome outcome = check_all_said(dispatch(argc - 1, argv + (argc > 0)));
  world_stop();
  return (int)outcome;
}
