/* Commands and the threads that run them.
 *
 * A command starts when the host waits for something, or after a millisecond. Commands are never
 * freed, since events point at them. */
#include "machine.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { DELAY_NS = 1000000 };

struct link {
  void *to;
  struct link *next;
};

struct command {
  enum { MARKER, COPY, FILL, LAUNCH } action;
  struct rows to, from;
  /* A fill's pattern or a `struct launch`. */
  void *data;
  size_t data_size;
  struct link *after, *uses;
  uint64_t submitted, start, end;
  bool finished;
  struct command *older;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static int waiting_hosts;

uint64_t now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC_RAW, &time);
  return time.tv_sec * UINT64_C(1000000000) + time.tv_nsec;
}

static void push(struct link **list, void *to) {
  struct link *link = malloc(sizeof *link);
  *link = (struct link){to, *list};
  *list = link;
}

static void *pop(struct link **list) {
  struct link link = **list;
  free(*list);
  *list = link.next;
  return link.to;
}

void command_after(struct command *command, struct command *earlier) {
  if (earlier) push(&command->after, earlier);
}

void command_uses(struct command *command, _Atomic int *users) {
  ++*users;
  push(&command->uses, users);
}

static void touches(struct command *command, struct allocation *allocation) {
  if (allocation) command_uses(command, &allocation->users);
}

static void keep(struct command *command, const void *data, size_t size) {
  command->data = memcpy(malloc(size), data, size);
  command->data_size = size;
}

struct command *command_marker(void) { return calloc(1, sizeof(struct command)); }

struct command *command_copy(struct rows to, struct rows from) {
  if (rows_overlap(to, from)) undefined("a copy's source and destination overlap");
  struct command *command = command_marker();
  *command = (struct command){.action = COPY, .to = to, .from = from};
  touches(command, memory_find(to.first));
  touches(command, memory_find(from.first));
  return command;
}

struct command *command_fill(struct rows to, const void *pattern, size_t pattern_size) {
  struct command *command = command_marker();
  *command = (struct command){.action = FILL, .to = to};
  keep(command, pattern, pattern_size);
  touches(command, memory_find(to.first));
  return command;
}

struct command *command_launch(const struct launch *launch) {
  struct command *command = command_marker();
  command->action = LAUNCH;
  keep(command, launch, sizeof *launch);
  for (unsigned i = 0; i < launch->count; i++)
    touches(command, launch_memory(launch, i));
  return command;
}

struct command *command_again(const struct command *model) {
  struct command *command = command_marker();
  *command = (struct command){.action = model->action, .to = model->to, .from = model->from};
  if (model->data) keep(command, model->data, model->data_size);
  for (struct link *use = model->uses; use; use = use->next) command_uses(command, use->to);
  return command;
}

void command_discard(struct command *command) {
  while (command->uses) --*(_Atomic int *)pop(&command->uses);
}

static void fill_row(char *row, size_t width, const void *pattern, size_t pattern_size) {
  size_t done = width < pattern_size ? width : pattern_size;
  memcpy(row, pattern, done);
  for (; done < width; done *= 2) memcpy(row + done, row, width - done < done ? width - done : done);
}

static void execute(struct command *command) {
  command->start = now();
  if (command->action == LAUNCH) ((struct launch *)command->data)->run(command->data);
  for (size_t y = 0; y < command->to.height; y++) {
    char *row = command->to.first + y * command->to.pitch;
    if (command->action == FILL) fill_row(row, command->to.width, command->data, command->data_size);
    else memcpy(row, command->from.first + y * command->from.pitch, command->to.width);
  }
  command->end = now();
  free(command->data);
}

static bool ready(struct command *command) {
  while (command->after && ((struct command *)command->after->to)->finished) pop(&command->after);
  return !command->after;
}

static void nap(void) {
  struct timespec until;
  clock_gettime(CLOCK_REALTIME, &until);
  until.tv_nsec += DELAY_NS;
  until.tv_sec += until.tv_nsec / 1000000000;
  until.tv_nsec %= 1000000000;
  pthread_cond_timedwait(&changed, &lock, &until);
}

static void finish(struct queue *queue, struct command *command) {
  struct command **link = &queue->pending;
  while (*link != command) link = &(*link)->older;
  *link = command->older;
  command_discard(command);
  command->finished = true;
  pthread_cond_broadcast(&changed);
}

static void *work(void *argument) {
  struct queue *queue = argument;
  pthread_mutex_lock(&lock);
  while (queue->pending) {
    struct command *command = queue->pending;
    while (command && !ready(command)) command = command->older;
    if (!command || (!waiting_hosts && now() < command->submitted + DELAY_NS)) {
      nap();
      continue;
    }
    pthread_mutex_unlock(&lock);
    execute(command);
    pthread_mutex_lock(&lock);
    finish(queue, command);
  }
  queue->working = false;
  pthread_mutex_unlock(&lock);
  return NULL;
}

struct queue *queue_new(int device, void *context, bool in_order) {
  struct queue *queue = object_new(QUEUE, sizeof *queue);
  queue->device = device;
  queue->context = context;
  queue->in_order = in_order;
  return queue;
}

struct command *queue_submit(struct queue *queue, struct command *command) {
  pthread_mutex_lock(&lock);
  command_after(command, queue->barrier);
  if (queue->in_order) queue->barrier = command;
  command->submitted = now();
  command->older = queue->pending;
  queue->pending = command;
  if (!queue->working) {
    pthread_t thread;
    queue->working = true;
    if (pthread_create(&thread, NULL, work, queue)) abort();
    pthread_detach(thread);
  }
  pthread_mutex_unlock(&lock);
  return command;
}

struct command *queue_barrier(struct queue *queue, struct command *marker, bool drains) {
  pthread_mutex_lock(&lock);
  for (struct command *each = queue->pending; drains && each; each = each->older)
    command_after(marker, each);
  pthread_mutex_unlock(&lock);
  return queue->barrier = queue_submit(queue, marker);
}

#define WAIT_UNTIL(condition)                              \
  do {                                                     \
    pthread_mutex_lock(&lock);                             \
    waiting_hosts++;                                       \
    pthread_cond_broadcast(&changed);                      \
    while (!(condition)) pthread_cond_wait(&changed, &lock); \
    waiting_hosts--;                                       \
    pthread_mutex_unlock(&lock);                           \
  } while (0)

void command_wait(struct command *command) { WAIT_UNTIL(command->finished); }
void queue_wait(struct queue *queue) { WAIT_UNTIL(!queue->pending); }
void wait_until_unused(_Atomic int *users) { WAIT_UNTIL(!*users); }

bool command_finished(struct command *command) {
  pthread_mutex_lock(&lock);
  bool finished = command->finished;
  pthread_mutex_unlock(&lock);
  return finished;
}

bool queue_idle(struct queue *queue) {
  pthread_mutex_lock(&lock);
  bool idle = !queue->pending;
  pthread_mutex_unlock(&lock);
  return idle;
}

uint64_t command_start(const struct command *command) { return command->start; }
uint64_t command_end(const struct command *command) { return command->end; }
