// The portable subset in what CUDA and HIP have in common.

#define HARNESS_LOCAL __shared__
#define HARNESS_ITEM_PARAMETER const harness_window HARNESS_ITEM

#define HARNESS_ALONG(vector, d) ((ulong)((d) == 0 ? (uint)vector.x : (d) == 1 ? (uint)vector.y : (uint)vector.z))
#define get_work_dim() ((uint)HARNESS_ITEM.dimensions)
#define get_global_size(d) (HARNESS_ITEM.range[d])
#define get_num_groups(d) (HARNESS_ITEM.groups[d])
#define get_local_size(d) HARNESS_ALONG(blockDim, d)
#define get_local_id(d) HARNESS_ALONG(threadIdx, d)
#define get_group_id(d) (HARNESS_ITEM.first_group[d] + HARNESS_ALONG(blockIdx, d))
#define get_global_id(d) \
  (HARNESS_ITEM.first_item[d] + HARNESS_ALONG(blockIdx, d) * get_local_size(d) + get_local_id(d))
#define barrier(flags) ((void)HARNESS_ITEM, __syncthreads())
#define mem_fence(flags) __threadfence()

// The prelude of each API defines the functions that these name.
#define atomic_load_explicit(p, order, scope) harness_load(p, scope)
#define atomic_store_explicit(p, v, order, scope) ((void)harness_exchange(p, v, scope))
#define atomic_exchange_explicit(p, v, order, scope) harness_exchange(p, v, scope)
#define atomic_fetch_add_explicit(p, v, order, scope) harness_add(p, v, scope)
#define atomic_fetch_sub_explicit(p, v, order, scope) harness_add(p, 0 - (ulong)(v), scope)
#define atomic_fetch_and_explicit(p, v, order, scope) harness_and(p, v, scope)
#define atomic_fetch_or_explicit(p, v, order, scope) harness_or(p, v, scope)
#define atomic_fetch_xor_explicit(p, v, order, scope) harness_xor(p, v, scope)
#define atomic_fetch_min_explicit(p, v, order, scope) harness_min(p, v, scope)
#define atomic_fetch_max_explicit(p, v, order, scope) harness_max(p, v, scope)
#define atomic_compare_exchange_strong_explicit(p, expected, v, success, failure, scope) \
  harness_compare_exchange(p, expected, v, scope)
#define atomic_cmpxchg(p, expected, v) harness_cas(p, expected, v, memory_scope_device)

#define HARNESS_COMPARE_EXCHANGE(T)                                                               \
  __device__ inline bool harness_compare_exchange(volatile T *p, T *expected, T v, int scope) {   \
    T wanted = *expected;                                                                         \
    *expected = harness_cas(p, wanted, v, scope);                                                 \
    return *expected == wanted;                                                                   \
  }

// `__global__` is a macro that holds the word `global`, so the attribute gets its other spelling.
#undef __global__
#define kernel extern "C" __attribute__((__global__))
#define __kernel kernel
#define global
#define __global
#define constant const
#define __constant const
#define private
#define __private
#define restrict __restrict__

