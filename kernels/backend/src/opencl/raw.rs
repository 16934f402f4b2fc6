//! The part of `CL/cl.h` and `CL/cl_ext.h` that is used.
#![allow(unsafe_code)]

use std::ffi::{c_char, c_void};

crate::ffi::declare! {
    types {
        cl_int = i32;
        cl_uint = u32;
        cl_ulong = u64;
        cl_bool = cl_uint;
        cl_bitfield = cl_ulong;
        cl_device_type = cl_bitfield;
        cl_platform_info = cl_uint;
        cl_device_info = cl_uint;
        cl_context_properties = isize;
        cl_platform_id = *mut c_void;
        cl_device_id = *mut c_void;
        cl_context = *mut c_void;
        cl_command_queue = *mut c_void;
        cl_mem = *mut c_void;
        cl_program = *mut c_void;
        cl_kernel = *mut c_void;
        cl_event = *mut c_void;
        cl_sampler = *mut c_void;
    }
    constants {
        CL_TRUE: cl_bool = 1;
        CL_FALSE: cl_bool = 0;
        CL_PLATFORM_NAME: cl_platform_info = 0x902;
        CL_PLATFORM_HOST_TIMER_RESOLUTION: cl_platform_info = 0x905;
        CL_DEVICE_TYPE_CPU: cl_device_type = 2;
        CL_DEVICE_TYPE_GPU: cl_device_type = 4;
        CL_DEVICE_TYPE_ALL: cl_device_type = 0xffffffff;
        CL_DEVICE_TYPE: cl_device_info = 0x1000;
        CL_DEVICE_NAME: cl_device_info = 0x102b;
        CL_DEVICE_VENDOR: cl_device_info = 0x102c;
        CL_DRIVER_VERSION: cl_device_info = 0x102d;
        CL_DEVICE_VERSION: cl_device_info = 0x102f;
        CL_DEVICE_OPENCL_C_VERSION: cl_device_info = 0x103d;
        CL_DEVICE_OPENCL_C_FEATURES: cl_device_info = 0x106f;
        CL_DEVICE_EXTENSIONS: cl_device_info = 0x1030;
        CL_DEVICE_PROFILE: cl_device_info = 0x102e;
        CL_DEVICE_SINGLE_FP_CONFIG: cl_device_info = 0x101b;
        CL_DEVICE_HALF_FP_CONFIG: cl_device_info = 0x1033;
        CL_FP_DENORM: cl_bitfield = 1;
        CL_DEVICE_IL_VERSION: cl_device_info = 0x105b;
        CL_DEVICE_MAX_COMPUTE_UNITS: cl_device_info = 0x1002;
        CL_DEVICE_MAX_WORK_GROUP_SIZE: cl_device_info = 0x1004;
        CL_DEVICE_MAX_WORK_ITEM_SIZES: cl_device_info = 0x1005;
        CL_DEVICE_ADDRESS_BITS: cl_device_info = 0x100d;
        CL_DEVICE_MAX_MEM_ALLOC_SIZE: cl_device_info = 0x1010;
        CL_DEVICE_GLOBAL_MEM_SIZE: cl_device_info = 0x101f;
        CL_DEVICE_LOCAL_MEM_SIZE: cl_device_info = 0x1023;
        CL_DEVICE_MEM_BASE_ADDR_ALIGN: cl_device_info = 0x1019;
        CL_DEVICE_IMAGE_SUPPORT: cl_device_info = 0x1016;
        CL_DEVICE_COMPILER_AVAILABLE: cl_device_info = 0x1028;
        CL_DEVICE_LINKER_AVAILABLE: cl_device_info = 0x103e;
        CL_DEVICE_QUEUE_ON_HOST_PROPERTIES: cl_device_info = 0x102a;
        CL_DEVICE_PROFILING_TIMER_RESOLUTION: cl_device_info = 0x1025;
        CL_DEVICE_SVM_CAPABILITIES: cl_device_info = 0x1053;
        CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES: cl_device_info = 0x1063;
        CL_DEVICE_UUID_KHR: cl_device_info = 0x106a;
        CL_DEVICE_PCI_BUS_INFO_KHR: cl_device_info = 0x410f;
        CL_DEVICE_SUB_GROUP_SIZES_INTEL: cl_device_info = 0x4108;
        CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL: cl_device_info = 0x4190;
        CL_DEVICE_DEVICE_MEM_CAPABILITIES_INTEL: cl_device_info = 0x4191;
        CL_DEVICE_SINGLE_DEVICE_SHARED_MEM_CAPABILITIES_INTEL: cl_device_info = 0x4192;
        CL_DEVICE_SHARED_SYSTEM_MEM_CAPABILITIES_INTEL: cl_device_info = 0x4194;
        CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV: cl_device_info = 0x4000;
        CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV: cl_device_info = 0x4001;
        CL_DEVICE_WARP_SIZE_NV: cl_device_info = 0x4003;
        CL_DEVICE_SVM_COARSE_GRAIN_BUFFER: cl_bitfield = 1;
        CL_DEVICE_SVM_FINE_GRAIN_BUFFER: cl_bitfield = 2;
        CL_DEVICE_SVM_FINE_GRAIN_SYSTEM: cl_bitfield = 4;
        CL_DEVICE_SVM_ATOMICS: cl_bitfield = 8;
        CL_DEVICE_ATOMIC_SCOPE_DEVICE: cl_bitfield = 32;
        CL_DEVICE_ATOMIC_SCOPE_ALL_DEVICES: cl_bitfield = 64;
        CL_UNIFIED_SHARED_MEMORY_ACCESS_INTEL: cl_bitfield = 1;
        CL_UNIFIED_SHARED_MEMORY_ATOMIC_ACCESS_INTEL: cl_bitfield = 2;
        CL_UNIFIED_SHARED_MEMORY_CONCURRENT_ATOMIC_ACCESS_INTEL: cl_bitfield = 8;
        CL_QUEUE_PROFILING_ENABLE: cl_bitfield = 2;
        CL_MEM_READ_WRITE: cl_bitfield = 1;
        CL_MEM_SVM_FINE_GRAIN_BUFFER: cl_bitfield = 0x400;
        CL_MEM_SVM_ATOMICS: cl_bitfield = 0x800;
        CL_CONTEXT_PLATFORM: cl_context_properties = 0x1084;
        CL_COMPLETE: cl_int = 0;
        CL_BUFFER_CREATE_TYPE_REGION: cl_uint = 0x1220;
        CL_MEM_ALLOC_TYPE_INTEL: cl_uint = 0x419a;
        CL_MEM_ALLOC_BASE_PTR_INTEL: cl_uint = 0x419b;
        CL_MEM_ALLOC_SIZE_INTEL: cl_uint = 0x419c;
        CL_MEM_ALLOC_DEVICE_INTEL: cl_uint = 0x419d;
        CL_MEM_TYPE_UNKNOWN_INTEL: cl_uint = 0x4196;
        CL_MEM_TYPE_HOST_INTEL: cl_uint = 0x4197;
        CL_MEM_TYPE_DEVICE_INTEL: cl_uint = 0x4198;
        CL_MEM_TYPE_SHARED_INTEL: cl_uint = 0x4199;
        CL_PROGRAM_BUILD_LOG: cl_uint = 0x1183;
        CL_KERNEL_NUM_ARGS: cl_uint = 0x1191;
        CL_KERNEL_ARG_ADDRESS_QUALIFIER: cl_uint = 0x1196;
        CL_KERNEL_ARG_ADDRESS_PRIVATE: cl_uint = 0x119e;
        CL_KERNEL_ARG_TYPE_NAME: cl_uint = 0x1198;
        CL_KERNEL_ARG_NAME: cl_uint = 0x119a;
        CL_EVENT_COMMAND_EXECUTION_STATUS: cl_uint = 0x11d3;
        CL_PROFILING_COMMAND_QUEUED: cl_uint = 0x1280;
        CL_PROFILING_COMMAND_SUBMIT: cl_uint = 0x1281;
        CL_PROFILING_COMMAND_START: cl_uint = 0x1282;
        CL_PROFILING_COMMAND_END: cl_uint = 0x1283;
        CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS: cl_device_info = 0x1003;
        CL_DEVICE_IMAGE2D_MAX_WIDTH: cl_device_info = 0x1011;
        CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE: cl_bitfield = 0x1;
        CL_MEM_WRITE_ONLY: cl_bitfield = 0x2;
        CL_MEM_READ_ONLY: cl_bitfield = 0x4;
        CL_MEM_COPY_HOST_PTR: cl_bitfield = 0x20;
        CL_MEM_HOST_WRITE_ONLY: cl_bitfield = 0x80;
        CL_MEM_HOST_READ_ONLY: cl_bitfield = 0x100;
        CL_MAP_READ: cl_bitfield = 0x1;
        CL_MAP_WRITE: cl_bitfield = 0x2;
        CL_MAP_WRITE_INVALIDATE_REGION: cl_bitfield = 0x4;
        CL_MIGRATE_MEM_OBJECT_HOST: cl_bitfield = 0x1;
        CL_R: cl_uint = 0x10b0;
        CL_A: cl_uint = 0x10b1;
        CL_RG: cl_uint = 0x10b2;
        CL_RGBA: cl_uint = 0x10b5;
        CL_BGRA: cl_uint = 0x10b6;
        CL_SNORM_INT8: cl_uint = 0x10d0;
        CL_SNORM_INT16: cl_uint = 0x10d1;
        CL_UNORM_INT8: cl_uint = 0x10d2;
        CL_UNORM_INT16: cl_uint = 0x10d3;
        CL_SIGNED_INT8: cl_uint = 0x10d7;
        CL_SIGNED_INT16: cl_uint = 0x10d8;
        CL_SIGNED_INT32: cl_uint = 0x10d9;
        CL_UNSIGNED_INT8: cl_uint = 0x10da;
        CL_UNSIGNED_INT16: cl_uint = 0x10db;
        CL_UNSIGNED_INT32: cl_uint = 0x10dc;
        CL_HALF_FLOAT: cl_uint = 0x10dd;
        CL_FLOAT: cl_uint = 0x10de;
        CL_MEM_OBJECT_BUFFER: cl_uint = 0x10f0;
        CL_MEM_OBJECT_IMAGE1D: cl_uint = 0x10f4;
        CL_MEM_OBJECT_IMAGE2D: cl_uint = 0x10f1;
        CL_MEM_OBJECT_IMAGE3D: cl_uint = 0x10f2;
        CL_MEM_OBJECT_IMAGE1D_ARRAY: cl_uint = 0x10f5;
        CL_MEM_OBJECT_IMAGE2D_ARRAY: cl_uint = 0x10f3;
        CL_ADDRESS_NONE: cl_uint = 0x1130;
        CL_ADDRESS_CLAMP_TO_EDGE: cl_uint = 0x1131;
        CL_ADDRESS_CLAMP: cl_uint = 0x1132;
        CL_ADDRESS_REPEAT: cl_uint = 0x1133;
        CL_ADDRESS_MIRRORED_REPEAT: cl_uint = 0x1134;
        CL_FILTER_NEAREST: cl_uint = 0x1140;
        CL_FILTER_LINEAR: cl_uint = 0x1141;
        CL_MEM_TYPE: cl_uint = 0x1100;
        CL_MEM_FLAGS: cl_uint = 0x1101;
        CL_MEM_SIZE: cl_uint = 0x1102;
        CL_MEM_HOST_PTR: cl_uint = 0x1103;
        CL_MEM_CONTEXT: cl_uint = 0x1106;
        CL_MEM_ASSOCIATED_MEMOBJECT: cl_uint = 0x1107;
        CL_MEM_OFFSET: cl_uint = 0x1108;
        CL_IMAGE_ELEMENT_SIZE: cl_uint = 0x1111;
        CL_IMAGE_WIDTH: cl_uint = 0x1114;
        CL_IMAGE_HEIGHT: cl_uint = 0x1115;
        CL_IMAGE_DEPTH: cl_uint = 0x1116;
        CL_IMAGE_ARRAY_SIZE: cl_uint = 0x1117;
        CL_QUEUE_CONTEXT: cl_uint = 0x1090;
        CL_QUEUE_DEVICE: cl_uint = 0x1091;
        CL_QUEUE_PROPERTIES: cl_uint = 0x1093;
        CL_PROGRAM_CONTEXT: cl_uint = 0x1161;
        CL_PROGRAM_NUM_DEVICES: cl_uint = 0x1162;
        CL_PROGRAM_SOURCE: cl_uint = 0x1164;
        CL_PROGRAM_BINARY_SIZES: cl_uint = 0x1165;
        CL_PROGRAM_BINARIES: cl_uint = 0x1166;
        CL_PROGRAM_NUM_KERNELS: cl_uint = 0x1167;
        CL_PROGRAM_BUILD_STATUS: cl_uint = 0x1181;
        CL_PROGRAM_BUILD_OPTIONS: cl_uint = 0x1182;
        CL_PROGRAM_BINARY_TYPE: cl_uint = 0x1184;
        CL_PROGRAM_BINARY_TYPE_EXECUTABLE: cl_uint = 0x4;
        CL_KERNEL_FUNCTION_NAME: cl_uint = 0x1190;
        CL_KERNEL_CONTEXT: cl_uint = 0x1193;
        CL_KERNEL_PROGRAM: cl_uint = 0x1194;
        CL_KERNEL_ARG_TYPE_QUALIFIER: cl_uint = 0x1199;
        CL_KERNEL_COMPILE_WORK_GROUP_SIZE: cl_uint = 0x11b1;
        CL_EVENT_COMMAND_QUEUE: cl_uint = 0x11d0;
        CL_EVENT_COMMAND_TYPE: cl_uint = 0x11d1;
        CL_EVENT_CONTEXT: cl_uint = 0x11d4;
        CL_COMMAND_COPY_BUFFER: cl_uint = 0x11f5;
        CL_COMMAND_COPY_BUFFER_RECT: cl_uint = 0x1203;
        CL_COMMAND_FILL_BUFFER: cl_uint = 0x1207;
        CL_COMMAND_MIGRATE_MEM_OBJECTS: cl_uint = 0x1206;
        CL_COMMAND_MARKER: cl_uint = 0x11fe;
        CL_COMMAND_BARRIER: cl_uint = 0x1205;
        CL_COMMAND_USER: cl_uint = 0x1204;
    }
    errors: cl_int {
        CL_DEVICE_NOT_FOUND = -1;
        CL_DEVICE_NOT_AVAILABLE = -2;
        CL_COMPILER_NOT_AVAILABLE = -3;
        CL_MEM_OBJECT_ALLOCATION_FAILURE = -4;
        CL_OUT_OF_RESOURCES = -5;
        CL_OUT_OF_HOST_MEMORY = -6;
        CL_PROFILING_INFO_NOT_AVAILABLE = -7;
        CL_MEM_COPY_OVERLAP = -8;
        CL_IMAGE_FORMAT_MISMATCH = -9;
        CL_IMAGE_FORMAT_NOT_SUPPORTED = -10;
        CL_BUILD_PROGRAM_FAILURE = -11;
        CL_MAP_FAILURE = -12;
        CL_MISALIGNED_SUB_BUFFER_OFFSET = -13;
        CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST = -14;
        CL_COMPILE_PROGRAM_FAILURE = -15;
        CL_LINKER_NOT_AVAILABLE = -16;
        CL_LINK_PROGRAM_FAILURE = -17;
        CL_DEVICE_PARTITION_FAILED = -18;
        CL_KERNEL_ARG_INFO_NOT_AVAILABLE = -19;
        CL_INVALID_VALUE = -30;
        CL_INVALID_DEVICE_TYPE = -31;
        CL_INVALID_PLATFORM = -32;
        CL_INVALID_DEVICE = -33;
        CL_INVALID_CONTEXT = -34;
        CL_INVALID_QUEUE_PROPERTIES = -35;
        CL_INVALID_COMMAND_QUEUE = -36;
        CL_INVALID_HOST_PTR = -37;
        CL_INVALID_MEM_OBJECT = -38;
        CL_INVALID_IMAGE_FORMAT_DESCRIPTOR = -39;
        CL_INVALID_IMAGE_SIZE = -40;
        CL_INVALID_SAMPLER = -41;
        CL_INVALID_BINARY = -42;
        CL_INVALID_BUILD_OPTIONS = -43;
        CL_INVALID_PROGRAM = -44;
        CL_INVALID_PROGRAM_EXECUTABLE = -45;
        CL_INVALID_KERNEL_NAME = -46;
        CL_INVALID_KERNEL_DEFINITION = -47;
        CL_INVALID_KERNEL = -48;
        CL_INVALID_ARG_INDEX = -49;
        CL_INVALID_ARG_VALUE = -50;
        CL_INVALID_ARG_SIZE = -51;
        CL_INVALID_KERNEL_ARGS = -52;
        CL_INVALID_WORK_DIMENSION = -53;
        CL_INVALID_WORK_GROUP_SIZE = -54;
        CL_INVALID_WORK_ITEM_SIZE = -55;
        CL_INVALID_GLOBAL_OFFSET = -56;
        CL_INVALID_EVENT_WAIT_LIST = -57;
        CL_INVALID_EVENT = -58;
        CL_INVALID_OPERATION = -59;
        CL_INVALID_GL_OBJECT = -60;
        CL_INVALID_BUFFER_SIZE = -61;
        CL_INVALID_MIP_LEVEL = -62;
        CL_INVALID_GLOBAL_WORK_SIZE = -63;
        CL_INVALID_PROPERTY = -64;
        CL_INVALID_IMAGE_DESCRIPTOR = -65;
        CL_INVALID_COMPILER_OPTIONS = -66;
        CL_INVALID_LINKER_OPTIONS = -67;
        CL_INVALID_DEVICE_PARTITION_COUNT = -68;
        CL_INVALID_PIPE_SIZE = -69;
        CL_INVALID_DEVICE_QUEUE = -70;
        CL_INVALID_SPEC_ID = -71;
        CL_MAX_SIZE_RESTRICTION_EXCEEDED = -72;
        CL_PLATFORM_NOT_FOUND_KHR = -1001;
    }
    structs {
        cl_name_version { version: cl_uint, name: [c_char; 64], }
        cl_buffer_region { origin: usize, size: usize, }
        cl_device_pci_bus_info_khr {
            pci_domain: cl_uint, pci_bus: cl_uint, pci_device: cl_uint, pci_function: cl_uint,
        }
        cl_image_format { image_channel_order: cl_uint, image_channel_data_type: cl_uint, }
        cl_image_desc {
            image_type: cl_uint, image_width: usize, image_height: usize, image_depth: usize,
            image_array_size: usize, image_row_pitch: usize, image_slice_pitch: usize,
            num_mip_levels: cl_uint, num_samples: cl_uint, buffer: cl_mem,
        }
    }
    checked {
        fn clGetPlatformIDs(room: cl_uint, platforms: *mut cl_platform_id, count: *mut cl_uint);
        fn clGetPlatformInfo(platform: cl_platform_id, name: cl_platform_info, size: usize,
            value: *mut c_void, size_out: *mut usize);
        fn clGetDeviceIDs(platform: cl_platform_id, types: cl_device_type, room: cl_uint,
            devices: *mut cl_device_id, count: *mut cl_uint);
        fn clGetDeviceInfo(device: cl_device_id, name: cl_device_info, size: usize,
            value: *mut c_void, size_out: *mut usize);
        fn clGetDeviceAndHostTimer(device: cl_device_id, on_device: *mut cl_ulong,
            on_host: *mut cl_ulong);
        fn clReleaseContext(context: cl_context);
        fn clReleaseCommandQueue(queue: cl_command_queue);
        fn clReleaseMemObject(memory: cl_mem);
        fn clReleaseProgram(program: cl_program);
        fn clReleaseKernel(kernel: cl_kernel);
        fn clReleaseEvent(event: cl_event);
        fn clFlush(queue: cl_command_queue);
        fn clFinish(queue: cl_command_queue);
        fn clWaitForEvents(count: cl_uint, events: *const cl_event);
        fn clGetEventInfo(event: cl_event, name: cl_uint, size: usize, value: *mut c_void,
            size_out: *mut usize);
        fn clGetEventProfilingInfo(event: cl_event, name: cl_uint, size: usize, value: *mut c_void,
            size_out: *mut usize);
        fn clBuildProgram(program: cl_program, count: cl_uint, devices: *const cl_device_id,
            options: *const c_char, notify: Option<unsafe extern "C" fn(cl_program, *mut c_void)>,
            data: *mut c_void);
        fn clGetProgramBuildInfo(program: cl_program, device: cl_device_id, name: cl_uint,
            size: usize, value: *mut c_void, size_out: *mut usize);
        fn clGetKernelInfo(kernel: cl_kernel, name: cl_uint, size: usize, value: *mut c_void,
            size_out: *mut usize);
        fn clGetKernelArgInfo(kernel: cl_kernel, index: cl_uint, name: cl_uint, size: usize,
            value: *mut c_void, size_out: *mut usize);
        fn clSetKernelArg(kernel: cl_kernel, index: cl_uint, size: usize, value: *const c_void);
        fn clSetKernelArgSVMPointer(kernel: cl_kernel, index: cl_uint, pointer: *const c_void);
        fn clEnqueueNDRangeKernel(queue: cl_command_queue, kernel: cl_kernel, dimensions: cl_uint,
            offset: *const usize, range: *const usize, group: *const usize, waits: cl_uint,
            after: *const cl_event, event: *mut cl_event);
        fn clEnqueueMarkerWithWaitList(queue: cl_command_queue, waits: cl_uint,
            after: *const cl_event, event: *mut cl_event);
        fn clEnqueueReadBuffer(queue: cl_command_queue, buffer: cl_mem, blocking: cl_bool,
            offset: usize, size: usize, host: *mut c_void, waits: cl_uint, after: *const cl_event,
            event: *mut cl_event);
        fn clEnqueueWriteBuffer(queue: cl_command_queue, buffer: cl_mem, blocking: cl_bool,
            offset: usize, size: usize, host: *const c_void, waits: cl_uint, after: *const cl_event,
            event: *mut cl_event);
        fn clEnqueueCopyBuffer(queue: cl_command_queue, src: cl_mem, dst: cl_mem, src_offset: usize,
            dst_offset: usize, size: usize, waits: cl_uint, after: *const cl_event,
            event: *mut cl_event);
        fn clEnqueueReadBufferRect(queue: cl_command_queue, buffer: cl_mem, blocking: cl_bool,
            buffer_origin: *const usize, host_origin: *const usize, region: *const usize,
            buffer_pitch: usize, buffer_slice: usize, host_pitch: usize, host_slice: usize,
            host: *mut c_void, waits: cl_uint, after: *const cl_event, event: *mut cl_event);
        fn clEnqueueWriteBufferRect(queue: cl_command_queue, buffer: cl_mem, blocking: cl_bool,
            buffer_origin: *const usize, host_origin: *const usize, region: *const usize,
            buffer_pitch: usize, buffer_slice: usize, host_pitch: usize, host_slice: usize,
            host: *const c_void, waits: cl_uint, after: *const cl_event, event: *mut cl_event);
        fn clEnqueueCopyBufferRect(queue: cl_command_queue, src: cl_mem, dst: cl_mem,
            src_origin: *const usize, dst_origin: *const usize, region: *const usize,
            src_pitch: usize, src_slice: usize, dst_pitch: usize, dst_slice: usize, waits: cl_uint,
            after: *const cl_event, event: *mut cl_event);
        fn clEnqueueFillBuffer(queue: cl_command_queue, buffer: cl_mem, pattern: *const c_void,
            pattern_size: usize, offset: usize, size: usize, waits: cl_uint, after: *const cl_event,
            event: *mut cl_event);
        fn clEnqueueSVMMemcpy(queue: cl_command_queue, blocking: cl_bool, dst: *mut c_void,
            src: *const c_void, size: usize, waits: cl_uint, after: *const cl_event,
            event: *mut cl_event);
        fn clEnqueueSVMMemFill(queue: cl_command_queue, dst: *mut c_void, pattern: *const c_void,
            pattern_size: usize, size: usize, waits: cl_uint, after: *const cl_event,
            event: *mut cl_event);
        fn clMemFreeINTEL(context: cl_context, pointer: *mut c_void);
        fn clGetMemAllocInfoINTEL(context: cl_context, pointer: *const c_void, name: cl_uint,
            size: usize, value: *mut c_void, size_out: *mut usize);
        fn clSetKernelArgMemPointerINTEL(kernel: cl_kernel, index: cl_uint, pointer: *const c_void);
        fn clEnqueueMemcpyINTEL(queue: cl_command_queue, blocking: cl_bool, dst: *mut c_void,
            src: *const c_void, size: usize, waits: cl_uint, after: *const cl_event,
            event: *mut cl_event);
        fn clEnqueueMemFillINTEL(queue: cl_command_queue, dst: *mut c_void, pattern: *const c_void,
            pattern_size: usize, size: usize, waits: cl_uint, after: *const cl_event,
            event: *mut cl_event);
        fn clGetCommandQueueInfo(queue: cl_command_queue, name: cl_uint, size: usize,
            value: *mut c_void, size_out: *mut usize);
        fn clGetMemObjectInfo(memory: cl_mem, name: cl_uint, size: usize, value: *mut c_void,
            size_out: *mut usize);
        fn clGetImageInfo(image: cl_mem, name: cl_uint, size: usize, value: *mut c_void,
            size_out: *mut usize);
        fn clGetProgramInfo(program: cl_program, name: cl_uint, size: usize, value: *mut c_void,
            size_out: *mut usize);
        fn clGetKernelWorkGroupInfo(kernel: cl_kernel, device: cl_device_id, name: cl_uint,
            size: usize, value: *mut c_void, size_out: *mut usize);
        fn clGetSupportedImageFormats(context: cl_context, flags: cl_bitfield, kind: cl_uint,
            room: cl_uint, formats: *mut cl_image_format, count: *mut cl_uint);
        fn clReleaseSampler(sampler: cl_sampler);
        fn clSetUserEventStatus(event: cl_event, status: cl_int);
        fn clSetEventCallback(event: cl_event, status: cl_int,
            notify: Option<unsafe extern "C" fn(cl_event, cl_int, *mut c_void)>, data: *mut c_void);
        fn clCompileProgram(program: cl_program, count: cl_uint, devices: *const cl_device_id,
            options: *const c_char, header_count: cl_uint, headers: *const cl_program,
            header_names: *mut *const c_char, notify: Option<unsafe extern "C" fn(cl_program,
            *mut c_void)>, data: *mut c_void);
        fn clSetProgramSpecializationConstant(program: cl_program, id: cl_uint, size: usize,
            value: *const c_void);
        fn clEnqueueBarrierWithWaitList(queue: cl_command_queue, waits: cl_uint,
            after: *const cl_event, event: *mut cl_event);
        fn clEnqueueUnmapMemObject(queue: cl_command_queue, memory: cl_mem, pointer: *mut c_void,
            waits: cl_uint, after: *const cl_event, event: *mut cl_event);
        fn clEnqueueMigrateMemObjects(queue: cl_command_queue, count: cl_uint,
            objects: *const cl_mem, flags: cl_bitfield, waits: cl_uint, after: *const cl_event,
            event: *mut cl_event);
        fn clEnqueueSVMMap(queue: cl_command_queue, blocking: cl_bool, flags: cl_bitfield,
            pointer: *mut c_void, size: usize, waits: cl_uint, after: *const cl_event,
            event: *mut cl_event);
        fn clEnqueueSVMUnmap(queue: cl_command_queue, pointer: *mut c_void, waits: cl_uint,
            after: *const cl_event, event: *mut cl_event);
        fn clEnqueueSVMMigrateMem(queue: cl_command_queue, count: cl_uint,
            objects: *mut *const c_void, sizes: *const usize, flags: cl_bitfield, waits: cl_uint,
            after: *const cl_event, event: *mut cl_event);
        fn clEnqueueReadImage(queue: cl_command_queue, image: cl_mem, blocking: cl_bool,
            origin: *const usize, region: *const usize, row_pitch: usize, slice_pitch: usize,
            host: *mut c_void, waits: cl_uint, after: *const cl_event, event: *mut cl_event);
        fn clEnqueueWriteImage(queue: cl_command_queue, image: cl_mem, blocking: cl_bool,
            origin: *const usize, region: *const usize, row_pitch: usize, slice_pitch: usize,
            host: *const c_void, waits: cl_uint, after: *const cl_event, event: *mut cl_event);
        fn clEnqueueFillImage(queue: cl_command_queue, image: cl_mem, color: *const c_void,
            origin: *const usize, region: *const usize, waits: cl_uint, after: *const cl_event,
            event: *mut cl_event);
        fn clEnqueueCopyImage(queue: cl_command_queue, src: cl_mem, dst: cl_mem,
            src_origin: *const usize, dst_origin: *const usize, region: *const usize,
            waits: cl_uint, after: *const cl_event, event: *mut cl_event);
        fn clEnqueueCopyImageToBuffer(queue: cl_command_queue, image: cl_mem, buffer: cl_mem,
            origin: *const usize, region: *const usize, offset: usize, waits: cl_uint,
            after: *const cl_event, event: *mut cl_event);
        fn clEnqueueCopyBufferToImage(queue: cl_command_queue, buffer: cl_mem, image: cl_mem,
            offset: usize, origin: *const usize, region: *const usize, waits: cl_uint,
            after: *const cl_event, event: *mut cl_event);
    }
    unchecked {
        fn clCreateUserEvent(context: cl_context, code: *mut cl_int) -> cl_event;
        fn clCreateImage(context: cl_context, flags: cl_bitfield, format: *const cl_image_format,
            description: *const cl_image_desc, host: *mut c_void, code: *mut cl_int) -> cl_mem;
        fn clCreateSampler(context: cl_context, normalized: cl_bool, image_addressing: cl_uint,
            image_filter: cl_uint, code: *mut cl_int) -> cl_sampler;
        fn clCreateProgramWithBinary(context: cl_context, count: cl_uint,
            devices: *const cl_device_id, lengths: *const usize, texts: *mut *const u8,
            statuses: *mut cl_int, code: *mut cl_int) -> cl_program;
        fn clLinkProgram(context: cl_context, device_count: cl_uint, device: *const cl_device_id,
            options: *const c_char, count: cl_uint, programs: *const cl_program,
            notify: Option<unsafe extern "C" fn(cl_program, *mut c_void)>, data: *mut c_void,
            code: *mut cl_int) -> cl_program;
        fn clEnqueueMapBuffer(queue: cl_command_queue, buffer: cl_mem, blocking: cl_bool,
            flags: cl_bitfield, offset: usize, size: usize, waits: cl_uint, after: *const cl_event,
            event: *mut cl_event, code: *mut cl_int) -> *mut c_void;
        fn clGetExtensionFunctionAddressForPlatform(platform: cl_platform_id,
            name: *const c_char) -> *mut c_void;
        fn clCreateContext(properties: *const cl_context_properties, count: cl_uint,
            devices: *const cl_device_id, notify: Option<unsafe extern "C" fn(*const c_char,
            *const c_void, usize, *mut c_void)>, data: *mut c_void,
            code: *mut cl_int) -> cl_context;
        fn clCreateCommandQueue(context: cl_context, device: cl_device_id, properties: cl_bitfield,
            code: *mut cl_int) -> cl_command_queue;
        fn clCreateBuffer(context: cl_context, flags: cl_bitfield, size: usize, host: *mut c_void,
            code: *mut cl_int) -> cl_mem;
        fn clCreateSubBuffer(buffer: cl_mem, flags: cl_bitfield, kind: cl_uint,
            region: *const c_void, code: *mut cl_int) -> cl_mem;
        fn clCreateProgramWithSource(context: cl_context, count: cl_uint, texts: *mut *const c_char,
            lengths: *const usize, code: *mut cl_int) -> cl_program;
        fn clCreateProgramWithIL(context: cl_context, il: *const c_void, size: usize,
            code: *mut cl_int) -> cl_program;
        fn clCreateKernel(program: cl_program, name: *const c_char, code: *mut cl_int) -> cl_kernel;
        fn clSVMAlloc(context: cl_context, flags: cl_bitfield, size: usize,
            alignment: cl_uint) -> *mut c_void;
        fn clSVMFree(context: cl_context, pointer: *mut c_void) -> ();
        fn clHostMemAllocINTEL(context: cl_context, properties: *const cl_ulong, size: usize,
            alignment: cl_uint, code: *mut cl_int) -> *mut c_void;
        fn clDeviceMemAllocINTEL(context: cl_context, device: cl_device_id,
            properties: *const cl_ulong, size: usize, alignment: cl_uint,
            code: *mut cl_int) -> *mut c_void;
        fn clSharedMemAllocINTEL(context: cl_context, device: cl_device_id,
            properties: *const cl_ulong, size: usize, alignment: cl_uint,
            code: *mut cl_int) -> *mut c_void;
    }
}
