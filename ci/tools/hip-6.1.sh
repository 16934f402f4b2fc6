# AMD's HIP runtime, hiprtc and comgr, with the HSA headers.
conda_forge hip-runtime-amd=6.1.0 rocm-device-libs
