// A struct in a private array is copied to another element, or to itself.
// Reduced by `harness hunt` on nvidia 580.178.04.
// Finding: a wrong result [narrow integer, struct]
// RUN: %{launch} --range 2 --group 2 --expect out=4
struct k_fields { ushort x; uint y; uint z; };
kernel void k(global uint *out) {
  uint me = get_local_id(0), id = get_global_id(0);
  uint a = id; struct k_fields s[2] = {{1, 2, 3}, {4, 5, 6}};
  s[a % 2] = s[1];
  out[id] = (uint)s[me % 2].x;
}
