/* What the HIP runtime links to, and the double does not have. Each fails with HSA_STATUS_ERROR. */
#define ABSENT(name) int hsa_##name(void) { return 0x1000; }

/* Extensions: profiling counters, the loader's, and images. */
ABSENT(agent_extension_supported) ABSENT(system_extension_supported) ABSENT(system_get_major_extension_table)
ABSENT(amd_image_create) ABSENT(ext_image_create) ABSENT(ext_image_create_with_layout) ABSENT(ext_image_data_get_info)
ABSENT(ext_image_destroy) ABSENT(ext_image_export) ABSENT(ext_image_import) ABSENT(ext_sampler_create) ABSENT(ext_sampler_destroy)

/* Memory that is shared with graphics. */
ABSENT(amd_interop_map_buffer) ABSENT(amd_interop_unmap_buffer)

/* Virtual memory. */
ABSENT(amd_vmem_address_free) ABSENT(amd_vmem_address_reserve) ABSENT(amd_vmem_export_shareable_handle)
ABSENT(amd_vmem_get_access) ABSENT(amd_vmem_handle_create) ABSENT(amd_vmem_handle_release)
ABSENT(amd_vmem_import_shareable_handle) ABSENT(amd_vmem_map) ABSENT(amd_vmem_set_access) ABSENT(amd_vmem_unmap)

ABSENT(amd_queue_cu_set_mask) ABSENT(amd_signal_value_pointer) ABSENT(amd_svm_attributes_get)
ABSENT(executable_agent_global_variable_define)
