// The portable subset in HIP, for hiprtc.

#define HARNESS_SCOPED(call, ...)                                                        \
  (scope <= memory_scope_work_group ? call(__VA_ARGS__, __HIP_MEMORY_SCOPE_WORKGROUP)    \
   : scope == memory_scope_device   ? call(__VA_ARGS__, __HIP_MEMORY_SCOPE_AGENT)        \
                                    : call(__VA_ARGS__, __HIP_MEMORY_SCOPE_SYSTEM))
#define HARNESS_ATOMIC(name, call, T) \
  __device__ inline T name(volatile T *p, T v, int scope) { return HARNESS_SCOPED(call, (T *)p, v, __ATOMIC_RELAXED); }
// PCIe carries only add, exchange and compare-exchange. So the others are loops of the last at system
// scope, and at every scope in the build for launches that use host or shared memory.
#ifndef HARNESS_ACROSS_PCIE
#define HARNESS_ACROSS_PCIE 0
#endif
#define HARNESS_UNCARRIED(name, call, T, result)                                            \
  __device__ inline T name(volatile T *p, T v, int scope) {                                 \
    if (!HARNESS_ACROSS_PCIE && scope <= memory_scope_device)                               \
      return HARNESS_SCOPED(call, (T *)p, v, __ATOMIC_RELAXED);                             \
    T old = harness_load(p, scope);                                                         \
    while (!harness_compare_exchange(p, &old, (T)(result), scope)) {}                       \
    return old;                                                                             \
  }
#define HARNESS_ATOMICS(T)                                                                  \
  HARNESS_ATOMIC(harness_exchange, __hip_atomic_exchange, T)                                \
  HARNESS_ATOMIC(harness_add, __hip_atomic_fetch_add, T)                                    \
  __device__ inline T harness_load(const volatile T *p, int scope) {                        \
    return HARNESS_SCOPED(__hip_atomic_load, (T *)p, __ATOMIC_RELAXED);                     \
  }                                                                                         \
  __device__ inline T harness_cas(volatile T *p, T expected, T v, int scope) {              \
    HARNESS_SCOPED(__hip_atomic_compare_exchange_strong, (T *)p, &expected, v,              \
                   __ATOMIC_RELAXED, __ATOMIC_RELAXED);                                     \
    return expected;                                                                        \
  }                                                                                         \
  HARNESS_COMPARE_EXCHANGE(T)                                                               \
  HARNESS_UNCARRIED(harness_and, __hip_atomic_fetch_and, T, old & v)                        \
  HARNESS_UNCARRIED(harness_or, __hip_atomic_fetch_or, T, old | v)                          \
  HARNESS_UNCARRIED(harness_xor, __hip_atomic_fetch_xor, T, old ^ v)                        \
  HARNESS_UNCARRIED(harness_min, __hip_atomic_fetch_min, T, old < v ? old : v)              \
  HARNESS_UNCARRIED(harness_max, __hip_atomic_fetch_max, T, old > v ? old : v)
HARNESS_ATOMICS(int)
HARNESS_ATOMICS(uint)
HARNESS_ATOMICS(long)
HARNESS_ATOMICS(ulong)

#define cl_khr_fp16 1
#define half _Float16

// Helper functions are device functions.
#pragma clang force_cuda_host_device begin

