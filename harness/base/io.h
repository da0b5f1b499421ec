/* Whole reads and writes on a descriptor, retried after signals. libc only. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* False with errno set; errno is 0 if the input ended first. */
bool io_read_all(int fd, void *bytes, size_t size);
bool io_write_all(int fd, const void *bytes, size_t size);

/* Closes *FD unless it is negative, and sets it to -1. */
void io_close(int *fd);

#define AUTO_CLOSE __attribute__((cleanup(io_close)))
