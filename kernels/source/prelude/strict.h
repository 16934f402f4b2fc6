// With -DHARNESS_STRICT, the host shows what a kernel leaves undefined and no sanitizer sees. It takes
// items and groups in reverse order, so a race changes the result. It fills local memory with a
// pattern before each group. It traps if the items of a group do not meet at the same barrier.

#ifdef HARNESS_STRICT

#undef get_local_id
#undef get_group_id
#undef get_global_id
#define get_local_id(d) (get_local_size(d) - 1 - HARNESS_ITEM->local_id[d])
#define get_group_id(d) \
  (get_num_groups(d) - 1 - HARNESS_ITEM->piece.window.first_group[d] - HARNESS_ITEM->group_id[d])
#define get_global_id(d) (get_group_id(d) * get_local_size(d) + get_local_id(d))

// All local memory lies in one section, so only one group may run at a time.
#undef HARNESS_LOCAL
#define HARNESS_LOCAL static __attribute__((section("harness_local")))
HARNESS_LOCAL __attribute__((used)) char harness_local_exists;
extern __attribute__((visibility("hidden"))) char __start_harness_local[], __stop_harness_local[];
static char harness_group_is_running;

static ulong harness_arrived, harness_barriers_passed;
static int harness_barrier_site;

static inline void harness_strict_barrier(const harness_item *item, int site) {
  const ulong *size = item->piece.group, passed = harness_barriers_passed;
  if (harness_arrived++ > 0 && site != harness_barrier_site) __builtin_trap();
  harness_barrier_site = site;
  harness_barrier(item);
  if (passed != harness_barriers_passed) return;
  if (harness_arrived != size[0] * size[1] * size[2]) __builtin_trap();
  harness_arrived = 0;
  harness_barriers_passed++;
}
#undef barrier
#define barrier(flags) harness_strict_barrier(HARNESS_ITEM, __COUNTER__)

int sched_yield(void);

static inline int harness_run_strictly(void (*body)(void), const harness_piece *piece,
                                       void *const *args, ulong first, ulong end) {
  int failed = 0;
  while (__atomic_test_and_set(&harness_group_is_running, __ATOMIC_ACQUIRE)) sched_yield();
  for (; first < end && !failed; first++) {
    __builtin_memset(__start_harness_local, 0x5b, __stop_harness_local - __start_harness_local);
    failed = harness_run_fibers(body, piece, args, first, first + 1);
  }
  __atomic_clear(&harness_group_is_running, __ATOMIC_RELEASE);
  return failed;
}
#define harness_run_fibers harness_run_strictly
#undef HARNESS_RUN_IN_TURN
#define HARNESS_RUN_IN_TURN HARNESS_RUN_TOGETHER

#endif

