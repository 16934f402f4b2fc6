// A cast to `short` keeps 16 bits.
// Reduced by `harness hunt` under the planted fault `short-cast-narrows`.
// RUN: %{launch} --range 2 --group 2 --expect out=4294962596
kernel void k(global uint *out) {
  local uint t[2];
  uint me = get_local_id(0), id = get_global_id(0);
  uint c = 1u;
  t[me] = (uint)(int)floor((short)46739 * 0.25f);
  barrier(CLK_LOCAL_MEM_FENCE);
  c = t[1];
  out[id] = c;
}
