// Arithmetic in half precision. Where the compiler has none, the kernel leaves the result unwritten.

kernel void multiply_add(global ushort *result, global const ushort *input) {
#ifdef cl_khr_fp16
  ulong item = get_global_id(0);
  global const half *terms = (global const half *)input + 3 * item;
  ((global half *)result)[item] = terms[0] * terms[1] + terms[2];
#endif
}
