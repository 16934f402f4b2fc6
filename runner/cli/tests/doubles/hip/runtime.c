/* libamdhip64 with two GPUs of different architectures. It behaves as the ROCm whose headers it is
 * compiled against: 5 or 7. The real runtimes of ROCm 6 run on ../hsa. */
#include <hip/hip_runtime_api.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../streams/streams.h"

static const char *const UUIDS[CARDS] = {"GPU-5d0b1e0000000a01", "GPU-5d0b1e0000000b02"};
static const char *const TARGETS[CARDS] = {"gfx90a:sramecc+:xnack-", "gfx1031"};

static struct owner owners[CARDS] = {{{CONTEXT}, 0}, {{CONTEXT}, 1}};
static _Thread_local struct owner *current = owners;

static const hipError_t CODES[RESULTS] = {
    [INVALID_VALUE] = hipErrorInvalidValue, [INVALID_HANDLE] = hipErrorInvalidHandle,
    [INVALID_PITCH] = hipErrorInvalidPitchValue, [NOT_READY] = hipErrorNotReady,
    [NOT_FOUND] = hipErrorNotFound, [OUT_OF_MEMORY] = hipErrorOutOfMemory};

#define KNOWN(device) \
  if ((device) < 0 || (device) >= CARDS) return hipErrorInvalidDevice

hipError_t hipGetDeviceCount(int *count) { return *count = CARDS, hipSuccess; }

hipError_t hipSetDevice(int device) {
  KNOWN(device);
  /* For the test that a caller who leaves this call out is found out. */
  if (!getenv("DOUBLE_KEEPS_CURRENT_DEVICE")) current = &owners[device];
  return hipSuccess;
}

hipError_t hipDriverGetVersion(int *version) { return *version = HIP_VERSION, hipSuccess; }
hipError_t hipRuntimeGetVersion(int *version) { return *version = HIP_VERSION, hipSuccess; }

hipError_t hipGetDeviceProperties(hipDeviceProp_t *properties, int device) {
  KNOWN(device);
  *properties = (hipDeviceProp_t){.name = "HIP test double"};
  strcpy(properties->gcnArchName, TARGETS[device]);
  return hipSuccess;
}

/* From ROCm 5.7 a grid has few groups in y and z. */
enum { MAX_GROUPS_Y_Z = HIP_VERSION >= 50700000 ? 65536 : INT32_MAX };

static int attribute(hipDeviceAttribute_t which, int card) {
  switch (which) {
    case hipDeviceAttributeMaxThreadsPerBlock:
    case hipDeviceAttributeMaxBlockDimX:
    case hipDeviceAttributeMaxBlockDimY:
    case hipDeviceAttributeMaxBlockDimZ: return MAX_GROUP_SIZE;
    case hipDeviceAttributeMaxGridDimX: return INT32_MAX;
    case hipDeviceAttributeMaxGridDimY:
    case hipDeviceAttributeMaxGridDimZ: return MAX_GROUPS_Y_Z;
    case hipDeviceAttributeMaxPitch: return MAX_PITCH;
    case hipDeviceAttributeMultiprocessorCount: return 2;
    case hipDeviceAttributeMaxSharedMemoryPerBlock: return 65536;
    case hipDeviceAttributeWarpSize: return card ? 32 : 64;
    case hipDeviceAttributeHostNativeAtomicSupported: return HIP_VERSION_MAJOR >= 6 ? 1 : -1;
    case hipDeviceAttributeCanMapHostMemory:
    case hipDeviceAttributeManagedMemory:
    case hipDeviceAttributeConcurrentManagedAccess: return 1;
    case hipDeviceAttributePageableMemoryAccess:
    case hipDeviceAttributeImageSupport: return 0;
    default: return -1;
  }
}

hipError_t hipDeviceGetAttribute(int *value, hipDeviceAttribute_t which, int device) {
  KNOWN(device);
  return (*value = attribute(which, device)) < 0 ? hipErrorInvalidValue : hipSuccess;
}

hipError_t hipDeviceGetUuid(hipUUID *uuid, hipDevice_t device) {
  KNOWN(device);
  memcpy(uuid->bytes, UUIDS[device] + strlen("GPU-"), sizeof uuid->bytes);
  return hipSuccess;
}

hipError_t hipDeviceGetPCIBusId(char *text, int room, int device) {
  KNOWN(device);
  return snprintf(text, room, "0000:%02x:00.0", 0xc1 + device) < room ? hipSuccess : hipErrorInvalidValue;
}

hipError_t hipDeviceTotalMem(size_t *bytes, hipDevice_t device) {
  KNOWN(device);
  return *bytes = MEMORY_PER_CARD, hipSuccess;
}

hipError_t hipDeviceCanAccessPeer(int *can, int device, int peer) {
  KNOWN(device);
  KNOWN(peer);
  return *can = device != peer, hipSuccess;
}

hipError_t hipDeviceEnablePeerAccess(int peer, unsigned flags) {
  KNOWN(peer);
  if (flags) return hipErrorInvalidValue;
  if (current == &owners[peer]) return hipErrorInvalidDevice;
  return peer_enable(current, &owners[peer]) ? hipSuccess : hipErrorPeerAccessAlreadyEnabled;
}

hipError_t hipStreamCreateWithFlags(hipStream_t *stream, unsigned flags) {
  if (flags > hipStreamNonBlocking) return hipErrorInvalidValue;
  return *stream = stream_create(current), hipSuccess;
}

hipError_t hipStreamDestroy(hipStream_t stream) { return CODES[stream_destroy(stream)]; }
hipError_t hipStreamSynchronize(hipStream_t stream) { return CODES[stream_synchronize(stream)]; }
hipError_t hipStreamQuery(hipStream_t stream) { return CODES[stream_query(stream)]; }

hipError_t hipStreamWaitEvent(hipStream_t stream, hipEvent_t event, unsigned flags) {
  return flags ? hipErrorInvalidValue : CODES[stream_wait_event(stream, event)];
}

hipError_t hipEventCreateWithFlags(hipEvent_t *event, unsigned flags) {
  return *event = event_create(current, !(flags & hipEventDisableTiming)), hipSuccess;
}

hipError_t hipEventDestroy(hipEvent_t event) { return CODES[event_destroy(event)]; }
hipError_t hipEventRecord(hipEvent_t event, hipStream_t stream) { return CODES[event_record(event, stream)]; }
hipError_t hipEventSynchronize(hipEvent_t event) { return CODES[event_synchronize(event)]; }
hipError_t hipEventQuery(hipEvent_t event) { return CODES[event_query(event)]; }

hipError_t hipEventElapsedTime(float *milliseconds, hipEvent_t start, hipEvent_t end) {
  return CODES[event_elapsed(milliseconds, start, end)];
}

hipError_t hipMalloc(void **pointer, size_t size) { return CODES[stream_allocate(current, DEVICE_MEMORY, size, pointer)]; }

hipError_t hipHostMalloc(void **pointer, size_t size, unsigned flags) {
  if (flags & hipHostMallocCoherent && flags & hipHostMallocNonCoherent) return hipErrorInvalidValue;
  return CODES[stream_allocate(current, HOST_MEMORY, size, pointer)];
}

hipError_t hipMallocManaged(void **pointer, size_t size, unsigned flags) {
  if (flags != hipMemAttachGlobal && flags != hipMemAttachHost) return hipErrorInvalidValue;
  return CODES[stream_allocate(current, SHARED_MEMORY, size, pointer)];
}

hipError_t hipFree(void *pointer) { return CODES[stream_free(pointer, false)]; }
hipError_t hipHostFree(void *pointer) { return CODES[stream_free(pointer, true)]; }

hipError_t hipPointerGetAttributes(hipPointerAttribute_t *attributes, const void *pointer) {
  struct allocation *allocation = memory_find(pointer);
  bool managed = allocation && allocation->kind == SHARED_MEMORY;
  hipMemoryType type = allocation && allocation->kind == DEVICE_MEMORY ? hipMemoryTypeDevice : hipMemoryTypeHost;
#if HIP_VERSION_MAJOR >= 6
  type = !allocation ? hipMemoryTypeUnregistered : managed ? hipMemoryTypeManaged : type;
#else
  if (!allocation) return hipErrorInvalidValue;
#endif
  *attributes = (hipPointerAttribute_t){type, allocation ? allocation->device : hipInvalidDeviceId, .isManaged = managed};
  return hipSuccess;
}

hipError_t hipMemGetAddressRange(hipDeviceptr_t *base, size_t *size, hipDeviceptr_t pointer) {
  struct allocation *allocation = memory_find(pointer);
  if (!allocation) return hipErrorNotFound;
  return *base = allocation->base, *size = allocation->size, hipSuccess;
}

hipError_t hipMemcpy2DAsync(void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t width, size_t height,
                            hipMemcpyKind kind, hipStream_t stream) {
  if (kind != hipMemcpyDefault) return hipErrorInvalidMemcpyDirection;
  return CODES[stream_copy(stream, (struct rows){to, to_pitch, width, height}, (struct rows){(char *)from, from_pitch, width, height})];
}

hipError_t hipMemcpyAsync(void *to, const void *from, size_t size, hipMemcpyKind kind, hipStream_t stream) {
  return hipMemcpy2DAsync(to, size, from, size, size, 1, kind, stream);
}

#define MEMSET(name, type)                                                                      \
  hipError_t name(hipDeviceptr_t to, type value, size_t count, hipStream_t stream) {            \
    return CODES[stream_fill(stream, ONE_ROW(to, count * sizeof value), &value, sizeof value)]; \
  }
MEMSET(hipMemsetD8Async, unsigned char)
MEMSET(hipMemsetD16Async, unsigned short)
MEMSET(hipMemsetD32Async, int)

hipError_t hipMemset2DAsync(void *to, size_t pitch, int value, size_t width, size_t height, hipStream_t stream) {
  return CODES[stream_fill(stream, (struct rows){to, pitch, width, height}, &(char){value}, 1)];
}

/* A code object of this double is its target, a line break, and the name of its source file. */
hipError_t hipModuleLoadData(hipModule_t *module, const void *image) {
  const char *start = format("%s\n", TARGETS[current->device]);
  if (strncmp(image, start, strlen(start))) return hipErrorNoBinaryForGpu;
  return *module = module_load(current, (const char *)image + strlen(start)), hipSuccess;
}

hipError_t hipModuleUnload(hipModule_t module) { return CODES[module_unload(module)]; }

hipError_t hipModuleGetFunction(hipFunction_t *function, hipModule_t module, const char *name) {
  return CODES[module_function((void **)function, module, name)];
}

hipError_t hipModuleLaunchKernel(hipFunction_t function, unsigned x, unsigned y, unsigned z, unsigned width, unsigned height,
                                 unsigned depth, unsigned shared_bytes, hipStream_t stream, void **arguments, void **extra) {
  if (stream_owner(stream) != current) return hipErrorInvalidDevice;
  if (x > INT32_MAX || y > MAX_GROUPS_Y_Z || z > MAX_GROUPS_Y_Z || extra) return hipErrorInvalidValue;
  if ((uint64_t)x * width > UINT32_MAX || (uint64_t)y * height > UINT32_MAX || (uint64_t)z * depth > UINT32_MAX)
    return hipErrorInvalidConfiguration;
  return CODES[stream_launch(stream, function, (unsigned[]){x, y, z}, (unsigned[]){width, height, depth}, arguments)];
}
