// `printf` writes the lanes of a vector with commas between them, and then goes on to the next argument.
// MATRIX: part = TWO, THREE, FOUR, EIGHT, SIXTEEN
// REQUIRES: compiles-opencl
// RUN: %{launch} --language opencl -D %{part} --range 1 --arg n=7 \
// RUN:   | FileCheck %s --match-full-lines --strict-whitespace --check-prefix %{part}

kernel void print(int n) {
#if defined TWO
  // TWO:7,-7 30064771072,-7 then 7
  printf("%v2hld %v2ld then %d\n", (int2)(n, -n), (long2)((long)n << 32, -n), n);
#elif defined THREE
  // THREE:7,8,9 then 14 then 7,-7,0 then 21
  printf("%v3hlu then %d then %v3hd then %d\n", (uint3)(n, n + 1, n + 2), 2 * n, (short3)(n, -n, 0), 3 * n);
#elif defined FOUR
  // FOUR:0x7,0xfa,0xfb,0xfc 1.00,2.00,3.00,7.00 then 7
  printf("%#v4hhx %2.2v4hlf then %d\n", (uchar4)(n, 250, 251, 252), (float4)(1, 2, 3, n), n);
#elif defined EIGHT
  // EIGHT:0,1,2,3,4,5,65535,7 then 7
  printf("%v8hu then %d\n", (ushort8)(0, 1, 2, 3, 4, 5, 65535, n), n);
#elif defined SIXTEEN
  // SIXTEEN:-1,-1,-1,-1,-1,-1,-1,-1,7,7,7,7,7,7,7,7 then 7
  printf("%v16hhd then %d\n", (char16)((char8)(-1), (char8)(n)), n);
#endif
}
