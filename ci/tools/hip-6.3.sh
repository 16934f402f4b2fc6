# AMD's HIP runtime, hiprtc and comgr, with the HSA headers.
conda_forge hip-runtime-amd=6.3.3 rocm-device-libs
