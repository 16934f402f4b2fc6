/* Runs SPIR-V on the OpenCL driver whose `.icd` file DOUBLE_OPENCL_DRIVER names. That driver must
 * take any pointer of the process, as one for the CPU does. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <pthread.h>
#include <stdlib.h>

#include "driver.h"

static cl_device_id device;
static cl_context context;

static void must(cl_int status, const char *what) {
  if (status) undefined("OpenCL answered %d when asked to %s", status, what);
}

static void start(void) {
  cl_platform_id platform;
  cl_int status;
  const char *driver = getenv("DOUBLE_OPENCL_DRIVER");
  if (!driver) undefined("kernels need DOUBLE_OPENCL_DRIVER");
  setenv("OCL_ICD_VENDORS", driver, true);
  must(clGetPlatformIDs(1, &platform, NULL), "list its platform");
  must(clGetDeviceIDs(platform, CL_DEVICE_TYPE_CPU, 1, &device, NULL), "list its device");
  context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
  must(status, "make a context");
}

void *spirv_build(const void *code, size_t size, const ze_module_constants_t *constants, char *log, size_t log_size) {
  if (!context) start();
  cl_program program = clCreateProgramWithIL(context, code, size, NULL);
  if (!program) return NULL;
  /* Level Zero gives no size, and OpenCL takes only the right one. */
  for (uint32_t i = 0; constants && i < constants->numConstants; i++)
    for (size_t size = 1; clSetProgramSpecializationConstant(program, constants->pConstantIds[i], size, constants->pConstantValues[i]); size *= 2)
      if (size == 8) undefined("the module has no constant %u", constants->pConstantIds[i]);
  /* Without the option, Intel's driver links no scoped atomics. */
  if (!clBuildProgram(program, 1, &device, "-cl-std=CL3.0", NULL, NULL)) return program;
  clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, log_size, log, NULL);
  return NULL;
}

static void run(const struct launch *launch) {
  static pthread_mutex_t arguments = PTHREAD_MUTEX_INITIALIZER;
  size_t range[3], group[3];
  for (int d = 0; d < 3; d++) range[d] = launch->groups[d] * (group[d] = launch->group[d]);
  cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
  pthread_mutex_lock(&arguments);
  for (unsigned i = 0; i < launch->count; i++)
    must(launch_memory(launch, i) ? clSetKernelArgSVMPointer(launch->kernel, i, (void *)launch->arguments[i][0])
                                  : clSetKernelArg(launch->kernel, i, launch->sizes[i], launch->local >> i & 1 ? NULL : launch->arguments[i]),
         "take an argument");
  must(clEnqueueNDRangeKernel(queue, launch->kernel, 3, NULL, range, group, 0, NULL, NULL), "launch");
  pthread_mutex_unlock(&arguments);
  must(clFinish(queue), "finish");
  clReleaseCommandQueue(queue);
}

bool spirv_kernel(void *program, const char *name, struct launch *launch) {
  launch->run = run;
  launch->kernel = clCreateKernel(program, name, NULL);
  if (!launch->kernel) return false;
  must(clGetKernelInfo(launch->kernel, CL_KERNEL_NUM_ARGS, sizeof launch->count, &launch->count, NULL), "count arguments");
  return launch->count <= MAX_ARGUMENTS;
}
