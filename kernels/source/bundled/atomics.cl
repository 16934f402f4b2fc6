// Teams of items contend for one cell each. No item waits for another, so a kernel always ends.
// check/atomics/model.rs knows what the cells and `seen` must hold afterwards.

// `Operation` in check/atomics/model.rs.
#define ADD 0
#define SUB 1
#define XOR 2
#define AND_OR 3
#define MIN 4
#define MAX 5
#define EXCHANGE 6
#define COMPARE_EXCHANGE 7

#define ONCE(call, value, S) atomic_##call##_explicit(cell, value, memory_order_relaxed, S)

// An item adds up in `sum` the values that it got back, its surprises, or its successes.
#define ROUNDS(T, S)                                                                          \
  for (uint turn = 0; turn < rounds; turn++) {                                                \
    T operand = (T)((item * rounds + turn + 1) * 0x9e3779b97f4a7c15ul);                       \
    T step = (T)0x100000001ul, old;                                                           \
    switch (operation) {                                                                      \
    case ADD: sum += ONCE(fetch_add, step, S); break;                                         \
    case SUB: sum += ONCE(fetch_sub, step, S); break;                                         \
    case XOR: ONCE(fetch_xor, operand, S); break;                                             \
    case AND_OR:                                                                              \
      sum += (ONCE(fetch_and, (T)~bit, S) & bit) != (turn == 0 ? 0 : bit);                    \
      sum += (ONCE(fetch_or, bit, S) & bit) != 0;                                             \
      break;                                                                                  \
    case MIN:                                                                                 \
      old = ONCE(fetch_min, operand, S);                                                      \
      sum += old > known;                                                                     \
      known = old < operand ? old : operand;                                                  \
      break;                                                                                  \
    case MAX:                                                                                 \
      old = ONCE(fetch_max, operand, S);                                                      \
      sum += old < known;                                                                     \
      known = old > operand ? old : operand;                                                  \
      break;                                                                                  \
    case EXCHANGE: sum += ONCE(exchange, operand, S); break;                                  \
    case COMPARE_EXCHANGE:                                                                    \
      old = known;                                                                            \
      if (atomic_compare_exchange_strong_explicit(cell, &known, (T)(old + step),              \
                                                  memory_order_relaxed, memory_order_relaxed, S)) { \
        known = old + step;                                                                   \
        sum++;                                                                                \
      }                                                                                       \
      break;                                                                                  \
    }                                                                                         \
  }

// Members spread evenly over a team own one bit of its cell each. `scope` is `Scope` in
// backend/device.rs; a compiler wants it as a constant.
#define CONTEND(T)                                                                            \
  ulong bits = 8 * sizeof(T), member = item % team, spacing = (team + bits - 1) / bits;       \
  T bit = member % spacing == 0 ? (T)1 << (member / spacing) : 0;                             \
  T sum = 0, known = (T)start;                                                                \
  switch (scope) {                                                                            \
  case 0: ROUNDS(T, memory_scope_work_item) break;                                            \
  case 1: ROUNDS(T, memory_scope_sub_group) break;                                            \
  case 2: ROUNDS(T, memory_scope_work_group) break;                                           \
  case 3: ROUNDS(T, memory_scope_device) break;                                               \
  case 4: ROUNDS(T, memory_scope_all_svm_devices) break;                                      \
  }                                                                                           \
  seen[item] = sum;

kernel void contend_32(global atomic_uint *cells, global uint *seen, ulong start, ulong team,
                       uint rounds, uint operation, uint scope) {
  ulong item = get_global_id(0);
  global atomic_uint *cell = cells + item / team;
  CONTEND(uint)
}

#if defined(cl_khr_int64_base_atomics) && defined(cl_khr_int64_extended_atomics)
kernel void contend_64(global atomic_ulong *cells, global ulong *seen, ulong start, ulong team,
                       uint rounds, uint operation, uint scope) {
  ulong item = get_global_id(0);
  global atomic_ulong *cell = cells + item / team;
  CONTEND(ulong)
}
#endif
