// Accounts for every item of a range, in constant memory. check/range/tally.rs reads the account.

#define ENDS 32
#define OUTSIDE (2 * ENDS)
#define CONFUSED (2 * ENDS + 1)
#define RUN 1024
#define BUCKETS 251
// Words from one bucket to the next, so that no two share a cache line.
#define STRIDE 32

// Marks a wrong answer of each work-item function. A group of 0 was left open.
#define CHECK_IDS(d, launched, group)                                       \
  if (get_global_size(d) != launched) marks[CONFUSED] = 1;                  \
  if (group != 0) {                                                         \
    if (get_local_size(d) != group) marks[CONFUSED + 1] = 1;                \
    if (get_num_groups(d) * group != launched) marks[CONFUSED + 2] = 1;     \
    if (get_group_id(d) * group + get_local_id(d) != get_global_id(d))      \
      marks[CONFUSED + 3] = 1;                                              \
  }

// Items are numbered along x, then y, then z. The first and the last ENDS each leave a mark, and
// `middle` lie between those. Every item whose number has `shift` low zeros is counted in a bucket.
kernel void tally(global uint *marks, global uint *buckets, ulong middle, uint shift,
                  ulong size_x, ulong size_y, ulong size_z,
                  ulong launched_x, ulong launched_y, ulong launched_z,
                  ulong group_x, ulong group_y, ulong group_z) {
  ulong x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
  ulong item = x + size_x * (y + size_y * z);
  ulong skipped = item & (((ulong)1 << shift) - 1);
  if (skipped != 0 && item - ENDS < middle) return;

  if (x >= size_x || y >= size_y || z >= size_z) {
    atomic_inc(&marks[OUTSIDE]);
    return;
  }
  CHECK_IDS(0, launched_x, group_x)
  CHECK_IDS(1, launched_y, group_y)
  CHECK_IDS(2, launched_z, group_z)

  ulong from_end = size_x * size_y * size_z - 1 - item;
  if (item < ENDS) atomic_inc(&marks[item]);
  if (from_end < ENDS) atomic_inc(&marks[ENDS + from_end]);
  if (skipped == 0) {
    ulong ordinal = item >> shift;
    global uint *bucket = buckets + ordinal / RUN % BUCKETS * STRIDE;
    atomic_inc(&bucket[0]);
    atomic_add(&bucket[1], (uint)ordinal);
  }
}
