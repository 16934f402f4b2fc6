/* The pretend machine behind every double: two GPUs, their memory and their queues.
 *
 * A double answers a documented mistake with the documented error code. A mistake whose result the
 * vendor leaves undefined ends the process through `undefined`, because a real driver may well let
 * it pass, and because nobody reads the result of a call that destroys something. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "launch.h"

enum { CARDS = 2 };

_Noreturn void undefined(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Handles. Their memory is never reused, so one that has been destroyed is always recognised. */

enum kind { CONTEXT = 0x5eed01, QUEUE, EVENT, EVENT_POOL, MODULE, FUNCTION, BUILD_LOG, DESTROYED };

struct object {
  enum kind kind;
};

void *object_new(enum kind kind, size_t size);
void *object_live(const void *handle, enum kind kind, const char *call);
#define LIVE(handle, kind) object_live(handle, kind, __func__)
#define DESTROY(handle, of_kind) (((struct object *)LIVE(handle, of_kind))->kind = DESTROYED)

/* The cards that a process sees, in its own numbering. */

struct visible {
  int count;
  int card[CARDS];
};

/* Applies a mask of indices and UUIDs, which ends at its first bad entry. NULL hides nothing. */
struct visible narrow(struct visible outer, const char *mask, const char *const uuids[CARDS]);
#define ALL_CARDS ((struct visible){CARDS, {0, 1}})

/* Memory. */

enum memory_kind { DEVICE_MEMORY, HOST_MEMORY, SHARED_MEMORY };

#define MEMORY_PER_CARD ((size_t)2 << 30)

struct allocation {
  char *base;
  size_t size;
  enum memory_kind kind;
  int device;
  void *context;
  /* Unfinished commands that touch it. */
  _Atomic int users;
  struct allocation *next;
};

/* NULL when the memory is used up. */
struct allocation *memory_allocate(enum memory_kind kind, size_t size, int device, void *context);
void memory_free(struct allocation *allocation);
size_t memory_left(int device);
/* NULL for plain memory. */
struct allocation *memory_find(const void *pointer);
/* Whether `size` bytes lie in one allocation, or start in plain memory. */
bool memory_holds(const void *pointer, size_t size);

/* Rows of bytes; a plain copy or fill is one row. */
struct rows {
  char *first;
  size_t pitch, width, height;
};

#define ONE_ROW(pointer, size) ((struct rows){(char *)(pointer), size, size, 1})
size_t rows_span(struct rows rows);
bool rows_overlap(struct rows a, struct rows b);

/* The allocation that an argument points into, or NULL. */
struct allocation *launch_memory(const struct launch *launch, unsigned index);

/* Commands. A queue starts them late, and the newest first, so that a missing wait shows. */

struct command;

struct queue {
  struct object object;
  int device;
  void *context;
  bool in_order;
  /* Level Zero's list that is not immediate keeps its commands here. */
  struct recording *recording;
  /* The rest belongs to queue.c. */
  struct command *pending, *barrier;
  bool working;
};

struct command *command_marker(void);
struct command *command_copy(struct rows to, struct rows from);
struct command *command_fill(struct rows to, const void *pattern, size_t pattern_size);
struct command *command_launch(const struct launch *launch);
/* A copy of a command that was never submitted. */
struct command *command_again(const struct command *command);
/* Such a command no longer counts as a user of anything. */
void command_discard(struct command *command);
/* Holds `command` back until `earlier`, which may be NULL, has finished. */
void command_after(struct command *command, struct command *earlier);
/* Keeps `*users` raised until the command has finished. */
void command_uses(struct command *command, _Atomic int *users);
bool command_finished(struct command *command);
void command_wait(struct command *command);
/* Nanoseconds on the host's clock. */
uint64_t command_start(const struct command *command);
uint64_t command_end(const struct command *command);
uint64_t now(void);

struct queue *queue_new(int device, void *context, bool in_order);
struct command *queue_submit(struct queue *queue, struct command *command);
/* Submits a marker that later commands wait for, and that waits for all earlier ones if `drains`. */
struct command *queue_barrier(struct queue *queue, struct command *marker, bool drains);
bool queue_idle(struct queue *queue);
void queue_wait(struct queue *queue);
/* Waits until nothing uses what `*users` counts. */
void wait_until_unused(_Atomic int *users);
