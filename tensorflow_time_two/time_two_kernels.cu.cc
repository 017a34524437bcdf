#define EIGEN_USE_GPU

#include "tensorflow_time_two/time_two.h"

#include <algorithm>

namespace tensorflow {
namespace time_two {

// Indices are 64 bits wide: GetGpuLaunchConfig and GPU_1D_KERNEL_LOOP count in int.
template <typename T>
__global__ void DoubleKernel(int64_t size, const T* in, T* out) {
  const int64_t stride = static_cast<int64_t>(gridDim.x) * blockDim.x;
  for (int64_t i = static_cast<int64_t>(blockIdx.x) * blockDim.x + threadIdx.x; i < size;
       i += stride) {
    out[i] = 2 * in[i];
  }
}

template <typename T>
const char* LaunchOnGpu(const Eigen::GpuDevice& device, int64_t size, const T* in, T* out) {
  constexpr int kThreads = 256;
  constexpr int64_t kMaxBlocks = 65535;
  const int blocks = std::min((size + kThreads - 1) / kThreads, kMaxBlocks);
  DoubleKernel<T><<<blocks, kThreads, 0, device.stream()>>>(size, in, out);
  const cudaError_t error = cudaGetLastError();
  return error == cudaSuccess ? nullptr : cudaGetErrorString(error);
}

template const char* LaunchOnGpu(const Eigen::GpuDevice&, int64_t, const int32_t*, int32_t*);
template const char* LaunchOnGpu(const Eigen::GpuDevice&, int64_t, const float*, float*);

}  // namespace time_two
}  // namespace tensorflow
