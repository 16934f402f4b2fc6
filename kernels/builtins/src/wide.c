// `long double` for wide.rs. Rust has no such type, so each number is passed by its address.
#define _GNU_SOURCE
#include <float.h>
#include <math.h>

_Static_assert(LDBL_MANT_DIG >= 64 && LDBL_MAX_EXP >= 16384 && sizeof(long double) == 16,
               "the references need a long double with more bits and more range than a double");

typedef long double wide;

void harness_wide_from_double(double x, wide *out) { *out = x; }
double harness_wide_to_double(const wide *x) { return *x; }
int harness_wide_less(const wide *x, const wide *y) { return *x < *y; }
int harness_wide_equal(const wide *x, const wide *y) { return *x == *y; }
int harness_wide_exponent(const wide *x) { return ilogbl(*x); }
void harness_wide_scale(const wide *x, int by, wide *out) { *out = ldexpl(*x, by); }

#define DEFINE(name, value) \
  void harness_wide_##name(const wide *x, const wide *y, wide *out) { *out = value; }
#define ONE(name) DEFINE(name, name##l(*x))
#define TWO(name) DEFINE(name, name##l(*x, *y))

DEFINE(add, *x + *y) DEFINE(sub, *x - *y) DEFINE(mul, *x * *y) DEFINE(div, *x / *y)
DEFINE(neg, -*x) DEFINE(abs, fabsl(*x)) DEFINE(lgamma, lgammal_r(*x, &(int){0}))
ONE(acos) ONE(acosh) ONE(asin) ONE(asinh) ONE(atan) ONE(atanh) ONE(cbrt) ONE(ceil) ONE(cos) ONE(cosh)
ONE(erf) ONE(erfc) ONE(exp) ONE(exp10) ONE(exp2) ONE(expm1) ONE(floor) ONE(log) ONE(log10) ONE(log1p)
ONE(log2) ONE(logb) ONE(rint) ONE(round) ONE(sin) ONE(sinh) ONE(sqrt) ONE(tan) ONE(tanh) ONE(tgamma)
ONE(trunc)
TWO(atan2) TWO(copysign) TWO(fmax) TWO(fmin) TWO(fmod) TWO(hypot) TWO(pow) TWO(remainder)
