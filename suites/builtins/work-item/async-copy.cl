// A group copies to and from local memory, densely and with a stride. The fences and `prefetch`
// change no result.
// MATRIX: type = uchar, int, ulong
// REQUIRES: compiles-opencl
// RUN: %{launch} --language opencl -D T=%{type} --range 16 --group 16 --arg in[60]=0,1,... \
// RUN:   --arg dense[20] --arg spread[6]=99 --expect dense=1,4,... --expect spread=0,99,1,99,2,99

kernel void copy(global const T *in, global T *dense, global T *spread) {
  local T every_third[20], first[3];
  prefetch(in, 60);
  event_t done = async_work_group_strided_copy(every_third, in + 1, 20, 3, 0);
  done = async_work_group_copy(first, in, 3, done);
  wait_group_events(1, &done);
  read_mem_fence(CLK_LOCAL_MEM_FENCE);
  barrier(CLK_LOCAL_MEM_FENCE);
  event_t both[2] = {async_work_group_copy(dense, every_third, 20, 0),
                     async_work_group_strided_copy(spread, first, 3, 2, 0)};
  wait_group_events(2, both);
  write_mem_fence(CLK_GLOBAL_MEM_FENCE);
}
