// 2,000 GoogleTest cases that each copy a few bytes to the GPU and back. With CRASH set, ten abort.
#include <cuda.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <vector>

struct Copy : testing::TestWithParam<int> {
  static inline CUdeviceptr memory;

  static void SetUpTestSuite() {
    CUdevice device;
    CUcontext context;
    ASSERT_EQ(cuInit(0), CUDA_SUCCESS);
    ASSERT_EQ(cuDeviceGet(&device, 0), CUDA_SUCCESS);
    ASSERT_EQ(cuDevicePrimaryCtxRetain(&context, device), CUDA_SUCCESS);
    ASSERT_EQ(cuCtxSetCurrent(context), CUDA_SUCCESS);
    ASSERT_EQ(cuMemAlloc(&memory, 4096), CUDA_SUCCESS);
  }
};

TEST_P(Copy, ThereAndBack) {
  if (std::getenv("CRASH") && GetParam() % 200 == 100) std::abort();
  std::vector<char> sent(GetParam() + 1, char(GetParam())), back(sent.size(), ~char(GetParam()));
  ASSERT_EQ(cuMemcpyHtoD(memory, sent.data(), sent.size()), CUDA_SUCCESS);
  ASSERT_EQ(cuMemcpyDtoH(back.data(), memory, back.size()), CUDA_SUCCESS);
  EXPECT_EQ(sent, back);
}
INSTANTIATE_TEST_SUITE_P(Sizes, Copy, testing::Range(0, 2000));
