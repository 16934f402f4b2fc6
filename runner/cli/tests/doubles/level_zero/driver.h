/* A Level Zero driver with two GPUs, for the real loader to load. */
#pragma once

#include <level_zero/ze_ddi.h>

#include "../common/machine.h"

/* The timer of Intel's data centre GPUs, cut to fewer bits so that it wraps every 86 s. */
#define TICKS_PER_SECOND UINT64_C(12500000)
enum { TIMESTAMP_BITS = 36, KERNEL_TIMESTAMP_BITS = 30 };

enum { MAX_GROUP_SIZE = 1024, MAX_FILL_PATTERN = 128, SUB_GROUP_SIZE = 16 };
/* The copy engines come first, so that ordinal 0 is the wrong guess for kernels. */
enum { COPY_GROUP, COMPUTE_GROUP, QUEUE_GROUPS };
#define MAX_ALLOCATION (MEMORY_PER_CARD / 2)

struct _ze_device_handle_t {
  int card;
};

struct _ze_context_handle_t {
  struct object object;
  unsigned cards;
  /* Lists, pools, modules and allocations that are still alive. */
  _Atomic int children;
};

extern struct _ze_device_handle_t devices[CARDS];

/* The card behind a device that must be part of `context`. */
int card_in(ze_context_handle_t context, ze_device_handle_t device, const char *call);
#define CARD_IN(context, device) card_in(context, device, __func__)

#define STRUCTURE(pointer, type)                                                  \
  do {                                                                            \
    if ((pointer)->stype != ZE_STRUCTURE_TYPE_##type)                             \
      undefined("%s wants the structure type %s", __func__, #type);               \
  } while (0)

static inline uint64_t ticks(uint64_t nanoseconds, int bits) {
  return nanoseconds / (1000000000 / TICKS_PER_SECOND) & ((UINT64_C(1) << bits) - 1);
}

/* SPIR-V runs on a real OpenCL driver for the CPU. NULL and false mean a refusal. */
void *spirv_build(const void *code, size_t size, const ze_module_constants_t *constants, char *log, size_t log_size);
bool spirv_kernel(void *program, const char *name, struct launch *launch);

/* The loader asks for one table of functions for each kind of object. */
#define TABLE(Name, name) \
  ze_result_t zeGet##Name##ProcAddrTable(ze_api_version_t version, ze_##name##_dditable_t *table)
