/* An entry is a header, the key and the program. */
#include "device/cache.h"

#include "base/settings.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

/* A lock's holder may have been stopped, so nobody waits for it beyond two minutes. */
enum { POLL_NANOSECONDS = 20 * 1000 * 1000, MOST_POLLS = 6000 };

struct header {
  char magic[8];
  int64_t key_bytes, program_bytes;
  uint64_t checksum; /* of the program */
};

struct path {
  char text[PATH_BYTES + 32];
};

static struct header header_for(const char *key, struct acc_binary binary) {
  return (struct header){"salvo-1", (int64_t)strlen(key), binary.count,
                         fingerprint_bytes(0, binary.bytes, binary.count)};
}

static struct path path_of(const char *folder, const char *key, const char *ending) {
  struct path path;
  snprintf(path.text, sizeof path.text, "%s/%016" PRIx64 "%s", folder,
           fingerprint_bytes(0, key, (int64_t)strlen(key)), ending);
  return path;
}

/* With its parents. Returns whether it is there, and otherwise sets errno. */
static bool make_folder(const char *folder) {
  struct path path;
  snprintf(path.text, sizeof path.text, "%s", folder);
  for (char *slash = strchr(path.text + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
    *slash = '\0';
    mkdir(path.text, S_IRWXU);
    *slash = '/';
  }
  return mkdir(folder, S_IRWXU) == 0 || errno == EEXIST;
}

static bool reads(FILE *file, void *to, int64_t bytes) {
  return fread(to, 1, (size_t)bytes, file) == (size_t)bytes;
}

static bool writes(FILE *file, const void *from, int64_t bytes) {
  return fwrite(from, 1, (size_t)bytes, file) == (size_t)bytes;
}

static bool read_entry(FILE *file, const char *key, struct acc_binary *binary) {
  const int64_t key_bytes = (int64_t)strlen(key);
  struct stat info;
  struct header header;
  char found_key[ACC_KEY_BYTES];
  if (fstat(fileno(file), &info) != 0 || !S_ISREG(info.st_mode) || info.st_uid != geteuid())
    return false;
  binary->count = info.st_size - SIZEOF(header) - key_bytes;
  if (binary->count <= 0 || !reads(file, &header, sizeof header) ||
      header.program_bytes != binary->count || !reads(file, found_key, key_bytes) ||
      memcmp(found_key, key, (size_t)key_bytes) != 0)
    return false;
  binary->bytes = malloc((size_t)binary->count);
  if (!binary->bytes || !reads(file, binary->bytes, binary->count)) return false;
  const struct header expected = header_for(key, *binary);
  return memcmp(&header, &expected, sizeof header) == 0;
}

bool cache_read(const char *folder, const char *key, struct acc_binary *binary) {
  *binary = (struct acc_binary){0};
  const struct path path = path_of(folder, key, ".bin");
  /* Without O_NONBLOCK, a pipe in the entry's place would hang the run. */
  const int descriptor = open(path.text, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) return false;
  FILE *file = fdopen(descriptor, "rb");
  const bool is_sound = file && read_entry(file, key, binary);
  if (file)
    fclose(file);
  else
    close(descriptor);
  if (!is_sound) free(binary->bytes);
  return is_sound;
}

/* Closes the descriptor. A failure sets errno. */
static bool write_entry(int descriptor, const char *key, struct acc_binary binary) {
  const struct header header = header_for(key, binary);
  FILE *file = fdopen(descriptor, "wb");
  if (!file) return close(descriptor), false;
  const bool is_written = writes(file, &header, sizeof header) &&
                          writes(file, key, header.key_bytes) &&
                          writes(file, binary.bytes, binary.count);
  return fclose(file) == 0 && is_written;
}

salvo_status cache_write(const char *folder, const char *key, struct acc_binary binary) {
  const struct path path = path_of(folder, key, ".bin");
  struct path draft = path_of(folder, key, ".part-XXXXXX");
  const int descriptor = make_folder(folder) ? mkstemp(draft.text) : -1;
  if (descriptor >= 0 && write_entry(descriptor, key, binary) && rename(draft.text, path.text) == 0)
    return SALVO_SUCCESS;
  const int error = errno;
  if (descriptor >= 0) unlink(draft.text);
  return FAIL(SALVO_ERROR_FILE, "%.600s: cannot write to the kernel cache: %s", folder,
              strerror(error));
}

int cache_lock(const char *folder, const char *key) {
  const struct path path = path_of(folder, key, ".lock");
  const int lock = make_folder(folder) ? open(path.text, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW,
                                              S_IRUSR | S_IWUSR)
                                       : -1;
  if (lock < 0) return -1;
  for (int polls = 0; polls < MOST_POLLS; polls++) {
    if (flock(lock, LOCK_EX | LOCK_NB) == 0) return lock;
    if (errno != EWOULDBLOCK) break;
    nanosleep(&(struct timespec){.tv_nsec = POLL_NANOSECONDS}, NULL);
  }
  close(lock);
  return -1;
}

/* Closing alone would not do if the host code has forked meanwhile. */
void cache_unlock(int lock) {
  if (lock < 0) return;
  flock(lock, LOCK_UN);
  close(lock);
}
