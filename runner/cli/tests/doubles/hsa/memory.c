/* Memory pools, and who may use what is allocated from them. */
#include <sys/mman.h>

#include "soft.h"

enum { PAGE = 4096, LOCAL_MEMORY = 64 << 10 };

/* Each agent has these three. The second is for kernels' arguments on the CPU, and local memory on a GPU. */
enum pool_kind { FINE, SPECIAL, COARSE, POOL_KINDS };

static int owner_of(hsa_amd_memory_pool_t pool) { return card_of((hsa_agent_t){pool.handle / POOL_KINDS}); }
static enum pool_kind kind_of(hsa_amd_memory_pool_t pool) { return pool.handle % POOL_KINDS; }

hsa_amd_memory_pool_t memory_pool_of(int card) { return (hsa_amd_memory_pool_t){agent_of(card).handle * POOL_KINDS + COARSE}; }

hsa_status_t hsa_amd_agent_iterate_memory_pools(hsa_agent_t agent, hsa_status_t (*visit)(hsa_amd_memory_pool_t, void *), void *data) {
  hsa_status_t status = HSA_STATUS_SUCCESS;
  for (int kind = 0; !status && kind < POOL_KINDS; kind++) status = visit((hsa_amd_memory_pool_t){agent.handle * POOL_KINDS + kind}, data);
  return status;
}

hsa_status_t hsa_amd_memory_pool_get_info(hsa_amd_memory_pool_t pool, hsa_amd_memory_pool_info_t which, void *value) {
  static const uint32_t FLAGS[POOL_KINDS] = {
      [FINE] = HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_FINE_GRAINED,
      [SPECIAL] = HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_FINE_GRAINED | HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_KERNARG_INIT,
      [COARSE] = HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_COARSE_GRAINED};
  bool local = owner_of(pool) != CPU && kind_of(pool) == SPECIAL;
  switch (which) {
    case HSA_AMD_MEMORY_POOL_INFO_SEGMENT: ANSWER(hsa_amd_segment_t, local ? HSA_AMD_SEGMENT_GROUP : HSA_AMD_SEGMENT_GLOBAL);
    case HSA_AMD_MEMORY_POOL_INFO_GLOBAL_FLAGS: ANSWER(uint32_t, FLAGS[kind_of(pool)]);
    case HSA_AMD_MEMORY_POOL_INFO_SIZE: ANSWER(size_t, local ? LOCAL_MEMORY : MEMORY_PER_CARD);
    case HSA_AMD_MEMORY_POOL_INFO_RUNTIME_ALLOC_GRANULE: ANSWER(size_t, PAGE);
    default: REFUSE;
  }
}

/* The CPU cannot map the memory of a GPU, as on a card without a large BAR. */
static hsa_amd_memory_pool_access_t access_to(int owner, int user) {
  if (user == owner) return HSA_AMD_MEMORY_POOL_ACCESS_ALLOWED_BY_DEFAULT;
  bool possible = owner == CPU || (user != CPU && !getenv("DOUBLE_NO_PEER_ACCESS"));
  return possible ? HSA_AMD_MEMORY_POOL_ACCESS_DISALLOWED_BY_DEFAULT : HSA_AMD_MEMORY_POOL_ACCESS_NEVER_ALLOWED;
}

hsa_status_t hsa_amd_agent_memory_pool_get_info(hsa_agent_t agent, hsa_amd_memory_pool_t pool,
                                                hsa_amd_agent_memory_pool_info_t which, void *value) {
  const hsa_amd_memory_pool_link_info_t pcie = {
      .link_type = HSA_AMD_LINK_INFO_TYPE_PCIE, .atomic_support_32bit = true, .atomic_support_64bit = true, .numa_distance = 20};
  hsa_amd_memory_pool_access_t access = access_to(owner_of(pool), card_of(agent));
  switch (which) {
    case HSA_AMD_AGENT_MEMORY_POOL_INFO_ACCESS: ANSWER(hsa_amd_memory_pool_access_t, access);
    case HSA_AMD_AGENT_MEMORY_POOL_INFO_NUM_LINK_HOPS: ANSWER(uint32_t, access == HSA_AMD_MEMORY_POOL_ACCESS_DISALLOWED_BY_DEFAULT);
    case HSA_AMD_AGENT_MEMORY_POOL_INFO_LINK_INFO: ANSWER(hsa_amd_memory_pool_link_info_t, pcie);
    default: REFUSE;
  }
}

static struct block {
  char *base;
  size_t size;
  int owner;
  bool allowed[CARDS];
  struct block *next;
} *blocks;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* The link to the block that holds `pointer`, or the null one at the end. The caller has the lock. */
static struct block **link_to(const void *pointer) {
  struct block **link = &blocks;
  while (*link && (uintptr_t)pointer - (uintptr_t)(*link)->base >= (*link)->size) link = &(*link)->next;
  return link;
}

static struct block *block_of(const void *pointer) {
  pthread_mutex_lock(&lock);
  struct block *block = *link_to(pointer);
  pthread_mutex_unlock(&lock);
  return block;
}

/* A page that cannot be touched follows each block, so that running off its end faults as on a GPU. */
hsa_status_t hsa_amd_memory_pool_allocate(hsa_amd_memory_pool_t pool, size_t size, uint32_t flags, void **pointer) {
  if (!size) REFUSE;
  if (size > MEMORY_PER_CARD) return HSA_STATUS_ERROR_INVALID_ALLOCATION;
  size = (size + PAGE - 1) / PAGE * PAGE;
  char *base = mmap(NULL, size + PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (base == MAP_FAILED || mprotect(base, size, PROT_READ | PROT_WRITE)) return HSA_STATUS_ERROR_OUT_OF_RESOURCES;
  struct block *block = malloc(sizeof *block);
  pthread_mutex_lock(&lock);
  *block = (struct block){base, size, owner_of(pool), .next = blocks};
  blocks = block;
  pthread_mutex_unlock(&lock);
  return *pointer = base, HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_amd_memory_pool_free(void *pointer) {
  pthread_mutex_lock(&lock);
  struct block **link = link_to(pointer), *block = *link && (*link)->base == pointer ? *link : NULL;
  if (block) *link = block->next;
  pthread_mutex_unlock(&lock);
  if (!block) return pointer ? HSA_STATUS_ERROR_INVALID_ALLOCATION : HSA_STATUS_SUCCESS;
  munmap(block->base, block->size + PAGE);
  free(block);
  return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_amd_agents_allow_access(uint32_t count, const hsa_agent_t *agents, const uint32_t *flags, const void *pointer) {
  struct block *block = block_of(pointer);
  if (!count || !agents || !pointer) REFUSE;
  for (uint32_t i = 0; block && i < count; i++) {
    int user = card_of(agents[i]);
    if (access_to(block->owner, user) == HSA_AMD_MEMORY_POOL_ACCESS_NEVER_ALLOWED) return HSA_STATUS_ERROR_OUT_OF_RESOURCES;
    if (user != CPU) block->allowed[user] = true;
  }
  return HSA_STATUS_SUCCESS;
}

void memory_reach(int card, const void *pointer, const char *user) {
  struct block *block = block_of(pointer);
  if (block && block->owner != CPU && block->owner != card && !block->allowed[card])
    undefined("%s on GPU %d uses memory of GPU %d without access to it", user, card, block->owner);
}

void memory_require_near(const void *pointer) {
  struct block *block = block_of(pointer);
  if (block && block->owner == CPU) undefined("an atomic that PCIe does not carry is used on the host's memory");
}

hsa_status_t hsa_amd_pointer_info(const void *pointer, hsa_amd_pointer_info_t *info, void *(*allocate)(size_t), uint32_t *count,
                                  hsa_agent_t **agents) {
  struct block *block = block_of(pointer);
  if (!pointer || !info) REFUSE;
  info->type = block ? HSA_EXT_POINTER_TYPE_HSA : HSA_EXT_POINTER_TYPE_UNKNOWN;
  if (block) {
    info->agentBaseAddress = info->hostBaseAddress = block->base;
    info->sizeInBytes = block->size;
    info->agentOwner = agent_of(block->owner);
  }
  return HSA_STATUS_SUCCESS;
}

/* The GPUs are threads, so they reach all of the host's memory at its own address. Pinning it and
 * saying where it should live change nothing. */

hsa_status_t hsa_amd_memory_lock_to_pool(void *pointer, size_t size, hsa_agent_t *agents, int count, hsa_amd_memory_pool_t pool,
                                         uint32_t flags, void **for_agents) {
  if (!pointer || !size) REFUSE;
  return *for_agents = pointer, HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_amd_memory_unlock(void *pointer) { return HSA_STATUS_SUCCESS; }
hsa_status_t hsa_memory_register(void *pointer, size_t size) { return HSA_STATUS_SUCCESS; }
hsa_status_t hsa_memory_deregister(void *pointer, size_t size) { return HSA_STATUS_SUCCESS; }
hsa_status_t hsa_amd_coherency_set_type(hsa_agent_t agent, hsa_amd_coherency_type_t type) { return HSA_STATUS_SUCCESS; }

hsa_status_t hsa_amd_svm_attributes_set(void *pointer, size_t size, hsa_amd_svm_attribute_pair_t *attributes, size_t count) {
  return HSA_STATUS_SUCCESS;
}
