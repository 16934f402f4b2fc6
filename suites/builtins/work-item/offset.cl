// With a global offset, the ids begin there and every item still runs once.
// MATRIX: offset = 1, 4294967296
// REQUIRES: compiles-portable
// RUN: %{launch} --range 96 --group 32 --offset %{offset} --arg first=%{offset} \
// RUN:   --expect seen=%{offset} --expect place=0,1,...

kernel void offset(ulong first, global ulong *seen, global ulong *place) {
  size_t i = get_group_id(0) * get_local_size(0) + get_local_id(0);
  seen[i] = get_global_offset(0);
  place[i] = get_global_id(0) - first;
}
