/* Reading, describing and writing the matrices that commands work on. All of it is collective. */
#ifndef SALVO_COMMAND_MATRICES_H
#define SALVO_COMMAND_MATRICES_H

#include "arguments.h"

struct facts {
  salvo_matrix_info info;
  salvo_distribution_info layout;
};

struct facts inspect(const salvo_matrix *matrix);
bool is_complex(const salvo_matrix *matrix);
const char *symmetry_word(salvo_symmetry symmetry);

/* Reads the command's two files into one type, of double precision. Where the second could have the
 * first's blocks, it gets them. Without a second file, `second` is left alone. Files that
 * `are_hermitian` keep their symmetry, and others become general. */
enum outcome read_pair(salvo_context *context, const struct arguments *arguments,
                       bool are_hermitian, salvo_matrix **first, salvo_matrix **second);

/* Moves both matrices to a distribution that follows the first's pattern, if so many products repay
 * that, and says so. The second may be NULL. Matrices with other block sizes along any axis stay.
 */
enum outcome localise(salvo_matrix **pattern, salvo_matrix **other, double eps, double products);

/* Reads its first file as it is, but for --blocks. */
enum outcome read_one(salvo_context *context, const struct arguments *arguments,
                      salvo_matrix **matrix);

/* In the format that --format, or else the path's ending, names. */
enum outcome write_matrix(const salvo_matrix *matrix, const char *path,
                          const struct arguments *arguments);

/* Says how large and how full a matrix is. */
void say_matrix(const char *letter, salvo_matrix *matrix);

#endif
