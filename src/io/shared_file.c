#include "io/shared_file.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

/* What rank 0 tells the others. */
struct offer {
  uint64_t inode, identity;
  char path[PATH_MAX]; /* empty if there is nothing to share */
};

static bool belongs_to_one_node(uint32_t file_system) {
  enum { ZFS_MAGIC = 0x2fc12fc1 };
  static const uint32_t local[] = {
      EXT4_SUPER_MAGIC,      XFS_SUPER_MAGIC, BTRFS_SUPER_MAGIC, F2FS_SUPER_MAGIC,
      OVERLAYFS_SUPER_MAGIC, ZFS_MAGIC,       TMPFS_MAGIC,       RAMFS_MAGIC};
  for (int i = 0; i < COUNT_OF(local); i++)
    if (file_system == local[i]) return true;
  return false;
}

/* A fingerprint that is equal on all nodes for one regular file, or else 0. Each node has its own
 * device number for a network's file system, so the file's times and first bytes stand in for that.
 * Files that nodes made in step on their own disks may have all those in common. */
static uint64_t identify(int descriptor) {
  struct stat info;
  struct statfs system;
  char start[4096], host[HOST_NAME_MAX + 1] = "";
  if (fstat(descriptor, &info) != 0 || !S_ISREG(info.st_mode) || fstatfs(descriptor, &system) != 0)
    return 0;
  const bool is_local = belongs_to_one_node((uint32_t)system.f_type);
  const int64_t bytes = min64(info.st_size, sizeof start);
  if (is_local && gethostname(host, sizeof host) != 0) return 0;
  if (bytes > 0 && pread(descriptor, start, (size_t)bytes, 0) != bytes) return 0;
  const int64_t marks[] = {system.f_type,        is_local ? (int64_t)info.st_dev : 0,
                           (int64_t)info.st_ino, info.st_size,
                           info.st_mtim.tv_sec,  info.st_mtim.tv_nsec,
                           info.st_ctim.tv_sec,  info.st_ctim.tv_nsec};
  uint64_t identity = fingerprint_bytes(0, host, sizeof host);
  for (int i = 0; i < COUNT_OF(marks); i++) identity = fingerprint_add(identity, marks[i]);
  return fingerprint_bytes(identity, start, bytes) | 1;
}

/* The absolute path of what the descriptor is open on, and then `ending`. Other ranks may have
 * another working directory, and have not this one's descriptors. */
static void spell_out(struct offer *offer, int descriptor, const char *ending) {
  char link[32];
  snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
  const ssize_t room = (ssize_t)(sizeof offer->path - strlen(ending)),
                length = readlink(link, offer->path, (size_t)room);
  if (length > 0 && length < room)
    memcpy(offer->path + length, ending, strlen(ending) + 1);
  else
    *offer->path = '\0';
}

static void accept_offer(struct comm_file *file, const struct comm *comm, const struct offer *offer,
                         bool writes) {
  struct stat info;
  /* Opening a stranger's pipe or device would be felt at its other end. */
  if (stat(offer->path, &info) != 0 || !S_ISREG(info.st_mode) || info.st_ino != offer->inode)
    return;
  const int descriptor = open(offer->path, (writes ? O_WRONLY : O_RDONLY) | O_NONBLOCK | O_CLOEXEC);
  if (descriptor < 0) return;
  if (identify(descriptor) == offer->identity) comm_file_open(file, comm, descriptor, writes);
  close(descriptor);
}

/* Collective. On rank 0, the offer has a path to the descriptor's file, or none. */
static salvo_status share(struct comm_file *file, struct comm *comm, struct offer *offer,
                          int descriptor, bool writes) {
  struct stat info;
  if (*offer->path && fstat(descriptor, &info) == 0) {
    offer->inode = info.st_ino;
    offer->identity = identify(descriptor);
  }
  TRY(comm_broadcast(comm, offer, sizeof *offer, 0));
  if (!offer->identity) return SALVO_SUCCESS;
  accept_offer(file, comm, offer, writes);
  int64_t any_lacks_it = !file->is_open;
  const salvo_status status = comm_reduce_integers(comm, REDUCE_MAX, &any_lacks_it, 1);
  if (any_lacks_it || status != SALVO_SUCCESS) comm_file_close(file, false);
  return status;
}

salvo_status share_input(struct comm_file *file, struct comm *comm, int descriptor) {
  if (comm->size == 1) return SALVO_SUCCESS;
  struct offer offer = {0};
  if (comm->rank == 0) spell_out(&offer, descriptor, "");
  return share(file, comm, &offer, descriptor, false);
}

salvo_status share_output(struct comm_file *file, struct comm *comm, struct output *output) {
  if (comm->size == 1) return SALVO_SUCCESS;
  const bool has_draft = comm->rank == 0 && output->destination.folder >= 0;
  const int descriptor = has_draft ? fileno(output->file) : -1;
  /* The ranks of one node reach a draft without a name, which no signal can leave behind. */
  struct offer offer = {0};
  if (has_draft) snprintf(offer.path, sizeof offer.path, "/proc/%d/fd/%d", getpid(), descriptor);
  TRY(share(file, comm, &offer, descriptor, true));
  if (file->is_open) return SALVO_SUCCESS;

  offer = (struct offer){0};
  const char *name = has_draft ? draft_name(&output->draft, descriptor) : NULL;
  if (name) {
    char ending[NAME_MAX + 2];
    snprintf(ending, sizeof ending, "/%s", name);
    spell_out(&offer, output->destination.folder, ending);
  }
  return share(file, comm, &offer, descriptor, true);
}

salvo_status share_path(struct comm *comm, const char **path, char copy[MESSAGE_BYTES]) {
  if (comm->rank == 0) strncpy(copy, *path, MESSAGE_BYTES - 1);
  copy[MESSAGE_BYTES - 1] = '\0';
  TRY(comm_broadcast(comm, copy, MESSAGE_BYTES, 0));
  if (comm->rank != 0) *path = copy;
  return SALVO_SUCCESS;
}
