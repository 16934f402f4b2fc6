// Each work-item function, in each dimension and in one past the last, with a global offset.
// One item in the middle of the range tells what it sees.
// REQUIRES: compiles-opencl
// RUN: %{launch} --language opencl --range 6x4x10 --group 3x2x2 --offset 100,20,3000 \
// RUN:   --arg dimensions[1] --arg sizes[4] --arg ids[4] --arg offsets[4] --arg local_sizes[4] \
// RUN:   --arg local_ids[4] --arg groups[4] --arg group_ids[4] --arg first=0 \
// RUN:   --expect dimensions=3 --expect sizes=6,4,10,1 --expect ids=105,21,3006,0 \
// RUN:   --expect offsets=100,20,3000,0 --expect local_sizes=3,2,2,1 --expect local_ids=2,1,0,0 \
// RUN:   --expect groups=2,2,5,1 --expect group_ids=1,0,3,0

kernel void ids(uint first, global uint *dimensions, global uint *sizes, global uint *ids,
                global uint *offsets, global uint *local_sizes, global uint *local_ids,
                global uint *groups, global uint *group_ids) {
  if (get_global_id(0) != 105 || get_global_id(1) != 21 || get_global_id(2) != 3006) return;
  *dimensions = get_work_dim();
  for (uint d = first; d < 4; d++) {
    sizes[d] = get_global_size(d);
    ids[d] = get_global_id(d);
    offsets[d] = get_global_offset(d);
    local_sizes[d] = get_local_size(d);
    local_ids[d] = get_local_id(d);
    groups[d] = get_num_groups(d);
    group_ids[d] = get_group_id(d);
  }
}
