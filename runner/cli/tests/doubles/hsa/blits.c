/* The kernels with which the HIP runtime copies and fills. Each structure is a kernel's parameters,
 * which differ between ROCm 6.0, 6.1 and 6.3. Each function does what all items of the launch would,
 * so a grid that is too small leaves work undone. */
#include "soft.h"

static uint64_t least(uint64_t a, uint64_t b) { return a < b ? a : b; }

/* The card that runs the kernel. */
static _Thread_local int card;

static void move(void *to, const void *from, size_t size) {
  memory_reach(card, to, "a kernel of the runtime");
  memory_reach(card, from, "a kernel of the runtime");
  memmove(to, from, size);
}

static void repeat(char *to, const void *pattern, size_t size, uint64_t times, size_t step) {
  memory_reach(card, to, "a kernel of the runtime");
  for (uint64_t i = 0; i < times; i++) memcpy(to + i * step, pattern, size);
}

/* A fill has a pointer for units of 1, 2, 4… bytes, and uses the widest that is not null. */
static char *widest(char *const *pointers, int count, size_t *unit) {
  while (count > 1 && !pointers[count - 1]) count--;
  *unit = 1 << (count - 1);
  return pointers[count - 1];
}

#if ROCM < 61

static void copy(const dispatch *packet) {
  const struct { char *from, *to; uint64_t from_origin, to_origin, count; uint32_t tail; } *a = packet->kernarg_address;
  /* A tail of 8 means that each item copies a byte. Otherwise it copies a word, and the last one the tail. */
  uint64_t items = least(a->count, packet->grid_size_x);
  size_t size = a->tail == 8 ? items : items < a->count ? items * 4 : (items - 1) * 4 + a->tail;
  move(a->to + a->to_origin, a->from + a->from_origin, size);
}

static void fill(const dispatch *packet) {
  const struct { char *to[4], *pattern; uint32_t pattern_units; uint64_t origin, count; } *a = packet->kernarg_address;
  size_t unit;
  char *to = widest(a->to, 4, &unit);
  repeat(to + a->origin * unit, a->pattern, a->pattern_units * unit, least(a->count, packet->grid_size_x), a->pattern_units * unit);
}

#else

/* From 6.1, each item takes every `stride`th unit, until it reaches `end`. */
static void copy(const dispatch *packet) {
#if ROCM == 61
  const struct { char *from, *to; uint64_t from_origin, to_origin, size; uint32_t tail, unit; char *end; uint32_t stride; } *a = packet->kernarg_address;
  char *from = a->from + a->from_origin, *to = a->to + a->to_origin;
#else
  const struct { char *from, *to; uint64_t size; uint32_t tail, unit; char *end; uint32_t stride; } *a = packet->kernarg_address;
  char *from = a->from, *to = a->to;
#endif
  size_t unit = a->unit == 16 ? 16 : 4, units = a->end > to ? (a->end - to + unit - 1) / unit : 0;
  for (size_t first = 0; first < units; first += a->stride)
    move(to + first * unit, from + first * unit, least(units - first, packet->grid_size_x) * unit);
  move(to + a->size - a->tail, from + a->size - a->tail, a->tail);
}

static void fill(const dispatch *packet) {
#if ROCM == 61
  const struct { char *to[5], *pattern; uint32_t pattern_units; uint64_t origin; char *end; uint32_t stride; } *a = packet->kernarg_address;
  size_t unit;
  char *to = widest(a->to, 5, &unit);
  to += a->origin * unit;
#else
  const struct { char *to, *pattern; uint32_t pattern_units, unit; char *end; uint32_t stride; } *a = packet->kernarg_address;
  size_t unit = a->unit;
  char *to = a->to;
#endif
  size_t size = a->pattern_units * unit;
  for (; to < a->end; to += a->stride * unit)
    repeat(to, a->pattern, size, least((a->end - to + size - 1) / size, packet->grid_size_x), size);
}

#endif

static void copy_aligned(const dispatch *packet) {
  const struct { char *from, *to; uint64_t from_origin, to_origin, count; uint32_t unit; } *a = packet->kernarg_address;
  size_t unit = a->unit == 16 ? 16 : 4;
  move(a->to + a->to_origin * unit, a->from + a->from_origin * unit, least(a->count, packet->grid_size_x) * unit);
}

static void fill_2d(const dispatch *packet) {
  const struct { char *to[4], *pattern; uint32_t pattern_units; uint64_t origin, width, height, pitch; } *a = packet->kernarg_address;
  size_t unit;
  char *to = widest(a->to, 4, &unit);
  for (uint64_t y = 0; to && y < least(a->height, packet->grid_size_y); y++)
    repeat(to + (a->origin + y * a->pitch) * unit, a->pattern, a->pattern_units * unit, least(a->width, packet->grid_size_x), unit);
}

static void copy_box_in(const dispatch *packet, bool words) {
  /* These are vectors of four, and aligned as such. */
  struct side { _Alignas(32) uint64_t pitch; uint64_t slice, origin; };
  struct { char *from, *to; struct side from_side, to_side; uint64_t width, height, depth, unit; } a;
  memcpy(&a, packet->kernarg_address, sizeof a);
  size_t unit = !words ? 1 : a.unit == 16 ? 16 : 4;
  for (uint64_t z = 0; z < least(a.depth, packet->grid_size_z); z++)
    for (uint64_t y = 0; y < least(a.height, packet->grid_size_y); y++)
      move(a.to + (a.to_side.origin + z * a.to_side.slice + y * a.to_side.pitch) * unit,
           a.from + (a.from_side.origin + z * a.from_side.slice + y * a.from_side.pitch) * unit,
           least(a.width, packet->grid_size_x) * unit);
}

static void copy_box(const dispatch *packet) { copy_box_in(packet, false); }
static void copy_box_aligned(const dispatch *packet) { copy_box_in(packet, true); }

/* Kernels for the CPU allocate from the C library's heap. */
static void prepare_heap(const dispatch *packet) {}

void blit_run(int on_card, const char *name, const dispatch *packet) {
  static const struct {
    const char *name;
    void (*run)(const dispatch *);
  } BLITS[] = {{"__amd_rocclr_copyBuffer", copy},
               {"__amd_rocclr_copyBufferAligned", copy_aligned},
               {"__amd_rocclr_copyBufferRect", copy_box},
               {"__amd_rocclr_copyBufferRectAligned", copy_box_aligned},
               {"__amd_rocclr_fillBufferAligned", fill},
               {"__amd_rocclr_fillBufferAligned2D", fill_2d},
               {"__amd_rocclr_initHeap", prepare_heap}};
  card = on_card;
  for (size_t i = 0; i < sizeof BLITS / sizeof *BLITS; i++)
    if (!strcmp(name, BLITS[i].name)) return BLITS[i].run(packet);
  undefined("the HSA double has no source for the kernel %s", name);
}
