/* The system and its agents. The answers are those that the HIP runtime asks for. */
#include <stdio.h>

#include "soft.h"

static const struct card {
  const char *name, *isa;
  unsigned wavefront;
} CARD[CARDS] = {{"gfx90a", "amdgcn-amd-amdhsa--gfx90a:sramecc+:xnack-", 64},
                 {"gfx1031", "amdgcn-amd-amdhsa--gfx1031", 32}};
static const char *const UUIDS[CARDS] = {"GPU-5d0b1e0000000a01", "GPU-5d0b1e0000000b02"};

const char *card_isa(int card) { return CARD[card].isa; }

hsa_status_t hsa_init(void) { return HSA_STATUS_SUCCESS; }
hsa_status_t hsa_shut_down(void) { return HSA_STATUS_SUCCESS; }

hsa_status_t hsa_status_string(hsa_status_t status, const char **text) {
  return *text = format("HSA status %#x", status), HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_system_get_info(hsa_system_info_t which, void *value) {
  switch ((int)which) {
    case HSA_SYSTEM_INFO_TIMESTAMP: ANSWER(uint64_t, now());
    case HSA_SYSTEM_INFO_TIMESTAMP_FREQUENCY: ANSWER(uint64_t, 1000000000);
    case HSA_AMD_SYSTEM_INFO_SVM_SUPPORTED: ANSWER(bool, true);
#if ROCM >= 61
    case HSA_AMD_SYSTEM_INFO_VIRTUAL_MEM_API_SUPPORTED:
#endif
    case HSA_AMD_SYSTEM_INFO_SVM_ACCESSIBLE_BY_DEFAULT: ANSWER(bool, false);
    default: REFUSE;
  }
}

hsa_status_t hsa_iterate_agents(hsa_status_t (*visit)(hsa_agent_t, void *), void *data) {
  struct visible visible = narrow(ALL_CARDS, getenv("ROCR_VISIBLE_DEVICES"), UUIDS);
  hsa_status_t status = visit(agent_of(CPU), data);
  for (int i = 0; !status && i < visible.count; i++) status = visit(agent_of(visible.card[i]), data);
  return status;
}

static hsa_status_t answer_bytes(void *value, const void *bytes, size_t size) {
  return memcpy(value, bytes, size), HSA_STATUS_SUCCESS;
}
#define ANSWER_ARRAY(type, ...) return answer_bytes(value, (type){__VA_ARGS__}, sizeof(type))
#define ANSWER_TEXT(text) return answer_bytes(value, text, strlen(text) + 1)

hsa_status_t hsa_agent_get_info(hsa_agent_t agent, hsa_agent_info_t which, void *value) {
  static uint32_t flush_registers[2];
  int card = card_of(agent);
  if (which == HSA_AGENT_INFO_DEVICE) ANSWER(hsa_device_type_t, card == CPU ? HSA_DEVICE_TYPE_CPU : HSA_DEVICE_TYPE_GPU);
  if (card == CPU) REFUSE;
  switch ((int)which) {
    case HSA_AGENT_INFO_NAME: ANSWER_TEXT(CARD[card].name);
    case HSA_AMD_AGENT_INFO_PRODUCT_NAME: ANSWER_TEXT("HSA test double");
    case HSA_AMD_AGENT_INFO_UUID: ANSWER_TEXT(UUIDS[card]);
    case HSA_AMD_AGENT_INFO_BDFID: ANSWER(uint32_t, (0xc1 + card) << 8);
    case HSA_AMD_AGENT_INFO_DRIVER_NODE_ID: ANSWER(uint32_t, card + 1);
    case HSA_AGENT_INFO_PROFILE: ANSWER(hsa_profile_t, HSA_PROFILE_BASE);
    case HSA_AGENT_INFO_VERSION_MAJOR:
    case HSA_AGENT_INFO_VERSION_MINOR: ANSWER(uint16_t, 1);
    /* It has no images. */
    case HSA_AGENT_INFO_EXTENSIONS: ANSWER_ARRAY(uint8_t[128], 0);
    case HSA_AGENT_INFO_WAVEFRONT_SIZE: ANSWER(uint32_t, CARD[card].wavefront);
    case HSA_AGENT_INFO_WORKGROUP_MAX_SIZE: ANSWER(uint32_t, MAX_GROUP_SIZE);
    case HSA_AGENT_INFO_WORKGROUP_MAX_DIM: ANSWER_ARRAY(uint16_t[3], MAX_GROUP_SIZE, MAX_GROUP_SIZE, MAX_GROUP_SIZE);
    case HSA_AGENT_INFO_QUEUE_MAX_SIZE: ANSWER(uint32_t, 1 << 17);
    case HSA_AGENT_INFO_CACHE_SIZE: ANSWER_ARRAY(uint32_t[4], 16 << 10, 4 << 20);
    case HSA_AMD_AGENT_INFO_CACHELINE_SIZE:
    case HSA_AMD_AGENT_INFO_MEMORY_WIDTH: ANSWER(uint32_t, 64);
    case HSA_AMD_AGENT_INFO_COMPUTE_UNIT_COUNT:
    case HSA_AMD_AGENT_INFO_COOPERATIVE_COMPUTE_UNIT_COUNT:
    case HSA_AMD_AGENT_INFO_NUM_SIMDS_PER_CU: ANSWER(uint32_t, 4);
    case HSA_AMD_AGENT_INFO_MAX_WAVES_PER_CU: ANSWER(uint32_t, 32);
    case HSA_AMD_AGENT_INFO_NUM_SDMA_ENG: ANSWER(uint32_t, 2);
    case HSA_AMD_AGENT_INFO_MAX_CLOCK_FREQUENCY:
    case HSA_AMD_AGENT_INFO_MEMORY_MAX_FREQUENCY: ANSWER(uint32_t, 1000);
    case HSA_AMD_AGENT_INFO_TIMESTAMP_FREQUENCY: ANSWER(uint64_t, 25000000);
    case HSA_AMD_AGENT_INFO_MEMORY_AVAIL: ANSWER(uint64_t, MEMORY_PER_CARD);
    case HSA_AMD_AGENT_INFO_CHIP_ID:
    case HSA_AMD_AGENT_INFO_ASIC_REVISION:
    case HSA_AMD_AGENT_INFO_DOMAIN: ANSWER(uint32_t, 0);
    case HSA_AMD_AGENT_INFO_COOPERATIVE_QUEUES:
    case HSA_AMD_AGENT_INFO_SVM_DIRECT_HOST_ACCESS: ANSWER(bool, false);
    case HSA_AMD_AGENT_INFO_HDP_FLUSH: ANSWER(hsa_amd_hdp_flush_t, (hsa_amd_hdp_flush_t){flush_registers, flush_registers + 1});
#if ROCM >= 62
    case HSA_AMD_AGENT_INFO_MEMORY_PROPERTIES: ANSWER_ARRAY(uint8_t[8], 0);
#endif
    default: REFUSE;
  }
}

hsa_status_t hsa_agent_iterate_isas(hsa_agent_t agent, hsa_status_t (*visit)(hsa_isa_t, void *), void *data) {
  return visit((hsa_isa_t){(uintptr_t)card_isa(card_of(agent))}, data);
}

hsa_status_t hsa_isa_get_info_alt(hsa_isa_t isa, hsa_isa_info_t which, void *value) {
  const char *name = (const char *)isa.handle;
  switch (which) {
    case HSA_ISA_INFO_NAME_LENGTH: ANSWER(uint32_t, strlen(name) + 1);
    case HSA_ISA_INFO_NAME: ANSWER_TEXT(name);
    default: REFUSE;
  }
}
