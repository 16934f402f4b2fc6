//! The part of `cuda.h` that is used, by the versioned names that every driver since 11.0 exports.
#![allow(unsafe_code)]

use std::ffi::{c_char, c_int, c_uchar, c_uint, c_ulonglong, c_ushort, c_void};

crate::ffi::declare! {
    types {
        CUresult = c_uint;
        CUdevice = c_int;
        CUdeviceptr = c_ulonglong;
        CUdevice_attribute = c_uint;
        CUdevice_P2PAttribute = c_uint;
        CUpointer_attribute = c_uint;
        CUmemorytype = c_uint;
        CUjit_option = c_uint;
        CUcontext = *mut c_void;
        CUstream = *mut c_void;
        CUevent = *mut c_void;
        CUmodule = *mut c_void;
        CUfunction = *mut c_void;
        CUarray = *mut c_void;
        CUgraph = *mut c_void;
        CUgraphNode = *mut c_void;
        CUgraphExec = *mut c_void;
        CUlinkState = *mut c_void;
        CUarray_format = c_uint;
        CUjitInputType = c_uint;
        CUstreamCaptureMode = c_uint;
        CUgraphExecUpdateResult = c_uint;
    }
    constants {
        CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS: c_uint = 1;
        CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK: CUdevice_attribute = 1;
        CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X: CUdevice_attribute = 2;
        CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y: CUdevice_attribute = 3;
        CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z: CUdevice_attribute = 4;
        CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X: CUdevice_attribute = 5;
        CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y: CUdevice_attribute = 6;
        CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z: CUdevice_attribute = 7;
        CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK: CUdevice_attribute = 8;
        CU_DEVICE_ATTRIBUTE_WARP_SIZE: CUdevice_attribute = 10;
        CU_DEVICE_ATTRIBUTE_MAX_PITCH: CUdevice_attribute = 11;
        CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: CUdevice_attribute = 16;
        CU_DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY: CUdevice_attribute = 19;
        CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_WIDTH: CUdevice_attribute = 22;
        CU_DEVICE_ATTRIBUTE_PCI_BUS_ID: CUdevice_attribute = 33;
        CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID: CUdevice_attribute = 34;
        CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING: CUdevice_attribute = 41;
        CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID: CUdevice_attribute = 50;
        CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: CUdevice_attribute = 75;
        CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: CUdevice_attribute = 76;
        CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY: CUdevice_attribute = 83;
        CU_DEVICE_ATTRIBUTE_HOST_NATIVE_ATOMIC_SUPPORTED: CUdevice_attribute = 86;
        CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS: CUdevice_attribute = 88;
        CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS: CUdevice_attribute = 89;
        CU_DEVICE_P2P_ATTRIBUTE_NATIVE_ATOMIC_SUPPORTED: CUdevice_P2PAttribute = 3;
        CU_POINTER_ATTRIBUTE_MEMORY_TYPE: CUpointer_attribute = 2;
        CU_POINTER_ATTRIBUTE_IS_MANAGED: CUpointer_attribute = 8;
        CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL: CUpointer_attribute = 9;
        CU_POINTER_ATTRIBUTE_RANGE_START_ADDR: CUpointer_attribute = 11;
        CU_POINTER_ATTRIBUTE_RANGE_SIZE: CUpointer_attribute = 12;
        CU_MEMORYTYPE_HOST: CUmemorytype = 1;
        CU_MEMORYTYPE_DEVICE: CUmemorytype = 2;
        CU_MEMORYTYPE_ARRAY: CUmemorytype = 3;
        CU_MEMORYTYPE_UNIFIED: CUmemorytype = 4;
        CU_JIT_ERROR_LOG_BUFFER: CUjit_option = 5;
        CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES: CUjit_option = 6;
        CU_STREAM_NON_BLOCKING: c_uint = 1;
        CU_EVENT_DEFAULT: c_uint = 0;
        CU_EVENT_DISABLE_TIMING: c_uint = 2;
        CU_MEM_ATTACH_GLOBAL: c_uint = 1;
        CU_MEMHOSTALLOC_PORTABLE: c_uint = 1;
        CU_MEMHOSTALLOC_DEVICEMAP: c_uint = 2;
        CU_JIT_INPUT_PTX: CUjitInputType = 1;
        CU_STREAM_CAPTURE_MODE_THREAD_LOCAL: CUstreamCaptureMode = 1;
        CUDA_ARRAY3D_LAYERED: c_uint = 1;
        CU_AD_FORMAT_UNSIGNED_INT8: CUarray_format = 0x1;
        CU_AD_FORMAT_UNSIGNED_INT16: CUarray_format = 0x2;
        CU_AD_FORMAT_UNSIGNED_INT32: CUarray_format = 0x3;
        CU_AD_FORMAT_SIGNED_INT8: CUarray_format = 0x8;
        CU_AD_FORMAT_SIGNED_INT16: CUarray_format = 0x9;
        CU_AD_FORMAT_SIGNED_INT32: CUarray_format = 0xa;
        CU_AD_FORMAT_HALF: CUarray_format = 0x10;
        CU_AD_FORMAT_FLOAT: CUarray_format = 0x20;
    }
    errors: CUresult {
        CUDA_ERROR_INVALID_VALUE = 1;
        CUDA_ERROR_OUT_OF_MEMORY = 2;
        CUDA_ERROR_NOT_INITIALIZED = 3;
        CUDA_ERROR_DEINITIALIZED = 4;
        CUDA_ERROR_STUB_LIBRARY = 34;
        CUDA_ERROR_DEVICE_UNAVAILABLE = 46;
        CUDA_ERROR_NO_DEVICE = 100;
        CUDA_ERROR_INVALID_DEVICE = 101;
        CUDA_ERROR_INVALID_IMAGE = 200;
        CUDA_ERROR_INVALID_CONTEXT = 201;
        CUDA_ERROR_NO_BINARY_FOR_GPU = 209;
        CUDA_ERROR_ECC_UNCORRECTABLE = 214;
        CUDA_ERROR_CONTEXT_ALREADY_IN_USE = 216;
        CUDA_ERROR_PEER_ACCESS_UNSUPPORTED = 217;
        CUDA_ERROR_INVALID_PTX = 218;
        CUDA_ERROR_NVLINK_UNCORRECTABLE = 220;
        CUDA_ERROR_JIT_COMPILER_NOT_FOUND = 221;
        CUDA_ERROR_UNSUPPORTED_PTX_VERSION = 222;
        CUDA_ERROR_JIT_COMPILATION_DISABLED = 223;
        CUDA_ERROR_INVALID_SOURCE = 300;
        CUDA_ERROR_OPERATING_SYSTEM = 304;
        CUDA_ERROR_INVALID_HANDLE = 400;
        CUDA_ERROR_ILLEGAL_STATE = 401;
        CUDA_ERROR_NOT_FOUND = 500;
        CUDA_ERROR_NOT_READY = 600;
        CUDA_ERROR_ILLEGAL_ADDRESS = 700;
        CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES = 701;
        CUDA_ERROR_LAUNCH_TIMEOUT = 702;
        CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED = 704;
        CUDA_ERROR_PEER_ACCESS_NOT_ENABLED = 705;
        CUDA_ERROR_CONTEXT_IS_DESTROYED = 709;
        CUDA_ERROR_ASSERT = 710;
        CUDA_ERROR_TOO_MANY_PEERS = 711;
        CUDA_ERROR_HARDWARE_STACK_ERROR = 714;
        CUDA_ERROR_ILLEGAL_INSTRUCTION = 715;
        CUDA_ERROR_MISALIGNED_ADDRESS = 716;
        CUDA_ERROR_INVALID_ADDRESS_SPACE = 717;
        CUDA_ERROR_INVALID_PC = 718;
        CUDA_ERROR_LAUNCH_FAILED = 719;
        CUDA_ERROR_NOT_PERMITTED = 800;
        CUDA_ERROR_NOT_SUPPORTED = 801;
        CUDA_ERROR_SYSTEM_NOT_READY = 802;
        CUDA_ERROR_SYSTEM_DRIVER_MISMATCH = 803;
        CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE = 804;
        CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED = 900;
        CUDA_ERROR_STREAM_CAPTURE_INVALIDATED = 901;
        CUDA_ERROR_STREAM_CAPTURE_UNJOINED = 904;
        CUDA_ERROR_TIMEOUT = 909;
        CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE = 910;
        CUDA_ERROR_UNKNOWN = 999;
    }
    structs {
        CUuuid { bytes: [c_char; 16], }
        CUipcMemHandle { reserved: [c_char; 64], }
        CUDA_MEMCPY2D {
            srcXInBytes: usize, srcY: usize, srcMemoryType: CUmemorytype, srcHost: *const c_void,
            srcDevice: CUdeviceptr, srcArray: CUarray, srcPitch: usize,
            dstXInBytes: usize, dstY: usize, dstMemoryType: CUmemorytype, dstHost: *mut c_void,
            dstDevice: CUdeviceptr, dstArray: CUarray, dstPitch: usize,
            WidthInBytes: usize, Height: usize,
        }
        CUDA_MEMCPY3D {
            srcXInBytes: usize, srcY: usize, srcZ: usize, srcLOD: usize,
            srcMemoryType: CUmemorytype, srcHost: *const c_void, srcDevice: CUdeviceptr,
            srcArray: CUarray, reserved0: *mut c_void, srcPitch: usize, srcHeight: usize,
            dstXInBytes: usize, dstY: usize, dstZ: usize, dstLOD: usize,
            dstMemoryType: CUmemorytype, dstHost: *mut c_void, dstDevice: CUdeviceptr,
            dstArray: CUarray, reserved1: *mut c_void, dstPitch: usize, dstHeight: usize,
            WidthInBytes: usize, Height: usize, Depth: usize,
        }
        CUDA_ARRAY3D_DESCRIPTOR {
            Width: usize, Height: usize, Depth: usize, Format: CUarray_format, NumChannels: c_uint,
            Flags: c_uint,
        }
        CUgraphExecUpdateResultInfo {
            result: CUgraphExecUpdateResult, errorNode: CUgraphNode, errorFromNode: CUgraphNode,
        }
    }
    checked {
        fn cuInit(flags: c_uint);
        fn cuDriverGetVersion(version: *mut c_int);
        fn cuDeviceGetCount(count: *mut c_int);
        fn cuDeviceGet(device: *mut CUdevice, ordinal: c_int);
        fn cuDeviceGetName(name: *mut c_char, size: c_int, device: CUdevice);
        fn cuDeviceGetUuid(uuid: *mut CUuuid, device: CUdevice);
        fn cuDeviceGetUuid_v2(uuid: *mut CUuuid, device: CUdevice);
        fn cuDeviceGetAttribute(value: *mut c_int, attribute: CUdevice_attribute, device: CUdevice);
        fn cuDeviceTotalMem_v2(size: *mut usize, device: CUdevice);
        fn cuDeviceCanAccessPeer(can: *mut c_int, device: CUdevice, peer: CUdevice);
        fn cuDeviceGetP2PAttribute(value: *mut c_int, attribute: CUdevice_P2PAttribute,
            device: CUdevice, peer: CUdevice);
        fn cuCtxCreate_v2(context: *mut CUcontext, flags: c_uint, device: CUdevice);
        fn cuCtxDestroy_v2(context: CUcontext);
        fn cuCtxSetCurrent(context: CUcontext);
        fn cuCtxSynchronize();
        fn cuCtxEnablePeerAccess(peer: CUcontext, flags: c_uint);
        fn cuStreamCreate(stream: *mut CUstream, flags: c_uint);
        fn cuStreamDestroy_v2(stream: CUstream);
        fn cuStreamSynchronize(stream: CUstream);
        fn cuStreamWaitEvent(stream: CUstream, event: CUevent, flags: c_uint);
        fn cuEventCreate(event: *mut CUevent, flags: c_uint);
        fn cuEventDestroy_v2(event: CUevent);
        fn cuEventRecord(event: CUevent, stream: CUstream);
        fn cuEventQuery(event: CUevent);
        fn cuEventSynchronize(event: CUevent);
        fn cuEventElapsedTime(milliseconds: *mut f32, start: CUevent, end: CUevent);
        fn cuMemGetInfo_v2(free: *mut usize, total: *mut usize);
        fn cuMemAlloc_v2(pointer: *mut CUdeviceptr, size: usize);
        fn cuMemAllocManaged(pointer: *mut CUdeviceptr, size: usize, flags: c_uint);
        fn cuMemHostAlloc(pointer: *mut *mut c_void, size: usize, flags: c_uint);
        fn cuMemFree_v2(pointer: CUdeviceptr);
        fn cuMemFreeHost(pointer: *mut c_void);
        fn cuPointerGetAttributes(count: c_uint, attributes: *mut CUpointer_attribute,
            values: *mut *mut c_void, pointer: CUdeviceptr);
        fn cuMemcpyAsync(dst: CUdeviceptr, src: CUdeviceptr, size: usize, stream: CUstream);
        fn cuMemcpyHtoDAsync_v2(dst: CUdeviceptr, src: *const c_void, size: usize,
            stream: CUstream);
        fn cuMemcpyDtoHAsync_v2(dst: *mut c_void, src: CUdeviceptr, size: usize, stream: CUstream);
        fn cuMemcpy2DAsync_v2(copy: *const CUDA_MEMCPY2D, stream: CUstream);
        fn cuMemcpy2DUnaligned_v2(copy: *const CUDA_MEMCPY2D);
        fn cuMemsetD8Async(dst: CUdeviceptr, value: c_uchar, count: usize, stream: CUstream);
        fn cuMemsetD16Async(dst: CUdeviceptr, value: c_ushort, count: usize, stream: CUstream);
        fn cuMemsetD32Async(dst: CUdeviceptr, value: c_uint, count: usize, stream: CUstream);
        fn cuMemsetD2D8Async(dst: CUdeviceptr, pitch: usize, value: c_uchar, width: usize,
            height: usize, stream: CUstream);
        fn cuMemsetD2D16Async(dst: CUdeviceptr, pitch: usize, value: c_ushort, width: usize,
            height: usize, stream: CUstream);
        fn cuMemsetD2D32Async(dst: CUdeviceptr, pitch: usize, value: c_uint, width: usize,
            height: usize, stream: CUstream);
        fn cuModuleLoadDataEx(module: *mut CUmodule, image: *const c_void, count: c_uint,
            options: *mut CUjit_option, values: *mut *mut c_void);
        fn cuModuleUnload(module: CUmodule);
        fn cuModuleGetFunction(function: *mut CUfunction, module: CUmodule, name: *const c_char);
        fn cuFuncGetParamInfo(function: CUfunction, index: usize, offset: *mut usize,
            size: *mut usize);
        fn cuLaunchKernel(function: CUfunction, groups_x: c_uint, groups_y: c_uint,
            groups_z: c_uint, group_x: c_uint, group_y: c_uint, group_z: c_uint, shared: c_uint,
            stream: CUstream, args: *mut *mut c_void, extra: *mut *mut c_void);

        // Those of the optional abilities.
        fn cuStreamGetFlags(stream: CUstream, flags: *mut c_uint);
        fn cuIpcGetMemHandle(out: *mut CUipcMemHandle, pointer: CUdeviceptr);
        fn cuIpcOpenMemHandle_v2(out: *mut CUdeviceptr, handle: CUipcMemHandle, flags: c_uint);
        fn cuIpcCloseMemHandle(pointer: CUdeviceptr);
        fn cuLaunchHostFunc(stream: CUstream, function: Option<unsafe extern "C" fn(*mut c_void)>,
            data: *mut c_void);
        fn cuMemcpy3DAsync_v2(copy: *const CUDA_MEMCPY3D, stream: CUstream);
        fn cuMemPrefetchAsync(pointer: CUdeviceptr, size: usize, to: CUdevice, stream: CUstream);
        fn cuArray3DCreate_v2(array: *mut CUarray, description: *const CUDA_ARRAY3D_DESCRIPTOR);
        fn cuArrayDestroy(array: CUarray);
        fn cuStreamBeginCapture_v2(stream: CUstream, mode: CUstreamCaptureMode);
        fn cuStreamEndCapture(stream: CUstream, graph: *mut CUgraph);
        fn cuGraphCreate(graph: *mut CUgraph, flags: c_uint);
        fn cuGraphDestroy(graph: CUgraph);
        fn cuGraphAddChildGraphNode(node: *mut CUgraphNode, graph: CUgraph,
            nodes: *const CUgraphNode, count: usize, child: CUgraph);
        fn cuGraphInstantiateWithFlags(executable: *mut CUgraphExec, graph: CUgraph,
            flags: c_ulonglong);
        fn cuGraphExecUpdate_v2(executable: CUgraphExec, graph: CUgraph,
            outcome: *mut CUgraphExecUpdateResultInfo);
        fn cuGraphExecDestroy(executable: CUgraphExec);
        fn cuGraphLaunch(executable: CUgraphExec, stream: CUstream);
        fn cuLinkCreate_v2(count: c_uint, options: *mut CUjit_option, values: *mut *mut c_void,
            state: *mut CUlinkState);
        fn cuLinkAddData_v2(state: CUlinkState, kind: CUjitInputType, input: *mut c_void,
            size: usize, file: *const c_char, count: c_uint, options: *mut CUjit_option,
            values: *mut *mut c_void);
        fn cuLinkComplete(state: CUlinkState, cubin: *mut *mut c_void, length: *mut usize);
        fn cuLinkDestroy(state: CUlinkState);
    }
    unchecked {}
}

/// The part of `nvrtc.h` that is used.
pub mod nvrtc {
    use std::ffi::{c_char, c_int, c_uint, c_void};

    crate::ffi::declare! {
        types {
            nvrtcResult = c_uint;
            nvrtcProgram = *mut c_void;
        }
        constants {}
        errors: nvrtcResult {
            NVRTC_ERROR_OUT_OF_MEMORY = 1;
            NVRTC_ERROR_PROGRAM_CREATION_FAILURE = 2;
            NVRTC_ERROR_INVALID_INPUT = 3;
            NVRTC_ERROR_INVALID_PROGRAM = 4;
            NVRTC_ERROR_INVALID_OPTION = 5;
            NVRTC_ERROR_COMPILATION = 6;
            NVRTC_ERROR_BUILTIN_OPERATION_FAILURE = 7;
            NVRTC_ERROR_INTERNAL_ERROR = 11;
        }
        structs {}
        checked {
            fn nvrtcGetNumSupportedArchs(count: *mut c_int);
            fn nvrtcGetSupportedArchs(archs: *mut c_int);
            fn nvrtcCreateProgram(program: *mut nvrtcProgram, text: *const c_char, name: *const c_char,
                count: c_int, headers: *const *const c_char, names: *const *const c_char);
            fn nvrtcDestroyProgram(program: *mut nvrtcProgram);
            fn nvrtcCompileProgram(program: nvrtcProgram, count: c_int, options: *const *const c_char);
            fn nvrtcGetProgramLogSize(program: nvrtcProgram, size: *mut usize);
            fn nvrtcGetProgramLog(program: nvrtcProgram, log: *mut c_char);
            fn nvrtcGetPTXSize(program: nvrtcProgram, size: *mut usize);
            fn nvrtcGetPTX(program: nvrtcProgram, ptx: *mut c_char);
            fn nvrtcGetCUBINSize(program: nvrtcProgram, size: *mut usize);
            fn nvrtcGetCUBIN(program: nvrtcProgram, cubin: *mut c_char);
        }
        unchecked {}
    }
}

/// The part of `nvml.h` that is used.
pub mod nvml {
    use std::ffi::{c_char, c_uint};

    crate::ffi::declare! {
        types { nvmlReturn_t = c_uint; }
        constants {}
        errors: nvmlReturn_t { NVML_ERROR_UNINITIALIZED = 1; }
        structs {}
        checked {
            fn nvmlInit_v2();
            fn nvmlSystemGetDriverVersion(version: *mut c_char, size: c_uint);
            fn nvmlShutdown();
        }
        unchecked {}
    }
}
