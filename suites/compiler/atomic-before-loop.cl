// An atomic runs once, although a loop follows it in a branch that is not taken.
// Reduced by `harness hunt` on pocl 7.1.
// Finding: a wrong result [atomic, branch, division, loop]
// RUN: %{launch} --range 1 --group 1 --arg u0=0 --arg sums[5]=1000 --expect out=1 --expect sums=1001,1000,1000,1000,1000
kernel void k(uint u0, global uint *sums, global uint *out) {
  uint g = get_group_id(0), id = get_global_id(0);
  uint c = 1u;
  atomic_add(&sums[0], 1u);
  if (u0) {
    for (uint i7 = 0; i7 < u0 % 4; i7++) c += i7 / (g | 1);
  }
  out[id] = c;
}
