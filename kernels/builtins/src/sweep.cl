// Screens a function of one float against the same function in double precision.
// sweep.rs defines NARROW, WIDE, LARGEST_ARGUMENT and FLUSHES, and reads the records.

#define SMALLEST_NORMAL 1.17549435e-38f
#define TWO_TO_128 3.4028236692093846e38

// The error in units in the last place. It is 0 for a correctly rounded result, and -1 for one
// that no distance describes: a wrong NaN, infinity or zero.
float error_of(float found, double wanted) {
  float nearest = (float)wanted;
  if (as_uint(found) == as_uint(nearest) || (found != found && wanted != wanted)) return 0;
  if (FLUSHES && found == 0 && wanted != 0 && fabs(wanted) < SMALLEST_NORMAL) return 0;
  if (found != found || wanted - wanted != 0 || found == nearest) return -1;
  double value = found - found == 0 ? (double)found : found < 0 ? -TWO_TO_128 : TWO_TO_128;
  // Taking 1 from the bits gives a power of two the unit of the numbers below it.
  long bits = as_long(fabs(wanted)), exponent = bits == 0 ? 0 : (bits - 1) >> 52;
  exponent = exponent < 1023 - 126 ? 1023 - 126 : exponent > 1023 + 127 ? 1023 + 127 : exponent;
  return (float)(fabs(value - wanted) * as_double((2 * 1023 + 23 - exponent) << 52));
}

// An item tries the inputs `step * (round * items + item)`, for each round from `first` to before
// `end`. Its record holds three triples of an error, an input and its result: the largest error, an
// input with the error -1, and the input of one round that depends on the item.
kernel void sweep(uint first, uint end, uint rounds, uint step, global uint *records) {
  uint item = get_global_id(0), items = get_global_size(0);
  global uint *record = records + 9 * item;
  uint sampled = (item * 2654435761u >> 8) % rounds;
  float worst = as_float(record[0]);
  for (uint round = first; round < end; round++) {
    uint input = step * (round * items + item);
    float x = as_float(input), found = NARROW(x), error = error_of(found, WIDE((double)x));
    if (fabs(x) > LARGEST_ARGUMENT) error = 0;
    if (FLUSHES && error != 0 && x != 0 && fabs(x) < SMALLEST_NORMAL) {
      float zero = as_float(input & 0x80000000u);
      if (found == NARROW(zero) || found == NARROW(-zero)) error = 0;
    }
    if (error > worst) {
      worst = error;
      record[0] = as_uint(error), record[1] = input, record[2] = as_uint(found);
    }
    if (error < 0) record[3] = as_uint(error), record[4] = input, record[5] = as_uint(found);
    if (round == sampled) record[6] = as_uint(error), record[7] = input, record[8] = as_uint(found);
  }
}
