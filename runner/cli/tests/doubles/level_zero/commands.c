/* Events, modules and command lists, which keep no order of their own. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "driver.h"

struct _ze_event_pool_handle_t {
  struct object object;
  ze_context_handle_t context;
  ze_event_pool_flags_t flags;
  unsigned cards;
  uint32_t count;
  bool taken[];
};

struct _ze_event_handle_t {
  struct object object;
  ze_event_pool_handle_t pool;
  ze_event_desc_t description;
  struct command *signal;
  /* Unfinished commands that signal it or wait for it. */
  _Atomic int users;
};

struct _ze_module_handle_t {
  struct object object;
  ze_context_handle_t context;
  int card;
  _Atomic int kernels, users;
  void *program;
  /* The native binary is a mark and then the SPIR-V. */
  char *binary;
  size_t size;
};

struct _ze_module_build_log_handle_t {
  struct object object;
  char text[4096];
};

struct _ze_kernel_handle_t {
  struct object object;
  ze_module_handle_t module;
  struct launch launch;
};

struct recording {
  struct recorded {
    struct command *command;
    ze_event_handle_t signal, *waits;
    uint32_t wait_count;
  } commands[512];
  size_t count;
  bool closed;
  /* Unfinished commands of its executions. */
  _Atomic int users;
};

static ze_result_t pool_create(ze_context_handle_t context, const ze_event_pool_desc_t *description,
                               uint32_t count, ze_device_handle_t *members, ze_event_pool_handle_t *made) {
  STRUCTURE(description, EVENT_POOL_DESC);
  ze_event_pool_handle_t pool = *made = object_new(EVENT_POOL, sizeof *pool + description->count);
  pool->context = LIVE(context, CONTEXT);
  pool->flags = description->flags;
  pool->count = description->count;
  pool->cards = count ? 0 : context->cards;
  for (uint32_t i = 0; i < count; i++) pool->cards |= 1 << CARD_IN(context, members[i]);
  context->children++;
  return ZE_RESULT_SUCCESS;
}

static ze_result_t pool_destroy(ze_event_pool_handle_t pool) {
  DESTROY(pool, EVENT_POOL);
  if (memchr(pool->taken, true, pool->count)) undefined("an event pool was destroyed before its events");
  pool->context->children--;
  return ZE_RESULT_SUCCESS;
}

static ze_result_t event_create(ze_event_pool_handle_t pool, const ze_event_desc_t *description,
                                ze_event_handle_t *made) {
  STRUCTURE(description, EVENT_DESC);
  LIVE(pool, EVENT_POOL);
  if (description->index >= pool->count || pool->taken[description->index])
    undefined("place %u of an event pool is taken or does not exist", description->index);
  pool->taken[description->index] = true;
  *made = object_new(EVENT, sizeof **made);
  (*made)->pool = pool;
  (*made)->description = *description;
  return ZE_RESULT_SUCCESS;
}

static ze_result_t event_reset(ze_event_handle_t event) {
  LIVE(event, EVENT);
  if (event->users) undefined("an event was reset or destroyed while a command refers to it");
  event->signal = NULL;
  return ZE_RESULT_SUCCESS;
}

static ze_result_t event_destroy(ze_event_handle_t event) {
  event_reset(event);
  DESTROY(event, EVENT);
  event->pool->taken[event->description.index] = false;
  return ZE_RESULT_SUCCESS;
}

static ze_result_t event_synchronize(ze_event_handle_t event, uint64_t timeout) {
  LIVE(event, EVENT);
  if (!(event->pool->flags & ZE_EVENT_POOL_FLAG_HOST_VISIBLE) || !(event->description.signal & ZE_EVENT_SCOPE_FLAG_HOST))
    undefined("the host waits for an event that does not make results visible to it");
  if (timeout == UINT64_MAX) {
    if (!event->signal) undefined("the host waits for an event that nothing will signal");
    command_wait(event->signal);
  }
  return event->signal && command_finished(event->signal) ? ZE_RESULT_SUCCESS : ZE_RESULT_NOT_READY;
}

static ze_result_t event_status(ze_event_handle_t event) { return event_synchronize(event, 0); }

static ze_result_t event_timestamp(ze_event_handle_t event, ze_kernel_timestamp_result_t *result) {
  if (event_status(event)) return ZE_RESULT_NOT_READY;
  if (!(event->pool->flags & ZE_EVENT_POOL_FLAG_KERNEL_TIMESTAMP))
    undefined("the timestamp of an event from a pool without timestamps was read");
  /* The bits above the valid ones mean nothing. */
  result->global.kernelStart = ticks(command_start(event->signal), KERNEL_TIMESTAMP_BITS) | UINT64_C(0x5a) << 40;
  result->global.kernelEnd = ticks(command_end(event->signal), KERNEL_TIMESTAMP_BITS) | UINT64_C(0x21) << 40;
  result->context = result->global;
  return ZE_RESULT_SUCCESS;
}

static ze_result_t module_create(ze_context_handle_t context, ze_device_handle_t device, const ze_module_desc_t *description,
                                 ze_module_handle_t *made, ze_module_build_log_handle_t *log) {
  STRUCTURE(description, MODULE_DESC);
  static const char MARK[4] = "NATV";
  size_t skipped = description->format == ZE_MODULE_FORMAT_NATIVE ? sizeof MARK : 0, size = description->inputSize - skipped;
  if (description->inputSize <= skipped || memcmp(description->pInputModule, MARK, skipped)) return ZE_RESULT_ERROR_INVALID_NATIVE_BINARY;
  ze_module_build_log_handle_t new_log = object_new(BUILD_LOG, sizeof *new_log);
  if (log) *log = new_log;
  void *program = spirv_build(description->pInputModule + skipped, size, description->pConstants, new_log->text, sizeof new_log->text);
  if (!program) return ZE_RESULT_ERROR_MODULE_BUILD_FAILURE;
  ze_module_handle_t module = *made = object_new(MODULE, sizeof *module);
  module->context = context;
  module->card = CARD_IN(context, device);
  module->program = program;
  module->binary = memcpy(malloc(module->size = sizeof MARK + size), MARK, sizeof MARK);
  memcpy(module->binary + sizeof MARK, description->pInputModule + skipped, size);
  context->children++;
  return ZE_RESULT_SUCCESS;
}

static ze_result_t module_binary(ze_module_handle_t module, size_t *size, uint8_t *binary) {
  LIVE(module, MODULE);
  if (binary && *size < module->size) undefined("there is too little room for a module's binary");
  if (binary) memcpy(binary, module->binary, module->size);
  return *size = module->size, ZE_RESULT_SUCCESS;
}

static ze_result_t module_destroy(ze_module_handle_t module) {
  DESTROY(module, MODULE);
  if (module->kernels || module->users) undefined("a module was destroyed before its kernels or commands");
  module->context->children--;
  return ZE_RESULT_SUCCESS;
}

static ze_result_t log_text(ze_module_build_log_handle_t log, size_t *size, char *text) {
  LIVE(log, BUILD_LOG);
  if (text) snprintf(text, *size, "%s", log->text);
  *size = strlen(log->text) + 1;
  return ZE_RESULT_SUCCESS;
}

static ze_result_t log_destroy(ze_module_build_log_handle_t log) {
  DESTROY(log, BUILD_LOG);
  return ZE_RESULT_SUCCESS;
}

static ze_result_t kernel_create(ze_module_handle_t module, const ze_kernel_desc_t *description, ze_kernel_handle_t *made) {
  STRUCTURE(description, KERNEL_DESC);
  LIVE(module, MODULE);
  *made = object_new(FUNCTION, sizeof **made);
  (*made)->module = module;
  if (!spirv_kernel(module->program, description->pKernelName, &(*made)->launch)) return ZE_RESULT_ERROR_INVALID_KERNEL_NAME;
  module->kernels++;
  return ZE_RESULT_SUCCESS;
}

static ze_result_t kernel_destroy(ze_kernel_handle_t kernel) {
  DESTROY(kernel, FUNCTION);
  kernel->module->kernels--;
  return ZE_RESULT_SUCCESS;
}

static ze_result_t kernel_properties(ze_kernel_handle_t kernel, ze_kernel_properties_t *properties) {
  STRUCTURE(properties, KERNEL_PROPERTIES);
  LIVE(kernel, FUNCTION);
  properties->numKernelArgs = kernel->launch.count;
  properties->maxSubgroupSize = SUB_GROUP_SIZE;
  properties->maxNumSubgroups = MAX_GROUP_SIZE / SUB_GROUP_SIZE;
  return ZE_RESULT_SUCCESS;
}

static ze_result_t set_group_size(ze_kernel_handle_t kernel, uint32_t x, uint32_t y, uint32_t z) {
  LIVE(kernel, FUNCTION);
  unsigned __int128 items = (unsigned __int128)x * y * z;
  if (!items || items > MAX_GROUP_SIZE) return ZE_RESULT_ERROR_INVALID_GROUP_SIZE_DIMENSION;
  memcpy(kernel->launch.group, (uint32_t[]){x, y, z}, sizeof kernel->launch.group);
  return ZE_RESULT_SUCCESS;
}

static ze_result_t set_argument(ze_kernel_handle_t kernel, uint32_t index, size_t size, const void *value) {
  LIVE(kernel, FUNCTION);
  if (index >= kernel->launch.count) return ZE_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_INDEX;
  if (value && size > sizeof *kernel->launch.arguments) return ZE_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_SIZE;
  kernel->launch.sizes[index] = size;
  if (value) memcpy(kernel->launch.arguments[index], value, size);
  else kernel->launch.local |= 1 << index;
  return ZE_RESULT_SUCCESS;
}

static ze_result_t list_create(ze_context_handle_t context, ze_device_handle_t device,
                               const ze_command_queue_desc_t *description, ze_command_list_handle_t *list) {
  STRUCTURE(description, COMMAND_QUEUE_DESC);
  if (description->ordinal != COMPUTE_GROUP || description->index)
    undefined("a list that may get kernels was made outside the compute group");
  *list = (void *)queue_new(CARD_IN(context, device), context, false);
  context->children++;
  return ZE_RESULT_SUCCESS;
}

static ze_result_t queue_create(ze_context_handle_t context, ze_device_handle_t device,
                                const ze_command_queue_desc_t *description, ze_command_queue_handle_t *queue) {
  return list_create(context, device, description, (ze_command_list_handle_t *)queue);
}

static ze_result_t recording_create(ze_context_handle_t context, ze_device_handle_t device,
                                    const ze_command_list_desc_t *description, ze_command_list_handle_t *list) {
  STRUCTURE(description, COMMAND_LIST_DESC);
  ze_command_queue_desc_t group = {ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC, .ordinal = description->commandQueueGroupOrdinal};
  list_create(context, device, &group, list);
  ((struct queue *)*list)->recording = calloc(1, sizeof(struct recording));
  return ZE_RESULT_SUCCESS;
}

static ze_result_t list_close(ze_command_list_handle_t list) {
  ((struct queue *)LIVE(list, QUEUE))->recording->closed = true;
  return ZE_RESULT_SUCCESS;
}

static ze_result_t list_destroy(ze_command_list_handle_t list) {
  struct queue *queue = LIVE(list, QUEUE);
  struct recording *recording = queue->recording;
  if (!queue_idle(queue) || (recording && recording->users)) undefined("a command list was destroyed while it runs");
  for (size_t i = 0; recording && i < recording->count; i++) command_discard(recording->commands[i].command);
  DESTROY(list, QUEUE);
  ((ze_context_handle_t)queue->context)->children--;
  return ZE_RESULT_SUCCESS;
}

static ze_result_t queue_destroy(ze_command_queue_handle_t queue) { return list_destroy((void *)queue); }

static void use_event(struct queue *queue, struct command *command, ze_event_handle_t event) {
  LIVE(event, EVENT);
  if (event->pool->context != queue->context) undefined("a command got an event of another context");
  if (!(event->pool->cards >> queue->device & 1)) undefined("a command got an event that its device cannot see");
  command_uses(command, &event->users);
}

static void use_memory(struct queue *queue, struct allocation *allocation) {
  if (!allocation) return;
  if (allocation->context != queue->context) undefined("a command got memory of another context");
  if (allocation->kind == SHARED_MEMORY && allocation->device != queue->device)
    undefined("a command got the single-device shared memory of another device");
}

static void use_rows(struct queue *queue, struct rows rows) {
  if (!memory_holds(rows.first, rows_span(rows))) undefined("a command reaches past its allocation");
  use_memory(queue, memory_find(rows.first));
}

#define EVENT_PARAMETERS ze_event_handle_t signal, uint32_t wait_count, ze_event_handle_t *waits

static struct command *with_events(struct queue *queue, struct command *command, EVENT_PARAMETERS) {
  for (uint32_t i = 0; i < wait_count; i++) {
    use_event(queue, command, waits[i]);
    if (!waits[i]->signal) undefined("a command waits for an event that nothing will signal");
    command_after(command, waits[i]->signal);
  }
  if (signal) {
    use_event(queue, command, signal);
    if (signal->signal) undefined("an event is signalled again without a reset");
    signal->signal = command;
  }
  return command;
}

static ze_result_t append(struct queue *queue, struct command *command, EVENT_PARAMETERS) {
  struct recording *recording = queue->recording;
  size_t size = wait_count * sizeof *waits;
  if (!recording) queue_submit(queue, with_events(queue, command, signal, wait_count, waits));
  else if (recording->closed) undefined("a command was appended to a closed list");
  else recording->commands[recording->count++] = (struct recorded){command, signal, memcpy(malloc(size), waits, size), wait_count};
  return ZE_RESULT_SUCCESS;
}

static ze_result_t queue_execute(ze_command_queue_handle_t queue, uint32_t count, ze_command_list_handle_t *lists,
                                 ze_fence_handle_t fence) {
  for (uint32_t i = 0; i < count; i++) {
    struct recording *recording = ((struct queue *)LIVE(lists[i], QUEUE))->recording;
    if (!recording || !recording->closed || recording->users) undefined("a list that is open or running was executed");
    for (struct recorded *it = recording->commands; it < recording->commands + recording->count; it++) {
      struct command *command = command_again(it->command);
      command_uses(command, &recording->users);
      append(LIVE(queue, QUEUE), command, it->signal, it->wait_count, it->waits);
    }
  }
  return ZE_RESULT_SUCCESS;
}

static ze_result_t queue_synchronize(ze_command_queue_handle_t queue, uint64_t timeout) {
  queue_wait(LIVE(queue, QUEUE));
  return ZE_RESULT_SUCCESS;
}

static ze_result_t append_barrier(ze_command_list_handle_t list, EVENT_PARAMETERS) {
  struct queue *queue = LIVE(list, QUEUE);
  if (queue->recording) return append(queue, command_marker(), signal, wait_count, waits);
  queue_barrier(queue, with_events(queue, command_marker(), signal, wait_count, waits), !wait_count);
  return ZE_RESULT_SUCCESS;
}

static ze_result_t append_rows(struct queue *queue, struct rows to, struct rows from, EVENT_PARAMETERS) {
  use_rows(queue, to);
  use_rows(queue, from);
  if (rows_overlap(to, from)) return ZE_RESULT_ERROR_OVERLAPPING_REGIONS;
  return append(queue, command_copy(to, from), signal, wait_count, waits);
}

static ze_result_t append_copy(ze_command_list_handle_t list, void *to, const void *from, size_t size, EVENT_PARAMETERS) {
  return append_rows(LIVE(list, QUEUE), ONE_ROW(to, size), ONE_ROW(from, size), signal, wait_count, waits);
}

static struct rows region_rows(const void *base, const ze_copy_region_t *region, size_t pitch) {
  if (region->originZ) undefined("the double copies from the first slice only");
  if (!region->width || !region->height || region->width > pitch) undefined("a region is empty or wider than its pitch");
  return (struct rows){(char *)base + region->originY * pitch + region->originX, pitch, region->width, region->height};
}

static ze_result_t append_region(ze_command_list_handle_t list, void *to, const ze_copy_region_t *to_region,
                                 uint32_t to_pitch, uint32_t to_slice, const void *from, const ze_copy_region_t *from_region,
                                 uint32_t from_pitch, uint32_t from_slice, EVENT_PARAMETERS) {
  struct queue *queue = LIVE(list, QUEUE);
  if (memcmp(&to_region->width, &from_region->width, 3 * sizeof(uint32_t))) return ZE_RESULT_ERROR_INVALID_ARGUMENT;
  struct rows target = region_rows(to, to_region, to_pitch), source = region_rows(from, from_region, from_pitch);
  if (!to_region->depth) return append_rows(queue, target, source, signal, wait_count, waits);
  if (queue->recording) undefined("the double records no 3D copy");
  struct command *all = command_marker();
  for (uint32_t z = 0; z < to_region->depth; z++, target.first += to_slice, source.first += from_slice) {
    use_rows(queue, target);
    use_rows(queue, source);
    command_after(all, queue_submit(queue, with_events(queue, command_copy(target, source), NULL, wait_count, waits)));
  }
  return append(queue, all, signal, 0, NULL);
}

static ze_result_t append_fill(ze_command_list_handle_t list, void *to, const void *pattern, size_t pattern_size,
                               size_t size, EVENT_PARAMETERS) {
  struct queue *queue = LIVE(list, QUEUE);
  if (!pattern_size || pattern_size & (pattern_size - 1) || pattern_size > MAX_FILL_PATTERN) return ZE_RESULT_ERROR_INVALID_SIZE;
  if (!memory_find(to)) return ZE_RESULT_ERROR_INVALID_ARGUMENT;
  if ((uintptr_t)to % pattern_size || size % pattern_size) undefined("a fill is not aligned to its pattern");
  use_rows(queue, ONE_ROW(to, size));
  return append(queue, command_fill(ONE_ROW(to, size), pattern, pattern_size), signal, wait_count, waits);
}

static ze_result_t append_launch(ze_command_list_handle_t list, ze_kernel_handle_t kernel, const ze_group_count_t *groups,
                                 EVENT_PARAMETERS) {
  struct queue *queue = LIVE(list, QUEUE);
  ze_module_handle_t module = ((ze_kernel_handle_t)LIVE(kernel, FUNCTION))->module;
  struct launch launch = kernel->launch;
  if (module->context != queue->context || module->card != queue->device)
    undefined("a kernel was launched on another device or context than its module's");
  if (!launch.group[0]) undefined("a kernel has no group size");
  if (!groups->groupCountX || !groups->groupCountY || !groups->groupCountZ) undefined("a launch has no groups");
  memcpy(launch.groups, (uint32_t[]){groups->groupCountX, groups->groupCountY, groups->groupCountZ}, sizeof launch.groups);
  for (unsigned i = 0; i < launch.count; i++) {
    if (!launch.sizes[i]) undefined("argument %u of a kernel was not set", i);
    use_memory(queue, launch_memory(&launch, i));
  }
  struct command *command = command_launch(&launch);
  command_uses(command, &module->users);
  return append(queue, command, signal, wait_count, waits);
}

TABLE(EventPool, event_pool) {
  table->pfnCreate = pool_create;
  table->pfnDestroy = pool_destroy;
  return ZE_RESULT_SUCCESS;
}

TABLE(Event, event) {
  table->pfnCreate = event_create;
  table->pfnDestroy = event_destroy;
  table->pfnHostReset = event_reset;
  table->pfnHostSynchronize = event_synchronize;
  table->pfnQueryStatus = event_status;
  table->pfnQueryKernelTimestamp = event_timestamp;
  return ZE_RESULT_SUCCESS;
}

TABLE(Module, module) {
  table->pfnCreate = module_create;
  table->pfnDestroy = module_destroy;
  table->pfnGetNativeBinary = module_binary;
  return ZE_RESULT_SUCCESS;
}

TABLE(ModuleBuildLog, module_build_log) {
  table->pfnGetString = log_text;
  table->pfnDestroy = log_destroy;
  return ZE_RESULT_SUCCESS;
}

TABLE(Kernel, kernel) {
  table->pfnCreate = kernel_create;
  table->pfnDestroy = kernel_destroy;
  table->pfnGetProperties = kernel_properties;
  table->pfnSetGroupSize = set_group_size;
  table->pfnSetArgumentValue = set_argument;
  return ZE_RESULT_SUCCESS;
}

TABLE(CommandQueue, command_queue) {
  table->pfnCreate = queue_create;
  table->pfnDestroy = queue_destroy;
  table->pfnExecuteCommandLists = queue_execute;
  table->pfnSynchronize = queue_synchronize;
  return ZE_RESULT_SUCCESS;
}

TABLE(CommandList, command_list) {
  table->pfnCreate = recording_create;
  table->pfnClose = list_close;
  table->pfnCreateImmediate = list_create;
  table->pfnDestroy = list_destroy;
  table->pfnAppendBarrier = append_barrier;
  table->pfnAppendMemoryCopy = append_copy;
  table->pfnAppendMemoryCopyRegion = append_region;
  table->pfnAppendMemoryFill = append_fill;
  table->pfnAppendLaunchKernel = append_launch;
  return ZE_RESULT_SUCCESS;
}
