// Just enough of HIP's kernel language for a C++ compiler to run one kernel on the CPU.
#include <ucontext.h>

#include "../common/launch.h"

#define __global__
#define __device__
#define __host__
#define __forceinline__ inline
#define __shared__ static thread_local

using size_t = __SIZE_TYPE__;

struct dim3 {
  unsigned x, y, z;
};

// Each launch has a thread of its own.
static thread_local __attribute__((tls_model("local-dynamic"))) dim3 gridDim, blockDim, blockIdx, threadIdx;

#define __HIP_MEMORY_SCOPE_WORKGROUP 3
#define __HIP_MEMORY_SCOPE_AGENT 4
#define __HIP_MEMORY_SCOPE_SYSTEM 5
#define __hip_atomic_exchange(p, v, order, scope) __atomic_exchange_n(p, v, order)
#define __hip_atomic_fetch_add(p, v, order, scope) __atomic_fetch_add(p, v, order)
#define __hip_atomic_load(p, order, scope) __atomic_load_n(p, order)
#define __hip_atomic_fetch_and(p, v, order, scope) __atomic_fetch_and(cpu::near(p), v, order)
#define __hip_atomic_fetch_or(p, v, order, scope) __atomic_fetch_or(cpu::near(p), v, order)
#define __hip_atomic_fetch_xor(p, v, order, scope) __atomic_fetch_xor(cpu::near(p), v, order)
#define __hip_atomic_fetch_min(p, v, order, scope) cpu::keep<false>(cpu::near(p), v)
#define __hip_atomic_fetch_max(p, v, order, scope) cpu::keep<true>(cpu::near(p), v)
#define __hip_atomic_compare_exchange_strong(p, expected, v, success, failure, scope) \
  __atomic_compare_exchange_n(p, expected, v, false, success, failure)
#define __threadfence() __atomic_thread_fence(__ATOMIC_SEQ_CST)

// The C library's own header takes longer to read than a kernel does to compile.
#define MATH_1(name) extern "C" double name(double); extern "C" float name##f(float);
#define MATH_2(name) extern "C" double name(double, double); extern "C" float name##f(float, float);
MATH_1(ceil) MATH_1(fabs) MATH_1(floor) MATH_1(logb) MATH_1(rint) MATH_1(round) MATH_1(sqrt) MATH_1(trunc)
MATH_1(acos) MATH_1(acosh) MATH_1(asin) MATH_1(asinh) MATH_1(atan) MATH_1(atanh) MATH_1(cbrt) MATH_1(cos)
MATH_1(cosh) MATH_1(erf) MATH_1(erfc) MATH_1(exp) MATH_1(exp10) MATH_1(exp2) MATH_1(expm1) MATH_1(log)
MATH_1(log10) MATH_1(log1p) MATH_1(log2) MATH_1(sin) MATH_1(sinh) MATH_1(tan) MATH_1(tanh) MATH_1(tgamma)
MATH_2(copysign) MATH_2(fdim) MATH_2(fmax) MATH_2(fmin) MATH_2(fmod) MATH_2(nextafter) MATH_2(remainder)
MATH_2(atan2) MATH_2(hypot) MATH_2(pow)
extern "C" double fma(double, double, double), ldexp(double, int);
extern "C" float fmaf(float, float, float), ldexpf(float, int);
extern "C" void *memcpy(void *, const void *, size_t);
extern "C" int printf(const char *, ...);
inline double rsqrt(double x) { return 1 / __builtin_sqrtl(x); }
inline float rsqrtf(float x) { return rsqrt(x); }

// A kernel that can reach a barrier leaves a byte in this section, and gets a stack for each item.
extern "C" __attribute__((weak, visibility("hidden"))) const char __start_barriers[];

namespace cpu {

static thread_local const launch *current;

// The target of an atomic that PCIe does not carry.
template <class T> T *near(T *p) {
  if (current->require_near) current->require_near(p);
  return p;
}

template <bool larger, class T> T keep(T *p, T value) {
  T old = __atomic_load_n(p, __ATOMIC_RELAXED);
  while ((larger ? value > old : value < old) && !__atomic_compare_exchange_n(p, &old, value, false, 0, 0)) {}
  return old;
}

struct Fiber {
  ucontext_t state;
  dim3 index;
  bool done;
  char stack[64 * 1024];
};

static thread_local ucontext_t scheduler;
static thread_local Fiber *running;

template <class Body> inline __attribute__((always_inline)) void each(dim3 &index, dim3 size, Body body) {
  for (unsigned z = 0; z < size.z; z++)
    for (unsigned y = 0; y < size.y; y++)
      for (unsigned x = 0; x < size.x; x++) index = {x, y, z}, body();
}

template <class Item> void run_with_barriers(Item item) {
  static thread_local Item *body;
  body = &item;
  Fiber *fibers = (Fiber *)__builtin_malloc(blockDim.x * blockDim.y * blockDim.z * sizeof(Fiber));
  each(blockIdx, gridDim, [&] {
    Fiber *end = fibers;
    each(threadIdx, blockDim, [&] {
      getcontext(&end->state);
      end->state.uc_stack = {.ss_sp = end->stack, .ss_size = sizeof end->stack};
      end->state.uc_link = &scheduler;
      makecontext(&end->state, [] { (*body)(), running->done = true; }, 0);
      end->index = threadIdx;
      end++->done = false;
    });
    for (long left = end - fibers; left;)
      for (running = fibers; running < end; running++) {
        if (running->done) continue;
        threadIdx = running->index;
        swapcontext(&scheduler, &running->state);
        left -= running->done;
      }
  });
  __builtin_free(fibers);
}

template <class T> T argument(const launch *launch, unsigned index) {
  T value;
  __builtin_memcpy(&value, launch->arguments[index], sizeof value);
  return value;
}

template <unsigned... index> struct Indices {};

template <auto function, class... Parameters, unsigned... index>
void describe(launch *out, void (*)(Parameters...), Indices<index...>) {
  static_assert(sizeof...(index) <= MAX_ARGUMENTS && ((sizeof(Parameters) <= sizeof *out->arguments) && ...));
  out->count = sizeof...(index);
  ((out->sizes[index] = sizeof(Parameters), out->alignments[index] = alignof(Parameters)), ...);
  out->run = [](const launch *launch) __attribute__((flatten)) {
    current = launch;
    gridDim = {launch->groups[0], launch->groups[1], launch->groups[2]};
    blockDim = {launch->group[0], launch->group[1], launch->group[2]};
    auto item = [... values = argument<Parameters>(launch, index)] { function(values...); };
    if (__start_barriers) return run_with_barriers(item);
    each(blockIdx, gridDim, [&] { each(threadIdx, blockDim, item); });
  };
}

template <auto function, class... Parameters> void describe(launch *out, void (*type)(Parameters...)) {
  describe<function>(out, type, Indices<__integer_pack(sizeof...(Parameters))...>{});
}

}  // namespace cpu

inline void __syncthreads() {
  asm(".pushsection barriers, \"a\"; .byte 1; .popsection");
  swapcontext(&cpu::running->state, &cpu::scheduler);
}

#define EXPORT_KERNEL(name)                                                                       \
  extern "C" __attribute__((externally_visible)) void describe_kernel(launch *out) {              \
    cpu::describe<name>(out, name);                                                               \
  }
