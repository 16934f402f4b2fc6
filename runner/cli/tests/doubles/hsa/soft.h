/* A software HSA runtime, on which AMD's real libamdhip64 runs without a GPU.
 *
 * It has a CPU agent and two GPU agents. Their memory is the process's own, and their queues and
 * copy engines are threads. No GPU instruction runs: see code.c for what does.
 *
 * ROCM is the release that it is built for, as 60 for 6.0. With DOUBLE_NO_PEER_ACCESS set, neither
 * GPU can reach the memory of the other. */
#pragma once

#include <hsa/hsa.h>
#include <hsa/hsa_ext_amd.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "../streams/streams.h"

/* Answers a query whose output is called `value`. */
#define ANSWER(type, ...) return *(type *)value = (__VA_ARGS__), HSA_STATUS_SUCCESS
#define REFUSE return HSA_STATUS_ERROR_INVALID_ARGUMENT

/* Agents. The CPU has the card number -1. */

enum { CPU = -1 };
static inline hsa_agent_t agent_of(int card) { return (hsa_agent_t){card + 2}; }
static inline int card_of(hsa_agent_t agent) { return (int)agent.handle - 2; }
/* The target of a card's code objects: `amdgcn-amd-amdhsa--gfx1031`. */
const char *card_isa(int card);

/* Memory. */

/* Ends the process, as a page fault would, if `pointer` is in a GPU's memory that `card` has not been
 * allowed to use. */
void memory_reach(int card, const void *pointer, const char *user);
/* Where hipMalloc allocates. */
hsa_amd_memory_pool_t memory_pool_of(int card);
/* Ends the process if `pointer` is in the host's pinned memory, where a GPU has only the atomics of PCIe. */
void memory_require_near(const void *pointer);

/* Signals. One lock guards them all, and `changed` is broadcast whenever one changes. */

extern pthread_mutex_t signals_lock;
extern pthread_cond_t signals_changed;

/* Whether `signal & mask` meets the condition. The null signal meets all. */
bool signal_meets(hsa_signal_t signal, hsa_signal_value_t mask, hsa_signal_condition_t condition, hsa_signal_value_t against);
bool signals_are_zero(const hsa_signal_t *signals, unsigned count);
/* Stamps the signal, if any, with the times of its work, and takes 1 from it. */
void signal_complete(hsa_signal_t signal, uint64_t start);
void start_thread(void *(*body)(void *), void *argument);

/* Kernels. */

typedef hsa_kernel_dispatch_packet_t dispatch;

/* Runs a kernel to its end. `start` is set when it begins, which is after it has been compiled. */
void kernel_run(int card, const dispatch *packet, uint64_t *start);
/* Runs one of the kernels that the HIP runtime has for its own use. */
void blit_run(int card, const char *name, const dispatch *packet);
/* The file that names the source of a code object. */
char *source_link_of(const void *code);
