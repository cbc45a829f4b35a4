// Preloaded into a worker, to time the client's lock from outside any library: from just before
// the mkdir that takes it until the rmdir returns. Locks that are held together count as one, from
// the first to the last. Appends milliseconds to the file $LOCK_LOG.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

static int (*real_mkdir)(const char *, mode_t);
static int (*real_rmdir)(const char *);
static _Atomic double taken; // Node takes and releases on different threads.
static _Atomic int locks_held;

__attribute__((constructor)) static void find_real_calls(void) {
  real_mkdir = dlsym(RTLD_NEXT, "mkdir");
  real_rmdir = dlsym(RTLD_NEXT, "rmdir");
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1e3 + time.tv_nsec / 1e6;
}

static int is_lock(const char *path) {
  return strstr(path, ".json.lock") || strstr(path, ".lock.lock");
}

int mkdir(const char *path, mode_t mode) {
  double before = now();
  int result = real_mkdir(path, mode);
  if (result == 0 && is_lock(path) && locks_held++ == 0) taken = before;
  return result;
}

int rmdir(const char *path) {
  int result = real_rmdir(path);
  if (result == 0 && is_lock(path) && --locks_held == 0) {
    double held = now() - taken;
    FILE *log = fopen(getenv("LOCK_LOG"), "a");
    if (!log) abort();
    fprintf(log, "%f\n", held);
    fclose(log);
  }
  return result;
}
