// Copies and fills for which a driver has no call: an item for each byte, rounded up along a row.

kernel void copy_rows(global uchar *dst, ulong dst_offset, ulong dst_pitch,
                      global const uchar *src, ulong src_offset, ulong src_pitch, ulong width) {
  ulong x = get_global_id(0), y = get_global_id(1);
  if (x < width)
    dst[dst_offset + y * dst_pitch + x] = src[src_offset + y * src_pitch + x];
}

// The pattern is the first `length` bytes of `low` and `high`, least significant first.
kernel void fill_rows(global uchar *dst, ulong offset, ulong pitch,
                      ulong low, ulong high, ulong length, ulong width) {
  ulong x = get_global_id(0), y = get_global_id(1);
  ulong byte = x % length;
  if (x < width)
    dst[offset + y * pitch + x] = (uchar)((byte < 8 ? low : high) >> (byte % 8 * 8));
}

// Keeps a queue busy: each round needs the one before, and the result is stored.
kernel void delay(global uint *result, uint rounds) {
  uint state = 1;
  for (uint turn = 0; turn < rounds; turn++)
    state = (state ^ (state >> 15)) * 2654435761u + turn;
  *result = state;
}

kernel void invert(global uchar *bytes, ulong size) {
  ulong at = get_global_id(0);
  if (at < size)
    bytes[at] = ~bytes[at];
}
