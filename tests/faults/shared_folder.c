// Preloaded, it makes every folder look as if it were on NFS. The words in $SHARED_FOLDER take more away:
//   no-locks     every lock is refused, as with no lock daemon
//   no-mappings  SQLite's -shm file cannot be mapped, as on FUSE with direct_io
//   elsewhere    this process is on another machine, and its locks stay there, as with the mount option
//   nolock
#define _GNU_SOURCE  // NOLINT(bugprone-reserved-identifier)
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

static int has_word(const char* word) {
  const char* words = getenv("SHARED_FOLDER");
  return words != NULL && strstr(words, word) != NULL;
}

// The probe's memory is a file too.
static int is_in_a_folder(int fd) {
  struct stat file;
  return fstat(fd, &file) == 0 && file.st_nlink > 0;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's names are reserved
int statfs(const char* path, struct statfs* system) {
  if (syscall(SYS_statfs, path, system) != 0) return -1;
  system->f_type = NFS_SUPER_MAGIC;
  return 0;
}

int fcntl(int fd, int command, ...) {
  va_list rest;
  va_start(rest, command);
  struct flock* argument = va_arg(rest, struct flock*);
  va_end(rest);
  const int is_a_lock =
      (command == F_SETLK || command == F_GETLK || command == F_OFD_SETLK || command == F_OFD_GETLK) &&
      is_in_a_folder(fd);
  if (is_a_lock && has_word("no-locks")) {
    errno = ENOLCK;
    return -1;
  }
  if (!is_a_lock || !has_word("elsewhere")) return (int)syscall(SYS_fcntl, fd, command, argument);
  if (command == F_GETLK || command == F_OFD_GETLK) argument->l_type = F_UNLCK;
  return 0;
}
int fcntl64(int fd, int command, ...) __attribute__((alias("fcntl")));

void* mmap(void* address, size_t length, int protection, int flags, int fd, off_t offset) {
  if ((flags & MAP_SHARED) != 0 && length == 32 << 10 && has_word("no-mappings")) {
    errno = ENODEV;
    return MAP_FAILED;
  }
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel gives the address as a number
  return (void*)syscall(SYS_mmap, address, length, protection, flags, fd, offset);
}
void* mmap64(void* address, size_t length, int protection, int flags, int fd, off64_t offset)
    __attribute__((alias("mmap"), nothrow, leaf));

FILE* fopen64(const char* path, const char* mode) {
  const int is_another_boot = has_word("elsewhere") && strcmp(path, "/proc/sys/kernel/random/boot_id") == 0;
  return fopen(is_another_boot ? "/proc/sys/kernel/random/uuid" : path, mode);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
