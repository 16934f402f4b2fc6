// A result that shows which input, which item and which launch it came from.

kernel void scramble(global uint *result, global const uint *input, uint key) {
  uint item = (uint)get_global_id(0);
  result[item] = input[item] * 2654435761u + item + key;
}
