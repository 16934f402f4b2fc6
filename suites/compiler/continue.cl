// A loop goes on after `continue`.
// Reduced by `harness hunt` under the planted fault `continue-breaks`.
// RUN: %{launch} --range 2 --group 2 --expect out=4
kernel void k(global uint *out) {
  uint id = get_global_id(0);
  uint a = 1u;
  for (uint i0 = 0; i0 < 3; i0++) {
    a += 1u;
    continue;
  }
  out[id] = a;
}
