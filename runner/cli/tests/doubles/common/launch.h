/* A kernel with its grid and arguments. */
#pragma once

enum { MAX_ARGUMENTS = 24 };

struct launch {
  void (*run)(const struct launch *launch);
  void *kernel;
  /* If set, it is shown the target of each atomic that PCIe does not carry. */
  void (*require_near)(const void *pointer);
  unsigned groups[3], group[3];
  unsigned count, sizes[MAX_ARGUMENTS], alignments[MAX_ARGUMENTS];
  /* A bit for each argument that is only a size of local memory. */
  unsigned local;
  unsigned long arguments[MAX_ARGUMENTS][16];
};
