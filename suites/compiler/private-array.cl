// A loop writes a private array at an index that differs between items, and takes a remainder.
// Reduced by `harness hunt` on intel-cpu 2026.22.
// Finding: a wrong result [branch, division, loop, private array]
// RUN: %{launch} --range 4x2 --group 4x2 --arg u1=1 --expect out=2,5,6,7,10,9,14,11
kernel void k(uint u1, global uint *out) {
  uint me = get_local_id(1) * 4 + get_local_id(0), id = get_global_id(1) * 4 + get_global_id(0);
  uint a = id; uint b = me; uint c = 1u; uint p[2] = {1, 2};
  if ((u1 - 1u) % 2 == 0) {
    for (uint i1 = 0; i1 < u1 % 4; i1++) {
      p[a % 2] = b;
      c += me % (int)(u1 % 13 + 1);
      b += 1u;
    }
  }
  out[id] = b + (c + p[0]);
}
