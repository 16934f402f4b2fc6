# Mesa's OpenCL driver, on the CPU through llvmpipe. It looks for libclc in the system's folders.
debian libclc-15 libclang-cpp15 libclang-common-15-dev libllvmspirvlib15 libdrm-amdgpu1 libdrm-nouveau2 libdrm-radeon1 libelf1 libsensors5
debian_unpacked mesa-opencl-icd
rm -rf "$prefix/etc"
mkdir -p "$prefix/etc/OpenCL/vendors"
echo "$prefix/lib/libRusticlOpenCL.so.1" >"$prefix/etc/OpenCL/vendors/rusticl.icd"
