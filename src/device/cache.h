/* Compiled programs on disk, a file for each key. Any number of processes may use a folder at once:
 * an entry appears whole or not at all, and carries its key and a checksum. */
#ifndef SALVO_DEVICE_CACHE_H
#define SALVO_DEVICE_CACHE_H

#include "acc.h"

/* False for an entry that is absent or damaged. Also for another user's, as it is code to be run.
 */
bool cache_read(const char *folder, const char *key, struct acc_binary *binary);

/* Creates the folder if need be, and replaces any entry under that key. */
salvo_status cache_write(const char *folder, const char *key, struct acc_binary binary);

/* Waits while another process makes that entry. This only saves work: where the file system has no
 * locks, or the wait gets long, it returns -1, which may be unlocked too. */
int cache_lock(const char *folder, const char *key);
void cache_unlock(int lock);

#endif
