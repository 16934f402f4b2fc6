/* Turns HIP source into a library for each kernel. Processes share the results through renames. */
#include <dlfcn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "streams.h"

/* The libraries on the path are the driver's, and not for the compiler. */
#define COMPILER "LD_LIBRARY_PATH= c++ -std=gnu++20 -w -fwrapv -fno-strict-aliasing -ffp-contract=off -include '" SOURCES "/streams/device.hpp'"

char *format(const char *pattern, ...) {
  char *text;
  va_list arguments;
  va_start(arguments, pattern);
  if (vasprintf(&text, pattern, arguments) < 0) abort();
  va_end(arguments);
  return text;
}

char *read_text(const char *file) {
  char *text = NULL;
  size_t size = 0;
  FILE *stream = fopen(file, "r");
  if (!stream) return NULL;
  if (getdelim(&text, &size, '\0', stream) < 0) text = calloc(1, 1);
  fclose(stream);
  return text;
}

static char *draft_of(const char *file) { return format("%s.%d", file, gettid()); }

uint64_t hash_bytes(const void *bytes, size_t size) {
  uint64_t hash = 0xcbf29ce484222325;
  for (size_t i = 0; i < size; i++) hash = (hash ^ ((const unsigned char *)bytes)[i]) * 0x100000001b3;
  return hash;
}

char *source_store(const char *text) {
  char *file = format(CACHE "/%016lx.hip", hash_bytes(text, strlen(text))), *draft = draft_of(file);
  FILE *stream = fopen(draft, "w");
  if (!stream || fputs(text, stream) < 0 || fclose(stream) || rename(draft, file)) undefined("cannot write %s", file);
  return file;
}

/* Runs a command that writes a draft of `file`, unless that exists. */
static bool make(const char *file, const char *command) {
  char *draft = draft_of(file);
  return !access(file, F_OK) || (!system(format("%s '%s' </dev/null", command, draft)) && !rename(draft, file));
}

char *source_errors(const char *file) {
  char *log = format("%s.log", file);
  make(log, format("{ " COMPILER " -fsyntax-only -x c++ '%s' 2>&1; true; } >", file));
  char *text = read_text(log);
  return *text ? text : NULL;
}

bool source_kernel(const char *file, const char *name, struct launch *launch) {
  char *library = format("%s.%s.so", file, name);
  char *unit = source_store(format("#include \"%s\"\nEXPORT_KERNEL(%s)\n", file, name));
  if (!make(library, format(COMPILER " -O2 -fwhole-program -fPIC -shared -x c++ '%s' 2>/dev/null -o", unit))) return false;
  void (*describe)(struct launch *) = dlsym(dlopen(library, RTLD_NOW), "describe_kernel");
  if (!describe) undefined("%s", dlerror());
  describe(launch);
  return true;
}
