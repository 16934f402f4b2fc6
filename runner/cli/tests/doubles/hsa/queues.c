/* Queues of AQL packets. Each has a thread, which takes one packet at a time. */
#include <hsa/amd_hsa_queue.h>
#include <stdatomic.h>

#include "soft.h"

union packet {
  uint16_t header;
  dispatch kernel;
  hsa_barrier_and_packet_t barrier;
  hsa_amd_barrier_value_packet_t value_barrier;
};

struct ring {
  /* The HIP runtime reads AMD's fields, which follow those of `hsa_queue_t`. */
  amd_queue_t amd;
  int card;
  _Atomic uint64_t written, read;
  bool destroyed;
};

static hsa_packet_type_t type_of(const union packet *packet) {
  return __atomic_load_n(&packet->header, __ATOMIC_ACQUIRE) >> HSA_PACKET_HEADER_TYPE & ((1 << HSA_PACKET_HEADER_WIDTH_TYPE) - 1);
}

static bool can_start(const union packet *packet) {
  const hsa_amd_barrier_value_packet_t *value = &packet->value_barrier;
  switch (type_of(packet)) {
    case HSA_PACKET_TYPE_INVALID: return false;
    case HSA_PACKET_TYPE_KERNEL_DISPATCH: return true;
    case HSA_PACKET_TYPE_BARRIER_AND: return signals_are_zero(packet->barrier.dep_signal, 5);
    case HSA_PACKET_TYPE_VENDOR_SPECIFIC:
      if (value->header.AmdFormat == HSA_AMD_PACKET_TYPE_BARRIER_VALUE)
        return signal_meets(value->signal, value->mask, value->cond, value->value);
    default: undefined("the HSA double has no packet with the header %#x", packet->header);
  }
}

static void *serve(void *argument) {
  struct ring *ring = argument;
  const hsa_queue_t *queue = &ring->amd.hsa_queue;
  for (;;) {
    union packet *slot = (union packet *)queue->base_address + ring->read % queue->size;
    pthread_mutex_lock(&signals_lock);
    while (!ring->destroyed && !can_start(slot)) pthread_cond_wait(&signals_changed, &signals_lock);
    pthread_mutex_unlock(&signals_lock);
    if (ring->destroyed) return free(queue->base_address), NULL;

    const union packet packet = *slot;
    uint64_t start = now();
    if (type_of(&packet) == HSA_PACKET_TYPE_KERNEL_DISPATCH) kernel_run(ring->card, &packet.kernel, &start);
    slot->header = HSA_PACKET_TYPE_INVALID;
    ring->read++;
    /* Every type of packet has it in the same place. */
    signal_complete(packet.kernel.completion_signal, start);
  }
}

hsa_status_t hsa_queue_create(hsa_agent_t agent, uint32_t size, hsa_queue_type32_t type,
                              void (*on_error)(hsa_status_t, hsa_queue_t *, void *), void *data, uint32_t private_size,
                              uint32_t group_size, hsa_queue_t **queue) {
  if (!size || size & (size - 1)) REFUSE;
  union packet *packets = aligned_alloc(sizeof *packets, size * sizeof *packets);
  for (uint32_t i = 0; i < size; i++) packets[i].header = HSA_PACKET_TYPE_INVALID;
  struct ring *ring = aligned_alloc(_Alignof(struct ring), sizeof *ring);
  *ring = (struct ring){.amd.hsa_queue = {type, HSA_QUEUE_FEATURE_KERNEL_DISPATCH, packets, .size = size}, .card = card_of(agent)};
  *queue = &ring->amd.hsa_queue;
  hsa_signal_create(0, 0, NULL, &(*queue)->doorbell_signal);
  start_thread(serve, ring);
  return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_queue_destroy(hsa_queue_t *queue) {
  ((struct ring *)queue)->destroyed = true;
  hsa_signal_store_relaxed(queue->doorbell_signal, 0);
  return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_amd_queue_set_priority(hsa_queue_t *queue, hsa_amd_queue_priority_t priority) { return HSA_STATUS_SUCCESS; }

uint64_t hsa_queue_add_write_index_screlease(const hsa_queue_t *queue, uint64_t count) {
  return atomic_fetch_add(&((struct ring *)queue)->written, count);
}

uint64_t hsa_queue_load_write_index_relaxed(const hsa_queue_t *queue) { return ((struct ring *)queue)->written; }
uint64_t hsa_queue_load_read_index_relaxed(const hsa_queue_t *queue) { return ((struct ring *)queue)->read; }
uint64_t hsa_queue_load_read_index_scacquire(const hsa_queue_t *queue) { return ((struct ring *)queue)->read; }
