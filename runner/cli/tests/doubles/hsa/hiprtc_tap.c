/* Stands before AMD's hiprtc, and notes the source of each code object that it makes. All calls go
 * on to hiprtc unchanged. This is a library of its own. */
#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>

#include "soft.h"

#define REAL(function) ((__typeof__(function) *)dlsym(RTLD_NEXT, #function))

int hiprtcGetCodeSize(void *program, size_t *size);
int hiprtcGetCode(void *program, char *code);

/* The text of the program that this thread created last. */
static _Thread_local char *newest;

int hiprtcCreateProgram(void **program, const char *text, const char *name, int count, const char **headers, const char **names) {
  free(newest);
  newest = strdup(text);
  return REAL(hiprtcCreateProgram)(program, text, name, count, headers, names);
}

/* Source with the `-D` options written before it. */
static const char *source_with_macros(const char *text, int count, const char **options) {
  for (int i = 0; i < count; i++) {
    if (strncmp(options[i], "-D", 2)) continue;
    const char *macro = options[i] + 2, *value = strchrnul(macro, '=');
    text = format("#define %.*s %s\n%s", (int)(value - macro), macro, *value ? value + 1 : "1", text);
  }
  return text;
}

int hiprtcCompileProgram(void *program, int count, const char **options) {
  size_t size;
  int status = REAL(hiprtcCompileProgram)(program, count, options);
  if (status || hiprtcGetCodeSize(program, &size)) return status;
  char *code = malloc(size);
  hiprtcGetCode(program, code);
  char *link = source_link_of(code);
  if (symlink(source_store(source_with_macros(newest, count, options)), link) && access(link, F_OK)) undefined("cannot write %s", link);
  free(code);
  return status;
}
