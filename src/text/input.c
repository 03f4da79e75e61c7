#include "text/input.h"

#include "text/number.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <string.h>
#include <sys/stat.h>

enum { TAR_NAME_BYTES = 100, TAR_MAGIC_OFFSET = 257, BANNER_BYTES = 128 };

void input_blame(struct input *input, const char *format, ...) {
  if (input->status != SALVO_SUCCESS) return;
  char cause[512];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(cause, sizeof cause, format, arguments);
  va_end(arguments);
  input->status = SALVO_ERROR_FILE;
  if (input->line > 0)
    input->report("%s:%" PRId64 ": %s", input->path, input->line, cause);
  else
    input->report("%s: %s", input->path, cause);
}

static salvo_status supply_from_file(void *state, char *data, int64_t *bytes) {
  const struct input *input = state;
  *bytes = (int64_t)fread(data, 1, (size_t)*bytes, input->file);
  if (!ferror(input->file)) return SALVO_SUCCESS;
  const int error = errno;
  input->report("%s: cannot read: %s", input->path, strerror(error));
  return error == EISDIR ? SALVO_ERROR_FILE : SALVO_ERROR_IO;
}

int64_t input_peek(struct input *input, int64_t bytes) {
  if (input->status != SALVO_SUCCESS) return 0;
  if (input->end - input->next < bytes && !input->has_ended) {
    input->end -= input->next;
    memmove(input->buffer, input_bytes(input), (size_t)input->end);
    input->next = 0;
    int64_t more = INPUT_BUFFER_BYTES - input->end;
    input->status = input->supply(input->supplier_state, input->buffer + input->end, &more);
    if (input->status != SALVO_SUCCESS) return 0;
    input->end += more;
    input->has_ended = input->end < INPUT_BUFFER_BYTES;
  }
  return input->end - input->next < bytes ? input->end - input->next : bytes;
}

static bool has_at(struct input *input, int64_t offset, const char *magic) {
  const int64_t end = offset + (int64_t)strlen(magic);
  return input_peek(input, end) == end &&
         memcmp(input_bytes(input) + offset, magic, strlen(magic)) == 0;
}

void input_open_supplied(struct input *input, const char *path, input_reporter report,
                         input_supplier supply, void *state) {
  memset(input, 0, offsetof(struct input, word));
  input->path = path;
  input->report = report;
  input->supply = supply;
  input->supplier_state = state;
}

salvo_status input_open(struct input *input, const char *path, input_reporter report) {
  static const struct {
    const char *magic, *problem;
  } refused[] = {{"\xfd"
                  "7zXZ",
                  "compressed with xz; unpack it first"},
                 {"\x1f\x8b", "compressed with gzip; unpack it first"},
                 {"BZh", "compressed with bzip2; unpack it first"},
                 {"\x28\xb5\x2f\xfd", "compressed with zstd; unpack it first"},
                 {"PK\x03\x04", "a zip archive; unpack it first"},
                 {"7z\xbc\xaf", "a 7z archive; unpack it first"},
                 {"\x04\x22\x4d\x18", "compressed with lz4; unpack it first"},
                 {"\xff\xfe", "UTF-16 text; save it as ASCII or UTF-8"},
                 {"\xfe\xff", "UTF-16 text; save it as ASCII or UTF-8"}};
  input_open_supplied(input, path, report, supply_from_file, input);
  input->file = fopen(path, "rb");
  if (!input->file) return INPUT_FAIL(input, "cannot open: %s", strerror(errno));
  for (size_t i = 0; i < sizeof refused / sizeof *refused; i++)
    if (has_at(input, 0, refused[i].magic))
      return INPUT_FAIL(input, "the file is %s", refused[i].problem);
  if (has_at(input, TAR_MAGIC_OFFSET, "ustar") && memchr(input_bytes(input), 0, TAR_NAME_BYTES))
    return INPUT_FAIL(input, "the file is a tar archive; unpack it first");
  if (has_at(input, 0, "\xef\xbb\xbf")) input_skip(input, 3);
  return input->status;
}

void input_close(struct input *input) {
  if (input->file) fclose(input->file);
  input->file = NULL;
}

int64_t input_file_bytes(const struct input *input) {
  struct stat info;
  if (fstat(fileno(input->file), &info) != 0 || !S_ISREG(info.st_mode)) return 0;
  return ftello(input->file) == input->end - input->next ? info.st_size : 0;
}

static int peek(struct input *input) {
  if (input->next == input->end && input_peek(input, 1) == 0) return EOF;
  return (unsigned char)*input_bytes(input);
}

static void advance(struct input *input) {
  input->next++;
  input->column++;
}

static bool ends_line(int c) {
  return c == '\n' || c == '\r' || c == EOF;
}

static bool is_blank(int c) {
  return c == ' ' || c == '\t';
}

bool input_has_word(struct input *input) {
  while (is_blank(peek(input))) advance(input);
  const int c = peek(input);
  return input->status == SALVO_SUCCESS && !ends_line(c) && c != '#' && c != '%' && c != '!';
}

/* Moves to the start of the next line, whatever it holds; false at the end. */
static bool start_line(struct input *input) {
  if (input->in_line) {
    while (!ends_line(peek(input))) advance(input);
    if (peek(input) == '\r') advance(input);
    if (peek(input) == '\n') advance(input);
    input->column = 0;
  }
  if (input->status != SALVO_SUCCESS || peek(input) == EOF) return false;
  input->in_line = true;
  input->line++;
  return true;
}

bool input_next_line(struct input *input) {
  while (start_line(input))
    if (input_has_word(input)) return true;
  return false;
}

bool input_take_banner(struct input *input, banner_matcher match) {
  while (start_line(input)) {
    const bool has_word = input_has_word(input);
    const int64_t visible = input_peek(input, BANNER_BYTES);
    memcpy(input->word, input_bytes(input), (size_t)visible);
    input->word[visible] = '\0';
    const int64_t length = match(input->word);
    input_skip(input, length);
    input->column += length;
    if (length > 0) return true;
    if (has_word) {
      /* The next call of start_line() is to begin with this same line. */
      input->in_line = false;
      input->line--;
      return false;
    }
  }
  return false;
}

char *input_word(struct input *input) {
  if (!input_has_word(input)) return NULL;
  int length = 0;
  for (int c = peek(input); !ends_line(c) && !is_blank(c); advance(input), c = peek(input)) {
    if (c < ' ' || c > '~') {
      const char *hint = has_at(input, 0, "\xc2\xa0")       ? "; it is a no-break space"
                         : has_at(input, 0, "\xe2\x88\x92") ? "; it is a typeset minus sign"
                                                            : "";
      input_blame(input, "byte 0x%02x in column %" PRId64 " is not ASCII text%s", (unsigned)c,
                  input->column + 1, hint);
      return NULL;
    }
    if (length == WORD_BYTES - 1) {
      input_blame(input, "a word is over %d characters long", length);
      return NULL;
    }
    input->word[length++] = (char)c;
  }
  input->word[length] = '\0';
  return input->word;
}

static salvo_status reject_word(struct input *input, const char *what, const char *word,
                                const char *kind) {
  if (!word && peek(input) == EOF)
    return INPUT_FAIL(input, "the file ends before %s; is it cut short?", what);
  if (!word) return INPUT_FAIL(input, "the line ends before %s", what);
  const char *hint =
      strpbrk(word, ",;") ? " (use a decimal point, and blanks between numbers)" : "";
  return INPUT_FAIL(input, "%s is \"%.40s\", which is not %s%s", what, word, kind, hint);
}

bool word_is_whole(const char *word, int64_t *value) {
  if (parse_integer(word, value)) return true;
  double real = 0;
  if (!strchr(word, '.') || !parse_real(word, &real)) return false;
  if (fabs(real) > 0x1p53 || real != floor(real)) return false;
  *value = (int64_t)real;
  return true;
}

salvo_status input_check_range(struct input *input, const char *what, int64_t lowest,
                               int64_t highest, int64_t value) {
  if (value >= lowest && value <= highest) return SALVO_SUCCESS;
  return INPUT_FAIL(input, "%s is %" PRId64 ", outside %" PRId64 " to %" PRId64, what, value,
                    lowest, highest);
}

salvo_status input_integer(struct input *input, const char *what, int64_t lowest, int64_t highest,
                           int64_t *value) {
  const char *word = input_word(input);
  if (!word || !word_is_whole(word, value)) return reject_word(input, what, word, "an integer");
  return input_check_range(input, what, lowest, highest, *value);
}

salvo_status input_real(struct input *input, const char *what, double *value) {
  const char *word = input_word(input);
  if (!word || !parse_real(word, value))
    return reject_word(input, what, word, "a double-precision number");
  return SALVO_SUCCESS;
}

salvo_status input_line_end(struct input *input) {
  const char *word = input_word(input);
  if (word) return INPUT_FAIL(input, "unexpected \"%.40s\" at the end of the line", word);
  return input->status;
}
