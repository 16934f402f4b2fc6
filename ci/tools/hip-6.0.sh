# AMD's HIP runtime, hiprtc and comgr, with the HSA headers.
conda_forge hip-runtime-amd=6.0.2 rocm-device-libs
# Installing rewrites a path inside the header that hiprtc carries. That moves the header's size,
# which then reads 0, and hiprtc aborts. The package's own copies are whole.
package=$(sed -n 's/.*"extracted_package_dir": "\(.*\)".*/\1/p' "$prefix"/conda-meta/hip-runtime-amd-*.json)
cp --remove-destination "$package"/lib/libhiprtc*.so.6.* "$prefix/lib/"
