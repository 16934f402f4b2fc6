/* Signals, their handlers and their timestamps. */
#include <hsa/amd_hsa_signal.h>
#include <time.h>

#include "soft.h"

pthread_mutex_t signals_lock = PTHREAD_MUTEX_INITIALIZER;
pthread_cond_t signals_changed = PTHREAD_COND_INITIALIZER;

/* The HIP runtime looks inside a signal, so it has AMD's layout. */
static amd_signal_t *inside(hsa_signal_t signal) { return (amd_signal_t *)signal.handle; }

void start_thread(void *(*body)(void *), void *argument) {
  pthread_t thread;
  if (pthread_create(&thread, NULL, body, argument)) undefined("there is no room for a thread");
  pthread_detach(thread);
}

hsa_status_t hsa_signal_create(hsa_signal_value_t value, uint32_t count, const hsa_agent_t *consumers, hsa_signal_t *signal) {
  signal->handle = (uintptr_t)aligned_alloc(AMD_SIGNAL_ALIGN_BYTES, sizeof(amd_signal_t));
  *inside(*signal) = (amd_signal_t){.kind = AMD_SIGNAL_KIND_USER, .value = value};
  return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_amd_signal_create(hsa_signal_value_t value, uint32_t count, const hsa_agent_t *consumers, uint64_t attributes,
                                   hsa_signal_t *signal) {
  return hsa_signal_create(value, count, consumers, signal);
}

/* The memory stays, because a packet that is still queued may name the signal. AMD keeps it in a pool. */
hsa_status_t hsa_signal_destroy(hsa_signal_t signal) {
  return signal.handle ? HSA_STATUS_SUCCESS : HSA_STATUS_ERROR_INVALID_ARGUMENT;
}

hsa_signal_value_t hsa_signal_load_relaxed(hsa_signal_t signal) { return __atomic_load_n(&inside(signal)->value, __ATOMIC_ACQUIRE); }

#define CHANGE(name, operator)                               \
  void name(hsa_signal_t signal, hsa_signal_value_t value) { \
    pthread_mutex_lock(&signals_lock);                       \
    inside(signal)->value operator value;                    \
    pthread_mutex_unlock(&signals_lock);                     \
    pthread_cond_broadcast(&signals_changed);                \
  }
CHANGE(hsa_signal_store_relaxed, =)
CHANGE(hsa_signal_store_screlease, =)
CHANGE(hsa_signal_silent_store_relaxed, =)
CHANGE(hsa_signal_add_relaxed, +=)
CHANGE(hsa_signal_subtract_relaxed, -=)

bool signal_meets(hsa_signal_t signal, hsa_signal_value_t mask, hsa_signal_condition_t condition, hsa_signal_value_t against) {
  if (!signal.handle) return true;
  hsa_signal_value_t value = hsa_signal_load_relaxed(signal) & mask;
  switch (condition) {
    case HSA_SIGNAL_CONDITION_EQ: return value == against;
    case HSA_SIGNAL_CONDITION_NE: return value != against;
    case HSA_SIGNAL_CONDITION_LT: return value < against;
    default: return value >= against;
  }
}

bool signals_are_zero(const hsa_signal_t *signals, unsigned count) {
  while (count && signal_meets(signals[count - 1], -1, HSA_SIGNAL_CONDITION_EQ, 0)) count--;
  return !count;
}

hsa_signal_value_t hsa_signal_wait_scacquire(hsa_signal_t signal, hsa_signal_condition_t condition, hsa_signal_value_t against,
                                             uint64_t timeout, hsa_wait_state_t how) {
  const uint64_t SECOND = 1000000000;
  struct timespec deadline;
  clock_gettime(CLOCK_MONOTONIC, &deadline);
  uint64_t nanoseconds = deadline.tv_nsec + timeout % SECOND;
  deadline = (struct timespec){deadline.tv_sec + timeout / SECOND + nanoseconds / SECOND, nanoseconds % SECOND};
  pthread_mutex_lock(&signals_lock);
  while (!signal_meets(signal, -1, condition, against))
    if (pthread_cond_clockwait(&signals_changed, &signals_lock, CLOCK_MONOTONIC, &deadline)) break;
  hsa_signal_value_t value = hsa_signal_load_relaxed(signal);
  pthread_mutex_unlock(&signals_lock);
  return value;
}

static struct handler {
  hsa_signal_t signal;
  hsa_signal_condition_t condition;
  hsa_signal_value_t against;
  hsa_amd_signal_handler call;
  void *argument;
  struct handler *next;
} *handlers;

/* One thread calls them all, the oldest first. */
static void *call_handlers(void *unused) {
  for (;;) {
    struct handler **link;
    pthread_mutex_lock(&signals_lock);
    for (;; pthread_cond_wait(&signals_changed, &signals_lock)) {
      for (link = &handlers; *link && !signal_meets((*link)->signal, -1, (*link)->condition, (*link)->against);) link = &(*link)->next;
      if (*link) break;
    }
    struct handler due = **link;
    free(*link);
    *link = due.next;
    pthread_mutex_unlock(&signals_lock);
    if (due.call(hsa_signal_load_relaxed(due.signal), due.argument))
      hsa_amd_signal_async_handler(due.signal, due.condition, due.against, due.call, due.argument);
  }
  return NULL;
}

hsa_status_t hsa_amd_signal_async_handler(hsa_signal_t signal, hsa_signal_condition_t condition, hsa_signal_value_t against,
                                          hsa_amd_signal_handler call, void *argument) {
  static bool started;
  pthread_mutex_lock(&signals_lock);
  if (!started) start_thread(call_handlers, NULL);
  started = true;
  struct handler **last = &handlers;
  while (*last) last = &(*last)->next;
  *last = malloc(sizeof **last);
  **last = (struct handler){signal, condition, against, call, argument};
  pthread_mutex_unlock(&signals_lock);
  pthread_cond_broadcast(&signals_changed);
  return HSA_STATUS_SUCCESS;
}

void signal_complete(hsa_signal_t signal, uint64_t start) {
  if (!signal.handle) return;
  inside(signal)->start_ts = start;
  inside(signal)->end_ts = now();
  hsa_signal_subtract_relaxed(signal, 1);
}

/* Times are always taken. */
hsa_status_t hsa_amd_profiling_set_profiler_enabled(hsa_queue_t *queue, int enable) { return HSA_STATUS_SUCCESS; }
hsa_status_t hsa_amd_profiling_async_copy_enable(bool enable) { return HSA_STATUS_SUCCESS; }

hsa_status_t hsa_amd_profiling_get_dispatch_time(hsa_agent_t agent, hsa_signal_t signal, hsa_amd_profiling_dispatch_time_t *time) {
  return time->start = inside(signal)->start_ts, time->end = inside(signal)->end_ts, HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_amd_profiling_get_async_copy_time(hsa_signal_t signal, hsa_amd_profiling_async_copy_time_t *time) {
  return time->start = inside(signal)->start_ts, time->end = inside(signal)->end_ts, HSA_STATUS_SUCCESS;
}
