/* What CUDA's driver API and HIP have in common: in-order streams, events that are recorded on
 * them, copies whose direction follows from the pointers, and kernels in C++.
 *
 * A stream, an event, a module and an allocation each have an owner: a context in CUDA, a device in
 * HIP. Each API turns an `enum result` into its own code. */
#pragma once

#include "../common/machine.h"

enum result { OK, INVALID_VALUE, INVALID_HANDLE, INVALID_PITCH, NOT_READY, NOT_FOUND, OUT_OF_MEMORY, RESULTS };

enum { MAX_GROUP_SIZE = 1024, MAX_PITCH = INT32_MAX };

struct owner {
  struct object object;
  int device;
  /* The owners whose device memory its kernels may use. */
  struct owner *peers[16];
};

/* False if it was enabled before. */
bool peer_enable(struct owner *owner, struct owner *peer);

enum result stream_allocate(struct owner *owner, enum memory_kind kind, size_t size, void **pointer);
enum result stream_free(void *pointer, bool pinned);

void *stream_create(struct owner *owner);
enum result stream_destroy(void *stream);
enum result stream_synchronize(void *stream);
enum result stream_query(void *stream);
enum result stream_wait_event(void *stream, void *event);
enum result stream_copy(void *stream, struct rows to, struct rows from);
enum result stream_fill(void *stream, struct rows to, const void *pattern, size_t pattern_size);
enum result stream_launch(void *stream, void *function, const unsigned groups[3], const unsigned group[3], void **arguments);
struct owner *stream_owner(void *stream);

void *event_create(struct owner *owner, bool timed);
enum result event_destroy(void *event);
enum result event_record(void *event, void *stream);
enum result event_synchronize(void *event);
enum result event_query(void *event);
enum result event_elapsed(float *milliseconds, void *start, void *end);

/* `file` holds HIP source. */
void *module_load(struct owner *owner, const char *file);
enum result module_unload(void *module);
enum result module_function(void **function, void *module, const char *name);

/* Kernels are compiled by the machine's C++ compiler, and kept in the folder CACHE. */

/* Stores source, and returns the name of its file. */
char *source_store(const char *text);
/* NULL, or what the compiler says against it. */
char *source_errors(const char *file);
bool source_kernel(const char *file, const char *name, struct launch *launch);
/* A file's whole text, or NULL. */
char *read_text(const char *file);

uint64_t hash_bytes(const void *bytes, size_t size);
char *format(const char *pattern, ...) __attribute__((format(printf, 1, 2)));
