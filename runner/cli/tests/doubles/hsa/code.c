/* Code objects and their kernels.
 *
 * A code object holds real GPU instructions, which nothing here can run. So the runtime's own kernels
 * are known by name (blits.c), and any other runs from the source that hiprtc was given
 * (hiprtc_tap.c), compiled for the CPU. Its arguments and grid are read from the runtime's packet. */
#include "soft.h"

struct executable {
  /* The copy of a code object's source, or NULL. */
  char *source;
};

struct kernel {
  char *source, *name;
  /* Empty until its first launch. */
  struct launch launch;
};

hsa_status_t hsa_code_object_reader_create_from_memory(const void *code, size_t size, hsa_code_object_reader_t *reader) {
  if (!code || !size) REFUSE;
  struct rows *bytes = malloc(sizeof *bytes);
  *bytes = ONE_ROW(code, size);
  return reader->handle = (uintptr_t)bytes, HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_code_object_reader_destroy(hsa_code_object_reader_t reader) { return free((void *)reader.handle), HSA_STATUS_SUCCESS; }

hsa_status_t hsa_executable_create_alt(hsa_profile_t profile, hsa_default_float_rounding_mode_t rounding, const char *options,
                                       hsa_executable_t *executable) {
  return executable->handle = (uintptr_t)calloc(1, sizeof(struct executable)), HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_executable_load_agent_code_object(hsa_executable_t executable, hsa_agent_t agent, hsa_code_object_reader_t reader,
                                                   const char *options, hsa_loaded_code_object_t *loaded) {
  const struct rows *code = (struct rows *)reader.handle;
  const char *isa = card_isa(card_of(agent));
  /* Code for a target without its features, such as `:xnack-`, fits too. */
  if (!memmem(code->first, code->width, isa, strcspn(isa, ":"))) return HSA_STATUS_ERROR_INCOMPATIBLE_ARGUMENTS;
  ((struct executable *)executable.handle)->source = realpath(source_link_of(code->first), NULL);
  return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_executable_freeze(hsa_executable_t executable, const char *options) { return HSA_STATUS_SUCCESS; }
hsa_status_t hsa_executable_destroy(hsa_executable_t executable) { return free((void *)executable.handle), HSA_STATUS_SUCCESS; }

/* The runtime takes the names from the code object itself. A kernel's ends in `.kd`. */
hsa_status_t hsa_executable_get_symbol_by_name(hsa_executable_t executable, const char *name, const hsa_agent_t *agent,
                                               hsa_executable_symbol_t *symbol) {
  const char *end = strrchr(name, '.');
  if (!end || strcmp(end, ".kd")) return HSA_STATUS_ERROR_INVALID_SYMBOL_NAME;
  struct kernel *kernel = malloc(sizeof *kernel);
  *kernel = (struct kernel){((struct executable *)executable.handle)->source, strndup(name, end - name)};
  return symbol->handle = (uintptr_t)kernel, HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_executable_symbol_get_info(hsa_executable_symbol_t symbol, hsa_executable_symbol_info_t which, void *value) {
  switch (which) {
    case HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT: ANSWER(uint64_t, symbol.handle);
    case HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_DYNAMIC_CALLSTACK: ANSWER(bool, false);
    default: REFUSE;
  }
}

/* The runtime only adds up the sizes of variables, which here belong to the kernels for the CPU. */
hsa_status_t hsa_executable_iterate_symbols(hsa_executable_t executable,
                                            hsa_status_t (*visit)(hsa_executable_t, hsa_executable_symbol_t, void *), void *data) {
  return HSA_STATUS_SUCCESS;
}

static struct launch compiled(struct kernel *kernel) {
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  pthread_mutex_lock(&lock);
  if (!kernel->launch.run && !source_kernel(kernel->source, kernel->name, &kernel->launch))
    undefined("%s of %s does not compile for the CPU: %s", kernel->name, kernel->source, source_errors(kernel->source));
  pthread_mutex_unlock(&lock);
  return kernel->launch;
}

void kernel_run(int card, const dispatch *packet, uint64_t *start) {
  struct kernel *kernel = (struct kernel *)packet->kernel_object;
  if (!kernel->source) return blit_run(card, kernel->name, packet);

  struct launch launch = compiled(kernel);
  const uint32_t items[3] = {packet->grid_size_x, packet->grid_size_y, packet->grid_size_z};
  const uint16_t group[3] = {packet->workgroup_size_x, packet->workgroup_size_y, packet->workgroup_size_z};
  for (int d = 0; d < 3; d++) {
    if (!group[d] || items[d] % group[d]) undefined("the HSA double runs whole groups only");
    launch.group[d] = group[d];
    launch.groups[d] = items[d] / group[d];
  }
  for (unsigned i = 0, offset = 0; i < launch.count; offset += launch.sizes[i++]) {
    offset += -offset % launch.alignments[i];
    memcpy(launch.arguments[i], (char *)packet->kernarg_address + offset, launch.sizes[i]);
    if (launch.sizes[i] == sizeof(void *)) memory_reach(card, (void *)launch.arguments[i][0], kernel->name);
  }
  launch.require_near = memory_require_near;
  *start = now();
  launch.run(&launch);
}
