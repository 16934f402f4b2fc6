// `vec_step` counts the lanes of a type or of a value. A vector of three counts as four.
// REQUIRES: compiles-opencl
// RUN: %{launch} --language opencl --range 1 --arg out[7] --expect out=1,2,4,4,8,16,4

kernel void steps(global int *out) {
  int all[] = {vec_step(float), vec_step(char2), vec_step(int3), vec_step(long4),
               vec_step(ushort8), vec_step(float16), vec_step((uchar3)(0))};
  for (int i = 0; i < 7; i++) out[i] = all[i];
}
