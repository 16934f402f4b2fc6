// The portable subset in CUDA, for NVRTC with no headers and with -default-device.

// CUDA has most atomics for `Bits` only, and minimum and maximum for `Number`.
#define HARNESS_SCOPED(call, ...)                                   \
  (scope <= memory_scope_work_group ? call##_block(__VA_ARGS__)     \
   : scope == memory_scope_device   ? call(__VA_ARGS__)             \
                                    : call##_system(__VA_ARGS__))
#define HARNESS_ATOMIC(name, call, T, As) \
  __device__ inline T name(volatile T *p, T v, int scope) { return (T)HARNESS_SCOPED(call, (As *)p, (As)v); }
#define HARNESS_ATOMICS(T, Bits, Number)                                         \
  HARNESS_ATOMIC(harness_exchange, atomicExch, T, Bits)                          \
  HARNESS_ATOMIC(harness_add, atomicAdd, T, Bits)                                \
  HARNESS_ATOMIC(harness_and, atomicAnd, T, Bits)                                \
  HARNESS_ATOMIC(harness_or, atomicOr, T, Bits)                                  \
  HARNESS_ATOMIC(harness_xor, atomicXor, T, Bits)                                \
  HARNESS_ATOMIC(harness_min, atomicMin, T, Number)                              \
  HARNESS_ATOMIC(harness_max, atomicMax, T, Number)                              \
  __device__ inline T harness_cas(volatile T *p, T expected, T v, int scope) {   \
    return (T)HARNESS_SCOPED(atomicCAS, (Bits *)p, (Bits)expected, (Bits)v);     \
  }                                                                              \
  HARNESS_COMPARE_EXCHANGE(T)
#define harness_load(p, scope) harness_or(p, 0, scope)
HARNESS_ATOMICS(int, uint, int)
HARNESS_ATOMICS(uint, uint, uint)
HARNESS_ATOMICS(long, unsigned long long, long long)
HARNESS_ATOMICS(ulong, unsigned long long, unsigned long long)

#define cl_khr_fp16 1
struct half {
  ushort bits;
  half() = default;
  __device__ half(float value) { asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value)); }
  __device__ operator float() const {
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
  }
};
#define HARNESS_HALF(symbol, instruction)                                                  \
  __device__ inline half operator symbol(half a, half b) {                                 \
    asm(instruction ".rn.f16 %0, %0, %1;" : "+h"(a.bits) : "h"(b.bits));                   \
    return a;                                                                              \
  }
HARNESS_HALF(+, "add")
HARNESS_HALF(-, "sub")
HARNESS_HALF(*, "mul")

