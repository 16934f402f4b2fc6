//! The part of `ze_api.h` that is used. All of it is in version 1.0 of the API, except where the
//! caller asks for the version or allows for a refusal.

use std::ffi::{c_char, c_void};

crate::ffi::declare! {
    types {
        ze_result_t = u32;
        ze_bool_t = u8;
        ze_api_version_t = u32;
        ze_structure_type_t = u32;
        ze_device_type_t = u32;
        ze_memory_type_t = u32;
        ze_module_format_t = u32;
        ze_command_queue_mode_t = u32;
        ze_command_queue_priority_t = u32;
        ze_driver_handle_t = *mut c_void;
        ze_device_handle_t = *mut c_void;
        ze_context_handle_t = *mut c_void;
        ze_command_list_handle_t = *mut c_void;
        ze_command_queue_handle_t = *mut c_void;
        ze_fence_handle_t = *mut c_void;
        ze_event_pool_handle_t = *mut c_void;
        ze_event_handle_t = *mut c_void;
        ze_module_handle_t = *mut c_void;
        ze_module_build_log_handle_t = *mut c_void;
        ze_kernel_handle_t = *mut c_void;
    }
    constants {
        ZE_INIT_FLAG_GPU_ONLY: u32 = 1;
        ZE_API_VERSION_1_2: ze_api_version_t = 0x10002;
        ZE_DEVICE_TYPE_GPU: ze_device_type_t = 1;
        ZE_DEVICE_TYPE_CPU: ze_device_type_t = 2;
        ZE_DEVICE_MODULE_FLAG_FP16: u32 = 1;
        ZE_DEVICE_MODULE_FLAG_FP64: u32 = 2;
        ZE_DEVICE_MODULE_FLAG_INT64_ATOMICS: u32 = 4;
        ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE: u32 = 1;
        ZE_COMMAND_QUEUE_MODE_ASYNCHRONOUS: ze_command_queue_mode_t = 2;
        ZE_MEMORY_ACCESS_CAP_FLAG_RW: u32 = 1;
        ZE_MEMORY_ACCESS_CAP_FLAG_ATOMIC: u32 = 2;
        ZE_MEMORY_ACCESS_CAP_FLAG_CONCURRENT_ATOMIC: u32 = 8;
        ZE_DEVICE_P2P_PROPERTY_FLAG_ACCESS: u32 = 1;
        ZE_DEVICE_P2P_PROPERTY_FLAG_ATOMICS: u32 = 2;
        ZE_EVENT_POOL_FLAG_HOST_VISIBLE: u32 = 1;
        ZE_EVENT_POOL_FLAG_KERNEL_TIMESTAMP: u32 = 4;
        ZE_EVENT_SCOPE_FLAG_HOST: u32 = 4;
        ZE_MEMORY_TYPE_HOST: ze_memory_type_t = 1;
        ZE_MEMORY_TYPE_DEVICE: ze_memory_type_t = 2;
        ZE_MEMORY_TYPE_SHARED: ze_memory_type_t = 3;
        ZE_MODULE_FORMAT_IL_SPIRV: ze_module_format_t = 0;
        ZE_MODULE_FORMAT_NATIVE: ze_module_format_t = 1;
        ZE_STRUCTURE_TYPE_DRIVER_PROPERTIES: ze_structure_type_t = 0x1;
        ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES: ze_structure_type_t = 0x3;
        ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES_1_2: ze_structure_type_t = 0x00020006;
        ZE_STRUCTURE_TYPE_DEVICE_COMPUTE_PROPERTIES: ze_structure_type_t = 0x4;
        ZE_STRUCTURE_TYPE_DEVICE_MODULE_PROPERTIES: ze_structure_type_t = 0x5;
        ZE_STRUCTURE_TYPE_COMMAND_QUEUE_GROUP_PROPERTIES: ze_structure_type_t = 0x6;
        ZE_STRUCTURE_TYPE_DEVICE_MEMORY_PROPERTIES: ze_structure_type_t = 0x7;
        ZE_STRUCTURE_TYPE_DEVICE_MEMORY_ACCESS_PROPERTIES: ze_structure_type_t = 0x8;
        ZE_STRUCTURE_TYPE_DEVICE_IMAGE_PROPERTIES: ze_structure_type_t = 0xa;
        ZE_STRUCTURE_TYPE_DEVICE_P2P_PROPERTIES: ze_structure_type_t = 0xb;
        ZE_STRUCTURE_TYPE_PCI_EXT_PROPERTIES: ze_structure_type_t = 0x10008;
        ZE_STRUCTURE_TYPE_CONTEXT_DESC: ze_structure_type_t = 0xd;
        ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC: ze_structure_type_t = 0xe;
        ZE_STRUCTURE_TYPE_COMMAND_LIST_DESC: ze_structure_type_t = 0xf;
        ZE_STRUCTURE_TYPE_EVENT_POOL_DESC: ze_structure_type_t = 0x10;
        ZE_STRUCTURE_TYPE_EVENT_DESC: ze_structure_type_t = 0x11;
        ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC: ze_structure_type_t = 0x15;
        ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC: ze_structure_type_t = 0x16;
        ZE_STRUCTURE_TYPE_MEMORY_ALLOCATION_PROPERTIES: ze_structure_type_t = 0x17;
        ZE_STRUCTURE_TYPE_MODULE_DESC: ze_structure_type_t = 0x1b;
        ZE_STRUCTURE_TYPE_KERNEL_DESC: ze_structure_type_t = 0x1d;
        ZE_STRUCTURE_TYPE_KERNEL_PROPERTIES: ze_structure_type_t = 0x1e;
    }
    errors: ze_result_t {
        ZE_RESULT_NOT_READY = 1;
        ZE_RESULT_ERROR_DEVICE_LOST = 0x70000001;
        ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY = 0x70000002;
        ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY = 0x70000003;
        ZE_RESULT_ERROR_MODULE_BUILD_FAILURE = 0x70000004;
        ZE_RESULT_ERROR_MODULE_LINK_FAILURE = 0x70000005;
        ZE_RESULT_ERROR_DEVICE_REQUIRES_RESET = 0x70000006;
        ZE_RESULT_ERROR_DEVICE_IN_LOW_POWER_STATE = 0x70000007;
        ZE_RESULT_ERROR_INSUFFICIENT_PERMISSIONS = 0x70010000;
        ZE_RESULT_ERROR_NOT_AVAILABLE = 0x70010001;
        ZE_RESULT_ERROR_DEPENDENCY_UNAVAILABLE = 0x70020000;
        ZE_RESULT_ERROR_UNINITIALIZED = 0x78000001;
        ZE_RESULT_ERROR_UNSUPPORTED_VERSION = 0x78000002;
        ZE_RESULT_ERROR_UNSUPPORTED_FEATURE = 0x78000003;
        ZE_RESULT_ERROR_INVALID_ARGUMENT = 0x78000004;
        ZE_RESULT_ERROR_INVALID_NULL_HANDLE = 0x78000005;
        ZE_RESULT_ERROR_HANDLE_OBJECT_IN_USE = 0x78000006;
        ZE_RESULT_ERROR_INVALID_NULL_POINTER = 0x78000007;
        ZE_RESULT_ERROR_INVALID_SIZE = 0x78000008;
        ZE_RESULT_ERROR_UNSUPPORTED_SIZE = 0x78000009;
        ZE_RESULT_ERROR_UNSUPPORTED_ALIGNMENT = 0x7800000a;
        ZE_RESULT_ERROR_INVALID_SYNCHRONIZATION_OBJECT = 0x7800000b;
        ZE_RESULT_ERROR_INVALID_ENUMERATION = 0x7800000c;
        ZE_RESULT_ERROR_UNSUPPORTED_ENUMERATION = 0x7800000d;
        ZE_RESULT_ERROR_UNSUPPORTED_IMAGE_FORMAT = 0x7800000e;
        ZE_RESULT_ERROR_INVALID_NATIVE_BINARY = 0x7800000f;
        ZE_RESULT_ERROR_INVALID_GLOBAL_NAME = 0x78000010;
        ZE_RESULT_ERROR_INVALID_KERNEL_NAME = 0x78000011;
        ZE_RESULT_ERROR_INVALID_FUNCTION_NAME = 0x78000012;
        ZE_RESULT_ERROR_INVALID_GROUP_SIZE_DIMENSION = 0x78000013;
        ZE_RESULT_ERROR_INVALID_GLOBAL_WIDTH_DIMENSION = 0x78000014;
        ZE_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_INDEX = 0x78000015;
        ZE_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_SIZE = 0x78000016;
        ZE_RESULT_ERROR_INVALID_KERNEL_ATTRIBUTE_VALUE = 0x78000017;
        ZE_RESULT_ERROR_INVALID_MODULE_UNLINKED = 0x78000018;
        ZE_RESULT_ERROR_INVALID_COMMAND_LIST_TYPE = 0x78000019;
        ZE_RESULT_ERROR_OVERLAPPING_REGIONS = 0x7800001a;
        ZE_RESULT_ERROR_UNKNOWN = 0x7ffffffe;
    }
    structs {
        ze_driver_uuid_t { id: [u8; 16], }
        ze_device_uuid_t { id: [u8; 16], }
        ze_native_kernel_uuid_t { id: [u8; 16], }
        ze_kernel_uuid_t { kid: [u8; 16], mid: [u8; 16], }
        ze_driver_properties_t {
            stype: ze_structure_type_t, pNext: *mut c_void,
            uuid: ze_driver_uuid_t, driverVersion: u32,
        }
        ze_device_properties_t {
            stype: ze_structure_type_t, pNext: *mut c_void,
            r#type: ze_device_type_t, vendorId: u32, deviceId: u32, flags: u32, subdeviceId: u32,
            coreClockRate: u32, maxMemAllocSize: u64, maxHardwareContexts: u32,
            maxCommandQueuePriority: u32, numThreadsPerEU: u32, physicalEUSimdWidth: u32,
            numEUsPerSubslice: u32, numSubslicesPerSlice: u32, numSlices: u32,
            timerResolution: u64, timestampValidBits: u32, kernelTimestampValidBits: u32,
            uuid: ze_device_uuid_t, name: [c_char; 256],
        }
        ze_device_compute_properties_t {
            stype: ze_structure_type_t, pNext: *mut c_void,
            maxTotalGroupSize: u32, maxGroupSizeX: u32, maxGroupSizeY: u32, maxGroupSizeZ: u32,
            maxGroupCountX: u32, maxGroupCountY: u32, maxGroupCountZ: u32,
            maxSharedLocalMemory: u32, numSubGroupSizes: u32, subGroupSizes: [u32; 8],
        }
        ze_device_module_properties_t {
            stype: ze_structure_type_t, pNext: *mut c_void,
            spirvVersionSupported: u32, flags: u32, fp16flags: u32, fp32flags: u32, fp64flags: u32,
            maxArgumentsSize: u32, printfBufferSize: u32,
            nativeKernelSupported: ze_native_kernel_uuid_t,
        }
        ze_command_queue_group_properties_t {
            stype: ze_structure_type_t, pNext: *mut c_void,
            flags: u32, maxMemoryFillPatternSize: usize, numQueues: u32,
        }
        ze_device_memory_properties_t {
            stype: ze_structure_type_t, pNext: *mut c_void,
            flags: u32, maxClockRate: u32, maxBusWidth: u32, totalSize: u64, name: [c_char; 256],
        }
        ze_device_memory_access_properties_t {
            stype: ze_structure_type_t, pNext: *mut c_void,
            hostAllocCapabilities: u32, deviceAllocCapabilities: u32,
            sharedSingleDeviceAllocCapabilities: u32, sharedCrossDeviceAllocCapabilities: u32,
            sharedSystemAllocCapabilities: u32,
        }
        ze_device_image_properties_t {
            stype: ze_structure_type_t, pNext: *mut c_void,
            maxImageDims1D: u32, maxImageDims2D: u32, maxImageDims3D: u32, maxImageBufferSize: u64,
            maxImageArraySlices: u32, maxSamplers: u32, maxReadImageArgs: u32,
            maxWriteImageArgs: u32,
        }
        ze_device_p2p_properties_t { stype: ze_structure_type_t, pNext: *mut c_void, flags: u32, }
        ze_pci_address_ext_t { domain: u32, bus: u32, device: u32, function: u32, }
        ze_pci_speed_ext_t { genVersion: i32, width: i32, maxBandwidth: i64, }
        ze_pci_ext_properties_t {
            stype: ze_structure_type_t, pNext: *mut c_void,
            address: ze_pci_address_ext_t, maxSpeed: ze_pci_speed_ext_t,
        }
        ze_context_desc_t { stype: ze_structure_type_t, pNext: *const c_void, flags: u32, }
        ze_command_list_desc_t {
            stype: ze_structure_type_t, pNext: *const c_void,
            commandQueueGroupOrdinal: u32, flags: u32,
        }
        ze_command_queue_desc_t {
            stype: ze_structure_type_t, pNext: *const c_void,
            ordinal: u32, index: u32, flags: u32,
            mode: ze_command_queue_mode_t, priority: ze_command_queue_priority_t,
        }
        ze_event_pool_desc_t {
            stype: ze_structure_type_t, pNext: *const c_void, flags: u32, count: u32,
        }
        ze_event_desc_t {
            stype: ze_structure_type_t, pNext: *const c_void, index: u32, signal: u32, wait: u32,
        }
        ze_kernel_timestamp_data_t { kernelStart: u64, kernelEnd: u64, }
        ze_kernel_timestamp_result_t {
            global: ze_kernel_timestamp_data_t, context: ze_kernel_timestamp_data_t,
        }
        ze_device_mem_alloc_desc_t {
            stype: ze_structure_type_t, pNext: *const c_void, flags: u32, ordinal: u32,
        }
        ze_host_mem_alloc_desc_t { stype: ze_structure_type_t, pNext: *const c_void, flags: u32, }
        ze_memory_allocation_properties_t {
            stype: ze_structure_type_t, pNext: *mut c_void,
            r#type: ze_memory_type_t, id: u64, pageSize: u64,
        }
        ze_copy_region_t {
            originX: u32, originY: u32, originZ: u32, width: u32, height: u32, depth: u32,
        }
        ze_module_constants_t {
            numConstants: u32, pConstantIds: *const u32, pConstantValues: *mut *const c_void,
        }
        ze_module_desc_t {
            stype: ze_structure_type_t, pNext: *const c_void,
            format: ze_module_format_t, inputSize: usize, pInputModule: *const u8,
            pBuildFlags: *const c_char, pConstants: *const ze_module_constants_t,
        }
        ze_kernel_desc_t {
            stype: ze_structure_type_t, pNext: *const c_void,
            flags: u32, pKernelName: *const c_char,
        }
        ze_kernel_properties_t {
            stype: ze_structure_type_t, pNext: *mut c_void,
            numKernelArgs: u32, requiredGroupSizeX: u32, requiredGroupSizeY: u32,
            requiredGroupSizeZ: u32, requiredNumSubGroups: u32, requiredSubgroupSize: u32,
            maxSubgroupSize: u32, maxNumSubgroups: u32, localMemSize: u32, privateMemSize: u32,
            spillMemSize: u32, uuid: ze_kernel_uuid_t,
        }
        ze_group_count_t { groupCountX: u32, groupCountY: u32, groupCountZ: u32, }
    }
    checked {
        fn zeInit(flags: u32);
        fn zeDriverGet(count: *mut u32, drivers: *mut ze_driver_handle_t);
        fn zeDriverGetApiVersion(driver: ze_driver_handle_t, version: *mut ze_api_version_t);
        fn zeDriverGetProperties(driver: ze_driver_handle_t, out: *mut ze_driver_properties_t);
        fn zeDeviceGet(driver: ze_driver_handle_t, count: *mut u32, out: *mut ze_device_handle_t);
        fn zeDeviceGetProperties(device: ze_device_handle_t, out: *mut ze_device_properties_t);
        fn zeDeviceGetComputeProperties(
            device: ze_device_handle_t, out: *mut ze_device_compute_properties_t,
        );
        fn zeDeviceGetModuleProperties(
            device: ze_device_handle_t, out: *mut ze_device_module_properties_t,
        );
        fn zeDeviceGetCommandQueueGroupProperties(
            device: ze_device_handle_t, count: *mut u32,
            out: *mut ze_command_queue_group_properties_t,
        );
        fn zeDeviceGetMemoryProperties(
            device: ze_device_handle_t, count: *mut u32, out: *mut ze_device_memory_properties_t,
        );
        fn zeDeviceGetMemoryAccessProperties(
            device: ze_device_handle_t, out: *mut ze_device_memory_access_properties_t,
        );
        fn zeDeviceGetImageProperties(
            device: ze_device_handle_t, out: *mut ze_device_image_properties_t,
        );
        fn zeDevicePciGetPropertiesExt(
            device: ze_device_handle_t, out: *mut ze_pci_ext_properties_t,
        );
        fn zeDeviceCanAccessPeer(
            device: ze_device_handle_t, peer: ze_device_handle_t, out: *mut ze_bool_t,
        );
        fn zeDeviceGetP2PProperties(
            device: ze_device_handle_t, peer: ze_device_handle_t,
            out: *mut ze_device_p2p_properties_t,
        );
        fn zeDeviceGetGlobalTimestamps(device: ze_device_handle_t, host: *mut u64, ticks: *mut u64);

        fn zeContextCreateEx(
            driver: ze_driver_handle_t, description: *const ze_context_desc_t,
            count: u32, devices: *mut ze_device_handle_t, out: *mut ze_context_handle_t,
        );
        fn zeContextDestroy(context: ze_context_handle_t);
        fn zeCommandListCreateImmediate(
            context: ze_context_handle_t, device: ze_device_handle_t,
            description: *const ze_command_queue_desc_t, out: *mut ze_command_list_handle_t,
        );
        fn zeCommandListCreate(
            context: ze_context_handle_t, device: ze_device_handle_t,
            description: *const ze_command_list_desc_t, out: *mut ze_command_list_handle_t,
        );
        fn zeCommandListClose(list: ze_command_list_handle_t);
        fn zeCommandListDestroy(list: ze_command_list_handle_t);
        fn zeCommandQueueCreate(
            context: ze_context_handle_t, device: ze_device_handle_t,
            description: *const ze_command_queue_desc_t, out: *mut ze_command_queue_handle_t,
        );
        fn zeCommandQueueExecuteCommandLists(
            queue: ze_command_queue_handle_t, count: u32, lists: *mut ze_command_list_handle_t,
            fence: ze_fence_handle_t,
        );
        fn zeCommandQueueSynchronize(queue: ze_command_queue_handle_t, timeout: u64);
        fn zeCommandQueueDestroy(queue: ze_command_queue_handle_t);
        fn zeEventPoolCreate(
            context: ze_context_handle_t, description: *const ze_event_pool_desc_t,
            count: u32, devices: *mut ze_device_handle_t, out: *mut ze_event_pool_handle_t,
        );
        fn zeEventPoolDestroy(pool: ze_event_pool_handle_t);
        fn zeEventCreate(
            pool: ze_event_pool_handle_t, description: *const ze_event_desc_t,
            out: *mut ze_event_handle_t,
        );
        fn zeEventDestroy(event: ze_event_handle_t);
        fn zeEventHostReset(event: ze_event_handle_t);
        fn zeEventHostSynchronize(event: ze_event_handle_t, timeout: u64);
        fn zeEventQueryStatus(event: ze_event_handle_t);
        fn zeEventQueryKernelTimestamp(
            event: ze_event_handle_t, out: *mut ze_kernel_timestamp_result_t,
        );

        fn zeMemAllocDevice(
            context: ze_context_handle_t, description: *const ze_device_mem_alloc_desc_t,
            size: usize, alignment: usize, device: ze_device_handle_t, out: *mut *mut c_void,
        );
        fn zeMemAllocHost(
            context: ze_context_handle_t, description: *const ze_host_mem_alloc_desc_t,
            size: usize, alignment: usize, out: *mut *mut c_void,
        );
        fn zeMemAllocShared(
            context: ze_context_handle_t, on_device: *const ze_device_mem_alloc_desc_t,
            on_host: *const ze_host_mem_alloc_desc_t,
            size: usize, alignment: usize, device: ze_device_handle_t, out: *mut *mut c_void,
        );
        fn zeMemFree(context: ze_context_handle_t, pointer: *mut c_void);
        fn zeMemGetAllocProperties(
            context: ze_context_handle_t, pointer: *const c_void,
            out: *mut ze_memory_allocation_properties_t, device: *mut ze_device_handle_t,
        );
        fn zeMemGetAddressRange(
            context: ze_context_handle_t, pointer: *const c_void,
            base: *mut *mut c_void, size: *mut usize,
        );

        fn zeModuleCreate(
            context: ze_context_handle_t, device: ze_device_handle_t,
            description: *const ze_module_desc_t,
            out: *mut ze_module_handle_t, log: *mut ze_module_build_log_handle_t,
        );
        fn zeModuleDestroy(module: ze_module_handle_t);
        fn zeModuleGetNativeBinary(module: ze_module_handle_t, size: *mut usize, binary: *mut u8);
        fn zeModuleBuildLogGetString(
            log: ze_module_build_log_handle_t, size: *mut usize, text: *mut c_char,
        );
        fn zeModuleBuildLogDestroy(log: ze_module_build_log_handle_t);
        fn zeKernelCreate(
            module: ze_module_handle_t, description: *const ze_kernel_desc_t,
            out: *mut ze_kernel_handle_t,
        );
        fn zeKernelDestroy(kernel: ze_kernel_handle_t);
        fn zeKernelGetProperties(kernel: ze_kernel_handle_t, out: *mut ze_kernel_properties_t);
        fn zeKernelSetGroupSize(kernel: ze_kernel_handle_t, x: u32, y: u32, z: u32);
        fn zeKernelSetArgumentValue(
            kernel: ze_kernel_handle_t, index: u32, size: usize, value: *const c_void,
        );

        fn zeCommandListAppendBarrier(
            list: ze_command_list_handle_t,
            signal: ze_event_handle_t, wait_count: u32, waits: *mut ze_event_handle_t,
        );
        fn zeCommandListAppendMemoryCopy(
            list: ze_command_list_handle_t, dst: *mut c_void, src: *const c_void, size: usize,
            signal: ze_event_handle_t, wait_count: u32, waits: *mut ze_event_handle_t,
        );
        fn zeCommandListAppendMemoryCopyRegion(
            list: ze_command_list_handle_t,
            dst: *mut c_void, dst_region: *const ze_copy_region_t, dst_pitch: u32, dst_slice: u32,
            src: *const c_void, src_region: *const ze_copy_region_t, src_pitch: u32, src_slice: u32,
            signal: ze_event_handle_t, wait_count: u32, waits: *mut ze_event_handle_t,
        );
        fn zeCommandListAppendMemoryFill(
            list: ze_command_list_handle_t, dst: *mut c_void,
            pattern: *const c_void, pattern_size: usize, size: usize,
            signal: ze_event_handle_t, wait_count: u32, waits: *mut ze_event_handle_t,
        );
        fn zeCommandListAppendLaunchKernel(
            list: ze_command_list_handle_t, kernel: ze_kernel_handle_t,
            groups: *const ze_group_count_t,
            signal: ze_event_handle_t, wait_count: u32, waits: *mut ze_event_handle_t,
        );
    }
    unchecked {}
}

/// `ocloc_api.h`: the library of Intel's offline compiler.
pub mod ocloc {
    use std::ffi::{c_char, c_int, c_uint};

    crate::ffi::declare! {
        types {}
        constants {}
        errors: c_int {}
        structs {}
        checked {
            fn oclocInvoke(
                argument_count: c_uint, arguments: *mut *const c_char,
                source_count: u32, sources: *mut *const u8,
                source_sizes: *const u64, source_names: *mut *const c_char,
                header_count: u32, headers: *mut *const u8,
                header_sizes: *const u64, header_names: *mut *const c_char,
                output_count: *mut u32, outputs: *mut *mut *mut u8,
                output_sizes: *mut *mut u64, output_names: *mut *mut *mut c_char,
            );
            fn oclocFreeOutput(
                count: *mut u32, outputs: *mut *mut *mut u8,
                sizes: *mut *mut u64, names: *mut *mut *mut c_char,
            );
        }
        unchecked {}
    }
}
