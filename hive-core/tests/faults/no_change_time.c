// Preloaded, it takes the change time out of every file's metadata, as on Windows.
#define _GNU_SOURCE
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

int statx(int folder, const char *path, int flags, unsigned mask, struct statx *found) {
  int result = syscall(SYS_statx, folder, path, flags, mask, found);
  if (result == 0) found->stx_ctime.tv_sec = -1;
  return result;
}
