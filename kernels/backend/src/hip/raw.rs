//! The part of `hip_runtime_api.h` and `hiprtc.h` that is used.
//!
//! What ROCm 5, 6 and 7 agree on is at the top; what ROCm 6 changed is in [`before_6`] and
//! [`from_6`]. Fields that begin with an underscore stand for members that are not read.

use std::ffi::{c_char, c_int, c_uchar, c_uint, c_ulonglong, c_ushort, c_void};

crate::ffi::declare! {
    types {
        hipError_t = c_uint;
        hipDeviceAttribute_t = c_uint;
        hipMemcpyKind = c_uint;
        hipMemoryType = c_uint;
        hipStreamCaptureMode = c_uint;
        hipGraphExecUpdateResult = c_uint;
        hipDevice_t = c_int;
        hipDeviceptr_t = *mut c_void;
        hipStream_t = *mut c_void;
        hipEvent_t = *mut c_void;
        hipModule_t = *mut c_void;
        hipFunction_t = *mut c_void;
        hipArray_t = *mut c_void;
        hipGraph_t = *mut c_void;
        hipGraphNode_t = *mut c_void;
        hipGraphExec_t = *mut c_void;
    }
    constants {
        hipStreamCaptureModeThreadLocal: hipStreamCaptureMode = 1;
        hipDeviceAttributeCanMapHostMemory: hipDeviceAttribute_t = 3;
        hipDeviceAttributeConcurrentManagedAccess: hipDeviceAttribute_t = 9;
        hipDeviceAttributeHostNativeAtomicSupported: hipDeviceAttribute_t = 15;
        hipDeviceAttributeManagedMemory: hipDeviceAttribute_t = 24;
        hipDeviceAttributeMaxBlockDimX: hipDeviceAttribute_t = 26;
        hipDeviceAttributeMaxBlockDimY: hipDeviceAttribute_t = 27;
        hipDeviceAttributeMaxBlockDimZ: hipDeviceAttribute_t = 28;
        hipDeviceAttributeMaxGridDimX: hipDeviceAttribute_t = 29;
        hipDeviceAttributeMaxGridDimY: hipDeviceAttribute_t = 30;
        hipDeviceAttributeMaxGridDimZ: hipDeviceAttribute_t = 31;
        hipDeviceAttributeMaxThreadsPerBlock: hipDeviceAttribute_t = 56;
        hipDeviceAttributeMaxPitch: hipDeviceAttribute_t = 58;
        hipDeviceAttributeMultiprocessorCount: hipDeviceAttribute_t = 63;
        hipDeviceAttributePageableMemoryAccess: hipDeviceAttribute_t = 65;
        hipDeviceAttributeMaxSharedMemoryPerBlock: hipDeviceAttribute_t = 74;
        hipDeviceAttributeWarpSize: hipDeviceAttribute_t = 87;
        hipDeviceAttributeImageSupport: hipDeviceAttribute_t = 10014;
        hipMemcpyDefault: hipMemcpyKind = 4;
        hipStreamNonBlocking: c_uint = 1;
        hipEventDefault: c_uint = 0;
        hipEventDisableTiming: c_uint = 2;
        hipHostMallocPortable: c_uint = 1;
        hipHostMallocMapped: c_uint = 2;
        hipHostMallocCoherent: c_uint = 0x4000_0000;
        hipMemAttachGlobal: c_uint = 1;
    }
    errors: hipError_t {
        hipErrorInvalidValue = 1;
        hipErrorOutOfMemory = 2;
        hipErrorNotInitialized = 3;
        hipErrorDeinitialized = 4;
        hipErrorInvalidConfiguration = 9;
        hipErrorInvalidPitchValue = 12;
        hipErrorInvalidDevicePointer = 17;
        hipErrorInvalidMemcpyDirection = 21;
        hipErrorInsufficientDriver = 35;
        hipErrorInvalidDeviceFunction = 98;
        hipErrorNoDevice = 100;
        hipErrorInvalidDevice = 101;
        hipErrorInvalidImage = 200;
        hipErrorInvalidContext = 201;
        hipErrorNoBinaryForGpu = 209;
        hipErrorECCNotCorrectable = 214;
        hipErrorPeerAccessUnsupported = 217;
        hipErrorInvalidKernelFile = 218;
        hipErrorSharedObjectSymbolNotFound = 302;
        hipErrorSharedObjectInitFailed = 303;
        hipErrorOperatingSystem = 304;
        hipErrorInvalidHandle = 400;
        hipErrorIllegalState = 401;
        hipErrorNotFound = 500;
        hipErrorNotReady = 600;
        hipErrorIllegalAddress = 700;
        hipErrorLaunchOutOfResources = 701;
        hipErrorLaunchTimeOut = 702;
        hipErrorPeerAccessAlreadyEnabled = 704;
        hipErrorPeerAccessNotEnabled = 705;
        hipErrorContextIsDestroyed = 709;
        hipErrorAssert = 710;
        hipErrorLaunchFailure = 719;
        hipErrorNotSupported = 801;
        hipErrorStreamCaptureUnjoined = 904;
        hipErrorUnknown = 999;
        hipErrorRuntimeMemory = 1052;
        hipErrorRuntimeOther = 1053;
    }
    structs {
        hipUUID { bytes: [c_char; 16], }
        hipIpcMemHandle_t { reserved: [c_char; 64], }
        hipPos { x: usize, y: usize, z: usize, }
        hipExtent { width: usize, height: usize, depth: usize, }
        hipPitchedPtr { ptr: *mut c_void, pitch: usize, xsize: usize, ysize: usize, }
        hipMemcpy3DParms {
            srcArray: hipArray_t, srcPos: hipPos, srcPtr: hipPitchedPtr,
            dstArray: hipArray_t, dstPos: hipPos, dstPtr: hipPitchedPtr,
            extent: hipExtent, kind: hipMemcpyKind,
        }
        hipPointerAttribute_t {
            r#type: hipMemoryType, device: c_int, devicePointer: *mut c_void,
            hostPointer: *mut c_void, isManaged: c_int, allocationFlags: c_uint,
        }
    }
    checked {
        fn hipGetDeviceCount(count: *mut c_int);
        fn hipSetDevice(device: c_int);
        fn hipRuntimeGetVersion(version: *mut c_int);
        fn hipDriverGetVersion(version: *mut c_int);
        fn hipDeviceGetAttribute(value: *mut c_int, which: hipDeviceAttribute_t, device: c_int);
        fn hipDeviceGetUuid(uuid: *mut hipUUID, device: hipDevice_t);
        fn hipDeviceGetPCIBusId(text: *mut c_char, room: c_int, device: c_int);
        fn hipDeviceTotalMem(bytes: *mut usize, device: hipDevice_t);
        fn hipDeviceCanAccessPeer(can: *mut c_int, device: c_int, peer: c_int);
        fn hipDeviceEnablePeerAccess(peer: c_int, flags: c_uint);

        fn hipStreamCreateWithFlags(stream: *mut hipStream_t, flags: c_uint);
        fn hipStreamDestroy(stream: hipStream_t);
        fn hipStreamSynchronize(stream: hipStream_t);
        fn hipStreamQuery(stream: hipStream_t);
        fn hipStreamWaitEvent(stream: hipStream_t, event: hipEvent_t, flags: c_uint);
        fn hipStreamGetFlags(stream: hipStream_t, flags: *mut c_uint);
        fn hipStreamAddCallback(
            stream: hipStream_t,
            function: Option<unsafe extern "C" fn(hipStream_t, hipError_t, *mut c_void)>,
            data: *mut c_void, flags: c_uint,
        );
        fn hipEventCreateWithFlags(event: *mut hipEvent_t, flags: c_uint);
        fn hipEventDestroy(event: hipEvent_t);
        fn hipEventRecord(event: hipEvent_t, stream: hipStream_t);
        fn hipEventSynchronize(event: hipEvent_t);
        fn hipEventQuery(event: hipEvent_t);
        fn hipEventElapsedTime(milliseconds: *mut f32, start: hipEvent_t, end: hipEvent_t);

        fn hipMalloc(pointer: *mut *mut c_void, size: usize);
        fn hipHostMalloc(pointer: *mut *mut c_void, size: usize, flags: c_uint);
        fn hipMallocManaged(pointer: *mut *mut c_void, size: usize, flags: c_uint);
        fn hipFree(pointer: *mut c_void);
        fn hipHostFree(pointer: *mut c_void);
        fn hipPointerGetAttributes(out: *mut hipPointerAttribute_t, pointer: *const c_void);
        fn hipMemGetAddressRange(base: *mut hipDeviceptr_t, size: *mut usize, of: hipDeviceptr_t);
        fn hipMemcpyAsync(
            dst: *mut c_void, src: *const c_void, size: usize,
            kind: hipMemcpyKind, stream: hipStream_t,
        );
        fn hipMemcpy2DAsync(
            dst: *mut c_void, dst_pitch: usize, src: *const c_void, src_pitch: usize,
            width: usize, height: usize, kind: hipMemcpyKind, stream: hipStream_t,
        );
        fn hipMemcpy3DAsync(copy: *const hipMemcpy3DParms, stream: hipStream_t);
        fn hipMemPrefetchAsync(start: *const c_void, size: usize, device: c_int, on: hipStream_t);
        fn hipIpcGetMemHandle(out: *mut hipIpcMemHandle_t, pointer: *mut c_void);
        fn hipIpcOpenMemHandle(out: *mut *mut c_void, handle: hipIpcMemHandle_t, flags: c_uint);
        fn hipIpcCloseMemHandle(pointer: *mut c_void);
        fn hipMemsetD8Async(dst: hipDeviceptr_t, value: c_uchar, count: usize, on: hipStream_t);
        fn hipMemsetD16Async(dst: hipDeviceptr_t, value: c_ushort, count: usize, on: hipStream_t);
        fn hipMemsetD32Async(dst: hipDeviceptr_t, value: c_int, count: usize, on: hipStream_t);
        fn hipMemset2DAsync(
            dst: *mut c_void, pitch: usize, value: c_int,
            width: usize, height: usize, stream: hipStream_t,
        );

        fn hipModuleLoadData(module: *mut hipModule_t, image: *const c_void);
        fn hipModuleUnload(module: hipModule_t);
        fn hipModuleGetFunction(out: *mut hipFunction_t, module: hipModule_t, name: *const c_char);
        fn hipModuleLaunchKernel(
            function: hipFunction_t, groups_x: c_uint, groups_y: c_uint, groups_z: c_uint,
            group_x: c_uint, group_y: c_uint, group_z: c_uint, shared_bytes: c_uint,
            stream: hipStream_t, arguments: *mut *mut c_void, extra: *mut *mut c_void,
        );

        fn hipStreamBeginCapture(stream: hipStream_t, mode: hipStreamCaptureMode);
        fn hipStreamEndCapture(stream: hipStream_t, graph: *mut hipGraph_t);
        fn hipGraphCreate(graph: *mut hipGraph_t, flags: c_uint);
        fn hipGraphDestroy(graph: hipGraph_t);
        fn hipGraphAddChildGraphNode(
            node: *mut hipGraphNode_t, graph: hipGraph_t,
            nodes: *const hipGraphNode_t, count: usize, child: hipGraph_t,
        );
        fn hipGraphInstantiateWithFlags(out: *mut hipGraphExec_t, graph: hipGraph_t, flags: c_ulonglong);
        fn hipGraphExecUpdate(
            executable: hipGraphExec_t, graph: hipGraph_t,
            node: *mut hipGraphNode_t, cause: *mut hipGraphExecUpdateResult,
        );
        fn hipGraphExecDestroy(executable: hipGraphExec_t);
        fn hipGraphLaunch(executable: hipGraphExec_t, stream: hipStream_t);
    }
    unchecked {}
}

/// ROCm 5.
pub mod before_6 {
    use std::ffi::{c_char, c_int};

    use super::{hipError_t, hipMemoryType};

    crate::ffi::declare! {
        types {}
        constants {
            hipMemoryTypeHost: hipMemoryType = 0;
            hipMemoryTypeDevice: hipMemoryType = 1;
        }
        errors: hipError_t {}
        structs {
            hipDeviceProp_t {
                name: [c_char; 256], _before: [u32; 35], gcnArchName: [c_char; 256],
                _after: [u64; 17],
            }
        }
        checked {}
        unchecked {
            fn hipGetDeviceProperties(out: *mut hipDeviceProp_t, device: c_int) -> hipError_t;
        }
    }
}

/// ROCm 6 and 7.
pub mod from_6 {
    use std::ffi::{c_char, c_int, c_uint};

    use super::{hipError_t, hipMemoryType};

    crate::ffi::declare! {
        types {}
        constants {
            hipMemoryTypeHost: hipMemoryType = 1;
            hipMemoryTypeDevice: hipMemoryType = 2;
            hipIpcMemLazyEnablePeerAccess: c_uint = 1;
        }
        errors: hipError_t {}
        structs {
            hipDeviceProp_tR0600 {
                name: [c_char; 256], _before: [u32; 226], gcnArchName: [c_char; 256],
                _after: [u64; 7],
            }
        }
        checked {}
        unchecked {
            fn hipGetDevicePropertiesR0600(
                out: *mut hipDeviceProp_tR0600, device: c_int,
            ) -> hipError_t;
        }
    }
}

/// The run-time compiler.
pub mod rtc {
    use std::ffi::{c_char, c_int, c_uint, c_void};

    crate::ffi::declare! {
        types {
            hiprtcResult = c_uint;
            hiprtcProgram = *mut c_void;
        }
        constants {}
        errors: hiprtcResult {
            HIPRTC_ERROR_OUT_OF_MEMORY = 1;
            HIPRTC_ERROR_PROGRAM_CREATION_FAILURE = 2;
            HIPRTC_ERROR_INVALID_INPUT = 3;
            HIPRTC_ERROR_INVALID_PROGRAM = 4;
            HIPRTC_ERROR_INVALID_OPTION = 5;
            HIPRTC_ERROR_COMPILATION = 6;
            HIPRTC_ERROR_BUILTIN_OPERATION_FAILURE = 7;
            HIPRTC_ERROR_INTERNAL_ERROR = 11;
        }
        structs {}
        checked {
            fn hiprtcCreateProgram(
                program: *mut hiprtcProgram, source: *const c_char, name: *const c_char,
                header_count: c_int, headers: *mut *const c_char, header_names: *mut *const c_char,
            );
            fn hiprtcDestroyProgram(program: *mut hiprtcProgram);
            fn hiprtcCompileProgram(program: hiprtcProgram, count: c_int, options: *mut *const c_char);
            fn hiprtcGetProgramLogSize(program: hiprtcProgram, size: *mut usize);
            fn hiprtcGetProgramLog(program: hiprtcProgram, log: *mut c_char);
            fn hiprtcGetCodeSize(program: hiprtcProgram, size: *mut usize);
            fn hiprtcGetCode(program: hiprtcProgram, code: *mut c_char);
        }
        unchecked {}
    }
}
