// What an item read from local memory stays its own when that cell is written again.
// Reduced by `harness hunt` on pocl 7.1.
// Finding: a wrong result [barrier, shared memory]
// RUN: %{launch} --range 2 --group 2 --expect out=2
kernel void k(global uint *out) {
  local uint t[2];
  uint me = get_local_id(0), id = get_global_id(0);
  uint a = 1u;
  t[me] = 1u;
  barrier(CLK_LOCAL_MEM_FENCE);
  a += t[me % 2];
  barrier(CLK_LOCAL_MEM_FENCE);
  t[me] = me;
  out[id] = a;
}
