// Each build option that OpenCL requires is accepted, and leaves exact arithmetic alone.
// REQUIRES: opencl
// MATRIX: option = cl-opt-disable, cl-mad-enable, cl-no-signed-zeros, cl-finite-math-only, \
// MATRIX:   cl-fast-relaxed-math, cl-denorms-are-zero, cl-single-precision-constant, w, Werror
// RUN: %{launch} --language opencl --range 4 --build-option=-%{option} --build-option=-DSTEP=3 --expect out=1,4,7,10

kernel void steps(global float *out) {
  out[get_global_id(0)] = (float)get_global_id(0) * STEP + 1.0f;
}
