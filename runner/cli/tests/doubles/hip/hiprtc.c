/* hiprtc for the bundled kernels. It only stores their source, which is compiled for the CPU when used. */
#include <hip/hiprtc.h>
#include <stdlib.h>
#include <string.h>

#include "../streams/streams.h"

struct _hiprtcProgram {
  char *text, *log, *code;
};

hiprtcResult hiprtcCreateProgram(hiprtcProgram *program, const char *text, const char *name, int header_count,
                                 const char **headers, const char **header_names) {
  *program = calloc(1, sizeof **program);
  **program = (struct _hiprtcProgram){strdup(text), ""};
  return header_count ? HIPRTC_ERROR_INVALID_INPUT : HIPRTC_SUCCESS;
}

hiprtcResult hiprtcDestroyProgram(hiprtcProgram *program) {
  free(*program);
  return HIPRTC_SUCCESS;
}

static const char *after(const char *text, const char *start) {
  return strncmp(text, start, strlen(start)) ? NULL : text + strlen(start);
}

hiprtcResult hiprtcCompileProgram(hiprtcProgram program, int count, const char **options) {
  const char *target = NULL;
  for (int i = 0; i < count; i++) target = after(options[i], "--gpu-architecture=") ?: target;
  if (!target) return HIPRTC_ERROR_INVALID_OPTION;
  return program->code = format("%s\n%s", target, source_store(program->text)), HIPRTC_SUCCESS;
}

#define GETTERS(Name, field)                                           \
  hiprtcResult hiprtcGet##Name##Size(hiprtcProgram program, size_t *size) { \
    if (!program->field) return HIPRTC_ERROR_INVALID_PROGRAM;          \
    return *size = strlen(program->field) + 1, HIPRTC_SUCCESS;         \
  }                                                                    \
  hiprtcResult hiprtcGet##Name(hiprtcProgram program, char *text) {    \
    return strcpy(text, program->field), HIPRTC_SUCCESS;               \
  }
GETTERS(ProgramLog, log)
GETTERS(Code, code)
