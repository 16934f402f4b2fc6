// A generic pointer converts back to the address space that it came from.
// REQUIRES: ext-__opencl_c_generic_address_space
// DEFINE: %{standard} = %if runtime >= 3.0 %{ -cl-std=CL3.0 %} %else %{ -cl-std=CL2.0 %}
// RUN: %{launch} --language opencl --build-option %{standard} --range 3 --group 3 \
// RUN:   --arg in=7 --expect out=7,8,9

kernel void spaces(global int *in, global int *out) {
  local int shared;
  int own = 9, me = get_local_id(0);
  if (me == 1) shared = 8;
  int *any = me == 0 ? (int *)in : me == 1 ? (int *)&shared : (int *)&own;
  out[me] = me == 0 ? *to_global(any) : me == 1 ? *to_local(any) : *to_private(any);
}
