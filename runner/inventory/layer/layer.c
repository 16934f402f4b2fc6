// A layer for the OpenCL loader that hides all devices but those of HARNESS_OPENCL_DEVICES, in
// that order. The variable lists indices, which count the devices of all platforms in a row.
//
// It declares what it needs of OpenCL itself, so that building harness takes no OpenCL header.

#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define EXPORT __attribute__((visibility("default")))

typedef void *Handle;
typedef void (*Function)(void);

enum {
  SUCCESS = 0,
  DEVICE_NOT_FOUND = -1,
  INVALID_VALUE = -30,
  PLATFORM_NOT_FOUND = -1001,
  TYPE_DEFAULT = 1,
  CONTEXT_PLATFORM = 0x1084,
  LAYER_API_VERSION = 0x4240,
  LAYER_NAME = 0x4241,
  // The most platforms, devices of a platform, and entries of the dispatch table.
  MOST = 512,
};
static const uint64_t TYPE_ALL = 0xFFFFFFFF;

// The beginning of the loader's table of functions.
typedef union {
  struct {
    int32_t (*get_platforms)(uint32_t room, Handle *platforms, uint32_t *count);
    Function get_platform_info;
    int32_t (*get_devices)(Handle platform, uint64_t type, uint32_t room, Handle *devices,
                           uint32_t *count);
    Function get_device_info;
    Handle (*create_context)(const intptr_t *properties, uint32_t count, const Handle *devices,
                             Function notify, void *data, int32_t *error);
    Handle (*create_context_from_type)(const intptr_t *properties, uint64_t type, Function notify,
                                       void *data, int32_t *error);
  };
  Function entries[MOST];
} Dispatch;

static Dispatch next, ours;

// The devices that stay visible, and their platform.
static Handle platform, shown[MOST];
static uint32_t shown_count;
static pthread_once_t chosen = PTHREAD_ONCE_INIT;

static uint32_t at_most(uint32_t count, uint32_t limit) { return count < limit ? count : limit; }

// A platform's devices of one type, as the driver lists them.
static int32_t list(Handle of, uint64_t type, Handle *devices, uint32_t *count) {
  int32_t status = next.get_devices(of, type, MOST, devices, count);
  *count = status == SUCCESS ? at_most(*count, MOST) : 0;
  return status;
}

static void show(unsigned long index) {
  Handle platforms[MOST], devices[MOST];
  uint32_t platform_count = 0, count;
  if (next.get_platforms(MOST, platforms, &platform_count) != SUCCESS) return;
  for (uint32_t at = 0; at < at_most(platform_count, MOST); at++, index -= count) {
    list(platforms[at], TYPE_ALL, devices, &count);
    if (index < count) {
      platform = platforms[at];
      shown[shown_count++] = devices[index];
      return;
    }
  }
}

// The loader may not be called while it sets up its layers, so this waits for the first use.
static void choose(void) {
  const char *text = getenv("HARNESS_OPENCL_DEVICES");
  for (char *end; text && shown_count < MOST; text = *end == ',' ? end + 1 : NULL) {
    unsigned long index = strtoul(text, &end, 10);
    if (end > text) show(index);
  }
}

static int32_t answer(const Handle *all, uint32_t length, uint32_t room, Handle *out,
                      uint32_t *count) {
  if (out) memcpy(out, all, at_most(length, room) * sizeof *out);
  if (count) *count = length;
  return SUCCESS;
}

// Invalid arguments go on to the driver, so that a test of its errors still tests it.
static int is_invalid(uint32_t room, Handle *out, uint32_t *count) { return out ? !room : !count; }

static int32_t get_platforms(uint32_t room, Handle *platforms, uint32_t *count) {
  if (is_invalid(room, platforms, count)) return next.get_platforms(room, platforms, count);
  pthread_once(&chosen, choose);
  answer(&platform, platform != NULL, room, platforms, count);
  return platform ? SUCCESS : PLATFORM_NOT_FOUND;
}

static int32_t get_devices(Handle of, uint64_t type, uint32_t room, Handle *devices,
                           uint32_t *count) {
  if (is_invalid(room, devices, count)) return next.get_devices(of, type, room, devices, count);
  pthread_once(&chosen, choose);
  if (!of) of = platform;
  Handle all[MOST], kept[MOST];
  uint32_t all_count, kept_count = 0;
  int32_t status = list(of, type, all, &all_count);
  if (status != SUCCESS && status != DEVICE_NOT_FOUND) return status;
  for (uint32_t at = 0; at < shown_count && of == platform; at++) {
    // The first visible device is the default one, whichever the driver would take.
    int fits = at == 0 && (type & TYPE_DEFAULT);
    for (uint32_t other = 0; other < all_count && type != TYPE_DEFAULT; other++)
      fits |= all[other] == shown[at];
    if (fits) kept[kept_count++] = shown[at];
  }
  answer(kept, kept_count, room, devices, count);
  return kept_count ? SUCCESS : DEVICE_NOT_FOUND;
}

static Handle create_context_from_type(const intptr_t *properties, uint64_t type, Function notify,
                                       void *data, int32_t *error) {
  Handle of = NULL, devices[MOST];
  for (const intptr_t *property = properties; property && *property; property += 2)
    if (*property == CONTEXT_PLATFORM) of = (Handle)property[1];
  uint32_t count;
  int32_t status = get_devices(of, type, MOST, devices, &count);
  if (status == SUCCESS) return next.create_context(properties, count, devices, notify, data, error);
  if (status != DEVICE_NOT_FOUND)
    return next.create_context_from_type(properties, type, notify, data, error);
  if (error) *error = status;
  return NULL;
}

EXPORT int32_t clGetLayerInfo(uint32_t name, size_t room, void *value, size_t *size) {
  static const uint32_t version = 100;
  static const char title[] = "harness: only the test's devices";
  if (name != LAYER_API_VERSION && name != LAYER_NAME) return INVALID_VALUE;
  size_t length = name == LAYER_NAME ? sizeof title : sizeof version;
  if (value && room < length) return INVALID_VALUE;
  if (value) memcpy(value, name == LAYER_NAME ? (const void *)title : &version, length);
  if (size) *size = length;
  return SUCCESS;
}

EXPORT int32_t clInitLayer(uint32_t length, const Function *target, uint32_t *own_length,
                           const Function **own) {
  if (!target || !own_length || !own || length < 6) return INVALID_VALUE;
  *own_length = at_most(length, MOST);
  memcpy(next.entries, target, *own_length * sizeof *target);
  ours = next;
  ours.get_platforms = get_platforms;
  ours.get_devices = get_devices;
  ours.create_context_from_type = create_context_from_type;
  *own = ours.entries;
  return SUCCESS;
}

// Newer loaders look for this name alone.
EXPORT int32_t clInitLayerWithProperties(uint32_t length, const Function *target,
                                         uint32_t *own_length, const Function **own,
                                         const void *properties) {
  (void)properties;
  return clInitLayer(length, target, own_length, own);
}
