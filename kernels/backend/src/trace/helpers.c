#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int status, wrong;

// The driver's own clean-up is left out: after a failure it may hang.
static inline int leave(int code) {
  fflush(stdout);
  _exit(code);
}

#define OK(call) \
  if ((status = (call))) printf("line %d: error %d from %.60s\n", __LINE__, status, #call), leave(1)
#define REFUSED(call, rightly) \
  if (status = (call), !(rightly)) printf("line %d: status %d, expected %s\n", __LINE__, status, #rightly), leave(1)

static inline void *present(const char *name, void *function) {
  if (!function) printf("this driver has no %s\n", name), leave(77);
  return function;
}

// A queue that still has work is no error.
static inline int unless_busy(int answer, int busy) { return answer == busy ? 0 : answer; }

static inline void callback(void) {}

static inline void *zeros(size_t size) {
  return memset(aligned_alloc(128, size / 128 * 128 + 128), 0, size + 1);
}

static inline void *repeated(const char *pattern, size_t period, size_t size) {
  char *bytes = zeros(size);
  for (size_t at = 0; at < size; at++) bytes[at] = pattern[at % period];
  return bytes;
}

static inline void require(const char *what, int holds) {
  if (!holds) printf("%s is wrong\n", what), wrong = 1;
}

static inline void same_bytes(const char *what, const void *found, const void *wanted, size_t size) {
  const unsigned char *is = found, *ought = wanted;
  for (size_t at = 0; at < size; at++)
    if (is[at] != ought[at]) {
      printf("%s, byte %zu: expected 0x%02x, found 0x%02x\n", what, at, ought[at], is[at]);
      wrong = 1;
      return;
    }
}

// Reads a half, a float or a double, and tells the size of its last place.
static inline double real(const char *from, int size, double *ulp) {
  int digits = size == 2 ? 10 : size == 4 ? 23 : 52, top = (1 << (8 * size - 1 - digits)) - 1;
  uint64_t bits = 0;
  memcpy(&bits, from, size);
  uint64_t one = (uint64_t)1 << digits, fraction = bits % one;
  int exponent = bits >> digits & top;
  *ulp = ldexp(1, (exponent ? exponent : 1) - top / 2 - digits);
  double value = exponent == top ? (fraction ? NAN : INFINITY) : (exponent ? one + fraction : fraction) * *ulp;
  return bits >> (8 * size - 1) ? -value : value;
}

// Any NaN matches any NaN. A bound of -1 is none; with neither, the bits must be equal.
static inline void close_numbers(const char *what, const char *found, const char *wanted, size_t bytes, int size,
                                 double ulps, double most) {
  for (size_t at = 0; at < bytes; at += size) {
    double ulp, is = real(found + at, size, &ulp), ought = real(wanted + at, size, &ulp), gap = fabs(is - ought);
    if (!memcmp(found + at, wanted + at, size) || (isnan(is) && isnan(ought))) continue;
    if (isfinite(is) && isfinite(ought) && (gap / ulp <= ulps || gap <= most)) continue;
    printf("%s[%zu]: expected %.17g, found %.17g\n", what, at / size, ought, is);
    wrong = 1;
    return;
  }
}

static inline int conclude(const char *left_out) {
  if (wrong) return leave(1);
  if (left_out) return printf("nothing was found wrong, but this program leaves out %s\n", left_out), leave(2);
  return puts("right"), leave(0);
}
