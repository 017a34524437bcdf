#ifndef TENSORFLOW_TIME_TWO_TIME_TWO_H_
#define TENSORFLOW_TIME_TWO_TIME_TWO_H_

#include "tensorflow/core/framework/op_kernel.h"

namespace tensorflow {
namespace time_two {

// Queues out[i] = 2 * in[i] on the GPU. Returns null, or why the launch failed.
template <typename T>
const char* LaunchOnGpu(const Eigen::GpuDevice& device, int64_t size, const T* in, T* out);

}  // namespace time_two
}  // namespace tensorflow

#endif  // TENSORFLOW_TIME_TWO_TIME_TWO_H_
