#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#define CL_USE_DEPRECATED_OPENCL_2_2_APIS
#include <CL/cl_ext.h>
#define EXTENSION(platform, name) present(name, clGetExtensionFunctionAddressForPlatform(platform, name))
