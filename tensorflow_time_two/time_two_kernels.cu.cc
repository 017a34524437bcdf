#define EIGEN_USE_GPU

#include "tensorflow_time_two/time_two.h"

#include <algorithm>
#include <cstdint>

namespace tensorflow {
namespace time_two {

// The kernel is bound by memory, so each thread moves as much as one instruction can.
template <typename T, int kWidth>
struct alignas(sizeof(T) * kWidth) Pack {
  T values[kWidth];
};

// Indices are 64 bits wide: GetGpuLaunchConfig and GPU_1D_KERNEL_LOOP count in int.
// `in` may be `out`, so neither is __restrict__.
template <typename T, int kWidth>
__global__ void DoubleKernel(int64_t size, const T* in, T* out) {
  const int64_t first = static_cast<int64_t>(blockIdx.x) * blockDim.x + threadIdx.x;
  const int64_t stride = static_cast<int64_t>(gridDim.x) * blockDim.x;
  const int64_t packs = size / kWidth;
  for (int64_t i = first; i < packs; i += stride) {
    Pack<T, kWidth> pack = reinterpret_cast<const Pack<T, kWidth>*>(in)[i];
#pragma unroll
    for (int lane = 0; lane < kWidth; ++lane) pack.values[lane] *= 2;
    reinterpret_cast<Pack<T, kWidth>*>(out)[i] = pack;
  }
  // The first threads take what is left after the last whole pack.
  const int64_t rest = packs * kWidth + first;
  if (rest < size) out[rest] = 2 * in[rest];
}

template <typename T, int kWidth>
void Launch(cudaStream_t stream, int64_t size, const T* in, T* out) {
  constexpr int64_t kThreads = 256, kPerBlock = kThreads * kWidth, kMaxBlocks = INT32_MAX;
  const int blocks = std::min((size + kPerBlock - 1) / kPerBlock, kMaxBlocks);
  DoubleKernel<T, kWidth><<<blocks, kThreads, 0, stream>>>(size, in, out);
}

template <typename T>
const char* LaunchOnGpu(const Eigen::GpuDevice& device, int64_t size, const T* in, T* out) {
  // A wide load must be aligned. TensorFlow's buffers are, but a pointer into one need not be.
  constexpr int kBytes = 16;
  if ((reinterpret_cast<uintptr_t>(in) | reinterpret_cast<uintptr_t>(out)) % kBytes == 0) {
    Launch<T, kBytes / sizeof(T)>(device.stream(), size, in, out);
  } else {
    Launch<T, 1>(device.stream(), size, in, out);
  }
  const cudaError_t error = cudaGetLastError();
  return error == cudaSuccess ? nullptr : cudaGetErrorString(error);
}

template const char* LaunchOnGpu(const Eigen::GpuDevice&, int64_t, const int32_t*, int32_t*);
template const char* LaunchOnGpu(const Eigen::GpuDevice&, int64_t, const float*, float*);

}  // namespace time_two
}  // namespace tensorflow
