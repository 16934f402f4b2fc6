// Arithmetic in double precision. It has a file of its own, since some devices cannot build it.

kernel void multiply_add(global double *result, global const double *input) {
  ulong item = get_global_id(0);
  result[item] = input[3 * item] * input[3 * item + 1] + input[3 * item + 2];
}
