# An OpenCL driver that interprets kernels, and reports their invalid accesses and races.
debian libllvm14 libclang-common-14-dev libreadline8
debian_unpacked oclgrind liboclgrind-21.10
mkdir -p "$prefix/etc/OpenCL/vendors"
echo "$prefix"/usr/lib/*/liboclgrind-rt-icd.so >"$prefix/etc/OpenCL/vendors/oclgrind.icd"
