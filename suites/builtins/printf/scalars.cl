// `printf` has the conversions, flags, widths and precisions of C.
// MATRIX: part = INTEGERS, FLAGS, FLOATS, SPECIAL, TEXT, RESULT
// REQUIRES: compiles-opencl
// RUN: %{launch} --language opencl -D %{part} --range 1 --arg n=7 \
// RUN:   | FileCheck %s --match-full-lines --strict-whitespace --check-prefix %{part}

kernel void print(int n) {
#if defined INTEGERS
  // INTEGERS:-7 7 4294967289 10 2a 2A
  printf("%d %i %u %o %x %X\n", -n, n, -n, n + 1, 6 * n, 6 * n);
  // INTEGERS:1 249 7 65529
  printf("%hhd %hhu %hd %hu\n", n + 250, -n, n + 65536, -n);
  // INTEGERS:-7696581394432 18446744073709551609 7000000000000000
  printf("%ld %lu %lx\n", -((long)n << 40), (ulong)-n, (ulong)n << 60);
#elif defined FLAGS
  // FLAGS:|    7|7    |-0007|+7| 7|007|    -007|
  printf("|%5d|%-5d|%05d|%+d|% d|%.3d|%8.3d|\n", n, n, -n, n, n, n, -n);
  // FLAGS:|010|0x2a|0X2A|0||
  printf("|%#o|%#x|%#X|%#x|%.0d|\n", n + 1, 6 * n, 6 * n, n - 7, n - 7);
#elif defined FLOATS
  // FLOATS:1.750000 -1.75 7 4.480000e+02 1.5E+00
  printf("%f %.2f %.0f %e %.1E\n", n / 4.0f, n / -4.0f, n * 1.0f, n * 64.0f, n * 0.0625f * 4 - 0.25f);
  // FLOATS:1.75 7.34003e+06 6.67572E-06
  printf("%g %g %G\n", n / 4.0f, n * 1048576.0f, n / 1048576.0f);
  // FLOATS:|    1.75|1.75    |+0001.75|7.|
  printf("|%8.2f|%-8.2f|%+08.2f|%#.0f|\n", n / 4.0f, n / 4.0f, n / 4.0f, n * 1.0f);
#elif defined SPECIAL
  // SPECIAL:{{inf(inity)? -INF(INITY)? -?nan(\(.*\))?}} -0.000000
  printf("%f %F %f %f\n", n * INFINITY, n * -INFINITY, n * NAN, -(n * 0.0f));
  // SPECIAL:0x{{1\.c0*p\+0|3\.80*p-1|7\.?0*p-2|e\.?0*p-3}}
  printf("%a\n", n / 4.0f);
#elif defined TEXT
  // TEXT:|a|  a|a  |100%|
  printf("|%c|%3c|%-3c|100%%|\n", 90 + n, 90 + n, 90 + n);
  // TEXT:|text|  text|text  |te|
  printf("|%s|%6s|%-6s|%.2s|\n", "text", "text", "text", "text");
#elif defined RESULT
  // RESULT:the result is 0
  printf("%d\n", printf("the result is "));
#endif
}
