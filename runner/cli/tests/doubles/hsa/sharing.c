/* Memory for other processes. A block moves into a file, and the handle names that file's descriptor. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "soft.h"

static bool map(void *base, size_t size, int file) {
  return mmap(base, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file, 0) != MAP_FAILED;
}

hsa_status_t hsa_amd_ipc_memory_create(void *pointer, size_t size, hsa_amd_ipc_memory_t *handle) {
  hsa_amd_pointer_info_t block;
  hsa_amd_pointer_info(pointer, &block, NULL, NULL, NULL);
  if (block.type != HSA_EXT_POINTER_TYPE_HSA || block.agentBaseAddress != pointer || size > block.sizeInBytes) REFUSE;
  int file = syscall(SYS_memfd_create, "block", 0);
  if (write(file, pointer, block.sizeInBytes) < 0 || !map(pointer, block.sizeInBytes, file)) return HSA_STATUS_ERROR_OUT_OF_RESOURCES;
  *handle = (hsa_amd_ipc_memory_t){{getpid(), file, card_of(block.agentOwner)}};
  return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_amd_ipc_memory_attach(const hsa_amd_ipc_memory_t *handle, size_t size, uint32_t count, const hsa_agent_t *agents,
                                       void **pointer) {
  char path[64];
  snprintf(path, sizeof path, "/proc/%u/fd/%u", handle->handle[0], handle->handle[1]);
  int file = open(path, O_RDWR);
  if (file < 0 || lseek(file, 0, SEEK_END) < (off_t)size) REFUSE;
  bool mapped = !hsa_amd_memory_pool_allocate(memory_pool_of(handle->handle[2]), size, 0, pointer) && map(*pointer, size, file);
  close(file);
  return mapped ? HSA_STATUS_SUCCESS : HSA_STATUS_ERROR_OUT_OF_RESOURCES;
}

hsa_status_t hsa_amd_ipc_memory_detach(void *pointer) { return hsa_amd_memory_pool_free(pointer); }
