// The whole group takes the arm that has the barriers.
// Reduced by `harness hunt` on pocl 5.0+debian.
// Finding: Assertion `"Cannot add context restore for a PHI node at the region entry!" && regionOfBlock( Phi->getParent())->entryBB() != Phi->getParent()' failed. [atomic, barrier, barrier in a branch, branch, shared memory]
// RUN: %{launch} --range 4 --group 4 --arg sums[5]=1000 --expect out=1,2,3,4 --expect sums=1000
kernel void k(global uint *sums, global uint *out) {
  local uint t[4];
  uint me = get_local_id(0), g = get_group_id(0), id = get_global_id(0);
  uint a = id;
  if (g) {
    atomic_min(&sums[3], 1u);
  } else {
    t[me] = 1u;
    barrier(CLK_LOCAL_MEM_FENCE);
    a += t[1];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  out[id] = a;
}
