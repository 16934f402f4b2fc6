// Only the two items of the range run, so nothing is written past the end of `out`.
// Reduced by `harness hunt` on pocl 7.1.
// Finding: a write out of bounds at out[N]: the last index is N [barrier, branch, loop, narrow integer, private array]
// RUN: %{launch} --range 2 --group 2 --arg u2=3 --arg in[]=3,5,0,4,2,1,4,1 --expect out=1
kernel void k(uint u2, global const uint *in, global uint *out) {
  uint id = get_global_id(0);
  ushort p[8] = {1, 2, 3, 4, 5, 6, 7, 8};
  barrier(CLK_LOCAL_MEM_FENCE);
  if (in[1] % 3 == 0) {
    for (uint i3 = 0; i3 < u2 % 4; i3++) p[i3 % 8] += (ushort)1;
  }
  out[id] = 1u;
}
