// The linear ids count along dimension 0 first, and leave the global offset out.
// REQUIRES: ext-__opencl_c_work_group_collective_functions || ext-__opencl_c_generic_address_space
// DEFINE: %{standard} = %if runtime >= 3.0 %{ -cl-std=CL3.0 %} %else %{ -cl-std=CL2.0 %}
// RUN: %{launch} --language opencl --build-option %{standard} \
// RUN:   --range 4x2x2 --group 2x2x1 --offset 7,8,9 --expect in_range=0,1,... \
// RUN:   --expect in_group=0,1,0,1,2,3,2,3,0,1,0,1,2,3,2,3 --expect enqueued=221

kernel void linear(global uint *in_range, global uint *in_group, global uint *enqueued) {
  size_t i = ((get_global_id(2) - 9) * 2 + get_global_id(1) - 8) * 4 + get_global_id(0) - 7;
  in_range[i] = get_global_linear_id();
  in_group[i] = get_local_linear_id();
  enqueued[i] = 100 * get_enqueued_local_size(0) + 10 * get_enqueued_local_size(1) + get_enqueued_local_size(2);
}
