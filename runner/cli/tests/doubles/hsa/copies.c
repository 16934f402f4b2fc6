/* The copy engines. One thread stands for them all, and takes the oldest copy that waits for nothing. */
#include "soft.h"

struct copy {
  /* A 3D copy is `slices` times these rows. */
  struct rows to, from;
  size_t slices, to_slice, from_slice;
  hsa_signal_t done;
  struct copy *next;
  uint32_t waits;
  hsa_signal_t wait[];
};

static struct copy *pending, **last = &pending;

static struct copy *take_ready(void) {
  pthread_mutex_lock(&signals_lock);
  for (;; pthread_cond_wait(&signals_changed, &signals_lock))
    for (struct copy **link = &pending, *copy; (copy = *link); link = &copy->next) {
      if (!signals_are_zero(copy->wait, copy->waits)) continue;
      if (!(*link = copy->next)) last = link;
      pthread_mutex_unlock(&signals_lock);
      return copy;
    }
}

static void *serve(void *unused) {
  for (struct copy *copy;; free(copy)) {
    copy = take_ready();
    uint64_t start = now();
    for (size_t z = 0; z < copy->slices; z++)
      for (size_t y = 0; y < copy->to.height; y++)
        memmove(copy->to.first + z * copy->to_slice + y * copy->to.pitch,
                copy->from.first + z * copy->from_slice + y * copy->from.pitch, copy->to.width);
    signal_complete(copy->done, start);
  }
  return NULL;
}

static hsa_status_t submit(struct copy wanted, uint32_t waits, const hsa_signal_t *wait, hsa_signal_t done) {
  static bool started;
  struct copy *copy = malloc(sizeof *copy + waits * sizeof *wait);
  *copy = wanted;
  copy->done = done;
  for (; copy->waits < waits; copy->waits++) copy->wait[copy->waits] = wait[copy->waits];
  pthread_mutex_lock(&signals_lock);
  if (!started) start_thread(serve, NULL);
  started = true;
  *last = copy;
  last = &copy->next;
  pthread_mutex_unlock(&signals_lock);
  pthread_cond_broadcast(&signals_changed);
  return HSA_STATUS_SUCCESS;
}

static void reach_both(int card, const void *to, const void *from) {
  if (card == CPU) return;
  memory_reach(card, to, "a copy engine");
  memory_reach(card, from, "a copy engine");
}

/* The engine is that of the source, unless that is the CPU. */
hsa_status_t hsa_amd_memory_async_copy(void *to, hsa_agent_t to_agent, const void *from, hsa_agent_t from_agent, size_t size,
                                       uint32_t waits, const hsa_signal_t *wait, hsa_signal_t done) {
  if (!to || !from || !done.handle) REFUSE;
  reach_both(card_of(card_of(from_agent) == CPU ? to_agent : from_agent), to, from);
  return submit((struct copy){ONE_ROW(to, size), ONE_ROW(from, size), 1}, waits, wait, done);
}

hsa_status_t hsa_amd_memory_copy_engine_status(hsa_agent_t to, hsa_agent_t from, uint32_t *free_engines) {
  return *free_engines = HSA_AMD_SDMA_ENGINE_0 | HSA_AMD_SDMA_ENGINE_1, HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_amd_memory_async_copy_on_engine(void *to, hsa_agent_t to_agent, const void *from, hsa_agent_t from_agent,
                                                 size_t size, uint32_t waits, const hsa_signal_t *wait, hsa_signal_t done,
                                                 hsa_amd_sdma_engine_id_t engine, bool force) {
  return hsa_amd_memory_async_copy(to, to_agent, from, from_agent, size, waits, wait, done);
}

/* AMD's engines need addresses and pitches in whole words, and a box that stays inside its pitches. */
static bool engine_takes(const hsa_pitched_ptr_t *memory, const hsa_dim3_t *offset, const hsa_dim3_t *range) {
  if (((uintptr_t)memory->base | memory->pitch | memory->slice) % 4 || (size_t)offset->x + range->x > memory->pitch) return false;
  return memory->slice ? (size_t)offset->y + range->y <= memory->slice / memory->pitch : range->z == 1;
}

static struct rows rows_of(const hsa_pitched_ptr_t *memory, const hsa_dim3_t *offset, const hsa_dim3_t *range) {
  char *first = (char *)memory->base + offset->z * memory->slice + offset->y * memory->pitch + offset->x;
  return (struct rows){first, memory->pitch, range->x, range->y};
}

hsa_status_t hsa_amd_memory_async_copy_rect(const hsa_pitched_ptr_t *to, const hsa_dim3_t *to_offset, const hsa_pitched_ptr_t *from,
                                            const hsa_dim3_t *from_offset, const hsa_dim3_t *range, hsa_agent_t agent,
                                            hsa_amd_copy_direction_t direction, uint32_t waits, const hsa_signal_t *wait,
                                            hsa_signal_t done) {
  if (direction == hsaHostToHost || !engine_takes(to, to_offset, range) || !engine_takes(from, from_offset, range)) REFUSE;
  reach_both(card_of(agent), to->base, from->base);
  struct copy copy = {rows_of(to, to_offset, range), rows_of(from, from_offset, range), range->z, to->slice, from->slice};
  return submit(copy, waits, wait, done);
}

/* Nothing has to move, so this is an empty copy. */
hsa_status_t hsa_amd_svm_prefetch_async(void *pointer, size_t size, hsa_agent_t agent, uint32_t waits, const hsa_signal_t *wait,
                                        hsa_signal_t done) {
  return submit((struct copy){0}, waits, wait, done);
}

hsa_status_t hsa_memory_copy(void *to, const void *from, size_t size) { return memmove(to, from, size), HSA_STATUS_SUCCESS; }
